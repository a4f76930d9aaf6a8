"""Reads the data flow behind a violation, and tells the few steps that matter."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from nbdiag.backend.model import Model
from nbdiag.backend.values import Series, Spec
from nbdiag.backend.violation import Blame, Violation
from nbdiag.diagnose.operands import subject_of
from nbdiag.diagnose.origin import sentences
from nbdiag.infer.standins import tensors_in
from nbdiag.infer.steps import Provenance, Step
from nbdiag.report import Origin
from nbdiag.source import statement_of

_MAX_ORIGINS = 3
_MAX_CHAIN = 200

Link = tuple[Any, Step]
"""A value and the step that made it."""

Told = tuple[Step, str]
"""A step and a sentence about it, with `{place}` still to fill in."""


def tell_origin(failing: Step, violation: Violation, blames: Sequence[Blame]) -> tuple[Origin, ...]:
    """`failing` comes from an interpretation that traces values, and `blames` are about its values."""
    stories = [list(_story(failing, violation, blame)) for blame in blames]
    in_turn = [told for rank in zip_longest(*stories) for told in rank if told]
    here = statement_of(failing.node)
    told = [*violation.steps, *_patterns(failing, blames)]
    told += [(step, text) for step, text in in_turn if statement_of(step.node) is not here]
    origins: dict[object, Origin] = {}
    for step, text in told:
        if place := step.place:
            origins.setdefault(place, Origin(place, text.replace("{place}", str(place))))
    return tuple(origins.values())[:_MAX_ORIGINS]


def lineage(provenance: Provenance, value: Any, resembles: Callable[[Spec, Spec], object] | None = None) -> list[Link]:
    """The value and the tensors that it came from, latest first, going at each op to the input that it most resembles."""
    links: list[Link] = []
    while len(links) < _MAX_CHAIN and (step := provenance.maker(value)) and all(step is not seen for _, seen in links):
        links.append((value, step))
        inputs = tensors_in([argument.value for argument in step.inputs])
        if isinstance(value, Spec) and resembles:
            inputs = [tensor for tensor in inputs if resembles(tensor, value)]
        elif isinstance(value, Spec):
            inputs.sort(key=lambda tensor: (tensor.shape != value.shape, -len(tensor.shape or ())))
        containers = [argument.value for argument in step.inputs if isinstance(argument.value, list | Model)]
        value = next(iter(inputs or ([] if resembles else containers)), None)
    return links


def _story(failing: Step, violation: Violation, blame: Blame) -> Iterator[Told]:
    """The steps behind one culprit, likeliest first."""
    provenance = failing.scope.machine.provenance
    value = subject_of(blame)
    name = failing.spell(value)
    if isinstance(value, Model):
        yield from _of_model(provenance, value, blame.setting, name)
    elif isinstance(value, Spec) and violation.kind in ("dtype", "device"):
        fact = getattr(value, violation.kind)
        same = lineage(provenance, value, lambda earlier, _: getattr(earlier, violation.kind) == fact)
        for tensor, step in [*same[-1:], *same[:-1][::-1][:2]]:
            yield (
                step,
                sentences.has_property(step, tensor, fact, name if tensor is value else None, tensor is same[-1][0]),
            )
    else:
        yield from _of_shape(provenance, value, blame.axis, name)


def _of_model(provenance: Provenance, model: Model, setting: str | None, name: str | None) -> Iterator[Told]:
    size = getattr(model, setting) if setting else None
    if built := provenance.maker(model):
        yield built, sentences.built(built, model, name, setting, size)
    for literal in _literals_behind(provenance, size):
        yield literal, sentences.chosen(literal)


def _of_shape(provenance: Provenance, value: Any, axis: int | None, name: str | None) -> Iterator[Told]:
    links = lineage(provenance, value)
    size = None
    if isinstance(value, Spec) and value.shape and axis is not None and -value.ndim <= axis < value.ndim:
        size = value.shape[axis]
    carriers = lineage(provenance, value, lambda earlier, _: any(other is size for other in earlier.shape or ()))
    reshapings = [link for link in links if _changes_shape(*link)]
    written = [link for link in links if link[1].op == "__setitem__" and size is None]
    for tensor, step in [*written[:1], *(carriers[-1:] if size is not None else ()), *reshapings[:1]]:
        yield step, sentences.became(step, tensor, name if tensor is value else None)
    for literal in _literals_behind(provenance, size):
        yield literal, sentences.chosen(literal)
    for tensor, step in [*reshapings[1:2], *links[-1:], *reshapings[2:]]:
        yield step, sentences.became(step, tensor, name if tensor is value else None)


def _changes_shape(value: Any, step: Step) -> bool:
    inputs = tensors_in([argument.value for argument in step.inputs])
    return not isinstance(value, Spec) or all(tensor.shape != value.shape for tensor in inputs)


def _literals_behind(provenance: Provenance, size: Any) -> list[Step]:
    """The number in the source that a size is, if it was passed on untouched."""
    maker = provenance.maker(size)
    return [maker] if maker and maker.op == "literal" else []


def _patterns(failing: Step, blames: Sequence[Blame]) -> Iterator[Told]:
    """The well-known ways in which a shape goes wrong long before anything fails."""
    provenance = failing.scope.machine.provenance
    for blame in blames:
        for step in provenance.history(subject_of(blame))[:_MAX_CHAIN]:
            if is_outer_broadcast(step):
                yield step, sentences.became(step, step.result, None)
            elif took_batch_axis(step):
                yield step, sentences.squeezed(step)
    yield from short_last_batch(failing, blames)


def is_outer_broadcast(step: Step) -> bool:
    """Whether a column met a row or a flat array of the same length, and made a square."""
    tensors, result = tensors_in(step.args), step.result
    if step.op not in sentences.OPERATOR_WORDS or len(tensors) != 2 or not isinstance(result, Spec):
        return False
    sizes = {tensor.size for tensor in tensors}
    is_spelled_out = any(isinstance(part, ast.Constant) and part.value is None for part in ast.walk(step.node))
    return len(sizes) == 1 and (sizes.pop() or 0) ** 2 == result.size != 1 and not is_spelled_out


def took_batch_axis(step: Step) -> bool:
    """Whether a `squeeze()` with no axis removed more than one, or the first of a batch of one."""
    if step.op != "squeeze" or len(step.inputs) != 1 or not isinstance(tensor := step.args[0], Spec):
        return False
    return bool(tensor.shape) and 1 in tensor.dims[:2] and tensor.dims.count(1) > 1


def short_last_batch(failing: Step, blames: Sequence[Blame]) -> Iterator[Told]:
    machine = failing.scope.machine
    tensors = tensors_in([subject_of(blame) for blame in blames] + failing.args)
    for size in (size for tensor in tensors for size in tensor.shape or () if size):
        source = machine.provenance.maker(size)
        if source is None or (full := _full_batch(source, size)) is None:
            continue
        yield source, sentences.last_batch(source, size, full)
        if isinstance(source.callee, Model) and (built := machine.provenance.maker(source.callee)):
            yield built, sentences.made_batches(built, full)
        return


def _full_batch(source: Step, size: int) -> int | None:
    """The size of the earlier batches, if the step that chose this size cut it short at the end of the data."""
    if source.op == "__getitem__" and isinstance(key := source.args[1], slice) and isinstance(source.args[0], Spec):
        is_plain = isinstance(key.start, int) and isinstance(key.stop, int) and key.step is None and key.start > 0
        return key.stop - key.start if is_plain and key.stop - key.start > size else None
    batches = source.result
    if source.op not in ("__next__", "split", "array_split") or not isinstance(batches, list | tuple) or not batches:
        return None
    first, last = (batches.first, batches.last) if isinstance(batches, Series) else (batches[0], batches[-1])
    for full, short in zip(tensors_in(first), tensors_in(last), strict=False):
        if full.shape and short.shape and short.shape[0] is size and (full.shape[0] or 0) > size:
            return full.shape[0]
    return None
