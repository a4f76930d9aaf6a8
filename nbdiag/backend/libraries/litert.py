"""LiteRT."""

from nbdiag.backend.library import Library


class LiteRT(Library):
    name = "litert"


LIBRARY = LiteRT()
