"""For a call that nbdiag knows nothing about: ties what its message says to the arrays that the user passed.

A fact is tied only if just one argument has it. Each reading stands alone, and the first that finds a cause is taken.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from nbdiag.backend.failure import Failure
from nbdiag.backend.naming import source_of
from nbdiag.backend.rules.array_like import arrays_among
from nbdiag.backend.rules.wording import blame, given, has_rank
from nbdiag.backend.structures import tensors_in
from nbdiag.backend.values import Spec, Unknown, show
from nbdiag.backend.violation import Violation
from nbdiag.diagnose.evidence import SIZE_WORDS

_MESSAGE_LIMIT = 1000
_MAX_TIES = 3

_NOT_ABOUT_SIZES = (AttributeError, ImportError, KeyError, NameError, OSError)
_SUBJECTS = rf"{SIZE_WORDS}|square|rank|ndim|channels|values|items|points|number of"

_SHAPE = r"[(\[]\s*\d{1,18}\s*,(?:\s*\d{1,18}\s*,?){0,32}\s*[)\]]|\b\d{1,18}(?:x\d{1,18})+\b"
_NUMBER = r"(?<![\w.\-/#:])\d{1,18}(?![\w/]|\.\d)"
_RANK = r"(?i)\b(\d|one|two|three)[- ]?(?:d|dims?|dimensions?|dimensional)\b|\b(?:ndim|rank|with dim)\b\W{1,4}(\d)\b"
_RANK_WORDS = {"one": 1, "two": 2, "three": 3}
_POSITION = r"(?i)\b(?:axis|dim|index|operand|line|arg|argument|input|output|position|row|column|code)\W{1,2}\d+"
_SOURCE_CODE = r"&&|\|\||\w::\w"

_DEMAND = r"\b(?i:expect\w*|must|should|requir\w+|needs?|is not)\b"
_WHAT_CAME = r"\b(?:got|but|not|found|instead|received)\b"
_BOUNDED = r"(?i)at (least|most)|or (more|less|fewer|higher)|(greater|less|more) than|[<>]|\d (or|to) \d|between"
_ALIKE = (
    r"(?i)(same|equal( in)?|identical|matching|inconsistent|incompatible) (length|size|shape|dimension)|broadcastable"
    r"|(length|size|shape)s?\b.{0,40}(incompatible|(must|not|n't) (match|agree|be equal|be the same))"
)
_SQUARE = r"(?i)square (\S+ )?(matrix|matrices|array)|(be|not) square"


class _Call(NamedTuple):
    name: str
    message: str
    arrays: Sequence[Spec]
    numbers: Sequence[int]  # those that other arguments could have put in the message
    is_complete: bool  # whether no argument is an array of unknown size


class _Tie(NamedTuple):
    """An array with a whole shape, or with the size of one axis, that the message states."""

    array: Spec
    axis: int | None = None

    @property
    def stated(self) -> str:
        return show(self.array.shape) if self.axis is None else str(self.array.dims[self.axis])

    @property
    def fact(self) -> str:
        return f"{self.array} has " + (
            f"shape {self.stated}" if self.axis is None else f"{self.stated} on axis {self.axis}"
        )

    @property
    def quote(self) -> str:
        return f"{self.stated} matches {'' if self.axis is None else f'axis {self.axis} of '}{self.array}"


def tie_sizes(failure: Failure) -> Violation | None:
    message = failure.message[:_MESSAGE_LIMIT]
    if failure.op is None or isinstance(failure.error, _NOT_ABOUT_SIZES) or not re.search(_SUBJECTS, message):
        return None
    values = [*failure.args, *failure.kwargs.values()]
    lists = (value for value in values if isinstance(value, list | range) and not tensors_in(value))
    call = _Call(
        "the op" if failure.op.startswith("__") else f"`{failure.op}`",
        message,
        [x for x in (*failure.tensors, *arrays_among(lists)) if x.shape is not None and source_of(given(x))],
        [number for value in values for number in _numbers_of(value)],
        all(x.size is not None for x in failure.tensors) and Unknown not in map(type, values[1:]),
    )
    return _not_square(call) or _stated_sizes(call) or _stated_rank(call) or _unlike(call)


def _numbers_of(value: object) -> list[int]:
    if isinstance(value, tuple):
        return [len(value), *(item for item in value if isinstance(item, int))]
    return [value] if isinstance(value, int) else []


def _demanded(message: str) -> str:
    """What the message asks for, up to where it says what came instead. A bound is not taken for a demand."""
    demand = re.search(rf"{_DEMAND}(.*?)(?:{_WHAT_CAME}|$)", message)
    return demand[1] if demand and not re.search(_BOUNDED, message) else ""


def _stated_sizes(call: _Call) -> Violation | None:
    ties = _ties(call)[:_MAX_TIES]
    if not ties:
        return None
    quotes = "in the message, " + ", and ".join(tie.quote for tie in ties)
    demanded = re.match(rf"[a-zA-Z:= ]{{0,40}}({_SHAPE}|{_NUMBER})", _without_positions(_demanded(call.message)))
    if len(ties) > 1 or demanded is None:
        headline = f"{call.name} refused its arguments: " + " and ".join(tie.fact for tie in ties)
        return Violation("shape", headline, quotes, blame=[blame(tie.array, tie.axis) for tie in ties])
    [tie], wanted = ties, demanded[1]
    if _sizes(wanted) == _sizes(tie.stated):
        return None
    headline = f"{tie.fact}, but {call.name} asks for {wanted}"
    return Violation("shape", headline, quotes, blame=[blame(tie.array, tie.axis)])


def _ties(call: _Call) -> list[_Tie]:
    ties, rest = [], call.message
    for written in dict.fromkeys(re.findall(_SHAPE, call.message)):
        owners = [x for x in call.arrays if x.shape == _sizes(written)]
        if len(owners) == 1:
            ties.append(_Tie(owners[0]))
        if owners or not written.startswith("["):  # in brackets, it may be a size from each of several arrays
            rest = rest.replace(written, "")
    if not call.is_complete or re.search(_SOURCE_CODE, call.message):
        return list(dict.fromkeys(ties))
    for size in map(int, re.findall(_NUMBER, _without_positions(rest))):
        places = [_Tie(x, axis) for x in call.arrays for axis, length in enumerate(x.dims) if length == size]
        if len(places) == 1 and size > 1 and size not in call.numbers and _Tie(places[0].array) not in ties:
            ties += places
    return list(dict.fromkeys(ties))


def _sizes(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def _without_positions(message: str) -> str:
    """The message without the numbers that count axes or point at something."""
    return re.sub(_POSITION, "", re.sub(_RANK, "", message))


def _stated_rank(call: _Call) -> Violation | None:
    """If every array has a rank that the message rules out, the first is as much at fault as any."""
    named = map("".join, re.findall(_RANK, _demanded(call.message)))
    allowed = sorted({_RANK_WORDS.get(rank.lower()) or int(rank) for rank in named})
    misfits = [x for x in call.arrays if x.ndim not in allowed]
    is_clear = len(misfits) == 1 or (misfits == call.arrays and len({x.ndim for x in misfits}) == 1)
    if not (allowed and is_clear and call.is_complete):
        return None
    x = misfits[0]
    headline = f"{has_rank(x)}, but {call.name} asks for {' or '.join(map(str, allowed))}"
    return Violation("rank", headline, blame=[blame(x)], topic="axis")


def _unlike(call: _Call) -> Violation | None:
    """A demand that arrays be alike, where only two were passed."""
    has_sizes = re.search(_NUMBER, _without_positions(call.message))
    if len(call.arrays) != 2 or has_sizes or not call.is_complete or not re.search(_ALIKE, call.message):
        return None
    first, second = call.arrays
    if first.shape == second.shape:
        return None
    axis = 0 if first.shape and second.shape and first.dims[0] != second.dims[0] else None
    return Violation(
        "shape",
        f"{first} has shape {show(first.shape)}, but {second} has shape {show(second.shape)}",
        f"{call.name} asks for sizes that match, and these are its only arrays",
        blame=[blame(second, axis), blame(first, axis)],
    )


def _not_square(call: _Call) -> Violation | None:
    oblong = [x for x in call.arrays if x.ndim == 2 and x.dims[0] != x.dims[1]]
    if len(oblong) != 1 or not call.is_complete or not re.search(_SQUARE, call.message):
        return None
    headline = f"{oblong[0]} has shape {show(oblong[0].shape)}, but {call.name} asks for a square matrix"
    return Violation("shape", headline, blame=[blame(oblong[0], 0), blame(oblong[0], 1)], topic="linalg")
