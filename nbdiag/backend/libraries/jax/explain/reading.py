"""Reads JAX's messages, and finds the arguments that they are about."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from nbdiag.backend.failure import Failure
from nbdiag.backend.libraries.jax import trees
from nbdiag.backend.violation import Violation

Explainers = Sequence[tuple[str, Callable[[Failure, re.Match[str]], Violation | None]]]

TYPE = r"~?([\w<>]+)\[([\d,]*)\]"
"""Such as `float32[3,4]`, with the dtype and the sizes as groups."""


def arguments_of(failure: Failure) -> list[Any]:
    """Every leaf among the failing op's arguments, with the bounds of slices."""
    leaves = trees.leaves([failure.args, list(failure.kwargs.values())])
    return [part for leaf in leaves for part in ((leaf.start, leaf.stop) if isinstance(leaf, slice) else (leaf,))]


def only(values: Sequence[Any], test: Callable[[Any], object]) -> Any:
    """The one value that passes the test, if there is just one."""
    passing = {id(value): value for value in values if test(value)}
    return next(iter(passing.values())) if len(passing) == 1 else None
