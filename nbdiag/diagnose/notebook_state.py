"""Errors that come from the order in which cells ran: a cell that stopped early, or an object with outdated code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, takewhile
from types import CodeType

from nbdiag.source import Site, Unit, definition_of, history, parent, statement_of

_Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MAX_FRAMES, _MAX_CELLS = 20, 20


def remarks(error: BaseException, sites: Sequence[Site]) -> tuple[str, ...]:
    in_cells = [site for site in sites if site.unit and site.unit.cell is not None]
    running = {site.unit: site.line for site in in_cells if site.unit and site.function is None}
    found = []
    if type(error) is NameError and error.name and error.name.isidentifier() and in_cells and sites[-1] is in_cells[-1]:
        found.append(_never_reached(error.name, running))
    functions = {id(site.code): (site.unit, site.code) for site in in_cells if site.unit and site.code}
    found += (_redefined(unit, code, running) for unit, code in list(functions.values())[-_MAX_FRAMES:])
    return tuple(dict.fromkeys(filter(None, found)))


def _never_reached(name: str, running: Mapping[Unit, int]) -> str | None:
    """Speak only if the latest cell that binds or deletes the name stopped before it got there."""
    for unit in _mentioning(name, r"\b", history()):
        bindings = [] if unit in running else _bindings(name, unit)
        if not bindings:
            continue
        line, end_line = min(bindings)
        if unit.stopped_on is None or end_line < unit.stopped_on:
            return None
        how = f"at line {unit.place(unit.stopped_on).line}" if unit.stopped_on else "to compile"
        return f"`{name}` is assigned at {unit.place(line)}, but that cell failed {how}, before reaching the assignment"
    return None


def _bindings(name: str, unit: Unit) -> list[tuple[int, int]]:
    """The first and last line of each statement that binds a global. A `del` counts as one that has long run."""
    if unit.tree is None:
        binding = re.compile(rf"(?:def|class|import|.* as)\s+{name}\b|(?:\w+, *)*{name}(?:, *\w+)* *=(?!=)")
        return [(number, number) for number, line in enumerate(unit.code.split("\n"), 1) if binding.match(line[:200])]
    nodes = [node for node in _at_top_level(unit.tree) if _bound_name(node) == name]
    if any(isinstance(parent(node), ast.Delete) for node in nodes):
        return [(-1, -1)]
    return [(statement.lineno, statement.end_lineno or 0) for statement in map(statement_of, nodes) if statement]


def _redefined(unit: Unit, code: CodeType, running: Mapping[Unit, int]) -> str | None:
    """Say so if a later cell has run a different definition of the function or class that holds this code."""
    name = code.co_qualname.partition(".")[0]
    if not name.isidentifier():
        return None
    later = takewhile(lambda other: other is not unit, reversed(history()))
    for other in _mentioning(name, r"\b(?:def|class)\s+", list(later)[::-1]):
        new = _last_definition(name, other, running.get(other, other.stopped_on))
        if new is None:
            continue
        definition = definition_of(code)
        old = _outermost_scope(definition[1]) if definition else None
        if old is None or ast.dump(new) == ast.dump(old) or _builds_on_itself(new):
            return None
        story = f"it runs the code from <Cell {unit.cell}>, and `{name}` was redefined at {other.place(new.lineno)}"
        if isinstance(old, ast.ClassDef):
            return f"this object is stale: {story}; create it again to use the new code"
        return f"this function is stale: {story}; rerun whatever kept the old one"
    return None


def _mentioning(name: str, prefix: str, runs: Sequence[Unit]) -> Iterator[Unit]:
    """The latest few cells in which the name follows the pattern `prefix`, latest first."""
    cells = (unit for unit in reversed(runs) if unit.cell is not None and name in unit.code)
    return islice((unit for unit in cells if re.search(rf"{prefix}{name}\b", unit.code)), _MAX_CELLS)


def _last_definition(name: str, unit: Unit, stop: int | None) -> _Scope | None:
    scopes = [node for node in unit.tree.body if isinstance(node, _Scope)] if unit.tree else []
    ran = [scope for scope in scopes if scope.name == name and (stop is None or (scope.end_lineno or 0) < stop)]
    return ran[-1] if ran else None


def _at_top_level(tree: ast.Module) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [tree]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _Scope | ast.Lambda | ast.comprehension):
            pending.extend(ast.iter_child_nodes(node))


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if not isinstance(parent(node), ast.AugAssign):
            return name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return node.name if isinstance(node, _Scope) else None


def _outermost_scope(node: ast.AST | None) -> _Scope | None:
    scope = None
    while node is not None:
        scope = node if isinstance(node, _Scope) else scope
        node = parent(node)
    return scope


def _builds_on_itself(scope: _Scope) -> bool:
    """`class Model(Model):` extends the old class on purpose."""
    return any(isinstance(base, ast.Name) and base.id == scope.name for base in getattr(scope, "bases", ()))
