"""`np.matrix`, masked arrays and the user's own subclasses. Their shapes are known, but not what ops make of them."""

from __future__ import annotations

from nbdiag.backend.library import Library


class Subclasses(Library):
    name = "numpy.subclasses"


LIBRARY = Subclasses()
