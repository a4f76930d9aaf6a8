"""Einops."""

from nbdiag.backend.library import Library


class Einops(Library):
    name = "einops"


LIBRARY = Einops()
