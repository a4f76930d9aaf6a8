"""Recovers the cells that nbdiag did not see run, from IPython's input history and Python's line cache."""

from __future__ import annotations

import linecache
from collections.abc import Iterator
from typing import Any

from nbdiag.source.unit import TIMED, Unit


def cached_text(filename: str) -> str | None:
    """What IPython compiled under a filename, in the form that `_comparable` gives."""
    entry: Any = linecache.cache.get(filename, ())
    return _comparable("".join(entry[2])) if len(entry) == 4 else None


def earlier_runs(shell: Any, indexes: range) -> Iterator[Unit]:
    """The runs at these places in the input history."""
    filenames = {cached_text(name): name for name in list(linecache.cache) if could_be_cell(name)}
    inputs = shell.history_manager
    for index in indexes:
        if index < len(inputs.input_hist_raw):
            code, typed = inputs.input_hist_parsed[index], inputs.input_hist_raw[index]
            cell = Unit(filenames.get(_comparable(code), ""), code, _number(shell, index), typed)
            yield cell
            yield from _bodies(cell, filenames)


def earlier_run(shell: Any, filename: str) -> Unit | None:
    """The latest run in the input history that was compiled under a filename."""
    text, inputs = cached_text(filename), shell.history_manager
    for index in reversed(range(len(inputs.input_hist_parsed) if text else 0)):
        code = inputs.input_hist_parsed[index]
        if _comparable(code) == text:
            return Unit(filename, code, _number(shell, index), inputs.input_hist_raw[index])
    return None


def could_be_cell(filename: str) -> bool:
    """IPython marks the entries of cells, so that `linecache.checkcache` leaves them alone."""
    entry: Any = linecache.cache.get(filename, ())
    return len(entry) == 4 and (entry[1] is None or filename in getattr(linecache, "_ipython_cache", ()))


def _bodies(outer: Unit, filenames: dict[str | None, str]) -> Iterator[Unit]:
    from IPython.core.inputtransformer2 import TransformerManager

    line = outer.place(1).line
    magic = outer.line(1).split()[:1]
    if magic in (["%%time"], ["%%capture"]):
        code = TransformerManager().transform_cell("".join(outer.typed.splitlines(keepends=True)[line:]))
        filename = TIMED if magic == ["%%time"] else filenames.get(_comparable(code), "")
        yield Unit(filename, code, outer.cell, outer.typed, line + 1, (outer, 1))


def _number(shell: Any, index: int) -> int:
    """`%reset` empties the input history while the count goes on."""
    lost = shell.execution_count - len(shell.history_manager.input_hist_raw)
    counts_after_running = not hasattr(shell, "_format_exception_for_storage")
    return index + lost + counts_after_running if lost > 0 else index


def _comparable(code: str) -> str:
    return "\n".join(code.splitlines()).rstrip("\n")
