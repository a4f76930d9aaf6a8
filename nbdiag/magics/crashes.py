"""Keeps a kernel's crash journal, and reports on the one that the last kernel left."""

from __future__ import annotations

import atexit
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nbdiag.api import Diagnosis, Latest
from nbdiag.magics.host import VSCODE_NOTEBOOK, Host
from nbdiag.magics.wiring import listening
from nbdiag.runlog import Run, may_define_functions, running_cell
from nbdiag.switches import reraises

if TYPE_CHECKING:
    from nbdiag.crash.journal import Journal

_SETTINGS = ["crash_journal", "journal_dir"]


@contextmanager
def crash_journal(host: Host) -> Iterator[None]:
    if not host.is_kernel:
        yield
        return
    keeper = _Keeper(host)
    keeper.restart()
    host.run_listeners.append(keeper.begin)
    host.settings.observe(keeper.restart, _SETTINGS)
    atexit.register(keeper.stop)
    with listening(host.shell, "pre_run_cell", keeper.start), listening(host.shell, "post_execute", keeper.end):
        yield
    atexit.unregister(keeper.stop)
    host.settings.unobserve(keeper.restart, _SETTINGS)
    keeper.stop()


class _Keeper:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._journal: Journal | None = None
        self._started = False
        self._nested = False

    def restart(self, change: Any = None) -> None:
        """Loaded at startup, wait for the first cell: only then is there a notebook to name and to print to."""
        self.stop()
        self._started = False
        if current := self._host.log.current:
            self.start()
            self.begin(current)

    def start(self, info: Any = None) -> None:
        if self._started or not self._host.settings.crash_journal:
            return
        self._started = True
        from nbdiag.crash.journal import Journal, claim_abandoned

        shell = self._host.shell
        folder = Path(os.path.expanduser(self._host.settings.journal_dir or Path(shell.ipython_dir, "nbdiag")))
        notebook = _notebook_identity(shell)
        with suppress(OSError, ValueError):
            if abandoned := claim_abandoned(folder, notebook):
                self._report(abandoned)
            self._journal = journal = Journal(folder, notebook)
            _disown_after_fork(journal)
            for run in self._earlier_definitions():
                journal.begin(run)
                journal.end()

    def stop(self) -> None:
        if self._journal:
            self._journal.close()
        self._journal = None

    def begin(self, run: Run) -> None:
        self._nested = run is not self._host.log.current
        if self._journal:
            self._journal.begin(run)

    def end(self) -> None:
        if self._journal and not (self._nested and running_cell(sys._getframe())):
            self._journal.end()

    def _earlier_definitions(self) -> list[Run]:
        if not any(map(may_define_functions, self._host.shell.history_manager.input_hist_parsed)):
            return []  # without the cost of importing `nbdiag.source`
        return [unit.run for unit in self._host.notebook.runs() if may_define_functions(unit.code)]

    def _report(self, abandoned: str) -> None:
        from nbdiag.crash.autopsy import autopsy

        try:
            if report := autopsy(abandoned):
                Latest.diagnosis = Diagnosis(report)
                print(Latest.diagnosis.text(self._host.style._replace(vscode_links=False)), flush=True)
        except Exception:
            if reraises():
                raise


def _notebook_identity(shell: Any) -> str:
    """Something that names this notebook, and stays the same across a restart."""
    name = shell.user_ns.get(VSCODE_NOTEBOOK) or os.environ.get("JPY_SESSION_NAME")
    return str(name or getattr(shell.kernel.parent, "connection_file", "") or os.getpid())


def _disown_after_fork(journal: Journal) -> None:
    disown = weakref.WeakMethod(journal.disown)  # a fork handler can never be removed
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: (method := disown()) and method())
