"""Keras's names for the shared rules."""

from nbdiag.backend.rules.dialect import ArrayLibrary


class Keras(ArrayLibrary):
    name = "keras"
