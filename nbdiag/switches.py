"""The one environment switch."""

import os


def reraises() -> bool:
    """Whether nbdiag's own failures are raised, as in its tests, rather than kept out of the user's way."""
    return os.environ.get("NBDIAG_RAISE", "") not in ("", "0")
