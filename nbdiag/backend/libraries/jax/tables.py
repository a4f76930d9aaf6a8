"""JAX's names for the rules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from nbdiag.backend.libraries.jax import lax, nn, random, trees
from nbdiag.backend.libraries.jax.transforms import control_flow
from nbdiag.backend.libraries.jax.transforms.base import Checkpoint, Jit, as_arrays
from nbdiag.backend.libraries.jax.transforms.derivatives import Grad, Hessian, Jacobian, ValueAndGrad
from nbdiag.backend.libraries.jax.transforms.mapping import Vmap
from nbdiag.backend.libraries.jax.updates import At
from nbdiag.backend.library import Rule
from nbdiag.backend.rules import creation, elementwise, indexing, permuting, reshaping, scalars, statistics, tables
from nbdiag.backend.rules.dialect import ArrayLibrary
from nbdiag.backend.rules.dtypes import words
from nbdiag.backend.rules.wording import blame
from nbdiag.backend.values import Spec, Unknowable, Unknown, show
from nbdiag.backend.violation import Advice, Rewrite, Violation


def _getitem(library: ArrayLibrary, a: Spec, index: Any) -> Spec:
    """Keys are indexed like numbers."""
    if not (a.dtype or "").startswith("key<"):
        return indexing.getitem(library, a, index)
    return a.like(indexing.selected_shape(library, a, index))


def _setitem(library: ArrayLibrary, a: Spec, index: Any, value: Any) -> Spec:
    raise Violation(
        "dtype",
        f"{a} is a JAX array, {a.dtype or 'of shape'} {show(a.shape)}, so it cannot be changed in place",
        "JAX arrays are immutable: an update gives a new array",
        blame=[blame(a)],
        topic="assign",
        remedies=[Advice("write `x = x.at[index].set(value)`, or `.add(value)` for `+=`")],
        assumed=a,
    )


def _conversion(use: str) -> Rule:
    """Unlike `.item()`, `float()` and `int()` refuse even an array of one element."""

    def rule(library: ArrayLibrary, a: Spec) -> Unknown:
        if not a.shape:
            return Unknown()
        violation = scalars.not_one_value(a, use)
        if a.size == 1:
            violation.remedies.insert(0, Rewrite("take its one value", a, "{x}.squeeze()"))
        raise violation

    return rule


def _reshape(library: ArrayLibrary, a: Any, shape: Any, order: Any = "C") -> Spec:
    result = reshaping.reshape(library, a, shape, order)
    if a.library != library.name:
        raise Unknowable  # JAX hands the call to the array's own method
    return result


def _meshgrid(library: ArrayLibrary, *xi: Any, **options: Any) -> list[Spec]:
    return list(creation.meshgrid(library, *xi, **options))


def _through(library: ArrayLibrary, tree: Any, *options: Any) -> Any:
    return as_arrays(library, tree)


def _unwrapped(library: ArrayLibrary, fun: Any, **options: Any) -> Any:
    return fun


_NUMPY: dict[str, Rule] = {
    **tables.FUNCTIONS,
    "concat": tables.FUNCTIONS["concatenate"],
    "matrix_transpose": permuting.matrix_transpose,
    "meshgrid": _meshgrid,
    "permute_dims": permuting.transpose,
    "reshape": _reshape,
    "trapezoid": statistics.trapezoid,
}

FUNCTIONS: Mapping[str, Mapping[str, Rule]] = {
    "jax": {
        **dict.fromkeys(("checkpoint", "remat"), Checkpoint.rule),
        **dict.fromkeys(("jacobian", "jacfwd", "jacrev"), Jacobian.rule),
        **dict.fromkeys(("device_put", "block_until_ready"), _through),
        "grad": Grad.rule,
        "hessian": Hessian.rule,
        "jit": Jit.rule,
        "named_call": _unwrapped,
        "value_and_grad": ValueAndGrad.rule,
        "vmap": Vmap.rule,
    },
    "jax.lax": {**lax.FUNCTIONS, **control_flow.FUNCTIONS, "stop_gradient": _through},
    "jax.nn": nn.FUNCTIONS,
    "jax.nn.initializers": nn.INITIALISERS,
    "jax.numpy": _NUMPY,
    "jax.numpy.fft": tables.FFT,
    "jax.numpy.linalg": tables.LINALG,
    "jax.random": random.FUNCTIONS,
    "jax.scipy.special": nn.SPECIAL,
    "jax.tree": {"leaves": trees.tree_leaves, "map": trees.tree_map},
    "jax.tree_util": {"tree_leaves": trees.tree_leaves, "tree_map": trees.tree_map},
}

METHODS: Mapping[str, Rule] = {
    **tables.OPERATORS,
    **tables.METHODS,
    **{
        f"__i{op}__": tables.OPERATORS[f"__{op}__"]
        for op in words("add sub mul truediv floordiv mod pow and or xor lshift rshift matmul")
    },
    "__float__": _conversion("`float()`"),
    "__getitem__": _getitem,
    "__int__": _conversion("`int()`"),
    "__setitem__": _setitem,
    "block_until_ready": elementwise.copy,
    "sort": tables.FUNCTIONS["sort"],
}

PROPERTIES: Mapping[str, Rule] = {**tables.PROPERTIES, "at": At, "value": _through}
"""A wrapper that is read as the array inside it, such as a parameter, gives that array as its `value`."""
