"""Functions of functions: `jit`, `vmap`, `grad` and the loops of `lax`."""
