import pytest

import nbdiag
from tests.support.shell import Shell

OLD = "class Net:\n    def run(self):\n        return 1 / 0\nnet = Net()"
NEW = "class Net:\n    def run(self):\n        return 1"


def remarks_after(*cells):
    with Shell() as shell:
        assert shell.run(*cells) is not None
        return " ".join(nbdiag.last().report.remarks)


@pytest.mark.parametrize(
    ("earlier", "place", "how"),
    [
        ("\n1 / 0\nmodel = 1", "<Cell 1>:3", "at line 2"),
        ("model = 1 / 0", "<Cell 1>:1", "at line 1"),
        ("raise KeyboardInterrupt\nfor model in 'a': pass", "<Cell 1>:2", "at line 1"),
        ("import no_such_module\nimport os as model", "<Cell 1>:2", "at line 1"),
        ("%%time\n1 / 0\ndef model(): pass", "<Cell 1>:3", "at line 2"),
        ("x, model = 1, 2\nif x", "<Cell 1>:1", "to compile"),
    ],
)
def test_a_name_that_a_failed_cell_never_reached(earlier, place, how):
    assert f"`model` is assigned at {place}, but that cell failed {how}," in remarks_after(earlier, "x = 1", "model")


@pytest.mark.parametrize(
    "earlier",
    [
        ["1 / 0\ndef f():\n    model = 1"],
        ["1 / 0\n[model for model in 'a']"],
        ["1 / 0\nmodel = 1", "model = 2", "del model"],
        ["if False:\n    model = 1\n1 / 0"],
        ["if False:\n    model = 1"],
    ],
)
def test_a_name_that_is_missing_for_another_reason(earlier):
    assert remarks_after(*earlier, "model") == ""


def test_an_object_of_a_redefined_class_is_stale():
    said = remarks_after(OLD, f"\n{NEW}", "net.run()")
    assert "object is stale: it runs the code from <Cell 1>, and `Net` was redefined at <Cell 2>:2" in said


def test_a_kept_function_is_stale():
    assert "function is stale" in remarks_after("def f(): 1 / 0\nkept = [f]", "def f(): pass", "kept[0]()")


@pytest.mark.parametrize(
    "cells",
    [
        [OLD, "net.run()"],
        [NEW, OLD, "net.run()"],
        [OLD, OLD.replace("net = Net()", "# the same"), "net.run()"],
        [OLD, f"1 / 0\n{NEW}", "net.run()"],
        [OLD, f"net.run()\n{NEW}"],
        [OLD, "class Net(Net):\n    size = 1", "Net().run()"],
    ],
)
def test_current_code_is_not_called_stale(cells):
    assert remarks_after(*cells) == ""
