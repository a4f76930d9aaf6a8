"""Logs each cell as IPython compiles it. This is all that a passing cell pays for."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from nbdiag.api import Latest
from nbdiag.magics.host import Host
from nbdiag.magics.wiring import listening, wrapped
from nbdiag.runlog import Run, RunLog, running_cell


@contextmanager
def cell_recorder(host: Host) -> Iterator[None]:
    shell, recorder = host.shell, _Recorder(host)
    RunLog.active = host.log
    Latest.diagnosis = Latest.check = None
    with (
        wrapped(shell.compile, "cache", recorder.cache),
        wrapped(shell.compile, "ast_parse", recorder.ast_parse),
        listening(shell, "post_run_cell", recorder.finished),
    ):
        yield
    if RunLog.active is host.log:
        RunLog.active = None


class _Recorder:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._log = host.log
        self._latest_typed = ""

    def cache(
        self, stock: Callable[..., str], transformed_code: str, number: int = 0, raw_code: str | None = None
    ) -> str:
        filename = stock(transformed_code, number, raw_code)
        self._latest_typed = raw_code or transformed_code
        run = Run(filename, transformed_code, number, self._latest_typed)
        if self._log.current and running_cell(sys._getframe()):
            run = self._host.notebook.add_nested(run, sys._getframe()).run
        else:
            self._log.current = run
            self._log.unread.append(run)
        for listener in self._host.run_listeners:
            listener(run)
        return filename

    def ast_parse(self, stock: Callable[..., Any], source: str, *args: Any, **kwargs: Any) -> Any:
        """`%time` and `%timeit` parse their code without caching it or naming it."""
        tree = stock(source, *args, **kwargs)
        if not args and not kwargs and (unit := self._host.notebook.add_timed(source, sys._getframe(1))):
            for listener in self._host.run_listeners:
                listener(unit.run)
        return tree

    def finished(self, result: Any) -> None:
        if result is None:
            return
        typed = result.info.raw_cell
        if self._log.current and self._log.current.typed is typed:
            self._log.current = None
        if result.error_in_exec is not None:
            self._host.notebook.note_failure(result.error_in_exec.__traceback__)
        elif result.error_before_exec is not None and typed is self._latest_typed:
            self._host.notebook.runs()[-1].stopped_on = 0
