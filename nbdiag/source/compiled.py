"""Checks that a code object really came from a piece of source, by compiling that source again."""

from __future__ import annotations
import __future__

import ast
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

from nbdiag.source.unit import compile_quietly


def came_from(code: CodeType, source: str, *, timed: bool = False) -> bool:
    flags = code.co_flags & __future__.annotations.compiler_flag
    return (code, code.co_linetable) in _code_objects(source, flags, timed)


@lru_cache(maxsize=32)
def _code_objects(source: str, flags: int, timed: bool) -> set[tuple[CodeType, bytes]]:
    pending = [compile_quietly(source, flags=flags), *(_as_timed(source, flags) if timed else ())]
    found = set()
    while pending:
        if isinstance(code := pending.pop(), CodeType):
            found.add((code, code.co_linetable))
            pending.extend(code.co_consts)
    return found


def _as_timed(source: str, flags: int) -> Iterator[CodeType | None]:
    """`%time` compiles a last expression apart from the rest."""
    match compile_quietly(source, flags=ast.PyCF_ONLY_AST):
        case ast.Module(body=[*statements, ast.Expr(value=last)]):
            yield compile_quietly(ast.Module(statements, []), flags=flags)
            yield compile_quietly(ast.Expression(last), "eval", flags)
