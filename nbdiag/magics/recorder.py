"""Tells the notebook about each cell as IPython compiles it. This is all that a passing cell pays for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from nbdiag.api import Latest
from nbdiag.magics.host import Host
from nbdiag.magics.wiring import listening, wrapped
from nbdiag.source import Notebook, Unit


@contextmanager
def cell_recorder(host: Host) -> Iterator[None]:
    shell, recorder = host.shell, _Recorder(host)
    Notebook.recording = host.notebook
    Latest.diagnosis = Latest.check = None
    with (
        wrapped(shell.compile, "cache", recorder.cache),
        wrapped(shell.compile, "ast_parse", recorder.ast_parse),
        listening(shell, "post_run_cell", recorder.finished),
    ):
        yield
    if Notebook.recording is host.notebook:
        Notebook.recording = None


class _Recorder:
    def __init__(self, host: Host) -> None:
        self._notebook = host.notebook
        self._listeners = host.run_listeners
        self._latest: tuple[str, Unit] | None = None

    def cache(
        self, stock: Callable[..., str], transformed_code: str, number: int = 0, raw_code: str | None = None
    ) -> str:
        filename = stock(transformed_code, number, raw_code=raw_code)
        typed = raw_code or transformed_code
        unit = self._notebook.add_cell(filename, transformed_code, typed, number, sys._getframe(2))
        self._latest = typed, unit
        for listener in self._listeners:
            listener(unit)
        return filename

    def ast_parse(self, stock: Callable[..., Any], source: str, *args: Any, **kwargs: Any) -> Any:
        """`%time` and `%timeit` parse their code without caching it or naming it."""
        tree = stock(source, *args, **kwargs)
        if not args and not kwargs and (unit := self._notebook.add_timed(source, sys._getframe(2))):
            for listener in self._listeners:
                listener(unit)
        return tree

    def finished(self, result: Any) -> None:
        if result is None:
            return
        if result.error_in_exec is not None:
            self._notebook.note_failure(result.error_in_exec.__traceback__)
        elif result.error_before_exec is not None and self._latest and self._latest[0] is result.info.raw_cell:
            self._latest[1].stopped_on = 0
