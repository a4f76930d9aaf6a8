"""The record of one interpreted op, and the data flow that the records add up to."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from nbdiag.backend.model import Model
from nbdiag.backend.values import Size, Spec, Unknown
from nbdiag.backend.violation import Violation
from nbdiag.infer.scope import Scope
from nbdiag.infer.standins import Live, Stream, is_constant
from nbdiag.report import Place
from nbdiag.source import Unit, parent

_TRACEABLE = (Spec, Size, Unknown, Model, Stream, list, dict, tuple)


class Argument(NamedTuple):
    value: Any
    node: ast.expr | None = None


class Step:
    """An op with its arguments. `run` is its rule, or None if nbdiag has none."""

    def __init__(
        self,
        op: str,
        node: ast.AST,
        scope: Scope,
        arguments: Sequence[Argument] = (),
        keywords: dict[str, Argument] | None = None,
        run: Callable[..., Any] | None = None,
        callee: Argument | None = None,
    ) -> None:
        self.op = op
        self.node = node
        self.scope = scope
        self.unit: Unit | None = scope.unit
        self.arguments = list(arguments)
        self.keywords = keywords or {}
        self.run = run
        self.callee, self.callee_node = callee or Argument(None)
        self.result: Any = None
        self.checked = False
        self.violation: Violation | None = None
        self.guards: tuple[ast.AST, ...] = ()  # undecided conditions and `try` statements around a violation
        self.order = 0
        self.within: Step | None = None  # the op, such as a layer's call, whose rule led to this one

    @property
    def args(self) -> list[Any]:
        return [argument.value for argument in self.arguments]

    @property
    def kwargs(self) -> dict[str, Any]:
        return {keyword: argument.value for keyword, argument in self.keywords.items()}

    @property
    def inputs(self) -> list[Argument]:
        return [*self.arguments, *self.keywords.values()]

    @property
    def place(self) -> Place | None:
        line = getattr(self.node, "lineno", None)
        return self.unit.place(line) if self.unit and line else None

    @property
    def source(self) -> str:
        return self.text(self.node)

    def text(self, node: ast.AST) -> str:
        """The node's source on one line. A node of a trial edit has no source, so it is printed."""
        typed = self.unit.text(node) if self.unit and parent(node) else "\n"
        return ast.unparse(node) if "\n" in typed else typed

    def spell(self, value: object) -> str | None:
        located = self.locate(value)
        return located and self.text(located[0]) + located[1]

    def locate(self, value: object) -> tuple[ast.expr, str] | None:
        """The expression that gave a value, and the subscripts that lead from there to the value."""
        arguments = [*self.inputs, Argument(self.callee, self.callee_node)]
        for argument in arguments:
            if argument.value is value and argument.node:
                return argument.node, ""
        found = (_locate(value, argument.value, argument.node, "", 3) for argument in arguments if argument.node)
        return next(filter(None, found), None)


def position_of(node: ast.AST, unit: Unit | None) -> tuple[object, ...]:
    """Identifies a node across runs of the same cell, each of which has a tree of its own."""
    span = (getattr(node, field, None) for field in ("lineno", "col_offset", "end_lineno", "end_col_offset"))
    return (unit and unit.filename, *span) if parent(node) else (id(node),)


def parts_of(container: Any, node: ast.expr, path: str = "") -> Iterator[tuple[Any, ast.expr, str]]:
    """The items of a container, each with the expression that spells it and the subscripts to add to that."""
    if isinstance(container, slice) and isinstance(node, ast.Slice):
        bounds = (container.start, node.lower), (container.stop, node.upper), (container.step, node.step)
        yield from ((bound, part, "") for bound, part in bounds if part)
    elif isinstance(container, dict | list | tuple):
        keyed = container.items() if isinstance(container, dict) else enumerate(container)
        written = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", ())
        if not path and len(written) == len(container) and not any(isinstance(part, ast.Starred) for part in written):
            yield from ((item, part, "") for (_, item), part in zip(keyed, written, strict=True))
        else:
            yield from ((item, node, f"{path}[{key!r}]") for key, item in keyed)


def _locate(value: object, container: Any, node: ast.expr, path: str, depth: int) -> tuple[ast.expr, str] | None:
    for item, part, subscripts in parts_of(container, node, path):
        if item is value:
            return part, subscripts
        if depth and (found := _locate(value, item, part, subscripts, depth - 1)):
            return found
    return None


class Provenance:
    """Which step made each value, and which step chose each size."""

    def __init__(self) -> None:
        self._makers: dict[int, tuple[Any, Step]] = {}

    def maker(self, value: Any) -> Step | None:
        entry = self._makers.get(id(value))
        return entry and entry[1]

    def credit(self, value: Any, step: Step, depth: int = 2) -> None:
        """Credit the step with the value and what is inside it, unless an earlier step made them."""
        if not isinstance(value, _TRACEABLE) or isinstance(value, Live) or id(value) in self._makers:
            return
        if isinstance(value, tuple) and not value:
            return
        self._makers[id(value)] = value, step
        if isinstance(value, Spec) and value.shape:
            value.shape = tuple(Size(size) if type(size) is int else size for size in value.shape)
            for size in value.shape:
                self.credit(size, step)
        elif depth and isinstance(value, list | tuple | dict) and not is_constant(value):
            for item in value.values() if isinstance(value, dict) else value:
                self.credit(item, step, depth - 1)

    def inherit(self, value: Any, original: Any) -> None:
        if step := self.maker(original):
            self.credit(value, step)

    def history(self, value: Any) -> list[Step]:
        """Every step that the value depends on, latest first."""
        steps: dict[int, Step] = {}
        seen: set[int] = set()
        pending = [value]
        while pending:
            value = pending.pop()
            if id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, list | tuple | dict):
                pending.extend(value.values() if isinstance(value, dict) else value)
            if (step := self.maker(value)) and id(step) not in steps:
                steps[id(step)] = step
                pending += [step.callee, *step.args, *step.kwargs.values()]
        return sorted(steps.values(), key=lambda step: -step.order)
