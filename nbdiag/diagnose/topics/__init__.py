"""The worked examples behind `%nbdiag explain TOPIC`, one for each family of fault."""

from __future__ import annotations

import textwrap
import tomllib
from importlib.resources import files
from typing import NamedTuple

__all__ = ["TOPICS", "TOPIC_NAMES", "Topic", "topic_text"]


class Topic(NamedTuple):
    """After `setup`, the code in `broken` raises the exception named by `raises`, and the code in `mended` passes."""

    rule: str
    setup: str
    broken: str
    raises: str
    mended: str


_EXAMPLES = tomllib.loads(files(__name__).joinpath("examples.toml").read_text(encoding="utf-8"))
TOPICS = {name: Topic(**fields) for name, fields in _EXAMPLES.items()}
TOPIC_NAMES = tuple(TOPICS)


def topic_text(name: str) -> str | None:
    """The topic's rule and example, or None if there is no such topic."""
    if (topic := TOPICS.get(name)) is None:
        return None
    sections = {"Given": topic.setup, f"Broken ({topic.raises})": topic.broken, "Mended": topic.mended}
    code = (f"{title}:\n{textwrap.indent(source.strip(), '    ')}" for title, source in sections.items())
    return "\n\n".join([textwrap.fill(topic.rule, 100, break_on_hyphens=False), *code])
