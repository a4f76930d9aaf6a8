import pytest
from hypothesis import strategies as st

from tests.support.differential import arrays, examples
from tests.support.expressions import agree
from tests.support.notebook import diagnose

einops = pytest.importorskip("einops")


@pytest.mark.parametrize(
    "expression",
    [
        "rearrange(x, 'a b c -> c (a b)')",
        "rearrange(x, 'a (b p) -> p a b', p=2)",
        "rearrange(x, 'a (b p) c -> (a b) p c', b=2, p=3)",
        "rearrange(x, '... c -> c ...')",
        "rearrange(x, 'a ... -> a (...)')",
        "rearrange(x, 'a 1 b -> b () a')",
        "rearrange(x, 'a () -> a')",
        "reduce(x, 'a (b 2) -> a b', 'max')",
        "reduce(x, 'a ... c -> a 1 c', 'sum')",
        "repeat(x, 'a b -> a (b 2) n', n=3)",
    ],
)
@examples(arrays(1, 4, ("float32", "uint8"), st.sampled_from([1, 2, 3, 6])), count=50)
def test_a_pattern(expression, x):
    agree(expression, {**vars(einops), "x": x})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("'b (h p) w -> b h w p', p=4", "`x` has 6 on axis 1, but `(h p)` needs a multiple of 4"),
        ("'b c h w -> b h w c'", "`x` has 3 axes, but the pattern names 4"),
    ],
)
def test_the_cause(call, cause):
    setup = "import numpy as np\nfrom einops import rearrange\nx = np.ones((2, 6, 5))"
    assert cause in diagnose(setup, f"rearrange(x, {call})").cause
