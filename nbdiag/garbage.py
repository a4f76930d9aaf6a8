"""Frees what an interpretation leaves behind, promptly and cheaply."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collected_afterwards() -> Iterator[None]:
    """An interpretation leaves cycles that hold the user's tensors. With collection paused they all stay young, so
    one small pass frees them, and the first error's imports set off no pass over the whole heap."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
        gc.collect(0)
    finally:
        if was_collecting:
            gc.enable()
