"""Two ways to hear which lines run, both of which fall silent once a loop has nothing new to show."""

from __future__ import annotations

import opcode
import sys
import threading
from types import CodeType, FrameType
from typing import Any, Protocol

_STALE_LINES = 50
"""Without `sys.monitoring`, this many lines in a row with nothing new to show are taken for a long loop."""

_EVENTS_IN_A_LOOP, _EVENTS_IN_A_CALL = 10_000, 200_000
"""How long to go on tracing such a loop, or a library call, for the sake of the lines after it."""

_RETURN_VALUE = opcode.opmap["RETURN_VALUE"]


class Listener(Protocol):
    def follows(self, code: CodeType) -> bool:
        """Whether to hear about this code at all."""

    def reached(self, frame: FrameType, line: int) -> bool:
        """A line is about to run. False means that it has nothing new to show."""

    def returned(self, frame: FrameType, value: object) -> bool:
        """A frame returns. False means that nothing was waiting for that."""

    def expects_more(self) -> bool:
        """Whether the running code has lines that have not come up yet."""

    def missed(self, code: CodeType | None, frame: FrameType | None) -> None:
        """Lines of this code (None for any) will pass unheard from now on, but in `frame`."""


class Tracer(Protocol):
    def arm(self) -> None:
        """Start, or start afresh."""

    def stop(self) -> None: ...

    def step_aside(self) -> None:
        """The next line counts an object's references, as `array.resize` does, and must not find an extra one."""


def tracer_for(listener: Listener) -> Tracer | None:
    """None if a debugger or another tracer is at work."""
    monitoring = getattr(sys, "monitoring", None)
    if sys.gettrace() is not None:
        return None
    if monitoring is None:
        return _Tracing(listener)
    is_debugged = monitoring.get_tool(monitoring.DEBUGGER_ID) and monitoring.get_events(monitoring.DEBUGGER_ID)
    tool = next((tool for tool in (4, 3) if monitoring.get_tool(tool) is None), None)
    return None if is_debugged or tool is None else _Monitoring(listener, monitoring, tool)


class _Monitoring:
    """Turns each stale line off, and turns a function's lines on again when one of its rarer lines comes up."""

    def __init__(self, listener: Listener, monitoring: Any, tool: int) -> None:
        self._listener = listener
        self._monitoring = monitoring
        self._tool = tool
        self._thread = threading.get_ident()
        self._is_on = False
        self._followed: dict[int, CodeType] = {}
        self._muted: set[int] = set()
        events = monitoring.events
        self._callbacks = {events.PY_START: self._start, events.LINE: self._line, events.PY_RETURN: self._return}

    def arm(self) -> None:
        monitoring = self._monitoring
        if not self._is_on:
            monitoring.use_tool_id(self._tool, "nbdiag")
            self._is_on = True
            for event, callback in self._callbacks.items():
                monitoring.register_callback(self._tool, event, callback)
            monitoring.set_events(self._tool, monitoring.events.PY_START)
            monitoring.restart_events()
        for identity in list(self._muted):
            self._unmute(self._followed[identity])

    def stop(self) -> None:
        if self._is_on:
            self._monitoring.set_events(self._tool, 0)
            for code in list(self._followed.values()):
                self._monitoring.set_local_events(self._tool, code, 0)
            for event in self._callbacks:
                self._monitoring.register_callback(self._tool, event, None)
            self._monitoring.free_tool_id(self._tool)
            self._is_on = False

    def step_aside(self) -> None:
        """Unlike tracing, monitoring adds no reference to a method's receiver."""

    def _unmute(self, code: CodeType) -> None:
        events = self._monitoring.events
        self._muted.discard(id(code))
        self._monitoring.set_local_events(self._tool, code, 0)
        self._monitoring.set_local_events(self._tool, code, events.LINE | events.PY_RETURN)

    def _mute(self, code: CodeType, frame: FrameType) -> Any:
        self._muted.add(id(code))
        self._listener.missed(code, frame)
        return self._monitoring.DISABLE

    def _start(self, code: CodeType, offset: int) -> Any:
        if id(code) not in self._followed and self._listener.follows(code) and self._is_on:
            self._followed[id(code)] = code
            self._unmute(code)
        return self._monitoring.DISABLE

    def _line(self, code: CodeType, line: int) -> Any:
        frame = sys._getframe(1)
        if threading.get_ident() != self._thread or not self._listener.reached(frame, line):
            return self._mute(code, frame)
        if id(code) in self._muted and self._is_on:
            self._unmute(code)
        return None

    def _return(self, code: CodeType, offset: int, value: object) -> Any:
        frame = sys._getframe(1)
        is_news = threading.get_ident() == self._thread and self._listener.returned(frame, value)
        return None if is_news else self._mute(code, frame)


class _Tracing:
    """For Python 3.11, where any tracing slows every line: it ends when nothing is new, until it is armed again."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._stale_lines, self._patience = 0, _EVENTS_IN_A_CALL

    def arm(self) -> None:
        self._stale_lines, self._patience = 0, _EVENTS_IN_A_CALL
        if sys.gettrace() is None:
            sys.settrace(self._call)

    def stop(self) -> None:
        if sys.gettrace() == self._call:
            sys.settrace(None)

    def step_aside(self) -> None:
        self.stop()
        self._listener.missed(None, None)

    def _call(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._event if self._waits() and self._listener.follows(frame.f_code) else None

    def _event(self, frame: FrameType, event: str, argument: object) -> Any:
        if sys.gettrace() != self._call:
            frame.f_trace = None
        elif event == "return" and frame.f_code.co_code[frame.f_lasti] == _RETURN_VALUE:
            self._listener.returned(frame, argument)
        elif event == "line" and self._listener.reached(frame, frame.f_lineno):
            self._stale_lines, self._patience = 0, _EVENTS_IN_A_CALL
        elif event == "line":
            self._stale_lines += 1
            if self._stale_lines == _STALE_LINES:
                self._patience = _EVENTS_IN_A_LOOP if self._listener.expects_more() else 0
            self._waits()

    def _waits(self) -> bool:
        self._patience -= 1
        if self._patience < 0:
            self.step_aside()
        return self._patience >= 0
