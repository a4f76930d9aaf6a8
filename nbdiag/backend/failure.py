"""What a library is shown when it is asked to explain a real error."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from nbdiag.backend.values import Spec
from nbdiag.backend.violation import Violation


class Step(Protocol):
    """An op that ran before the failure, found by replaying the notebook over specs."""

    op: str  # a function's or method's name, `__add__` or `__iadd__` for operators, `__next__` for a loop's item
    callee: Any  # the model that was called, made or iterated, if any
    result: Any

    @property
    def args(self) -> Sequence[Any]:
        """A method's receiver comes first."""

    @property
    def kwargs(self) -> Mapping[str, Any]: ...

    @property
    def source(self) -> str: ...


class LibraryFrame(NamedTuple):
    """A frame below the user's. Its variables are live objects: pass them to `Failure.read`, and call nothing."""

    module: str
    function: str
    variables: Mapping[str, object]


class LostFrame(NamedTuple):
    """A frame of the user's code that a library left out of the traceback."""

    filename: str
    line: int
    function: str
    variables: Mapping[str, object]


class Failure(NamedTuple):
    """A real error. Inside `Library.explain`, `str(spec)` gives the user's spelling of an argument or a variable."""

    error: BaseException
    message: str
    op: str | None  # as in `Step`; None for a `raise`
    callee: Any
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    tensors: Sequence[Spec]  # those among the arguments, in order, also inside lists and dicts
    variables: Mapping[str, Any]  # those that the failing statement reads, then the function's other locals
    frames: Sequence[LibraryFrame]  # outermost first
    violation: Violation | None  # what the rules found
    read: Callable[[object], Any]
    history: Callable[[Any], Sequence[Step]]  # the steps that an argument came from, latest first
    earlier: Callable[[], Sequence[Step]]  # every replayed step before the failure, in order
