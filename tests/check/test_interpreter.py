"""Correct programs that tempt the interpreter into a false shape. Each is interpreted, then really run."""

import pytest

from tests.support.checks import dry
from tests.support.notebook import run_passing

BEFORE = """
    import functools
    import numpy as np
    class Table:
        width = 2
        def __init__(self):
            self.rows = np.zeros((1, self.width))
        def add(self, row):
            self.rows = np.vstack([self.rows, row])
    @functools.cache
    def widen():
        global shared
        shared = np.ones(5)
    async def fetch(n):
        return np.ones(n)
    table, shared, picks, grid = Table(), np.ones(2), np.array([0, 9]), np.array([[0, 9]])
"""
KNOWN = [
    "out = np.ones((2, 6))\nfor w in [np.ones((6, 4)), np.ones((4, 5))]:\n    out = out @ w",
    "out = np.ones(64)\nwhile len(out) > 4:\n    out = out[::2] + out[1::2]",
    "list(map(table.add, [np.ones(2)] * 5))\nout = table.rows",
    "Table.width = 5\nout = Table().rows",
    "setattr(table, 'rows', np.ones(7))\nout = table.rows",
    "alias = shared\nshared.resize(3, 2, refcheck=False)\nout = alias",
    "view = picks[:]\nview[1] = 1\nout = np.ones(3)[picks]",
    "view = picks.reshape(2, 1)\npicks[1] = 1\nout = np.ones(3)[view]",
    "grid[0][1] = 0\nout = np.ones(3)[grid]",
    "n = 5\nfor k in range(3):\n    pass\nelse:\n    n = 2\nout = np.ones(n)",
    "out = await fetch(4)",
    "import itertools\nout = np.array(list(itertools.product(range(3), repeat=2)))",
]
UNKNOWN = [
    "widen()\nout = shared + np.ones(5)",
    "table.__dict__.update(rows=np.ones(8))\nout = table.rows + np.ones(8)",
    "list(map(table.add, [np.ones(2)] * 99))\nout = table.rows + np.ones((100, 2))",
    "out = np.zeros((0, 3))\nfor i in range(100):\n    out = np.vstack([out, np.ones(3)])\nout.T + np.ones(100)",
    "parts = [np.ones(2), np.ones(3)]\nparts.sort(key=len, reverse=True)\nout = parts[0] + np.ones(3)",
    "parts = [np.ones(2), np.ones(3)]\ndel parts[0]\nout = parts[0] + np.ones(3)",
    "shared.shape = (1, 2)\nout = shared[0] @ np.ones(2)",
    "def grow(n):\n    return np.append(grow(n - 1), 1) if n else np.ones(1)\nout = grow(40) + np.ones(41)",
]


@pytest.mark.parametrize("cell", KNOWN)
def test_the_shape_is_the_real_one(cell):
    checked = dry(BEFORE, f"{cell}\nfinal = out")
    assert (checked.found, checked.shapes["final"]) == ([], run_passing(BEFORE, cell)["out"].shape)


@pytest.mark.parametrize("cell", UNKNOWN)
def test_what_cannot_be_followed_raises_no_alarm(cell):
    run_passing(BEFORE, cell)
    assert dry(BEFORE, cell).found == []


def test_an_opaque_call_may_change_the_objects_that_its_receiver_holds():
    pytest.importorskip("sklearn")
    fitted = """
        from sklearn.linear_model import LinearRegression
        from sklearn.pipeline import make_pipeline
        model = LinearRegression().fit(np.ones((4, 2)), np.ones(4))
        pipeline = make_pipeline(model)
    """
    assert dry(fitted, "np.ones(3) @ model.coef_").severities == ["error"]
    assert dry(fitted, "pipeline.fit(np.ones((4, 3)), np.ones(4))\nnp.ones(3) @ model.coef_").found == []
