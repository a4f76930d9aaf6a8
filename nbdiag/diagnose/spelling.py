"""Python's "Did you mean", worked out without `dir` or `getattr`, which would run the user's code."""

from __future__ import annotations

import difflib
import re
import sys
from collections.abc import Iterable, Iterator
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from nbdiag.source import Site

_MAX_CANDIDATES, _MAX_LENGTH = 5000, 60


def suggestions(error: Any, deepest: Site | None) -> Iterator[str]:
    kind = next(kind for kind in (NameError, AttributeError, ImportError) if issubclass(type(error), kind))
    name = vars(kind)["name"].__get__(error)
    if type(name) is not str or issubclass(type(error), UnboundLocalError):
        return
    meant = None
    if kind is AttributeError:
        meant = _closest(name, _attributes(vars(kind)["obj"].__get__(error)))
    elif kind is ImportError:
        message = vars(kind)["msg"].__get__(error)
        if type(message) is str and (wanted := re.match(r"cannot import name '(\w+)'", message)):
            meant = _closest(wanted[1], _attributes(sys.modules.get(name)))
    elif deepest and deepest.frame:
        variables = deepest.locals if deepest.function else deepest.globals
        if "self" in variables and name in _attributes(variables["self"]):
            meant = f"self.{name}"
        else:
            meant = _closest(name, [*variables, *deepest.globals, *deepest.frame.f_builtins])
    if meant:
        yield f"Did you mean: {meant!r}?"
    if kind is NameError and name in sys.stdlib_module_names:
        yield f"Did you forget to import {name!r}?"


def _closest(name: str, known: Iterable[object]) -> str | None:
    names = {other for other in known if type(other) is str and (name[:1] == "_" or other[:1] != "_")}
    if name in names or len(names) > _MAX_CANDIDATES or len(name) > _MAX_LENGTH:
        return None
    by_lower_case = {other.lower(): other for other in sorted(names) if abs(len(other) - len(name)) <= len(name) / 2}
    matches = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.66)
    return by_lower_case[matches[0]] if matches else None


def _attributes(value: Any) -> list[object]:
    classes = [*_mro(type(value)), *(_mro(value) if issubclass(type(value), type) else ())]
    members = {name: member for cls in reversed(classes) for name, member in _class_dict(cls).items()}
    names = [*members]
    descriptor = members.get("__dict__")
    if type(descriptor) in (GetSetDescriptorType, MemberDescriptorType) and not issubclass(type(value), type):
        own = descriptor.__get__(value)  # type: ignore[union-attr]
        names += own
        if "__getattr__" in members:  # which usually serves the keys of private dicts, such as a model's layers
            names += (key for store in own.values() if type(store) is dict and len(store) < 1000 for key in store)
    return names


_mro = vars(type)["__mro__"].__get__
_class_dict = vars(type)["__dict__"].__get__
