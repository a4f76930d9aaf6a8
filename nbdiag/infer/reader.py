"""Turns live objects into the interpreter's values. Nothing of the user's is called, advanced or changed."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable
from dataclasses import replace
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from nbdiag.backend.library import closure_of
from nbdiag.backend.values import Spec, Unknown
from nbdiag.infer import catalog
from nbdiag.infer.builtin_functions import builtin_op
from nbdiag.infer.objects import live_model
from nbdiag.infer.scope import Scope
from nbdiag.infer.standins import BUILTIN_CLASSES, SCALAR_TYPES, Bound, Descriptor, Function, Live, record_class
from nbdiag.infer.static import MISSING, class_member
from nbdiag.source import definition_of

if TYPE_CHECKING:
    from nbdiag.infer.interpreter import Interpreter

ITEM_LIMIT = 200_000
"""The most container items read for one interpretation."""

_MAX_NESTING = 12
_LONG_LIST = 64
EVERYTHING = "*"

Location = tuple[int, str]
"""A live object's identity, and one of its names or `EVERYTHING`."""


class Reader:
    """Reads each object once, so that aliases stay aliases. Locations in `distrusted` read as unknown."""

    def __init__(self, machine: Interpreter, distrusted: frozenset[Location], item_limit: int) -> None:
        self.machine = machine
        self.distrusted = distrusted
        self.overwritten: set[Location] = set()
        self._names_read: dict[int, set[str]] = {}
        self._values: dict[int, Any] = {}
        self._live: dict[int, object] = {}
        self._items_left = item_limit
        self._nesting = 0

    def read(self, live: object) -> Any:
        if type(live) in SCALAR_TYPES or (type(live) is type and live in BUILTIN_CLASSES):
            return live
        if id(live) not in self._values:
            if (id(live), EVERYTHING) in self.distrusted or self._nesting > _MAX_NESTING:
                return Unknown()
            self._nesting += 1
            try:
                self.pair(live, self._convert(live))
            finally:
                self._nesting -= 1
        return self._values[id(live)]

    def known(self, live: object) -> Any:
        """What stands for the live object, or None if it has not been read."""
        return self._values.get(id(live))

    def pair(self, live: object, value: Any) -> None:
        """Let `value` stand for the live object from now on."""
        self._values[id(live)] = value
        self._live[id(value)] = live
        self.machine.keep(live, value)

    def alias(self, copy: Any, value: Any) -> None:
        """A copy of what was read from a live object counts as read from it too."""
        if id(value) in self._live:
            self._live[id(copy)] = self._live[id(value)]
            self.machine.keep(copy)

    def read_member(self, owner: object, name: str, live: object) -> Any:
        """Read what a namespace or an object holds under a name."""
        if (id(owner), name) in self.distrusted:
            return Unknown()
        self._names_read.setdefault(id(owner), set()).add(name)
        return self.read(live)

    def note_write(self, owner: object, name: str) -> None:
        """Interpreted code wrote here. If it had read first, the real run's read saw an older value than ours."""
        if name in self._names_read.get(id(owner), ()):
            self.overwritten.add((id(owner), name))

    def note_change(self, value: Any) -> None:
        """Interpreted code changed this value, or may have."""
        if id(value) not in self._live:
            return
        live = self._live[id(value)]
        if isinstance(value, list | dict):
            self.overwritten.add((id(live), EVERYTHING))
        self.overwritten.update((id(live), name) for name in self._names_read.get(id(live), ()))

    def is_live(self, value: Any) -> bool:
        return id(value) in self._live

    def identity(self, value: Any) -> int | None:
        """The `id` of the live object that the value was read from."""
        return id(self._live[id(value)]) if self.is_live(value) else None

    def _convert(self, live: Any) -> Any:
        converter = _CONVERTERS.get(id(type(live)))
        value = converter(self, live) if converter else None
        if value is not None:
            return value
        if (op := builtin_op(live)) is not None:
            return op
        for library in catalog.libraries_of(live):
            for found in (library.spec(live), catalog.op_for(live, library), library.lift(live, self.read)):
                if found is not None:
                    return found
        if issubclass(type(live), tuple) and class_member(type(live), "_fields") is not MISSING:
            return self._named_tuple(live)
        model = live_model(self.machine, live)
        return Live(live) if model is None else model

    def _afford(self, count: int) -> bool:
        if count > self._items_left:
            return False
        self._items_left -= count
        return True

    def _sequence(self, live: list[Any] | tuple[Any, ...]) -> Any:
        if not self._afford(len(live)):
            return Unknown()
        items = [self.read(item) for item in live]
        return type(live)(self._with_shared_specs(items) if len(items) > _LONG_LIST else items)

    def _with_shared_specs(self, items: list[Any]) -> list[Any]:
        """Let alike tensors share one spec, so that the rules meet each kind once."""
        shared: dict[object, Spec] = {}

        def share(spec: Spec) -> Spec:
            key = spec.shape, spec.dtype, spec.library, spec.device, spec.requires_grad
            if key not in shared:
                shared[key] = replace(spec, scan=None, strides=None)
                self.alias(shared[key], spec)
            return shared[key]

        return [share(item) if isinstance(item, Spec) else item for item in items]

    def _mapping(self, live: dict[Any, Any]) -> Any:
        if not self._afford(len(live)) or any(type(key) not in SCALAR_TYPES for key in live):
            return Unknown()
        return {key: self.read(item) for key, item in live.items()}

    def _named_tuple(self, live: tuple[Any, ...]) -> Any:
        fields = class_member(type(live), "_fields")
        if type(fields) is not tuple or any(type(field) is not str for field in fields):
            return Unknown()
        return record_class(fields)._make(map(self.read, tuple.__iter__(live)))

    def _function(self, live: FunctionType) -> Function | None:
        definition = definition_of(live.__code__)
        if definition is None:
            return None
        unit, node = definition
        captured = dict.fromkeys(live.__code__.co_freevars, MISSING) | closure_of(live)
        closure = Scope(self.machine, unit, self.machine.namespace(live.__globals__), live=captured)
        defaults = _defaults_of(live)
        return Function(node, unit, closure, lambda parameter: self.read(defaults[parameter]))

    def _method(self, live: MethodType) -> Bound | None:
        function = self._function(live.__func__) if type(live.__func__) is FunctionType else None
        return Bound(function, (self.read(live.__self__),), {}) if function else None

    def _partial(self, live: functools.partial[Any]) -> Bound:
        keywords = {name: self.read(value) for name, value in live.keywords.items()}
        return Bound(self.read(live.func), tuple(map(self.read, live.args)), keywords)


_CONVERTERS: dict[int, Callable[[Reader, Any], Any]] = {
    id(list): Reader._sequence,
    id(tuple): Reader._sequence,
    id(dict): Reader._mapping,
    id(collections.OrderedDict): Reader._mapping,
    id(slice): lambda reader, live: slice(*map(reader.read, (live.start, live.stop, live.step))),
    id(FunctionType): Reader._function,
    id(MethodType): Reader._method,
    id(functools.partial): Reader._partial,
    id(property): lambda reader, live: Descriptor(property, reader.read(live.fget)),
    id(staticmethod): lambda reader, live: Descriptor(staticmethod, reader.read(live.__func__)),
    id(classmethod): lambda reader, live: Descriptor(classmethod, reader.read(live.__func__)),
}


def _defaults_of(function: FunctionType) -> dict[str, object]:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    trailing = zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
    return dict(trailing) | (function.__kwdefaults__ or {})
