"""Errors of memory and devices."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from typing import Any

from nbdiag.backend.failure import Failure
from nbdiag.backend.libraries import library_named
from nbdiag.backend.libraries.torch import tables
from nbdiag.backend.libraries.torch.nn.module import Layer
from nbdiag.backend.libraries.torch.operands import require_same_device, tensors_in
from nbdiag.backend.values import Spec, Unknowable, show
from nbdiag.backend.violation import Advice, Blame, Rewrite, Violation

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB")
_ALLOCATOR_ROUNDING = 2 * 1024**2


def device_side_assert(_: Failure) -> Violation:
    violation = Violation(
        "device",
        "an op failed on the GPU, and this line may only be where the error came to light",
        "CUDA runs ops in the background; the usual cause is an Embedding index or a class label out of range",
        topic="device",
        remedies=[
            Advice(
                "restart the kernel, then run on the CPU, or set `CUDA_LAUNCH_BLOCKING=1` before importing torch, "
                "to find the true line",
                always=True,
            )
        ],
    )
    violation.line_is_innocent = True
    return violation


def mixed_devices(failure: Failure) -> Violation | None:
    try:
        require_same_device(failure.tensors)
    except Violation as violation:
        return violation
    return None


def out_of_memory(failure: Failure) -> Violation | None:
    found = re.search(rf"[Tt]ried to allocate ([\d.]+) ({'|'.join(_UNITS)})", failure.message)
    if not found:
        return None
    asked = float(found[1]) * 1024 ** _UNITS.index(found[2])
    result = next((x for x in tensors_in(_result(failure)) if _takes_about(x, asked)), None)
    if result is None:
        advice = "use smaller batches, evaluate under `torch.no_grad()`, and keep losses with `.item()`"
        return Violation(
            "memory", f"there is no room for another {_readable(asked)}", topic="memory", remedies=[Advice(advice)]
        )
    operands = [x for x in failure.tensors if x.size is not None]
    headline = f"the result would be {show(result.shape)} {result.dtype}, which takes {_readable(asked)}"
    violation = Violation("memory", headline, topic="memory", remedies=[Advice("work on smaller pieces at a time")])
    if len(operands) == 2 and failure.op in tables.BROADCASTING and all(x.size != result.size for x in operands):
        first, second = operands
        violation.requirement = f"{first} {show(first.shape)} and {second} {show(second.shape)} broadcast to that shape"
        violation.blame = [Blame(x) for x in operands]
        violation.remedies = [Advice("to pair the values up, give both the same shape; for all pairs, work in pieces")]
        for column, flat in (operands, operands[::-1]):
            if column.dims == (*flat.dims, 1):
                violation.remedies.insert(0, Rewrite("pair the values up", column, "{x}.squeeze(-1)"))
    return violation


def _result(failure: Failure) -> Any:
    op = failure.op or ""
    rules = (table.get(op) for table in (tables.METHODS, *tables.FUNCTIONS.values()))
    with suppress(Violation, Unknowable, TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        if isinstance(failure.callee, Layer):
            return failure.callee(*failure.args, **failure.kwargs)
        return library_named("torch").apply(
            op, next(filter(None, rules), None) or tables.METHODS[op], failure.args, failure.kwargs
        )
    return None


def _takes_about(x: Spec, asked: float) -> bool:
    """CUDA rounds a request up, and prints it to two decimals."""
    if not (x.size and x.dtype):
        return False
    needed = x.size * vars(sys.modules["torch"])[x.dtype].itemsize
    return abs(asked - needed) <= max(needed / 100, _ALLOCATOR_ROUNDING)


def _readable(amount: float) -> str:
    power = min(max(int(amount).bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    return f"{amount / 1024**power:.1f} {_UNITS[power]}"
