"""Explains array shape and dtype errors. In IPython, Jupyter or Colab, run `%load_ext nbdiag`."""

from __future__ import annotations

from typing import Any

from nbdiag.api import CheckResult, Diagnosis, explain, last, last_check

__all__ = ["CheckResult", "Diagnosis", "explain", "last", "last_check"]


def load_ipython_extension(shell: Any) -> None:
    from nbdiag.magics import load

    load(shell)


def unload_ipython_extension(shell: Any) -> None:
    from nbdiag.magics import unload

    unload(shell)
