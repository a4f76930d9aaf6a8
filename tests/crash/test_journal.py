import json
import os
import time

import pytest

from nbdiag.crash.autopsy import autopsy
from nbdiag.crash.journal import MAX_AGE, MAX_BYTES, MAX_FILES, Journal, claim_abandoned
from nbdiag.report import Place
from nbdiag.runlog import Run

DUMP = """\
Fatal Python error: Bus error

Thread 0x00007f01 (most recent call first):
  File "/env/lib/python3.14/threading.py", line 9 in wait

{title} 0x00007f02 [python] (most recent call first):
  File "/env/lib/python3.14/site-packages/fast/core/__init__.py", line 8 in inner
  File "/env/lib/python3.14/site-packages/fast/api.py", line 3 in solve
  File "cell-1", line 2 in r\\xe9soudre

Current thread's C stack trace (most recent call first):
  Binary file "/lib/libc.so.6", at +0x3c050 [0x7f00]
"""


def abandoned(folder, *runs):
    """The journal of a kernel that died in the last of these runs."""
    journal = Journal(folder, "a.ipynb")
    for run in runs:
        journal.end()
        journal.begin(run)
    journal.disown()
    return claim_abandoned(folder, "a.ipynb")


@pytest.fixture
def text(tmp_path):
    code = "def résoudre():\n    fast.solve()\n"
    return abandoned(tmp_path, Run("cell-1", code, 1, f"\n{code}"), Run("cell-2", "wait()\n", 2, "wait()"))


def test_a_dump_names_the_signal_the_line_and_the_library_call(text):
    report = autopsy(text + DUMP.format(title="Current thread"))
    assert (report.ename, report.location, report.frames[0].function) == ("SIGBUS", Place(1, 3), "résoudre")
    assert report.remarks == (
        "it died inside the call to `fast.api.solve`, in `fast.core.inner`",
        "<Cell 2> was running at the time",
    )


def test_a_crash_in_a_native_thread_blames_no_line(text):
    report = autopsy(text + DUMP.format(title="Thread"))
    assert report.location is None
    assert report.headline.endswith("while <Cell 2> was running")


def test_a_damaged_journal_never_raises_or_names_another_cell(text):
    damaged = [text[:length] for length in range(len(text))] + ["\0" * 99, "[" * 99_999, text.replace("]", "}")]
    assert {report.headline for report in map(autopsy, damaged) if report} <= {
        f"The previous kernel died while <Cell {cell}> was running" for cell in (1, 2)
    }
    assert autopsy(json.dumps({"version": 999}) + text[text.index("\n") :]) is None


def test_the_journal_is_capped(tmp_path):
    code = "def f(): pass\n" * 20_000
    runs = [Run(f"cell-{n}", code, n, code) for n in range(40)]
    text = abandoned(tmp_path, *runs)
    assert len(text) < 1.2 * MAX_BYTES
    assert "<Cell 39>" in autopsy(text).headline


def test_other_notebooks_journals_expire(tmp_path):
    for n in range(MAX_FILES + 10):
        (tmp_path / f"other-{n}.journal").touch()
    assert claim_abandoned(tmp_path, "a.ipynb") is None
    old, *recent = tmp_path.iterdir()
    assert len(recent) == MAX_FILES - 1
    os.utime(old, (0, time.time() - MAX_AGE - 1))
    claim_abandoned(tmp_path, "a.ipynb")
    assert {*tmp_path.iterdir()} == {*recent}
