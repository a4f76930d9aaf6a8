"""Proposes edits, likeliest first: the library's own remedies, undoing an earlier op, adapting an operand, a size."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from nbdiag.backend.violation import Advice, Blame, Keyword, Remedy, Rewrite, Violation
from nbdiag.diagnose.fixes import edits
from nbdiag.diagnose.fixes.adapt import adapt_operands, spot_for
from nbdiag.diagnose.fixes.edits import Candidate
from nbdiag.diagnose.fixes.sizes import change_sizes
from nbdiag.diagnose.fixes.undo import undo_earlier_ops
from nbdiag.infer.steps import Step


def propose(
    failing: Step, violation: Violation, blames: Sequence[Blame], remedies: Sequence[Remedy]
) -> Iterator[Candidate]:
    for remedy in remedies:
        yield from _from_remedy(failing, remedy)
    yield from undo_earlier_ops(failing, violation, blames)
    yield from adapt_operands(failing, violation, blames)
    yield from change_sizes(failing, violation, blames)


def _from_remedy(failing: Step, remedy: Remedy) -> Iterator[Candidate]:
    if isinstance(remedy, Advice):
        return
    target = failing if remedy.target is None else remedy.target
    change: tuple[ast.AST, str | None] | None
    if isinstance(remedy, Rewrite):
        step, node = (target, target.node) if isinstance(target, Step) else spot_for(failing, target) or (None, None)
        change = (node, edits.fill(remedy.template, step, node, failing)) if step and node else None
    else:
        step = target if isinstance(target, Step) else failing.scope.machine.provenance.maker(target)
        if step and isinstance(remedy, Keyword):
            change = edits.with_keyword(step, remedy.keyword, remedy.source)
        else:
            change = step and edits.renamed(step, remedy.function)  # type: ignore[union-attr]
    if step and step.unit and change and change[1]:
        kind = f"remedy: {remedy.text}"
        yield Candidate(kind, remedy.text, step.unit, change[0], change[1], getattr(remedy, "fits", None), True)
