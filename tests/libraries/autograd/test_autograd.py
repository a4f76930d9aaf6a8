"""autograd's derivatives against the real ones, and its errors in a notebook."""

import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.autograd import LIBRARY
from nbdiag.backend.libraries.numpy import LIBRARY as NUMPY
from tests.support.checks import dry
from tests.support.differential import Comparison, arrays, examples
from tests.support.notebook import diagnose, run_passing

autograd = pytest.importorskip("autograd")
anp = pytest.importorskip("autograd.numpy")

IMPORTS = "import autograd.numpy as np\nfrom autograd import grad"


@examples(
    st.sampled_from(sorted(LIBRARY.functions["autograd"])),
    st.sampled_from(["sum", "tanh", "transpose"]),
    arrays(1, 2, ("float64", "float32"), st.integers(1, 3)) | st.sampled_from([2, 0.5]),
    count=100,
)
def test_derivatives(op, function, x):
    def rule(library, x):
        return LIBRARY.functions["autograd"][op](library, lambda x: NUMPY.functions["numpy"][function](library, x))(x)

    Comparison(NUMPY).compare(op, rule, getattr(autograd, op)(getattr(anp, function)), (x,), {})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def loss(w):\n    return np.ones((5, 3)) @ w\ngrad(loss)(np.ones(3))", "`loss` returns shape (5,)"),
        ("def bump(t):\n    return np.exp(t)\ngrad(bump)(np.ones(4))", "`bump` returns shape (4,)"),
        ("start = 3\ngrad(np.sin)(start)", "`start` is the int 3"),
        ("X = np.ones((5, 3))\ngrad(lambda w: np.sum(np.dot(X, w)))(np.ones(4))", "`w` has 4 elements"),
    ],
)
def test_mended(source, cause):
    found = diagnose(IMPORTS, source)
    assert cause in found.cause
    run_passing(*found.mended())


@pytest.mark.parametrize(
    ("body", "argument", "cause"),
    [
        ("out = np.zeros(5); out[:3] = 2 * w", "np.ones(3)", "`2 * w` (3,) is being differentiated"),
        ("w[0] = 0", "np.ones(3)", "`w` (3,) is being differentiated, so it cannot be assigned into"),
        ("import math; math.sin(w)", "1.0", "cannot trace `sin`"),
        ("return np.sum(w * w)", "np.arange(3)", "`w` is int64"),
        ("import operator; return operator.methodcaller('repeat', 2)(w)", "np.ones(3)", "`f` returns shape (6,)"),
        ("return w.sum(), w", "np.ones(3)", "`f` returns a tuple of 2 items"),
    ],
)
def test_explained(body, argument, cause):
    assert cause in diagnose(IMPORTS, f"def f(w):\n    {body}", f"grad(f)({argument})").cause


def test_a_live_gradient_is_followed():
    setup = "def loss(w):\n    return np.sum(w ** 2)\nslope = grad(loss)\ncurvature = grad(slope)"
    assert dry(IMPORTS, setup, "g = slope(np.ones(3))").shapes["g"] == (3,)
    assert dry(IMPORTS, setup, "curvature(np.ones(3))").severities == ["error"]
