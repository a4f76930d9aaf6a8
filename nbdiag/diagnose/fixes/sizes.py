"""Edits that change a size where the user chose it: in a layer's constructor, or in an array made from nothing."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from nbdiag.backend.model import Model
from nbdiag.backend.values import Spec
from nbdiag.backend.violation import Blame, Violation
from nbdiag.diagnose.fixes.edits import Candidate
from nbdiag.diagnose.operands import subject_of
from nbdiag.diagnose.origin.story import lineage, short_last_batch
from nbdiag.infer.standins import tensors_in
from nbdiag.infer.steps import Step
from nbdiag.source import parent, statement_of

_FILLED = frozenset({"zeros", "ones", "empty", "full", "eye", "identity"})


def change_sizes(failing: Step, violation: Violation, blames: Sequence[Blame]) -> Iterator[Candidate]:
    if violation.kind not in ("shape", "index"):
        return
    varies = any(short_last_batch(failing, blames))
    found = [
        (blame, *choice) for blame in blames if isinstance(blame.wants, int) for choice in _choices(failing, blame)
    ]
    for blame, step, size in sorted(found, key=lambda choice: not _makes_a_parameter(choice[1])):
        located = step.locate(size)
        if located and not located[1] and step.unit and isinstance(blame.wants, int):
            name = failing.spell(subject_of(blame))
            what = f"`{name}`" if name else subject_of(blame)._description() if blame.setting else "it"
            text = (
                f"build {what} with {blame.setting}={blame.wants}"
                if blame.setting
                else f"make {what} with size {blame.wants}"
            )
            is_per_call = varies or (step.scope is failing.scope and step.scope.function is not None)
            for kind, (unit, node, new) in enumerate(_ways(step, located[0], size, blame.wants, is_per_call)):
                yield Candidate(f"size {id(step)} {kind}", text, unit, node, new)


def _choices(failing: Step, blame: Blame) -> Iterator[tuple[Step, Any]]:
    """The step to which the size at fault was given as an argument, and that size."""
    provenance, value = failing.scope.machine.provenance, subject_of(blame)
    if isinstance(value, Model) and blame.setting and (built := provenance.maker(value)):
        size = getattr(value, blame.setting)
        yield built, size[0] if isinstance(size, tuple) and len(size) == 1 else size
    elif isinstance(value, Spec) and value.shape and blame.axis is not None:
        size = value.shape[blame.axis]
        carriers = lineage(provenance, value, lambda earlier, _: any(other is size for other in earlier.shape or ()))
        for _, step in carriers[-1:]:
            if isinstance(step.callee, Model) and step.op == "__call__":
                yield from ((built, size) for built in [provenance.maker(step.callee)] if built)
            elif not tensors_in(step.args) and (step.op in _FILLED or _makes_a_parameter(step)):
                yield step, size


def _makes_a_parameter(step: Step) -> bool:
    """Whether the step builds a layer, or an array that an object keeps, rather than data."""
    statement = statement_of(step.node)
    is_kept = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Attribute)
    return is_kept or isinstance(step.result, Model)


def _ways(step: Step, node: ast.expr, size: Any, wanted: int, is_per_call: bool) -> Iterator[tuple[Any, ast.AST, str]]:
    """Change the number that the argument came from, or use a variable that has the size, or write the size out."""
    literal = step.scope.machine.provenance.maker(size)
    if not is_per_call and literal and literal.op == "literal" and literal.node is not node and _is_setting(literal):
        yield literal.unit, literal.node, str(wanted)
    if spelled := _in_scope(step, wanted):
        yield step.unit, node, spelled
    if is_per_call:
        return
    if isinstance(node, ast.Name) and isinstance(size, int) and wanted == 2 * size:
        yield step.unit, node, f"2 * {node.id}"
    yield step.unit, node, str(wanted)


def _is_setting(literal: Step) -> bool:
    """Whether the number stands alone as an argument or a constant, rather than in the shape of some data."""
    return isinstance(parent(literal.node), ast.keyword | ast.Call | ast.Assign)


def _in_scope(step: Step, wanted: int) -> str | None:
    """An expression for this very size, not one that merely equals it."""
    for name, value in step.scope.variables.items():
        if value is wanted:
            return name
    for name, value in step.scope.variables.items():
        for axis, size in enumerate(value.shape or ()) if isinstance(value, Spec) else ():
            if size is wanted and (maker := step.scope.machine.provenance.maker(value)) and maker.order < step.order:
                return f"{name}.shape[{axis}]"
    return None
