"""Builds the source text of an edit."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

from nbdiag.infer.catalog import loaded_module
from nbdiag.infer.steps import Step
from nbdiag.report import Edit
from nbdiag.source import Unit, parent

_BINDS_TIGHTLY = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.ListComp, ast.Dict, ast.Tuple)


class Candidate(NamedTuple):
    """Replace `node` with `new`. Candidates of one `kind` compete; `fits` judges the new value where no rule can."""

    kind: str
    text: str
    unit: Unit
    node: ast.AST
    new: str
    fits: Callable[[Any], bool] | None = None
    is_vouched_for: bool = False  # proposed by the library's adapter, which knows that it mends the fault

    @property
    def edit(self) -> Edit | None:
        return self.unit.edit(self.node, self.new)


def fill(template: str, step: Step, node: ast.AST, failing: Step, **values: object) -> str | None:
    """A `Rewrite` template's text for a node of the step. None if it needs something that the user has no name for."""
    missing = False

    def part(found: re.Match[str]) -> str:
        nonlocal missing
        key, following = found[1], found.string[found.end() : found.end() + 1]
        if key in values:
            return str(values[key])
        if key.startswith("module:"):
            text = _name_of_module(key.removeprefix("module:"), step)
        else:
            argument = failing.arguments[int(key)].node if key.isdigit() and int(key) < len(failing.arguments) else None
            source = (step, node) if key == "x" else (failing, argument)
            is_alone = found.string[found.start() - 1 : found.start()] in "( " and following in ",)"
            text = source[1] and _typed(source[0], source[1], parenthesise=not is_alone)
        missing |= text is None
        return text or ""

    filled = re.sub(r"\{(\w+|module:[\w.]+)\}", part, template)
    return None if missing else in_place_of(node, filled)


def in_place_of(node: ast.AST, text: str) -> str:
    """The text, in parentheses if the expression around the node would otherwise tear it apart."""
    around = parent(node)
    is_operand = isinstance(around, ast.BinOp | ast.UnaryOp | ast.Compare) or (
        isinstance(around, ast.Attribute | ast.Subscript) and around.value is node
    )
    if not is_operand or not isinstance(node, _BINDS_TIGHTLY):
        return text
    return text if isinstance(parse(text, node), _BINDS_TIGHTLY) else f"({text})"


def with_keyword(step: Step, keyword: str, source: str) -> tuple[ast.AST, str] | None:
    """The node to replace and its new text, so that the step's call has this keyword."""
    call = step.node
    if not isinstance(call, ast.Call) or step.unit is None:
        return None
    if given := next((given for given in call.keywords if given.arg == keyword), None):
        return given.value, source
    head = step.unit.text(call).removesuffix(")")
    body = head.rstrip()
    if "#" in body.rpartition("\n")[2] or any(isinstance(argument, ast.GeneratorExp) for argument in call.args):
        return None
    separator = "" if body.endswith("(") else " " if body.endswith(",") else ", "
    return call, f"{body}{separator}{keyword}={source}{head[len(body) :]})"


def renamed(step: Step, function: str) -> tuple[ast.AST, str] | None:
    call = step.node
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and step.unit):
        return None
    callee = step.unit.text(call.func)
    return call, callee.removesuffix(call.func.attr) + function + step.unit.text(call).removeprefix(callee)


def parse(text: str, like: ast.AST) -> ast.AST | None:
    try:
        return ast.parse(text).body[0] if isinstance(like, ast.stmt) else ast.parse(f"({text}\n)", mode="eval").body
    except SyntaxError:
        return None


def _typed(step: Step, node: ast.AST, parenthesise: bool) -> str | None:
    text = step.unit.text(node) if step.unit else None
    return f"({text})" if text and parenthesise and not isinstance(node, _BINDS_TIGHTLY) else text


def _name_of_module(dotted: str, step: Step) -> str | None:
    """The user's way to the module: its alias, or its package's alias and the rest of the path."""
    module = loaded_module(dotted)
    variables = step.scope.module.live.items()
    names = [name for name, value in variables if issubclass(type(value), ModuleType) and value is module]
    if names := [name for name in names if not name.startswith("_")]:
        return min(names, key=len)
    package, _, last = dotted.rpartition(".")
    outer = package and _name_of_module(package, step)
    return f"{outer}.{last}" if outer else None
