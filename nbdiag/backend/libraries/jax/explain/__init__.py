"""Causes that only the real error shows, or that the interpreter could not follow."""

from __future__ import annotations

import re

from nbdiag.backend.failure import Failure
from nbdiag.backend.libraries.jax.explain import arguments, tracers, transforms
from nbdiag.backend.violation import Violation

_MESSAGE_LIMIT = 5000


def explain(failure: Failure) -> Violation | None:
    fallbacks = transforms.EXPLAINERS if failure.violation is None or "?" in failure.violation.headline else ()
    for pattern, explainer in (*tracers.EXPLAINERS, *arguments.EXPLAINERS, *fallbacks):
        if found := re.search(pattern, failure.message[:_MESSAGE_LIMIT]):
            return explainer(failure, found)
    return None
