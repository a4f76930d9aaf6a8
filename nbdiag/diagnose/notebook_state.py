"""Errors that come from the order in which cells ran: a cell that stopped early, or an object with outdated code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from types import CodeType

from nbdiag.source import Site, Unit, definition_of, history, parent

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MAX_FRAMES, _MAX_CELLS = 20, 20


def remarks(error: BaseException, sites: Sequence[Site]) -> tuple[str, ...]:
    found = []
    if type(error) is NameError and error.name and sites and sites[-1].unit and sites[-1].unit.cell is not None:
        found.append(_never_reached(error.name, {site.unit for site in sites if site.function is None}))
    functions = {id(site.code): site.code for site in sites if site.unit and site.function and site.code}
    found += map(_redefined, list(functions.values())[-_MAX_FRAMES:])
    return tuple(dict.fromkeys(filter(None, found)))


def _never_reached(name: str, running: set[Unit | None]) -> str | None:
    """Speak only if the latest cell that binds or deletes the name stopped before binding it."""
    for unit, tree in _mentioning(rf"\b{re.escape(name)}\b", name, history()):
        bindings = [node for node in _at_top_level(tree) if _bound_name(node) == name]
        if unit in running or not bindings:
            continue
        stop = unit.stopped_on
        if stop is None or any(isinstance(getattr(node, "ctx", None), ast.Del) for node in bindings):
            return None
        line = min(node.lineno for node in bindings)  # type: ignore[attr-defined]
        how = f"stopped at line {unit.place(stop).line}" if stop else "did not start"
        if line >= (unit.failed_at or 0):
            return f"`{name}` is assigned at {unit.place(line)}, but that cell failed first: it {how}"
        return None
    return None


def _redefined(code: CodeType) -> str | None:
    """Say so if a later cell has run a different definition of the function or class that holds this code."""
    name = code.co_qualname.partition(".")[0]
    pattern, runs = rf"\b(?:def|class)\s+{re.escape(name)}\b", history()
    if not name.isidentifier() or (found := definition_of(code)) is None or found[0].cell is None:
        return None
    unit, node = found
    old = _outermost_scope(node)
    later = runs[runs.index(unit) + 1 :] if unit in runs else runs
    for other, tree in _mentioning(pattern, name, later):
        new = [node for node in tree.body if isinstance(node, _SCOPES) and node.name == name and _ran(other, node)]
        if not new:
            continue
        if old is None or ast.dump(new[-1]) == ast.dump(old) or _builds_on_itself(new[-1]):
            return None
        place = other.place(new[-1].lineno)
        if isinstance(old, ast.ClassDef):
            return (
                f"this `{name}` object is stale: it runs the code from <Cell {unit.cell}>, but the class was "
                f"redefined at {place}; create the object again to use the new code"
            )
        return f"this `{name}` is stale: it is the code from <Cell {unit.cell}>, but it was redefined at {place}"
    return None


def _mentioning(pattern: str, name: str, runs: Sequence[Unit]) -> Iterator[tuple[Unit, ast.Module]]:
    """The latest few runs whose text matches, latest first."""
    matching = [unit for unit in runs if unit.cell is not None and name in unit.code and re.search(pattern, unit.code)]
    return ((unit, unit.tree) for unit in reversed(matching[-_MAX_CELLS:]) if unit.tree)


def _at_top_level(tree: ast.Module) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [tree]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*_SCOPES, ast.Lambda, ast.comprehension)):
            pending.extend(ast.iter_child_nodes(node))


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) if not isinstance(parent(node), ast.AugAssign):
            return name
        case ast.alias(name=name, asname=alias):
            return alias or name.partition(".")[0]
    return node.name if isinstance(node, _SCOPES) else None


def _outermost_scope(node: ast.AST | None) -> _Scope | None:
    scope = None
    while node is not None:
        scope = node if isinstance(node, _SCOPES) else scope
        node = parent(node)
    return scope


def _ran(unit: Unit, statement: ast.stmt) -> bool:
    return unit.failed_at is None or statement.lineno < unit.failed_at


def _builds_on_itself(scope: _Scope) -> bool:
    """`class Model(Model):` extends the old class on purpose."""
    return any(isinstance(base, ast.Name) and base.id == scope.name for base in getattr(scope, "bases", ()))
