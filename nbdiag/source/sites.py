"""Frames, each with the user's source and the node that it was executing."""

from __future__ import annotations

import ast
import opcode
from collections.abc import Mapping
from functools import cached_property
from types import CodeType, FrameType, TracebackType
from typing import Any

from nbdiag.runlog import TOP_LEVEL_NAMES
from nbdiag.source.lookup import unit_named, unit_of
from nbdiag.source.nodes import lambda_body_on, node_at, span_at, statement_on
from nbdiag.source.notebook import is_top_level
from nbdiag.source.unit import TIMEIT, Unit


class Site:
    """A point of execution. `unit` is None in a library, and `function` is None at the top level."""

    def __init__(
        self,
        unit: Unit | None,
        line: int,
        function: str | None,
        globals: Mapping[str, Any],
        frame: FrameType | None = None,
        lasti: int = -1,
        variables: Mapping[str, Any] | None = None,
    ) -> None:
        self.unit = unit
        self.line = line
        self.function = function
        self.globals = globals
        self.frame = frame
        self.code: CodeType | None = frame.f_code if frame else None
        self.lasti = lasti
        self._variables = variables or {}

    def __repr__(self) -> str:
        return f"<Site {self.unit.place(self.line) if self.unit else self.module} in {self.function}>"

    @property
    def locals(self) -> Mapping[str, Any]:
        return self.frame.f_locals if self.frame else self._variables

    @property
    def module(self) -> str:
        name = self.globals.get("__name__")
        return name if type(name) is str else ""

    @cached_property
    def node(self) -> ast.AST | None:
        """The node being executed, or the statement on the line where there are no columns to go by."""
        tree = self.unit.tree if self.unit else None
        if tree is None:
            return None
        span = self.code and span_at(self.code, self.lasti)
        if span:
            return node_at(tree, span)
        statement = statement_on(tree, self.line)
        return lambda_body_on(statement, self.line) if statement and self.function == "<lambda>" else statement

    @property
    def opname(self) -> str | None:
        """The instruction being executed, which tells `f(x)` failing from a truth test of its result failing."""
        if self.code is None or self.lasti < 0:
            return None
        names = (opcode.opname[op] for op in self.code.co_code[self.lasti :: -2])
        return next(name for name in names if name != "CACHE")


def sites_of(traceback: TracebackType | None) -> list[Site]:
    """The frames of a traceback, outermost first."""
    sites = []
    units: dict[int, Unit | None] = {}
    while traceback is not None:
        frame, lasti = traceback.tb_frame, traceback.tb_lasti
        if id(frame.f_code) not in units:
            units[id(frame.f_code)] = _unit_at(frame.f_code, lasti)
        sites.append(_site(units[id(frame.f_code)], frame, traceback.tb_lineno, lasti))
        traceback = traceback.tb_next
    return sites


def site_of(frame: FrameType) -> Site:
    """Where a running frame is now."""
    return _site(_unit_at(frame.f_code, frame.f_lasti), frame, frame.f_lineno, frame.f_lasti)


def site_at(
    filename: str, line: int, function: str | None, variables: Mapping[str, Any], globals: Mapping[str, Any]
) -> Site | None:
    """A frame of the user's code that a library left out of the traceback."""
    unit = unit_named(filename)
    if function and function.startswith(TOP_LEVEL_NAMES):
        function = None
    return Site(unit, line, function, globals, variables=variables) if unit else None


def _unit_at(code: CodeType, lasti: int) -> Unit | None:
    return unit_of(code, span_at(code, lasti) if code.co_filename == TIMEIT else None)


def _site(unit: Unit | None, frame: FrameType, line: int | None, lasti: int) -> Site:
    code = frame.f_code
    function = None if is_top_level(code) else code.co_name
    return Site(unit, line or code.co_firstlineno, function, frame.f_globals, frame, lasti)
