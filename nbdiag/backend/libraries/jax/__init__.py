"""JAX."""

from nbdiag.backend.libraries.jax.adapter import Jax

LIBRARY = Jax()
