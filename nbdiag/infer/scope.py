"""The variables of one interpreted module, call or comprehension, laid over live ones that stay untouched."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from nbdiag.backend.values import Unknown
from nbdiag.infer.standins import FunctionNode
from nbdiag.infer.static import MISSING
from nbdiag.source import Unit

if TYPE_CHECKING:
    from nbdiag.infer.interpreter import Interpreter

Variables = dict[str, Any]


class Flow(Enum):
    """Where control goes after a statement."""

    NEXT = auto()
    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()
    RAISE = auto()


class Scope:
    def __init__(
        self,
        machine: Interpreter,
        unit: Unit | None,
        enclosing: Scope | None,
        live: Mapping[str, object] | None = None,
        function: FunctionNode | None = None,
    ) -> None:
        self.machine = machine
        self.unit = unit
        self.enclosing = enclosing
        self.live: Mapping[str, object] = {} if live is None else live
        self.function = function
        self.variables: Variables = {}
        self.declared_outside: dict[str, Scope] = {}
        self.is_comprehension = False
        self.doubts_at_entry = 0
        self.returned: list[Any] = []
        self.yielded: list[tuple[Any, bool]] = []  # each with whether it certainly happens, and once
        self.loop_exits: list[dict[Flow, list[Variables]]] = []

    @property
    def module(self) -> Scope:
        return self.enclosing.module if self.enclosing else self

    def evaluate(self, node: ast.expr) -> Any:
        return self.machine.evaluate(node, self)

    def execute(self, block: Sequence[ast.stmt]) -> Flow:
        return self.machine.execute(block, self)

    def own(self, name: str) -> Any:
        """The value that this very scope holds, or MISSING."""
        if name in self.variables:
            return self.variables[name]
        if name not in self.live:
            return MISSING
        live = self.live[name]
        return Unknown() if live is MISSING else self.machine.reader.read_member(self.live, name, live)

    def load(self, name: str) -> Any:
        scope: Scope | None = self.declared_outside.get(name, self)
        while scope:
            if (value := scope.own(name)) is not MISSING:
                return self.machine.current(value)
            scope = scope.enclosing
        return self.machine.reader.read(vars(builtins)[name]) if name in vars(builtins) else Unknown()

    def store(self, name: str, value: Any) -> None:
        owner = self.declared_outside.get(name, self)
        if owner is not self:
            value = self.machine.overwrite(owner.own(name), value)
        self.machine.reader.note_write(owner.live, name)
        owner.variables[name] = value
