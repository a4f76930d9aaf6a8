"""Causes that only a real error reveals: its message, the frames below the user's, and what ran before."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from nbdiag.backend.failure import Failure
from nbdiag.backend.libraries.torch.explain import backward, batches, frames, in_place, resources, state_dicts, values
from nbdiag.backend.libraries.torch.explain.messages import sizes_in
from nbdiag.backend.violation import Violation
from nbdiag.report import Shape

Explainer = Callable[[Failure], Violation | None]

_BEFORE_THE_RULES: dict[str, Explainer] = {
    "device-side assert triggered": resources.device_side_assert,
    "out of memory|can't allocate memory|not enough memory": resources.out_of_memory,
    "modified by an inplace operation": in_place.changed_in_place,
    "does not have a grad_fn": backward.graph_cut,
    "backward through the graph a second time": backward.second_pass,
    "only for scalar outputs": backward.unreduced_loss,
    "returned an invalid gradient|incorrect number of gradients": backward.custom_backward,
    "not have been used in the graph": backward.unused_input,
    "leaf Variable that requires grad is being used in an in-place": in_place.leaf_changed,
    "in loading state_dict": state_dicts.mismatch,
    "each tensor to be equal size|should be of equal size|resize storage that is not": batches.collation,
}
_WHERE_THE_RULES_FAIL: dict[str, Explainer] = {
    "": frames.rerun,
    "same device|expected device|is on cuda|Placeholder storage": resources.mixed_devices,
    r"call numpy\(\) on|device type tensor to numpy": values.given_to_numpy,
    "view size is not compatible": values.not_contiguous,
    "must be Tensor, not|invalid combination of arguments|expected Tensor as element": values.not_tensors,
    "'numpy.ndarray' and 'Tensor'|not implemented for NumPy arrays": values.not_tensors,
    "DataFrame|Series": values.table_as_data,
    "stride in the given numpy array is negative": values.negative_strides,
    "should be between 0 and 1": values.not_probabilities,
    "(?i)type|not implemented for": values.type_names,
}
_TARGET_THEN_INPUT = r"(?:Using a t|T)arget size \(torch\.Size\((.*?)\)\) .*? input size \(torch\.Size\((.*?)\)"


def explain(failure: Failure) -> Violation | None:
    violation = _first_cause(_BEFORE_THE_RULES, failure)
    if violation is None and failure.violation is None:
        violation = _first_cause(_WHERE_THE_RULES_FAIL, failure)
    known = violation or failure.violation
    return (known and batches.with_history(failure, known)) or violation


def _first_cause(explainers: dict[str, Explainer], failure: Failure) -> Violation | None:
    causes = (explainer(failure) for pattern, explainer in explainers.items() if re.search(pattern, failure.message))
    return next(filter(None, causes), None)


def message_shapes(message: str) -> Sequence[Shape] | None:
    """Most of torch's messages, such as `mat1 and mat2`, give shapes after the op has reshaped its operands."""
    found = re.match(_TARGET_THEN_INPUT, message)
    return [sizes_in(found[2]), sizes_in(found[1])] if found else None
