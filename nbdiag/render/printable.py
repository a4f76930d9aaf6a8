"""Makes any string safe to print, of bounded length, and measurable in terminal columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

ELLIPSIS = "..."
SENTENCE_LIMIT = 500

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL_OR_SURROGATE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def clean(text: str) -> str:
    """Drop escape sequences, lone surrogates, and every control code but tab and newline."""
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL_OR_SURROGATE}", "", text)


def one_line(text: str, limit: int = SENTENCE_LIMIT) -> str:
    """Clean text with its lines joined, shortened at its end to `limit` characters."""
    head = text[: limit * 20]
    joined = ""
    for line in filter(None, map(str.strip, clean(head).replace("\t", " ").split("\n"))):
        hugs_a_bracket = not joined or joined[-1] in "([{" or line[0] in ")]}"
        joined += line if hugs_a_bracket else f" {line}"
    if len(joined) <= limit and len(head) == len(text):
        return joined
    return joined[: limit - len(ELLIPSIS)].rstrip() + ELLIPSIS


def width(text: str) -> int:
    """The columns that clean text takes: two for a wide character, none for a combining one."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


def elide(items: Sequence[T], head: int, tail: int, gap: Callable[[Sequence[T]], T]) -> list[T]:
    """Keep the first `head` and last `tail` items, with `gap(the others)` between them if that is shorter."""
    if len(items) <= head + tail + 1:
        return list(items)
    resume = len(items) - tail
    return [*items[:head], gap(items[head:resume]), *items[resume:]]


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """Pad cells into columns. A row's last cell widens no column, and a column with nothing in it takes no room."""
    widths: dict[int, int] = {}
    for row in rows:
        for column, cell in enumerate(row[:-1]):
            widths[column] = max(widths.get(column, 0), width(cell))

    def padded(column: int, cell: str) -> str:
        return cell + " " * (widths[column] - width(cell) + 2) if widths[column] else ""

    return [("".join(map(padded, range(len(row) - 1), row)) + row[-1]).rstrip() for row in rows]
