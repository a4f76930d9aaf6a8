"""The adapter for JAX."""

from nbdiag.backend.rules.dialect import ArrayLibrary


class Jax(ArrayLibrary):
    name = "jax"
