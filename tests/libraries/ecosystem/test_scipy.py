import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.differential import arrays, examples
from tests.support.expressions import agree
from tests.support.notebook import diagnose, run_passing

sparse = pytest.importorskip("scipy.sparse")
distance = pytest.importorskip("scipy.spatial.distance")

SIZES = st.integers(1, 3)
DTYPES = ("float64", "int64", "float32")
dense = arrays(1, 2, DTYPES, SIZES)
kinds = st.sampled_from([sparse.csr_matrix, sparse.csr_array, sparse.csc_matrix])
matrices = st.builds(lambda kind, values: kind(values), kinds, arrays(2, 2, DTYPES, SIZES))
SETUP = "import numpy as np\nfrom scipy import sparse\nbag = sparse.csr_matrix(np.eye(6, 4))\nlengths = np.ones(6)"


@pytest.mark.parametrize(
    "expression",
    [
        *["a.T", "a.toarray()", "a.tocoo()", "a > 1", "2 * a", "a[1:]", "a[:, :1]", "a.astype(float)"],
        *["a @ b", "a @ x", "x @ a", "a.dot(x)", "sparse.hstack([a, b])", "sparse.vstack([a, b])"],
        *["sparse.csr_matrix(x)", "sparse.csr_matrix((4, 5))", "sparse.coo_array(a)", "a.multiply(a)"],
    ],
)
@examples(matrices, matrices, dense, count=25)
def test_a_sparse_op(expression, a, b, x):
    agree(expression, {"a": a, "b": b, "x": x, "sparse": sparse})


@pytest.mark.parametrize(
    "expression",
    ["a * b", "a * x", "x * a", "a.multiply(x)", "sparse.hstack([a, x])", "np.asarray(a)", "np.dot(a, x)", "x + a"],
)
@examples(matrices, matrices, dense, count=50)
def test_an_op_whose_meaning_varies_is_sound(expression, a, b, x):
    agree(expression, {"a": a, "b": b, "x": x, "sparse": sparse, "np": np}, foresees=False, knows=False)


@examples(dense, dense)
def test_cdist(a, b):
    agree("cdist(a, b)", {"a": a, "b": b, "cdist": distance.cdist})


@pytest.mark.parametrize(
    ("cell", "cause", "edit"),
    [
        ("bag * (bag > 0)", "`*` on a sparse matrix is a matrix product", "bag.multiply(bag > 0)"),
        ("sparse.hstack([bag, lengths])", "`bag` has 6 rows", "sparse.hstack([bag, lengths[:, None]])"),
        ("np.hstack([bag, np.eye(6)])", "`bag` (6, 4) is sparse", "np.hstack([bag.toarray(), np.eye(6)])"),
        ("len(bag)", "has no `len`", "bag.shape[0]"),
    ],
)
def test_the_cause_and_its_edit(cell, cause, edit):
    diagnosed = diagnose(SETUP, cell)
    assert cause in diagnosed.cause
    assert diagnosed.shapes["bag"] == (6, 4)
    assert diagnosed.edits[0] == edit
    run_passing(*diagnosed.mended())
