"""For a call that nbdiag knows nothing about: ties the sizes in its message to the user's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from nbdiag.backend.failure import Failure
from nbdiag.backend.naming import counted, source_of
from nbdiag.backend.values import Spec, show
from nbdiag.backend.violation import Blame, Violation
from nbdiag.diagnose.evidence import SIZE_WORDS

_SHAPE = r"[(\[]\s*\d{1,18}\s*(?:,\s*\d{1,18}\s*)*,?\s*[)\]]"
_RANK = r"(?i)\b(\d)[- ]?(?:d|dim|dimensions?|dimensional)\b|\b(?:ndim|rank)\b\D{1,4}(\d)\b|with dim (\d)\b"
_POSITION = r"(?i)(?:axis|dim|dimension|index|operand|line|argument|input|output|position|row|column|#)\W{0,2}$"
_NUMBER = r"(?<![\w.\-])\d{1,18}(?![\w]|\.\d)"
_MAX_TIES = 3

Tie = tuple[Blame, str, str]
"""An operand, a fact about it, and the part of the message that states the fact."""


def tie_sizes(failure: Failure) -> Violation | None:
    message = failure.message[:1000]
    tensors = [tensor for tensor in failure.tensors if tensor.shape is not None and source_of(tensor)]
    if failure.op is None or not tensors or not re.search(SIZE_WORDS, message):
        return None
    ties = list(_shapes(message, tensors))
    for blame, _, _ in ties:
        message = re.sub(
            _SHAPE, lambda found, tensor=blame.operand: "" if _sizes(found[0]) == tensor.shape else found[0], message
        )  # type: ignore[misc]
    tied = [blame.operand for blame, _, _ in ties]
    ties += _axes(message, [tensor for tensor in tensors if tensor not in tied])
    ties = (ties or list(_ranks(message, tensors)))[:_MAX_TIES]
    if not ties:
        return None
    called = "the op" if failure.op.startswith("__") else f"`{failure.op}`"
    return Violation(
        "shape",
        f"{called} refused its arguments: " + " and ".join(f"{blame.operand} has {fact}" for blame, fact, _ in ties),
        "in the message, " + ", and ".join(quote for _, _, quote in ties),
        blame=[blame for blame, _, _ in ties],
    )


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def _shapes(message: str, tensors: Sequence[Spec]) -> Iterator[Tie]:
    for shape in dict.fromkeys(map(_sizes, re.findall(_SHAPE, message))):
        owners = [tensor for tensor in tensors if tensor.shape == shape]
        if len(owners) == 1:
            yield Blame(owners[0]), f"shape {show(shape)}", f"{show(shape)} matches {owners[0]}"


def _axes(message: str, tensors: Sequence[Spec]) -> Iterator[Tie]:
    message = re.sub(_RANK, "", message)
    numbers = (found for found in re.finditer(_NUMBER, message) if not re.search(_POSITION, message[: found.start()]))
    for size in dict.fromkeys(int(found[0]) for found in numbers):
        owners = [(tensor, axis) for tensor in tensors for axis, length in enumerate(tensor.dims) if length == size]
        if len(owners) == 1 and size > 1:
            tensor, axis = owners[0]
            yield Blame(tensor, axis), f"size {size} on axis {axis}", f"{size} matches axis {axis} of {tensor}"


def _ranks(message: str, tensors: Sequence[Spec]) -> Iterator[Tie]:
    """A message that names two ranks wants the first and got the second."""
    ranks = list(dict.fromkeys(int("".join(groups)) for groups in re.findall(_RANK, message)))
    owners = [tensor for tensor in tensors if tensor.ndim in ranks]
    if len(ranks) > 1 and len(owners) == 1 == len(tensors):
        axes = counted(owners[0].ndim, "axis", "axes")
        yield Blame(owners[0]), axes, f"{owners[0].ndim} matches the {axes} of {owners[0]}, {show(owners[0].shape)}"
