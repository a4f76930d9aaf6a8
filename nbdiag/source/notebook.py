"""The cells that a shell has run."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from traceback import walk_tb
from types import CodeType, FrameType, TracebackType
from typing import Any, ClassVar

from nbdiag.source.compiled import came_from
from nbdiag.source.earlier import Inputs, could_be_cell
from nbdiag.source.nodes import Span, node_at, span_of
from nbdiag.source.unit import MAX_SOURCE, TIMED, TIMEIT, Unit

MAX_RUNS = 1000
MAX_CHARACTERS = 8_000_000
PARSED_RUNS = 50
"""The number of latest runs that keep their trees from one cell to the next."""

TOP_LEVEL_NAMES = ("<module>", "<cell line")
_FILE_OF_MAGIC = {"time": TIMED, "timeit": TIMEIT}
MAGIC_FILES = {TIMED: TIMED, "<timed eval>": TIMED, TIMEIT: TIMEIT}


class Notebook:
    """A bounded record of runs. Those from before it began, or that it has dropped, are recovered when asked for."""

    recording: ClassVar[Notebook | None] = None

    def __init__(self, shell: Any) -> None:
        self._runs: deque[Unit] = deque()
        self._named: dict[str, Unit] = {}
        self._characters = 0
        self._unseen: Inputs | None = Inputs(shell, MAX_RUNS)
        self._unseen_failure = _top_level_lines(getattr(sys, "last_traceback", None))
        self._recover = lru_cache(maxsize=64)(lambda filename: Inputs(shell, sys.maxsize).latest_named(filename))
        self._was_read = False

    def add_cell(self, filename: str, code: str, typed: str, number: int, caller: FrameType) -> Unit:
        """Record a cell that is about to run. One that another cell runs, as `%%capture` does, belongs to that cell."""
        run_by = self._running(caller)
        if run_by is None:
            self._release_trees()
            return self._add(Unit(filename, code, number, typed))
        outer, lineno = run_by
        if outer.line(lineno).lstrip().startswith("%%") and outer.typed.rstrip().endswith(typed.rstrip()):
            return self._add(Unit(filename, code, outer.cell, outer.typed, outer.place(lineno).line + 1, run_by))
        return self._add(Unit(filename, code, None, typed, run_by=run_by))

    def add_timed(self, code: str, caller: FrameType) -> Unit | None:
        """Record the code that `caller` is about to run, if that is `%time` or `%timeit` in either form."""
        filename = _FILE_OF_MAGIC.get(caller.f_code.co_name)
        if filename is None or code.strip() in ("", "pass"):
            return None
        run_by = self.running(caller)
        if run_by is None:
            return None
        outer, lineno = run_by
        for unit in list(self._runs)[-8:]:
            if (unit.run_by, unit.code) == (run_by, code):
                return unit
        magic = outer.line(lineno).strip()
        is_setup = filename == TIMEIT and code.count("\n") <= 1 and magic.endswith(code.strip())
        first_line = outer.place(lineno).line + (magic.startswith("%%") and not is_setup)
        return self._add(Unit(filename, code, outer.cell, outer.typed, first_line, run_by))

    def note_failure(self, traceback: TracebackType | None) -> None:
        """Mark where each running cell and body stopped."""
        for frame, lineno in walk_tb(traceback):
            if is_top_level(frame.f_code) and (unit := self.unit_of(frame.f_code)):
                unit.stopped_on = lineno

    def runs(self) -> Sequence[Unit]:
        self._recover_unseen()
        self._was_read = True
        return tuple(self._runs)

    def running(self, caller: FrameType) -> tuple[Unit, int] | None:
        """The innermost unit on the stack, even if it began before the record did, and the line that it is at."""
        self._recover_unseen()
        return self._running(caller)

    def unit_named(self, filename: str) -> Unit | None:
        if filename not in self._named and could_be_cell(filename):
            self._recover_unseen()
            return self._named.get(filename) or self._recover(filename)
        return self._named.get(filename)

    def unit_of(self, code: CodeType, span: Span | None = None) -> Unit | None:
        """All timed bodies share a filename, so tell them apart by their code, or by the span being executed."""
        shared = MAGIC_FILES.get(code.co_filename)
        if shared is None:
            return self.unit_named(code.co_filename)
        for unit in self._latest(shared):
            if len(unit.code) > MAX_SOURCE:
                if is_top_level(code):
                    return unit
            elif came_from(code, unit.code, timed=True) if shared == TIMED else _has_node(unit, span):
                return unit
        return None

    def _latest(self, filename: str) -> Iterator[Unit]:
        return (unit for unit in reversed(self.runs()) if unit.filename == filename)

    def _running(self, caller: FrameType) -> tuple[Unit, int] | None:
        frame: FrameType | None = caller
        while frame is not None:
            filename = frame.f_code.co_filename
            if (filename in self._named or filename in MAGIC_FILES) and (unit := self.unit_of(frame.f_code)):
                return unit, frame.f_lineno
            frame = frame.f_back
        return None

    def _add(self, unit: Unit) -> Unit:
        self._runs.append(unit)
        self._named[unit.filename] = unit
        self._characters += len(unit.code)
        while len(self._runs) > MAX_RUNS or (self._characters > MAX_CHARACTERS and len(self._runs) > 2):
            dropped = self._runs.popleft()
            self._characters -= len(dropped.code)
            self._unseen = None
            if self._named.get(dropped.filename) is dropped:
                del self._named[dropped.filename]
        return unit

    def _recover_unseen(self) -> None:
        if self._unseen is None:
            return
        units = [*self._unseen.units()]
        for unit in units:
            unit.stopped_on = self._unseen_failure.get(unit.filename)
        units += self._runs
        self._unseen, self._characters = None, 0
        self._runs.clear()
        for unit in units:
            self._add(unit)

    def _release_trees(self) -> None:
        if self._was_read:
            self._was_read = False
            for unit in list(self._runs)[:-PARSED_RUNS]:
                unit.release()


def current_notebook() -> Notebook | None:
    """The notebook being recorded, or else what can be recovered from a shell that has not loaded the extension."""
    if Notebook.recording is not None:
        return Notebook.recording
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell and _unrecorded(shell, shell.execution_count)


@lru_cache(maxsize=1)
def _unrecorded(shell: Any, execution_count: int) -> Notebook:
    return Notebook(shell)


def history() -> Sequence[Unit]:
    """The runs of cells, oldest first. The body of a magic comes after the cell that ran it."""
    notebook = current_notebook()
    return notebook.runs() if notebook else ()


def is_top_level(code: CodeType) -> bool:
    is_timeit = code.co_filename == TIMEIT and code.co_name == "inner"
    return is_timeit or code.co_name.startswith(TOP_LEVEL_NAMES)


def _top_level_lines(traceback: TracebackType | None) -> dict[str, int]:
    return {frame.f_code.co_filename: line for frame, line in walk_tb(traceback) if is_top_level(frame.f_code)}


def _has_node(unit: Unit, span: Span | None) -> bool:
    if span is None:
        return True
    node = unit.tree and node_at(unit.tree, span)
    return node is not None and span_of(node).end == span.end
