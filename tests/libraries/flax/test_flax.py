"""Flax's layers against the real ones, and its errors in a notebook."""

import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.flax import LIBRARY, linen, nnx
from nbdiag.backend.libraries.jax import LIBRARY as JAX
from tests.support.checks import dry
from tests.support.differential import arrays, examples
from tests.support.notebook import diagnose, run_passing
from tests.support.traced import TracedComparison

jax = pytest.importorskip("jax")
real_linen = pytest.importorskip("flax.linen")
real_nnx = pytest.importorskip("flax.nnx")

exact = TracedComparison(JAX)
lenient = exact.but(lenient=True)
filled = st.integers(2, 4)
inputs = arrays(1, 4, ("float32", "float32", "float16", "int32"), filled)
KEY = jax.random.key(0)

LINEN_LAYERS = [
    ("Dense", (3,), {}),
    ("Dense", (3,), {"dtype": "bfloat16"}),
    ("Conv", (3, (2,)), {"strides": 2}),
    ("Conv", (3, (3, 2)), {"padding": "VALID"}),
    ("Conv", (3, (2, 2)), {"padding": [(1, 0), 2], "kernel_dilation": 2}),
    ("Embed", (5, 3), {}),
    ("LayerNorm", (), {}),
    ("Dropout", (0.5,), {"deterministic": True}),
]
NNX_LAYERS = [
    ("Linear", (3, 2), {}),
    ("Conv", (3, 2, (2,)), {"strides": 2}),
    ("Conv", (4, 2, (3, 2)), {"padding": "VALID", "feature_group_count": 2}),
    ("Embed", (5, 3), {}),
    ("LayerNorm", (3,), {}),
    ("RMSNorm", (3,), {}),
    ("BatchNorm", (3,), {"use_running_average": True}),
]


@examples(st.sampled_from(LINEN_LAYERS), inputs, inputs, count=80)
def test_linen_layers(layer, example, x):
    kind, args, options = layer

    def run(model):
        return lambda example, x: model.apply(model.init(KEY, example), x)

    rule = run(linen.MODELS[kind](*args, **options))
    comparison = exact if kind == "Dense" else lenient
    for given in (example, x):
        comparison.compare(
            "map", lambda _, *a: rule(*a), run(getattr(real_linen, kind)(*args, **options)), (given, x), {}
        )


@pytest.mark.parametrize(("kind", "args", "options"), NNX_LAYERS)
def test_nnx_layers(kind, args, options):
    real = getattr(real_nnx, kind)(*args, **options, rngs=real_nnx.Rngs(0))
    model = nnx.MODELS[kind](*args, **options)

    @examples(inputs, count=25)
    def compare(x):
        (lenient if kind == "Conv" else exact).compare("map", lambda _, x: model(x), real, (x,), {})

    compare()


@examples(st.sampled_from(["max_pool", "avg_pool"]), inputs, st.sampled_from(["SAME", "VALID"]), count=30)
def test_pooling(op, x, padding):
    rule = LIBRARY.functions["flax.linen"][op]
    lenient.compare(op, rule, getattr(real_linen, op), (x, (2, 3), (2, 1), padding), {})


IMPORTS = "import jax, jax.numpy as jnp, flax.linen as nn\nfrom flax import nnx\nkey = jax.random.key(0)"
LINEN = """
    class Block(nn.Module):
        width: int

        @nn.compact
        def __call__(self, x):
            return nn.relu(nn.Dense(self.width)(x))

    class Net(nn.Module):
        def setup(self):
            self.head = nn.Dense(2)

        @nn.compact
        def __call__(self, x):
            return self.head(Block(4)(Block(4)(x)))

    model = Net()
    params = model.init(key, jnp.ones((1, 6)))["params"]
"""
NNX = """
    class Net(nnx.Module):
        def __init__(self, rngs):
            self.first = nnx.Linear(4, 16, rngs=rngs)
            self.second = nnx.Linear(32, 2, rngs=rngs)

        def __call__(self, x):
            return self.second(nnx.relu(self.first(x)))

    model = Net(nnx.Rngs(0))
"""


def test_apply_leads_back_to_init():
    found = diagnose(IMPORTS, LINEN, "model.apply({'params': params}, jnp.ones((8, 9)))")
    assert "`x` has 9 features, but `Block_1.Dense_0.kernel` takes 6" in found.cause
    assert (2, 17) in found.origin
    run_passing(*found.mended())


def test_a_dry_run_holds_apply_to_its_variables():
    assert dry(IMPORTS, LINEN, "model.apply({'params': params}, jnp.ones((8, 9)))").found == [("error", 2, 6)]
    checked = dry(IMPORTS, LINEN, "y = model.apply({'params': params}, jnp.ones((8, 6)))")
    assert (checked.found, checked.shapes["y"]) == ([], (8, 2))


def test_a_train_state_holds_a_bound_apply():
    state = "from types import SimpleNamespace\nstate = SimpleNamespace(apply_fn=jax.jit(model.apply))"
    assert dry(IMPORTS, LINEN, state, "y = state.apply_fn({'params': params}, jnp.ones((8, 6)))").shapes["y"] == (8, 2)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ("params", "have no `params`"),
        ("{'params': {'params': params}}", "one `params` level too many"),
        ("{'params': {'head': params['head']}}", "have no `Block_1.Dense_0.kernel`"),
    ],
)
def test_misplaced_variables(variables, cause):
    assert cause in diagnose(IMPORTS, LINEN, f"model.apply({variables}, jnp.ones((8, 6)))").cause


def test_an_nnx_layer_is_resized():
    found = diagnose(IMPORTS, NNX, "nnx.jit(lambda m, x: m(x))(model, jnp.ones((3, 4)))")
    assert "has 16 features, but `self.second` takes 32" in found.cause
    assert found.edits[0] == "self.second = nnx.Linear(16, 2, rngs=rngs)"
    assert dry(IMPORTS, NNX, "model(jnp.ones((3, 4)))").found == [("error", 2, 7)]
