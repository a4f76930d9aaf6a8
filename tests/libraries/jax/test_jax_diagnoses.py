"""Real JAX errors in a notebook: the cause, where it came from, and an edit that runs."""

import pytest

from tests.support.checks import dry
from tests.support.notebook import diagnose, run_passing

pytest.importorskip("jax")

IMPORTS = "import jax, jax.numpy as jnp, numpy as np\nfrom jax import lax\nfrom functools import partial"

MENDED = {
    "unreduced loss": (
        "def loss(w, x):\n    return (x @ w) ** 2\njax.grad(loss)(jnp.ones(3), jnp.ones((5, 3)))",
        "`loss` returns shape (5,), but `grad` needs a scalar",
        "return ((x @ w) ** 2).mean()",
    ),
    "output of length one": (
        "def f(x):\n    return x[:1]\njax.jit(jax.vmap(jax.grad(f)))(jnp.ones((4, 3)))",
        "`f` returns shape (1,)",
        "return x[:1][0]",
    ),
    "derivative over a grid": ("jax.grad(jnp.tanh)(jnp.ones(9))", "returns shape (9,)", "jax.vmap(jax.grad(jnp.tanh))"),
    "second derivative": (
        "def energy(q):\n    return jnp.sum(q ** 3)\njax.grad(jax.grad(energy))(jnp.ones(3))",
        "`jax.grad(energy)` returns shape (3,)",
        "jax.jacobian(jax.grad(energy))",
    ),
    "extras": (
        "def loss(w):\n    return w.sum(), w\n(value, extra), slope = jax.value_and_grad(loss)(jnp.ones(3))",
        "`loss` returns a tuple of 2 items",
        "has_aux=True",
    ),
    "integer input": ("jax.grad(jnp.sin)(3)", "`3` is an int", "(3.0)"),
    "parameters mapped": (
        "p = {'w': jnp.ones((4, 3))}\njax.vmap(lambda p, x: p['w'] @ x)(p, jnp.ones((8, 3)))",
        "on its mapped axis 0",
        "in_axes=(None, 0)",
    ),
    "scalar mapped": ("jax.vmap(jnp.multiply)(jnp.ones(4), 0.1)", "`0.1` is a scalar", "in_axes=(0, None)"),
    "carry grows": (
        "def body(i, total):\n    return total + jnp.ones(3)\nlax.fori_loop(0, 5, body, 0.0)",
        "the carry `0.0` starts with shape (), but `body` returns shape (3,)",
        "jnp.full((3,), 0.0)",
    ),
    "carry turns float": (
        "count = jnp.zeros((), int)\nlax.scan(lambda n, x: (n + x, None), count, jnp.ones(5))",
        "the carry `count` starts as int32",
        "astype(jnp.float32)",
    ),
    "list for an array": ("xs = [1.0, 2.0]\njnp.mean(xs)", "`xs` is a list of 2 items", "jnp.mean(jnp.array(xs))"),
    "list as an index": ("jnp.ones(4)[[0, 2]]", "a JAX index needs an array", "[jnp.array([0, 2])]"),
    "NumPy table": (
        "table = np.ones(5)\njax.vmap(lambda i: table[i])(jnp.arange(3))",
        "`i` is a traced",
        "asarray(table)",
    ),
}

EXPLAINED = {
    "if": ("jax.jit(lambda x: 1 if x > 0 else 0)(1.0)", "is a traced bool scalar, but Python needs a True or False"),
    "mask": ("jax.jit(lambda x: x[x > 0])(jnp.ones(3))", "`x > 0` is a traced bool array of shape (3,)"),
    "shape": ("jax.jit(lambda n: jnp.zeros((n, 3)))(3)", "`n` is a traced int32 scalar, but a shape"),
    "range": ("jax.jit(lambda n: range(n))(3)", "`range` needs a Python int"),
    "slice": ("jax.jit(lambda i: jnp.ones(4)[i : i + 2])(1)", "`i` is a traced int32 scalar, but a slice"),
    "float": ("jax.jit(lambda x: float(x))(1.0)", "`float` needs its value"),
    "unique": ("jax.jit(lambda x: jnp.unique(x))(jnp.ones(3))", "its values decide the shape that `unique` gives"),
    "assignment": ("x = jnp.ones(3)\nx[0] = 2", "`x` is a JAX array of shape (3,), so it cannot be changed"),
    "update": ("x = jnp.ones((3, 4))\nx.at[0].set(jnp.ones(3))", "the selected part of `x` has shape (4,)"),
    "text under jit": ("jax.jit(lambda mode: 1)('train')", "`mode` is a str"),
    "static array": ("jax.jit(lambda x: x, static_argnums=0)(jnp.ones(3))", "is an array, which cannot be hashed"),
    "seed for a key": ("jax.random.normal(0, (3,))", "`0` is a Python int, but `normal` needs a random key"),
    "unpacked keys": ("keys = jax.random.split(jax.random.key(0))\njax.random.normal(keys)", "`keys` holds 2 keys"),
    "in_axes": ("jax.vmap(jnp.add, (0,))(jnp.ones(2), 1)", "`in_axes` has 1 entry"),
    "branches": (
        "lax.cond(True, lambda: 1, lambda: 1.0)",
        "`lambda: 1` returns int32, but `lambda: 1.0` returns float32",
    ),
    "trees": ("a = {'w': 1.0}\njax.tree.map(jnp.add, a, (1.0, a))", "`a` is a dict with the keys 'w', but"),
    "custom backward": (
        "f = jax.custom_vjp(lambda x: x.sum())\n"
        "f.defvjp(lambda x: (x.sum(), None), lambda _, g: (g,))\njax.grad(f)(jnp.ones(3))",
        "returns shape () for input[0], which has shape (3,)",
    ),
    "while under grad": (
        "def f(x):\n    return lax.while_loop(lambda y: y < 9, lambda y: y * x, x)\njax.grad(f)(2.0)",
        "`f` has a loop of unknown length",
    ),
    "cotangent": ("_, back = jax.vjp(jnp.sin, jnp.ones(3))\nback(1.0)", "`1.0` has shape ()"),
}

OPAQUE = "import operator\ndef hidden(x):\n    return operator.methodcaller('repeat', 2)(x)"
"""A function whose result the interpreter cannot know."""

FROM_THE_MESSAGE = {
    "gradient": ("jax.grad(hidden)(jnp.ones(3))", "`hidden` returns shape (6,)"),
    "carry": ("h = jnp.ones(3)\nlax.fori_loop(0, 2, lambda i, h: hidden(h), h)", "`h` starts with shape (3,), but"),
    "branches": ("lax.cond(True, hidden, jnp.sin, jnp.ones(3))", "`hidden` returns shape (6,), but `jnp.sin`"),
    "pair": (
        "lax.scan(lambda h, x: hidden(h), jnp.ones(3), length=2)",
        "returns a single array, but `scan` needs a pair",
    ),
    "vmap": ("jax.vmap(lambda a, b: a)(*map(hidden, [jnp.ones(2), jnp.ones(3)]))", "has 6 on its mapped axis 0"),
}


@pytest.mark.parametrize("case", MENDED)
def test_mended(case):
    source, cause, edit = MENDED[case]
    found = diagnose(IMPORTS, source)
    assert cause in found.cause
    assert edit in found.edits[0]
    run_passing(*found.mended())


@pytest.mark.parametrize("case", EXPLAINED)
def test_explained(case):
    source, cause = EXPLAINED[case]
    assert cause in diagnose(IMPORTS, source).cause


@pytest.mark.parametrize("case", FROM_THE_MESSAGE)
def test_functions_that_cannot_be_followed(case):
    source, cause = FROM_THE_MESSAGE[case]
    assert cause in diagnose(IMPORTS, OPAQUE, source).cause


def test_a_gradient_leads_to_the_returned_expression():
    assert diagnose(IMPORTS, MENDED["unreduced loss"][0]).origin[0] == (2, 2)
    assert diagnose(IMPORTS, OPAQUE, FROM_THE_MESSAGE["gradient"][0]).origin[0] == (2, 3)


def test_shapes_under_vmap_are_per_example():
    found = diagnose(IMPORTS, "jax.vmap(lambda x: 2 * x + jnp.ones(5))(jnp.ones((8, 3)))")
    assert (found.report.operands[0].shape, found.report.operands[0].detail) == ((3,), "per example")


def test_the_function_does_not_run_again():
    found = diagnose(IMPORTS, "calls = []\ndef f(x):\n    calls.append(1)\n    return x\njax.grad(f)(jnp.ones(2))")
    assert found.names["calls"] == [1]


TRAINING = """
    def init(key, sizes):
        keys = jax.random.split(key, len(sizes) - 1)
        return [(jax.random.normal(k, (m, n)), jnp.zeros(n)) for k, m, n in zip(keys, sizes[:-1], sizes[1:])]

    def predict(params, x):
        for w, b in params:
            x = jax.nn.relu(x @ w + b)
        return x

    def loss(params, xs, labels):
        logits = jax.vmap(predict, in_axes=(None, 0))(params, xs)
        return -jnp.mean(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, 3)), logits

    @partial(jax.jit, static_argnames="steps")
    def train(params, xs, labels, steps):
        def step(carry, _):
            params, total = carry
            (value, logits), grads = jax.value_and_grad(loss, has_aux=True)(params, xs, labels)
            return (jax.tree.map(lambda p, g: p - 0.1 * g, params, grads), total + value), logits.argmax(-1)

        return lax.scan(step, (params, 0), jnp.arange(steps))

    params = init(jax.random.key(0), [4, 8, 3])
"""


def test_a_dry_run_follows_training():
    checked = dry(IMPORTS, TRAINING, "_, guesses = train(params, np.ones((6, 4)), jnp.zeros(6, int), 5)")
    assert (checked.found, checked.shapes["guesses"]) == ([], (5, 6))
    checked = dry(IMPORTS, TRAINING, "train(params, np.ones((6, 5)), jnp.zeros(6, int), 5)")
    assert checked.found == [("error", 2, 7)]
