"""NumPy."""

from nbdiag.backend.libraries.numpy.adapter import NumPy

LIBRARY = NumPy()
