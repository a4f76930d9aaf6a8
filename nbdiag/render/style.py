"""How text is dressed for one front end."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nbdiag.render.printable import one_line
from nbdiag.report import Place

Role = Literal["error", "warning", "note", "help", "place"]

# VS Code keeps only the basic foreground colours.
_ANSI_COLOURS: dict[Role, int] = {"error": 31, "warning": 35, "note": 34, "help": 32, "place": 32}


class Style(NamedTuple):
    colour: bool = False
    vscode_links: bool = False

    def paint(self, text: str, role: Role) -> str:
        return f"\x1b[{_ANSI_COLOURS[role]}m{text}\x1b[0m" if self.colour else text

    def label(self, place: Place) -> str:
        """The start of a frame's first line. VS Code turns its own form into a link, and drops the rest of the line."""
        if not self.vscode_links:
            return self.paint(one_line(str(place)), "place")
        return one_line(f"File {place}") if place.cell is None else f"Cell In[{place.cell}], line {place.line}"
