"""pandas."""

from nbdiag.backend.libraries.pandas.adapter import Pandas

LIBRARY = Pandas()
