"""The adapter for Flax."""

from nbdiag.backend.rules.dialect import ArrayLibrary


class Flax(ArrayLibrary):
    name = "flax"
