"""Flax."""

from nbdiag.backend.libraries.flax.adapter import Flax

LIBRARY = Flax()
