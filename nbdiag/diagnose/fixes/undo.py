"""Edits that take back what an earlier op did to the shape."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from nbdiag.backend.libraries import library_named
from nbdiag.backend.values import Spec
from nbdiag.backend.violation import Blame, Violation
from nbdiag.diagnose.fixes import edits
from nbdiag.diagnose.fixes.adapt import dropping_axes, rewrite, transposing
from nbdiag.diagnose.fixes.edits import Candidate
from nbdiag.diagnose.operands import subject_of
from nbdiag.diagnose.origin.story import is_outer_broadcast, lineage, took_batch_axis
from nbdiag.infer.standins import tensors_in
from nbdiag.infer.steps import Step

_REDUCTIONS = frozenset(
    {"all", "amax", "amin", "any", "logsumexp", "max", "mean", "median", "min", "norm", "prod", "std", "sum", "var"}
)
_TRANSPOSES = frozenset({"T", "mT", "t", "transpose", "permute", "swapaxes", "moveaxis"})
_JOINS = frozenset({"cat", "concat", "concatenate"})
_MAX_STEPS_BACK = 6


def undo_earlier_ops(failing: Step, violation: Violation, blames: Sequence[Blame]) -> Iterator[Candidate]:
    if violation.kind not in ("shape", "rank", "axis", "index", "memory") or violation.topic == "truth":
        return
    provenance = failing.scope.machine.provenance
    culprits = [subject_of(blame) for blame in blames if isinstance(subject_of(blame), Spec)]
    for step in (step for culprit in culprits for step in provenance.history(culprit)):
        if is_outer_broadcast(step):
            yield from _align(step)
        elif took_batch_axis(step):
            yield from _squeeze_one_axis(step)
    if violation.kind == "axis":
        return
    recent = [step for culprit in culprits for _, step in lineage(provenance, culprit)[:_MAX_STEPS_BACK]]
    for undo in (_keep_axis, _take_back, _other_axis):
        for step in recent:
            inputs = tensors_in(step.args)
            if step.unit and len(inputs) == 1 and inputs[0].shape and isinstance(step.result, Spec):
                yield from undo(step, inputs[0])
    if failing.op in _JOINS and (parts := tensors_in(failing.args)) and violation.kind == "shape":
        yield from _with_axis(failing, parts[0], "join along axis {}")


def _is_reduction(step: Step, tensor: Spec) -> bool:
    name = step.op.removeprefix("reduce_").removeprefix("nan")
    return name in _REDUCTIONS and 0 < len(step.result.shape or ()) < tensor.ndim


def _keep_axis(step: Step, tensor: Spec) -> Iterator[Candidate]:
    keyword = library_named(tensor.library).spellings.get("keepdims")
    if keyword and step.unit and _is_reduction(step, tensor) and (change := edits.with_keyword(step, keyword, "True")):
        yield Candidate("reduction", "keep the reduced axis", step.unit, *change)


def _other_axis(step: Step, tensor: Spec) -> Iterator[Candidate]:
    if _is_reduction(step, tensor):
        yield from _with_axis(step, tensor, "reduce over axis {}")


def _with_axis(step: Step, tensor: Spec, text: str) -> Iterator[Candidate]:
    given = next(
        (argument for argument in step.inputs[1:] if isinstance(argument.node, ast.Constant | ast.UnaryOp)), None
    )
    if step.unit is None or tensor.shape is None or (given and not isinstance(given.value, int)):
        return
    keywords = library_named(tensor.library).keywords
    keyword = next((theirs for theirs, ours in keywords.items() if ours == "axis"), "axis")
    for axis in range(tensor.ndim):
        change = (given.node, str(axis)) if given and given.node else edits.with_keyword(step, keyword, str(axis))
        if change and axis != (given.value % tensor.ndim if given else 0):
            yield Candidate("axis", text.format(axis), step.unit, *change)


def _take_back(step: Step, tensor: Spec) -> Iterator[Candidate]:
    shape, node = step.result.shape, step.arguments[0].node
    if (
        shape is None
        or node is None
        or step.unit is None
        or step.args[0] is not tensor
        or step.callee_node
        and step.op == "__call__"
    ):
        return
    added_an_axis = len(shape) > tensor.ndim and [n for n in shape if n != 1] == [n for n in tensor.dims if n != 1]
    if added_an_axis or (step.op in _TRANSPOSES and shape != tensor.shape):
        text = "leave out the extra axis" if added_an_axis else "leave out the transpose"
        yield Candidate("take back", text, step.unit, step.node, edits.in_place_of(step.node, step.unit.text(node)))


def _align(step: Step) -> Iterator[Candidate]:
    """Make a column and a row meet element by element."""
    for tensor in tensors_in(step.args):
        for change in (*dropping_axes(tensor), *(transposing(tensor) if tensor.ndim == 2 else ())):
            if all(other.ndim == 2 for other in tensors_in(step.args)) == (change.spelling == "transpose"):
                yield from rewrite("align", step, tensor, change)


def _squeeze_one_axis(step: Step) -> Iterator[Candidate]:
    call, tensor = step.node, step.args[0]
    if isinstance(call, ast.Call) and step.unit:
        head = step.unit.text(call).removesuffix(")").rstrip().removesuffix(",")
        for axis in (axis for axis, size in enumerate(tensor.dims) if size == 1):
            new = f"{head}{', ' if call.args else ''}{axis})"
            yield Candidate("squeeze", f"squeeze only axis {axis}", step.unit, call, new)
