"""Source lines with carets under the failing expression."""

from __future__ import annotations

from nbdiag.render.printable import ELLIPSIS, clean, width
from nbdiag.render.style import Style
from nbdiag.report import Excerpt

MAX_LINES = 6
LINE_LIMIT = 120
_CONTEXT = 30  # characters kept on each side of the span in a line that is too long
_TAB_SIZE = 4


def excerpt_lines(excerpt: Excerpt, style: Style) -> list[str]:
    """The statement without its common indentation, and with gaps where it is too long."""
    shown = _lines_to_show(excerpt)
    filled = [excerpt.lines[index] for index in shown if excerpt.lines[index].strip()]
    margin = min((len(line) - len(line.lstrip()) for line in filled), default=0)

    output: list[str] = []
    previous = -1
    for index in shown:
        if index > previous + 1:
            output.append(ELLIPSIS)
        previous = index
        line = excerpt.lines[index].rstrip()
        start, end = _span_in_line(excerpt, index)
        output += _underlined(line[margin:start], line[max(start, margin) : end], line[max(end, margin) :], style)
    if previous < len(excerpt.lines) - 1:
        output.append(ELLIPSIS)
    return output


def _lines_to_show(excerpt: Excerpt) -> list[int]:
    """Every line of a short statement. Of a long one, its first line and the two ends of the span."""
    count = len(excerpt.lines)
    if count <= MAX_LINES:
        return list(range(count))
    first, last = (excerpt.start[0], excerpt.end[0]) if excerpt.start and excerpt.end else (0, count - 1)
    wanted = {0, first, min(first + 1, last), max(last - 1, first), last}
    return sorted(index for index in wanted if 0 <= index < count)


def _span_in_line(excerpt: Excerpt, index: int) -> tuple[int, int]:
    if not (excerpt.start and excerpt.end and excerpt.start[0] <= index <= excerpt.end[0]):
        return 0, 0
    line = excerpt.lines[index]
    start = excerpt.start[1] if index == excerpt.start[0] else len(line) - len(line.lstrip())
    end = excerpt.end[1] if index == excerpt.end[0] else len(line.rstrip())
    return start, max(start, end)


def _underlined(before: str, span: str, after: str, style: Style) -> list[str]:
    if len(before) + len(span) + len(after) > LINE_LIMIT:
        before, span, after = _window(before, span, after)
    # Tab stops depend on what precedes them, so each part is measured as a prefix of the line.
    lead, marked, line = (
        clean(text).replace("\n", " ").expandtabs(_TAB_SIZE) for text in (before, before + span, before + span + after)
    )
    carets = "^" * (width(marked) - width(lead))
    return [line, " " * width(lead) + style.paint(carets, "error")] if carets else [line]


def _window(before: str, span: str, after: str) -> tuple[str, str, str]:
    if len(before) > _CONTEXT + len(ELLIPSIS):
        before = ELLIPSIS + before[-_CONTEXT:]
    room = LINE_LIMIT - len(before)
    if len(span) > room:
        half = (room - len(ELLIPSIS)) // 2
        span = span[:half] + ELLIPSIS + span[-half:]
    room = max(room - len(span) - len(ELLIPSIS), 0)
    if len(after) > room + len(ELLIPSIS):
        after = after[:room] + ELLIPSIS
    return before, span, after
