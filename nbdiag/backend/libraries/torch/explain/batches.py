"""Errors that come from how a DataLoader makes its batches."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from nbdiag.backend.failure import Failure, Step
from nbdiag.backend.libraries.torch.data import DataLoader
from nbdiag.backend.libraries.torch.explain.messages import sizes_in
from nbdiag.backend.libraries.torch.nn.recurrent import Recurrent
from nbdiag.backend.libraries.torch.operands import tensors_in
from nbdiag.backend.naming import name, source_of
from nbdiag.backend.values import Spec, show
from nbdiag.backend.violation import Advice, Keyword, Remedy, Rewrite, Violation

_ZEROS = ("zeros", "zeros_like", "new_zeros")
_KEEP_VALUES = ("to", "cuda", "detach", "float", "requires_grad_", "Variable", "data")


def collation(failure: Failure) -> Violation | None:
    frame = next((frame for frame in failure.frames if frame.function == "default_collate"), None)
    batch = failure.read(frame.variables.get("batch")) if frame else None
    difference = _difference(batch, "item") if isinstance(batch, list) else None
    found = re.search(r"got (\[.*?\]) at entry \d+ and (\[.*?\])", failure.message)
    if difference is None and found and (frame or "default_collate" in failure.message):
        difference = f"a tensor is {show(sizes_in(found[1]))} in one item, but {show(sizes_in(found[2]))} in another"
    if difference is None:
        return None
    loader = name(failure.args[0], "the DataLoader") if failure.args else "the DataLoader"
    return Violation(
        "shape",
        f"{loader} cannot batch its items: {difference}",
        "the default `collate_fn` stacks the items of a batch, so each part needs one shape in all of them",
        topic="batch",
        remedies=[
            Advice("give the items one shape in the dataset, or pass a `collate_fn` that pads them or keeps a list")
        ],
    )


def _difference(items: Sequence[Any], path: str) -> str | None:
    """The first part in which the items of a batch differ."""
    first = items[0]
    if all(isinstance(item, Spec) for item in items):
        shapes = list(dict.fromkeys(item.shape for item in items))
        return f"`{path}` is {show(shapes[0])} in one, but {show(shapes[1])} in another" if shapes[1:] else None
    if not isinstance(first, (dict, list, tuple)) or any(type(item) is not type(first) for item in items):
        return None
    if other := next((item for item in items if len(item) != len(first)), None):
        return f"`{path}` has length {len(first)} in one, but {len(other)} in another"
    keys = first if isinstance(first, dict) else range(len(first))
    return next(filter(None, (_difference([item[key] for item in items], f"{path}[{key!r}]") for key in keys)), None)


def remedies(failure: Failure, violation: Violation) -> list[Remedy]:
    """The remedies that depend on where the operands came from."""
    if "more than 1 value per channel" in failure.message and (making := _loader_with_last_batch_of_one(failure)):
        text = "leave out the last batch, of one example, with `drop_last=True`"
        return [*(Keyword(text, step, "drop_last", "True") for step in making[1:]), Advice(text)]
    if "no batch axis" in (violation.requirement or "") and failure.tensors:
        picks = [step for step in failure.history(failure.tensors[0]) if _picks_one_example(step)]
        return [Rewrite("keep a batch axis of 1 on the example", step, "{x}.unsqueeze(0)") for step in picks[:1]]
    layer = source_of(failure.callee) if isinstance(failure.callee, Recurrent) else None
    states = tensors_in(failure.args[1:])
    if (
        layer
        and violation.blame
        and violation.blame[0].operand in states
        and all(_is_zeros(failure, x) for x in states)
    ):
        return [Rewrite("leave the state out: it then starts as zeros that fit the batch", None, f"{layer}({{0}})")]
    return []


def _loader_with_last_batch_of_one(failure: Failure) -> list[Step]:
    """The step that took a batch from such a loader, and then the one that made the loader."""
    earlier = failure.earlier()
    for step in reversed(earlier):
        if step.op == "__next__" and isinstance(loader := step.callee, DataLoader) and loader.batch_size is not None:
            size, last_size, _ = loader._batch_sizes()
            makers = [maker for maker in earlier if maker.result is loader]
            return [step, *makers[:1]] if size != 1 and last_size in (1, None) else []
    return []


def _picks_one_example(step: Step) -> bool:
    return step.op == "__getitem__" and isinstance(step.args[1], int) and isinstance(step.args[0], Spec)


def _is_zeros(failure: Failure, state: Spec) -> bool:
    origin = (step.op for step in failure.history(state) if step.op not in _KEEP_VALUES and tensors_in(step.result))
    return next(origin, None) in _ZEROS
