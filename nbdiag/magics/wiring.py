"""Ways to attach to a shell that can be undone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, update_wrapper
from typing import Any


@contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Send a method's calls to `wrapper(stock, ...)`. If others wrap it meanwhile, it stays but passes calls on."""
    stock, was_own = getattr(owner, name), name in vars(owner)
    method: Any = update_wrapper(partial(wrapper, stock), stock)  # cheaper to call than a closure
    setattr(owner, name, method)
    yield
    method.__setstate__((stock, (), {}, vars(method)))
    if vars(owner).get(name) is method:
        if was_own:
            setattr(owner, name, stock)
        else:
            delattr(owner, name)


@contextmanager
def listening(shell: Any, event: str, listener: Callable[..., None]) -> Iterator[None]:
    shell.events.register(event, listener)
    yield
    if listener in shell.events.callbacks[event]:
        shell.events.unregister(event, listener)


@contextmanager
def registered_magic(shell: Any, kind: str, name: str, function: Callable[..., Any]) -> Iterator[None]:
    shell.register_magic_function(function, kind, name)
    yield
    magics = shell.magics_manager.magics[kind]
    if magics.get(name) is function:
        del magics[name]
