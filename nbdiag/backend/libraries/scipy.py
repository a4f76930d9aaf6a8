"""SciPy."""

from nbdiag.backend.library import Library


class SciPy(Library):
    name = "scipy"


LIBRARY = SciPy()
