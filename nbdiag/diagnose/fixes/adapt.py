"""Edits that adapt an operand and keep all of its data in order: its axes, its dtype or its device."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from typing import Any, NamedTuple

from nbdiag.backend.libraries import library_named
from nbdiag.backend.model import Model
from nbdiag.backend.rules.dtypes import kind_of
from nbdiag.backend.values import Spec
from nbdiag.backend.violation import Blame, Violation
from nbdiag.diagnose.fixes import edits
from nbdiag.diagnose.fixes.edits import Candidate
from nbdiag.diagnose.operands import subject_of
from nbdiag.infer.standins import tensors_in
from nbdiag.infer.steps import Step

_NOT_THE_OPERANDS_FAULT = ("axis", "reshape", "truth", "contiguous", "ragged", "gradient", "backward")
"""Topics in which another arrangement of the operand could pass, but never by being what the user meant."""


class Change(NamedTuple):
    """One of a library's `spellings`, with its values. `text` has `{}` for the operand."""

    spelling: str
    text: str
    values: dict[str, object]


def adapt_operands(failing: Step, violation: Violation, blames: Sequence[Blame]) -> Iterator[Candidate]:
    blames = [blame for blame in blames if isinstance(subject_of(blame), Spec) or isinstance(blame.operand, Model)]
    if violation.kind == "dtype":
        yield from _casts(failing, blames)
    elif violation.kind == "device":
        yield from _moves(failing, blames)
    elif violation.topic not in _NOT_THE_OPERANDS_FAULT:
        yield from _rearrangements(failing, violation, blames)


def spot_for(step: Step, value: Any) -> tuple[Step, ast.expr] | None:
    """Where to edit an operand: in the step itself, or else where it was made."""
    located = step.locate(value)
    if located and not located[1] and isinstance(getattr(located[0], "ctx", ast.Load()), ast.Load):
        is_written_into = step.op == "__setitem__" and value is step.args[0]
        if not is_written_into:
            return step, located[0]
    maker = step.scope.machine.provenance.maker(value)
    is_editable = located and maker and maker.result is value and isinstance(maker.node, ast.expr)
    return (maker, maker.node) if maker and is_editable and not located[1] and maker.op != "__next__" else None  # type: ignore[return-value,index]


def rewrite(
    kind: str, step: Step, tensor: Spec, change: Change, fits: Callable[[Any], bool] | None = None
) -> Iterator[Candidate]:
    template = library_named(tensor.library).spellings.get(change.spelling)
    spot = spot_for(step, tensor)
    if template and spot and spot[0].unit and (new := edits.fill(template, *spot, step, **change.values)):
        text = change.text.replace("{}", f"`{step.spell(tensor)}`")
        yield Candidate(kind, text, spot[0].unit, spot[1], new, fits)


def transposing(tensor: Spec) -> Iterator[Change]:
    yield Change("transpose", "transpose {}", {})


def dropping_axes(tensor: Spec) -> Iterator[Change]:
    for axis in reversed([axis for axis, size in enumerate(tensor.dims) if size == 1]):
        index = ", ".join([":"] * axis + ["0"])
        yield Change("drop_axis", f"drop axis {axis} of {{}}, which has size 1", {"axis": axis, "index": index})


def _inserting_axes(tensor: Spec, rank: int) -> Iterator[Change]:
    """Every way to bring the tensor up to this rank with axes of size 1."""
    for positions in combinations(range(rank), rank - tensor.ndim):
        index = ", ".join("None" if axis in positions else ":" for axis in range(positions[-1] + 1))
        if len(positions) == 1:
            yield Change(
                "insert_axis", f"give {{}} an axis of size 1 at {positions[0]}", {"axis": positions[0], "index": index}
            )
        else:
            yield Change("insert_axes", "give {} axes of size 1, to line it up", {"index": index})


def _moving_axes(tensor: Spec, blame: Blame, spares_batch: bool) -> Iterator[Change]:
    """Bring an axis of the wanted size to the place at fault, or send the axis at fault to either end."""
    if blame.axis is None or (spares_batch and blame.axis % tensor.ndim == 0):
        return
    at = blame.axis % tensor.ndim
    moves = [(axis, at) for axis in reversed(range(spares_batch, tensor.ndim)) if tensor.dims[axis] == blame.wants]
    for source, destination in [*moves, *([] if spares_batch else [(0, tensor.ndim - 1), (tensor.ndim - 1, 0)])]:
        order = [axis for axis in range(tensor.ndim) if axis != source]
        order.insert(destination, source)
        if source != destination and tensor.dims[order[at]] == blame.wants:
            axes = ", ".join(map(str, order))
            yield Change("permute", f"move axis {source} of {{}} to position {destination}", {"axes": axes})


def _rearrangements(failing: Step, violation: Violation, blames: Sequence[Blame]) -> Iterator[Candidate]:
    feeds_a_layer = any(isinstance(blame.operand, Model) for blame in blames) or failing.op == "__call__"
    spares_batch = feeds_a_layer and violation.topic != "recurrent"
    tensors = tensors_in(failing.args)
    proposals: dict[str, list[Candidate]] = {"drop": [], "move": [], "flatten": [], "insert": []}
    for blame in blames:
        tensor = subject_of(blame)
        if not isinstance(tensor, Spec) or tensor.shape is None:
            continue
        wanted_rank = blame.wants if violation.kind == "rank" and isinstance(blame.wants, int) else None
        rank = wanted_rank or max((len(other.shape or ()) for other in tensors), default=0)
        changes = {"drop": dropping_axes(tensor) if violation.topic != "matmul" and tensor.ndim > 1 else iter(())}
        if violation.kind != "rank" and tensor.ndim > 1:
            is_matrix = tensor.ndim == 2 and not spares_batch
            changes["move"] = transposing(tensor) if is_matrix else _moving_axes(tensor, blame, spares_batch)
        if tensor.ndim > 2 and tensor.size and (wanted_rank == 2 or math.prod(tensor.dims[1:]) == blame.wants):  # type: ignore[type-var]
            if feeds_a_layer or set(tensor.dims[2:]) == {1}:
                changes["flatten"] = iter([Change("flatten_batch", "flatten {} to one row per item", {})])
        if 0 < tensor.ndim < rank:
            changes["insert"] = islice(_inserting_axes(tensor, rank), 6)
        for kind, found in changes.items():
            proposals[kind] += [
                c for change in found for c in rewrite(kind, failing, tensor, change, _meets(violation, blame))
            ]
    for candidates in proposals.values():
        yield from candidates


def _meets(violation: Violation, blame: Blame) -> Callable[[Any], bool] | None:
    """What the new operand must be like, for when no rule can judge the op."""
    if blame.wants is None:
        return None
    if violation.kind == "rank":
        return lambda new: isinstance(new, Spec) and new.ndim == blame.wants
    axis, rank = blame.axis, subject_of(blame).ndim
    return lambda new: isinstance(new, Spec) and new.ndim == rank and axis is not None and new.dims[axis] == blame.wants


def _casts(failing: Step, blames: Sequence[Blame]) -> Iterator[Candidate]:
    wanting = [blame for blame in blames if isinstance(blame.wants, str) and isinstance(subject_of(blame), Spec)]
    truncating = [blame for blame in wanting if kind_of(blame.operand.dtype) == "float" != kind_of(str(blame.wants))]
    for blame in [blame for blame in wanting if all(blame is not other for other in truncating)] or truncating:
        tensor, dtype = subject_of(blame), blame.wants
        spelling = f"cast_{dtype}" if f"cast_{dtype}" in library_named(tensor.library).spellings else "cast"
        change = Change(spelling, f"cast {{}} to {dtype}", {"dtype": dtype})
        yield from rewrite(f"cast to {dtype}", failing, tensor, change, lambda new, dtype=dtype: new.dtype == dtype)  # type: ignore[misc]


def _moves(failing: Step, blames: Sequence[Blame]) -> Iterator[Candidate]:
    """Move what was left on the CPU to where the rest is."""
    for blame in sorted(blames, key=lambda blame: getattr(blame.operand, "device", None) != "cpu"):
        tensor = subject_of(blame)
        if not isinstance(tensor, Spec) or not isinstance(blame.wants, str):
            continue
        names = (
            name for name, value in _variables_of(failing) if isinstance(value, Spec) and value.device == blame.wants
        )
        other = next(names, None)
        change = Change("to_device", f"move {{}} to {blame.wants}", {"other": other})
        yield from rewrite(f"move to {blame.wants}", failing, tensor, change) if other else ()


def _variables_of(step: Step) -> Iterator[tuple[str, Any]]:
    """Short ways to name a tensor at this step: variables in its expression, then its operands."""
    for part in ast.walk(step.node):
        if isinstance(part, ast.Name):
            yield part.id, step.scope.load(part.id)
    yield from (
        (step.text(node), value) for value, node in step.inputs if isinstance(node, ast.Attribute | ast.Subscript)
    )
