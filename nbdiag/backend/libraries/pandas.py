"""Pandas."""

from nbdiag.backend.library import Library


class Pandas(Library):
    name = "pandas"


LIBRARY = Pandas()
