"""The comments that steer a check: `# shape: (batch, 10)` and `# shapecheck: ignore`."""

from __future__ import annotations

import ast
import contextlib
import io
import operator
import re
import tokenize
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from nbdiag.source import Unit
from nbdiag.source.nodes import header_of, nodes_on

_DIRECTIVE = r"#\s*(shape|shapecheck)\s*:([^#]*)"
_SHAPE = r"\s*(?:\(([^()]*)\)|\[([^][]*)\])\s*(bool|(?:u?int|b?float|complex)\d+)?(?!\w)\s*(,\s*(?=[(\[]))?"
_ANY_SIZE = frozenset({"_", "?", "*", "-1", "None"})
_ARITHMETIC: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
}


class Malformed(Exception):
    """Says what is wrong with a comment."""


class Axis(NamedTuple):
    """One entry of an expected shape: a name, a formula, both (`batch=32`), or neither (any size)."""

    text: str
    name: str | None = None
    formula: ast.expr | None = None

    def size(self, bound: Mapping[str, int]) -> int | None:
        """The size that this axis must have, if that is settled yet."""
        return _worked_out(self.formula, bound) if self.formula else bound.get(self.name or "")


class Expected(NamedTuple):
    """An expected shape. `gap` is the position of a `...`, which stands for any number of axes."""

    text: str
    axes: tuple[Axis, ...]
    gap: int | None
    dtype: str | None

    def lined_up(self, rank: int) -> tuple[Axis, ...] | None:
        """One entry for each axis of a tensor, or None if the rank does not fit."""
        spare = rank - len(self.axes)
        if spare < 0 or (spare and self.gap is None):
            return None
        return (*self.axes[: self.gap or 0], *[Axis("_")] * spare, *self.axes[self.gap or 0 :])


class Comments:
    """The directives in one unit. A statement's shapes are for its targets, in order."""

    def __init__(self, unit: Unit) -> None:
        self.expected: dict[ast.stmt, list[Expected]] = {}
        self.ignored: set[ast.stmt] = set()
        self.malformed: dict[ast.stmt, str] = {}
        for line, kind, text in _directives(unit.code):
            statements = [node for node in nodes_on(unit.tree, line) if _has_line(node, line)] if unit.tree else []
            try:
                if kind == "shapecheck":
                    _require_ignore(text)
                    self.ignored.update(statements)
                elif statements and line == _last_line(statements[-1]):
                    self.expected[statements[-1]] = _shapes(text)
            except Malformed as problem:
                self.malformed |= dict.fromkeys(statements[-1:], str(problem))


def _directives(code: str) -> Iterator[tuple[int, str, str]]:
    """The line, kind and text of each directive that trails some code."""
    if not re.search(_DIRECTIVE, code):
        return
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type == tokenize.COMMENT and token.line[: token.start[1]].strip():
                yield from ((token.start[0], kind, text.strip()) for kind, text in re.findall(_DIRECTIVE, token.string))


def _last_line(statement: ast.stmt) -> int:
    header = header_of(statement)
    return header.end[0] if header else statement.lineno


def _has_line(node: ast.AST, line: int) -> bool:
    return isinstance(node, ast.stmt) and line <= _last_line(node)


def _require_ignore(text: str) -> None:
    if not re.match(r"ignore\b", text):
        raise Malformed(f"`# shapecheck:` takes only `ignore`, not `{text}`")


def _shapes(text: str) -> list[Expected]:
    """The shapes that the text starts with. Any words may follow them."""
    shapes, rest = [], text
    while found := re.match(_SHAPE, rest):
        entries = [entry.strip() for entry in (found[1] or found[2] or "").split(",")]
        entries = entries if entries[-1] else entries[:-1]
        if entries.count("...") > 1:
            raise Malformed(f"a shape can have one `...` at most, and `{text}` has more")
        axes = tuple(_axis(entry) for entry in entries if entry != "...")
        gap = entries.index("...") if "..." in entries else None
        shapes.append(Expected(found[0].strip(" ,"), axes, gap, found[3]))
        if not found[4]:
            return shapes
        rest = rest[found.end() :]
    raise Malformed(f"`# shape:` needs sizes in parentheses, such as `(batch, 10)`, not `{text}`")


def _axis(text: str) -> Axis:
    if text in _ANY_SIZE:
        return Axis(text)
    name, _, size = (part.strip() for part in text.rpartition("="))
    if not name and _is_name(size):
        return Axis(text, size)
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        formula = ast.parse(size, mode="eval").body
        if _is_formula(formula) and (not name or _is_name(name)):
            return Axis(text, name or None, formula)
    raise Malformed(f"`{text}` in this `# shape:` comment is not a whole number, a name, `_` or `...`")


def _is_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _is_formula(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return type(node.op) in _ARITHMETIC and _is_formula(node.left) and _is_formula(node.right)
    return type(node.value) is int if isinstance(node, ast.Constant) else _is_name(ast.unparse(node))


def _worked_out(node: ast.expr, bound: Mapping[str, int]) -> int | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if not isinstance(node, ast.BinOp):
        return bound.get(ast.unparse(node))
    left, right = _worked_out(node.left, bound), _worked_out(node.right, bound)
    return _ARITHMETIC[type(node.op)](left, right) if left is not None and right else None
