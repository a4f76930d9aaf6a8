"""Reads an exception's message, notes and relatives. Of the user's code, only `__str__` runs, once."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from nbdiag.report import Related
from nbdiag.source import Site, sites_of

UNPRINTABLE = "<exception str() failed>"
MAX_MESSAGE = 50_000
_MAX_RELATED, _MAX_COUNTED, _MAX_NOTES = 8, 100_000, 100

_Relative = tuple[Literal["cause", "context", "member"], BaseException, int]


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:MAX_MESSAGE]
    except Exception:
        return UNPRINTABLE


def notes_of(error: BaseException, deepest: Site | None) -> tuple[str, ...]:
    """What Python prints after the message: a suggestion, and the notes from `add_note`."""
    added = _field(error, "__dict__").get("__notes__")
    notes = [note[:MAX_MESSAGE] for note in added[:_MAX_NOTES] if type(note) is str] if type(added) is list else []
    if issubclass(type(error), (NameError, AttributeError, ImportError)):
        from nbdiag.diagnose.spelling import suggestions

        notes[:0] = suggestions(error, deepest)
    return tuple(notes)


def related_to(error: BaseException) -> tuple[tuple[Related, ...], int]:
    """The nearest chained and grouped exceptions and the last, which is a chain's root; and how many are left out."""
    relatives = list(islice(_relatives(error), _MAX_COUNTED))
    omitted = 0
    if len(relatives) > _MAX_RELATED:
        omitted = len(relatives) - 5
        del relatives[4:-1]
    return tuple(_brief(*relative) for relative in relatives), omitted


def _relatives(error: BaseException) -> Iterator[_Relative]:
    seen = {id(error)}
    pending = _links(error, 0)
    while pending:
        _, relative, depth = link = pending.pop()
        if id(relative) not in seen:
            seen.add(id(relative))
            yield link
            pending += _links(relative, depth + (link[0] == "member"))


def _links(error: BaseException, depth: int) -> list[_Relative]:
    """The exceptions that this one points to, last first."""
    links: list[_Relative] = []
    if (cause := _field(error, "__cause__")) is not None:
        links.append(("cause", cause, depth))
    elif (context := _field(error, "__context__")) is not None and not _field(error, "__suppress_context__"):
        links.append(("context", context, depth))
    if issubclass(type(error), BaseExceptionGroup):
        links += (("member", member, depth) for member in reversed(_field(error, "exceptions", BaseExceptionGroup)))
    return links


def _brief(relation: Literal["cause", "context", "member"], error: BaseException, depth: int) -> Related:
    sites = reversed(sites_of(_field(error, "__traceback__")))
    place = next((site.unit.place(site.line) for site in sites if site.unit), None)
    return Related(relation, type(error).__name__, message_of(error)[:1000], place, depth)


def _field(error: BaseException, name: str, owner: type = BaseException) -> Any:
    """Read a built-in field past any property or `__getattribute__` of a subclass."""
    return vars(owner)[name].__get__(error)
