"""Matplotlib."""

from nbdiag.backend.library import Library


class Matplotlib(Library):
    name = "matplotlib"


LIBRARY = Matplotlib()
