import pytest

from tests.support.checks import check

DATA = """
    rng = np.random.default_rng(0)
    x, w, flat = rng.normal(size=(7, 3)), rng.normal(size=(3, 1)), rng.normal(size=7)
    column, row, square = rng.normal(size=(7, 1)), rng.normal(size=(1, 7)), rng.normal(size=(7, 7))
    images, masks = rng.normal(size=(4, 1, 5, 6)), rng.normal(size=(4, 5, 6))
    totals = square.sum(axis=1)
    upright = flat[:, None]
    def error(prediction, target):
        return np.abs(prediction - target)
"""
pytestmark = pytest.mark.parametrize("flags", ["", "--dry"])


@pytest.mark.parametrize(
    ("cell", "place", "edit"),
    [
        ("loss = ((column - flat) ** 2).mean()", (2, 2), "loss = ((column.squeeze(1) - flat) ** 2).mean()"),
        ("hits = flat == column\nprint(np.sum(hits * hits))", (2, 2), "hits = flat == column.squeeze(1)"),
        ("residual = x @ w - flat", (2, 2), "residual = (x @ w).squeeze(1) - flat"),
        ("gaps = row - np.tanh(x @ w)\nnp.linalg.norm(gaps)", (2, 2), "gaps = row - np.tanh(x @ w).T"),
        ("overlap = (images * masks).sum()", (2, 2), "overlap = (images.squeeze(1) * masks).sum()"),
        ("np.where(flat > 0, column, 0).mean()", (2, 2), "np.where(flat > 0, column.squeeze(1), 0).mean()"),
        ("gaps = error(column, flat)\ngaps.mean()", (1, 8), "return np.abs(prediction.squeeze(1) - target)"),
        ("tall = flat.reshape(-1, 1)\n(tall - flat).std()", (2, 3), "(tall.squeeze(1) - flat).std()"),
        ("square / square.sum(1)", (2, 2), "square / square.sum(1, keepdims=True)"),
        ("e = np.exp(square)\npeak = e.max(axis=-1)\ne -= peak", (2, 4), "peak = e.max(axis=-1, keepdims=True)"),
        ("square / (totals + 1e-9)", (2, 2), "totals = square.sum(axis=1, keepdims=True)"),
    ],
)
def test_a_silent_bug_is_a_warning_with_an_edit(cell, place, edit, flags):
    checked = check(DATA, cell, flags=flags)
    assert checked.found == [("warning", *place)]
    assert checked.edits == [edit]
    assert len(checked.reports[0].operands) == 2


@pytest.mark.parametrize(
    "cell", ["table = column * flat", "(column - row).sum()", "nearest = np.abs(column - flat).min(axis=1)"]
)
def test_a_square_that_may_be_meant_is_only_a_note(cell, flags):
    assert check(DATA, cell, flags=flags).severities == ["note"]


@pytest.mark.parametrize(
    "cell",
    [
        "np.abs(flat[:, None] - totals).mean()",
        "(np.expand_dims(flat, 1) - totals).sum()",
        "(np.exp(flat.reshape(-1, 1)) - totals).sum()",
        "(column - column.T).sum()",
        "np.abs(upright - flat).mean()",
        "a = flat[:, None]\nb = totals[None, :]\n(a - b).mean()",
        "(np.arange(7) < column).sum()",
        "(column**2 + row**2 < 1).sum()",
        "weights = column * flat\n(weights * square).sum()",
        "(column * totals[:3]).sum()",
        "(square - square.mean(axis=0)) / square.std(axis=0)",
        "square / square.sum(axis=1, keepdims=True)",
        "square / totals[:, None]",
        "(square.T / totals).T",
        "square + flat",
        "np.outer(column, flat).sum()",
        "(column - flat).mean()  # shapecheck: ignore",
        "error(column, flat).mean()  # shapecheck: ignore",
        "pairs = column - flat  # shape: (n, n)\npairs.mean()",
    ],
)
def test_a_deliberate_broadcast_is_left_alone(cell, flags):
    assert check(DATA, cell, flags=flags).found == []
