"""Transforms and loops reach JAX's verdict and result, both as rules and when lifted from live functions."""

import operator

import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.jax import LIBRARY
from nbdiag.backend.model import Op
from tests.support.differential import arrays, examples
from tests.support.traced import TracedComparison

jax = pytest.importorskip("jax")

exact = TracedComparison(LIBRARY)
vague = exact.but(vague=True)
filled = st.integers(1, 3)
floats = arrays(0, 2, ["float32"], filled)
numbers = arrays(0, 2, ["float32", "float32", "int32"], filled)


class Rules:
    """JAX's functions on specs, so that one program runs on both sides."""

    def __init__(self, module):
        self.module = module

    def __getattr__(self, name):
        if f"{self.module}.{name}" in LIBRARY.functions:
            return Rules(f"{self.module}.{name}")
        return Op(name, lambda *args, **kwargs: LIBRARY.apply(name, LIBRARY.functions[self.module][name], args, kwargs))


def compare(program, *args, comparison=exact):
    """`program(jax, *args)` must treat its arrays with functions only, since specs have no operators."""
    comparison.compare("map", lambda _, *a: program(Rules("jax"), *a), lambda *a: program(jax, *a), args, {})


BODIES = {
    "scalar": lambda j: lambda x, y: j.numpy.sum(j.numpy.sin(x)),
    "array": lambda j: lambda x, y: j.numpy.sin(y),
    "pair": lambda j: lambda x, y: (j.numpy.sum(j.numpy.sin(x)), {"y": y}),
    "count": lambda j: lambda x, y: j.numpy.argmax(x),
    "nothing": lambda j: lambda x, y: None,
}


@examples(
    st.sampled_from(["grad", "value_and_grad"]),
    st.sampled_from(sorted(BODIES)),
    st.sampled_from([0, 1, (0, 1)]),
    st.booleans(),
    numbers,
    numbers | st.sampled_from([2, 0.5]),
    count=120,
)
def test_gradients(op, body, argnums, has_aux, x, y):
    compare(lambda j, x, y: getattr(j, op)(BODIES[body](j), argnums, has_aux=has_aux)(x, y), x, y)


@examples(st.sampled_from(["jacfwd", "jacrev", "hessian"]), st.sampled_from([0, (0, 1)]), numbers, floats, count=25)
def test_jacobians(op, argnums, x, y):
    compare(lambda j, x, y: getattr(j, op)(BODIES["array"](j), argnums)({"x": x}, y), x, y)


in_axis = st.sampled_from([0, 1, -1, None])


@examples(floats, floats, st.tuples(in_axis, in_axis).filter(any) | st.just(0), st.sampled_from([0, -1]), count=100)
def test_vmap(x, y, in_axes, out_axes):
    compare(lambda j, x, y: j.vmap(lambda a, b: (a["x"], j.numpy.sum(b)), in_axes, out_axes)({"x": x}, y), x, y)


@examples(numbers | st.sampled_from([0, 0.0]), numbers, st.sampled_from(["add", "item", "pair", "bare"]), count=100)
def test_scan(init, xs, kind):
    def program(j, init, xs):
        def body(carry, x):
            if kind == "bare":
                return x
            return {"add": lambda: j.numpy.add(carry, x), "item": lambda: x, "pair": lambda: (x, x)}[kind](), x

        return j.lax.scan(body, init, xs)

    compare(program, init, xs, comparison=vague)


@examples(numbers | st.sampled_from([0, 0.0]), numbers, arrays(0, 1, ["bool"], filled), count=40)
def test_loops(init, new, test):
    compare(lambda j, init, new: j.lax.fori_loop(0, 3, lambda i, carry: new, init), init, new)
    compare(lambda j, init, new, test: j.lax.while_loop(lambda _: test, lambda _: new, init), init, new, test)


@examples(numbers | st.just(0.0), numbers | st.just((1.0, 2.0)), arrays(0, 1, ["bool"], filled), count=60)
def test_branches(first, second, test):
    compare(lambda j, a, b, test: j.lax.cond(test, lambda: a, lambda: b), first, second, test)
    compare(lambda j, a, b: j.lax.switch(0, [lambda: a, lambda: a, lambda: b]), first, second)


trees = st.recursive(floats, lambda inner: st.tuples(inner, inner) | st.lists(inner, max_size=2), max_leaves=3)


@examples(trees, trees)
def test_tree_map(first, second):
    compare(
        lambda j, a, b: j.tree.map(lambda x, _: j.numpy.sum(x), a, b), first, second, comparison=exact.but(lenient=True)
    )


@pytest.mark.parametrize(
    "transform",
    [
        jax.jit,
        jax.checkpoint,
        jax.custom_vjp,
        jax.grad,
        jax.value_and_grad,
        jax.jacfwd,
        jax.hessian,
        lambda f: jax.vmap(f, in_axes=1),
        lambda f: jax.jit(jax.vmap(jax.grad(f))),
        lambda f: jax.grad(jax.grad(f)),
        lambda f: jax.grad(f, has_aux=True),
    ],
)
def test_live_functions_are_not_taken_for_what_they_wrap(transform):
    def total(x):
        return x.sum()

    def read(value):
        if value is total:
            return Rules("jax").numpy.sum
        return LIBRARY.lift(value, read) if callable(value) else value

    live = transform(total)
    if isinstance(live, jax.custom_vjp):
        live.defvjp(lambda x: (total(x), None), lambda _, g: (g,))
    x = jax.numpy.ones((2, 3)).__array__()
    exact.compare("map", lambda _, x: operator.call(read(live), x), live, (x,), {})
