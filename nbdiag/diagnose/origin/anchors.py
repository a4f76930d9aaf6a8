"""Ties a replay to reality: once a variable has had its last assignment, its live value says what it was."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence

from nbdiag.diagnose.scene import ancestors
from nbdiag.infer.names import Names, names_in
from nbdiag.infer.standins import FunctionNode
from nbdiag.source import statement_of

Anchors = dict[ast.stmt, dict[str, ast.AST]]
"""Before each statement: the names that keep their value from there to the failure, and where each got it."""


def plan_anchors(failing: ast.AST, earlier: Sequence[ast.stmt] = ()) -> Anchors:
    """Walk back from the failing node through its function, or through its top-level statement and the `earlier`."""
    anchors: Anchors = defaultdict(dict)
    inner: ast.AST | None = statement_of(failing)
    if inner is None:
        return anchors
    unsettled = {part.target.id for part in ast.walk(failing) if isinstance(part, ast.NamedExpr)}
    unsettled |= names_in(failing).changed

    def settle(names: Iterable[str], assigned_by: ast.AST, before: ast.stmt) -> None:
        anchors[before].update(dict.fromkeys(set(names) - unsettled, assigned_by))
        unsettled.update(names)

    for outer in ancestors(inner):
        block = [*earlier, inner] if isinstance(outer, ast.Module) else _block_of(inner, outer)
        position = block.index(inner) if block else 0
        for previous, following in zip(block[:position][::-1], block[1 : position + 1][::-1], strict=True):
            settle(names_in(previous).touched, previous, following)  # type: ignore[arg-type]
        if block and isinstance(outer, ast.For):
            settle(names_in(outer.target).assigned, outer.iter, block[0])  # type: ignore[arg-type]
        if block and isinstance(outer, FunctionNode):
            parameters = [part.arg for part in ast.walk(outer.args) if isinstance(part, ast.arg)]
            settle(parameters, outer, block[0])  # type: ignore[arg-type]
        if isinstance(outer, ast.For | ast.While | ast.With):
            unsettled |= (Names(*outer.items) if isinstance(outer, ast.With) else names_in(outer)).touched
        inner = outer
    return anchors


def _block_of(inner: ast.AST, outer: ast.AST) -> list[ast.AST]:
    blocks = (getattr(outer, field, None) for field in ("body", "orelse", "finalbody"))
    return next((block for block in blocks if isinstance(block, list) and inner in block), [])
