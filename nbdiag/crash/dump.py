"""Parses what `faulthandler` writes as a process dies."""

from __future__ import annotations

import re
from typing import NamedTuple

_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
}


class DumpedFrame(NamedTuple):
    filename: str
    line: int
    function: str


class Dump(NamedTuple):
    """Each stack is outermost first. `crashed` is empty if the thread that died ran no Python."""

    signal: str
    description: str
    crashed: list[DumpedFrame]
    other_threads: list[list[DumpedFrame]]


def parse_dump(text: str) -> Dump | None:
    fatal = re.search(r"^(?:Fatal Python error|Windows fatal exception): (.+)", text, re.MULTILINE)
    if fatal is None:
        return None
    crashed, others = [], []
    for thread, block in re.findall(r"^(Current thread|Thread) 0x.*\n((?:  .*\n?)*)", text, re.MULTILINE):
        frames = [
            DumpedFrame(_unescaped(filename), int(line), _unescaped(function))
            for filename, line, function in reversed(re.findall(r'File "(.*)", line (\d+) in (.*)', block))
        ]
        if thread == "Thread":
            others.append(frames)
        else:
            crashed = frames
    description = fatal[1].strip()
    return Dump(_SIGNALS.get(description, "Fatal error"), description, crashed, others)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(?:x([89a-f][0-9a-f])|u([0-9a-f]{4}))", lambda found: chr(int(found[1] or found[2], 16)), text)
