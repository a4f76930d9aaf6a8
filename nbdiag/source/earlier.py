"""Recovers the cells that nbdiag did not see run, from IPython's input history and Python's line cache."""

from __future__ import annotations

import linecache
from collections.abc import Iterator
from typing import Any

from nbdiag.source.lines import split_lines
from nbdiag.source.unit import TIMED, Unit


class Inputs:
    """A copy of the end of a shell's input history, which `%reset` may empty at any time."""

    def __init__(self, shell: Any, limit: int) -> None:
        history = shell.history_manager
        self._compiler = shell.compile
        self._code = history.input_hist_parsed[1:][-limit:]
        self._typed = history.input_hist_raw[1:][-limit:]
        was_reset = shell.execution_count > len(history.input_hist_raw)
        self._last_number = shell.execution_count if was_reset else len(history.input_hist_raw) - 1

    def units(self) -> Iterator[Unit]:
        filenames = {_cached_text(name): name for name in list(linecache.cache) if could_be_cell(name)}
        for index, code in enumerate(self._code):
            cell = self._unit(index, filenames.get(_comparable(code), ""))
            yield cell
            yield from _body_of(cell, filenames)

    def latest_named(self, filename: str) -> Unit | None:
        text = _cached_text(filename)
        matches = (index for index in reversed(range(len(self._code))) if _comparable(self._code[index]) == text)
        return next((self._unit(index, filename) for index in matches), None)

    def _unit(self, index: int, filename: str) -> Unit:
        counted = self._last_number - (len(self._code) - 1 - index)
        number = getattr(self._compiler, "_filename_map", {}).get(filename, counted)  # IPython 7 has no such map
        return Unit(filename, self._code[index], number, self._typed[index])


def could_be_cell(filename: str) -> bool:
    """IPython marks the entries of cells, so that `linecache.checkcache` leaves them alone."""
    entry: Any = linecache.cache.get(filename, ())
    return len(entry) == 4 and (entry[1] is None or filename in getattr(linecache, "_ipython_cache", ()))


def _body_of(cell: Unit, filenames: dict[str, str]) -> Iterator[Unit]:
    magic = cell.typed.split(maxsplit=1)[:1]
    if magic in (["%%time"], ["%%capture"]):
        from IPython.core.inputtransformer2 import TransformerManager

        line = cell.place(1).line
        code = TransformerManager().transform_cell("".join(split_lines(cell.typed)[line:]))
        filename = TIMED if magic == ["%%time"] else filenames.get(_comparable(code), "")
        yield Unit(filename, code, cell.cell, cell.typed, line + 1, (cell, 1))


def _cached_text(filename: str) -> str:
    entry: Any = linecache.cache[filename]
    return _comparable("".join(entry[2]))


def _comparable(code: str) -> str:
    return "\n".join(code.splitlines()).rstrip("\n")
