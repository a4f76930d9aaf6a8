"""A comparison with JAX that traces each call rather than compiling and running it."""

from dataclasses import replace

import numpy as np

from nbdiag.backend.values import Spec
from tests.support.differential import Comparison


class TracedComparison(Comparison):
    def __init__(self, library, convert=None, export=None, **strictness):
        super().__init__(library, _on_device, **strictness)

    def but(self, **strictness):
        return TracedComparison(self.library, **strictness)

    def compare(self, op, rule, real, args, kwargs):
        import jax

        def traced(*args, **kwargs):
            leaves, tree = jax.tree.flatten((args, kwargs))
            results = []

            def call(arrays):
                filled = [leaf if array is None else array for leaf, array in zip(leaves, arrays, strict=True)]
                positional, named = jax.tree.unflatten(tree, filled)
                results.append(real(*positional, **named))

            jax.eval_shape(call, [leaf if isinstance(leaf, jax.Array) else None for leaf in leaves])
            return results[0]

        return super().compare(op, rule, traced, args, kwargs)

    def _require_true(self, result, truth, call):
        """A tracer has no values to compare, and a tree may hold dicts."""
        if isinstance(result, dict):
            result, truth = list(result.items()), list(truth.items())
        super()._require_true(replace(result, scan=None) if isinstance(result, Spec) else result, truth, call)


def _on_device(value):
    import jax

    return jax.device_put(np.asarray(value))
