"""Holds tensors to their `# shape:` comments, and remembers what the names in those stand for."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from nbdiag.backend.naming import counted
from nbdiag.backend.values import Spec, show
from nbdiag.check.comments import Axis, Expected
from nbdiag.check.findings import operand
from nbdiag.check.trail import Stop
from nbdiag.report import Evidence, Report

Labels = tuple[str | None, ...]


class _Binding(NamedTuple):
    size: int
    source: str
    stop: Stop


class AxisNames:
    """The names of one cell or one call. The line that first used a name binds it anew on each pass of a loop."""

    def __init__(self, outer: AxisNames | None = None) -> None:
        self._outer = outer
        self._bindings: dict[str, _Binding] = {}

    def release(self, statement: ast.stmt) -> None:
        """The statement runs again, so the names that it bound may stand for other sizes now."""
        self._bindings = {name: held for name, held in self._bindings.items() if held.stop.statement is not statement}

    def hold(self, expected: Expected, source: str, tensor: Spec, stop: Stop, evidence: Evidence) -> Report | None:
        """Bind the comment's new names, and report the first way in which the tensor differs from it."""
        for requirement, clashing in self._differences(expected, source, tensor, stop):
            found = show(tensor.shape) + (f" {tensor.dtype}" if expected.dtype and tensor.dtype else "")
            return Report(
                "",
                "",
                expression=source,
                operands=(operand(source, tensor, evidence, clashing),),
                headline=f"`{source}` is {found}, but its comment expects {expected.text}",
                requirement=requirement,
            )
        return None

    def completed(self, expected: Expected, tensor: Spec) -> Spec:
        """The tensor, with the comment's word for whatever is not known about it."""
        shape = (None,) * len(expected.axes) if tensor.shape is None and expected.gap is None else tensor.shape
        if shape is not None and (axes := expected.lined_up(len(shape))):
            sizes = self._sizes()
            shape = tuple(axis.size(sizes) if size is None else size for size, axis in zip(shape, axes, strict=True))
        dtype = tensor.dtype or expected.dtype
        return tensor if (shape, dtype) == (tensor.shape, tensor.dtype) else replace(tensor, shape=shape, dtype=dtype)

    def labels(self, tensor: Spec, expected: Expected | None = None) -> Labels:
        """The names that the comment gives, or else those that only one axis and one name have the size of."""
        shape = tensor.shape or ()
        if expected and (axes := expected.lined_up(len(shape))):
            sizes = self._sizes()
            return tuple(
                axis.name if axis.size(sizes) in (None, size) else None for axis, size in zip(axes, shape, strict=True)
            )
        labels = tuple(self._name_of(size) if size != 1 and shape.count(size) == 1 else None for size in shape)
        return labels if any(labels) else ()

    def _name_of(self, size: int | None) -> str | None:
        names = [name for name, held in self._bindings.items() if held.size == size]
        if not names and self._outer:
            return self._outer._name_of(size)
        return names[0] if len(names) == 1 else None

    def _sizes(self) -> dict[str, int]:
        return {name: held.size for name, held in self._bindings.items()}

    def _differences(
        self, expected: Expected, source: str, tensor: Spec, stop: Stop
    ) -> Iterator[tuple[str, tuple[int, ...]]]:
        axes = () if tensor.shape is None else expected.lined_up(tensor.ndim)
        if axes is None:
            wanted = ("" if expected.gap is None else "at least ") + counted(len(expected.axes), "axis", "axes")
            yield f"the comment has {wanted}, and `{source}` has {tensor.ndim}", ()
        known = [(at, axis, size) for at, axis in enumerate(axes or ()) if (size := tensor.dims[at]) is not None]
        for _, axis, size in known:
            if axis.name:
                self._bindings.setdefault(axis.name, _Binding(int(size), source, stop))
        for position, axis, size in known:
            if axis.size(self._sizes()) not in (None, size):
                yield f"axis {position} should be {self._wanted(axis)}, and it is {size}", (position,)
        if expected.dtype and tensor.dtype not in (None, expected.dtype):
            yield f"the dtype should be {expected.dtype}, and it is {tensor.dtype}", ()

    def _wanted(self, axis: Axis) -> str:
        if axis.formula or not axis.name:
            size = axis.size(self._sizes())
            return str(size) if axis.name or axis.text == str(size) else f"`{axis.text}`, which is {size}"
        size, source, (unit, statement) = self._bindings[axis.name]
        return f"`{axis.name}`, which `{source}` set to {size} at {unit.place(statement.lineno)}"
