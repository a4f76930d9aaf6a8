"""Picks the statements of earlier cells that the failing cell depends on."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nbdiag.infer.names import names_in
from nbdiag.source import Unit

CELL_LIMIT = 300
STATEMENT_LIMIT = 1_000
"""How far back an origin is looked for."""

_EARLIER_USES = 2
_BINDS_FOR_CERTAIN = (ast.Assign, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


class Line(NamedTuple):
    """A top-level statement. One that is not `complete` raised or was interrupted part of the way through."""

    unit: Unit
    statement: ast.stmt
    complete: bool = True


class Program(NamedTuple):
    """The statements to replay, oldest first, and every name that the notebook has assigned since the first."""

    lines: list[Line]
    assigned: set[str]


def slice_before(
    wanted: Sequence[ast.stmt], before: Sequence[Line], earlier: Sequence[Unit], called: set[str]
) -> Program:
    """What `wanted` needs from the statements `before` it in its cell, and from `earlier` cells.

    A few earlier uses of the `called` names are kept too, so that a trial edit must not break what worked.
    """
    deferred: set[str] = set()
    while True:
        known = len(deferred)
        program = _slice(wanted, before, earlier[-CELL_LIMIT:], called, deferred)
        if len(deferred) == known:
            return program


def _slice(
    wanted: Sequence[ast.stmt], before: Sequence[Line], earlier: Sequence[Unit], called: set[str], deferred: set[str]
) -> Program:
    """One backward pass. Any call may read the `deferred` names, to which the kept definitions add theirs."""
    needed: set[str] = set()
    program = Program([], set())
    still_bound, uses_left = set(called), _EARLIER_USES

    def need(statement: ast.stmt) -> None:
        names = names_in(statement)
        deferred.update(names.deferred)
        needed.update(names.read, deferred if names.calls else ())

    for statement in wanted:
        need(statement)
        program.assigned.update(names_in(statement).assigned)
    for line in _latest_first(before, earlier, needed):
        names = names_in(line.statement)
        program.assigned.update(names.assigned)
        if needed.isdisjoint(names.touched):
            if not (uses_left and line.complete and names.calls and names.read & still_bound):
                continue
            uses_left -= 1
        still_bound -= names.assigned
        if line.complete and isinstance(line.statement, _BINDS_FOR_CERTAIN):
            needed -= names.assigned
        need(line.statement)
        program.lines.append(line)
        if len(program.lines) == STATEMENT_LIMIT:
            break
    program.lines.reverse()
    return program


def _latest_first(before: Sequence[Line], earlier: Sequence[Unit], needed: set[str]) -> Iterator[Line]:
    yield from reversed(before)
    for unit in reversed(earlier):
        if any(name in unit.code for name in needed) and unit.tree:
            end = unit.failed_at
            for statement in reversed(unit.tree.body):
                if end is None or statement.lineno < end:
                    yield Line(unit, statement)
                elif statement.lineno == end and hasattr(statement, "body"):
                    yield Line(unit, statement, complete=False)
