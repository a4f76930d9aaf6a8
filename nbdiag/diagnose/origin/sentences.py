"""The wording of origins. Each sentence leaves `{place}` to be filled in."""

from __future__ import annotations

import ast
from typing import Any

from nbdiag.backend.model import Model
from nbdiag.backend.naming import counted
from nbdiag.backend.values import Spec, show
from nbdiag.infer.names import names_in
from nbdiag.infer.standins import tensors_in
from nbdiag.infer.steps import Step
from nbdiag.source import parent, statement_of

OPERATOR_WORDS = {
    "__add__": "plus",
    "__sub__": "minus",
    "__mul__": "times",
    "__truediv__": "divided by",
    "__eq__": "compared with",
    "__ne__": "compared with",
}
_MAX_QUOTE = 48


def became(step: Step, value: Any, operand: str | None) -> str:
    """`operand` is the failing op's spelling of this very value, if it is one of its arguments."""
    variable = _variable(step)
    if step.op == "assigned" or (not step.checked and step.op != "list") or not isinstance(value, Spec | list):
        return _last_assigned(step, value, operand)
    if isinstance(value, list):
        return f"{_subject(step, operand)} was made at {{place}}"
    shape = show(value.shape)
    inputs = tensors_in([argument.value for argument in step.inputs])
    if step.op == "__next__":
        return f"{_subject(step, operand)} is an item of {_quote(step, step.node)} at {{place}}, with shape {shape}"
    if step.op == "__setitem__":
        return f"{_quote(step, step.arguments[0].node)} was written into at {{place}}"
    if not inputs and operand and not variable:
        return f"`{operand}` is {_quote(step, step.node)} at {{place}}"
    if not inputs:
        return f"{_subject(step, operand)} was made with shape {shape} at {{place}}"
    if step.op in (*OPERATOR_WORDS, "__matmul__") and len(inputs) == 2:
        how = f"{show(inputs[0].shape)} {OPERATOR_WORDS.get(step.op, '@')} {show(inputs[1].shape)}"
    else:
        how = " and ".join(show(tensor.shape) for tensor in inputs[:2])
        how += f" by {_action(step)}" if variable else ""
    return f"{_subject(step, None)} {'became' if variable else 'gave'} {shape} at {{place}}, from {how}"


def has_property(step: Step, value: Spec, fact: str | None, operand: str | None, is_first: bool) -> str:
    """About a dtype or a device."""
    if step.op == "assigned" or not step.checked or fact is None:
        return _last_assigned(step, value, operand)
    fact = fact if fact == value.dtype else f"on {fact}"
    if not is_first:
        return f"{_subject(step, None)} is still {fact} at {{place}}"
    by = f", by {_quote(step, step.node)}" if _variable(step) else ""
    return f"{_subject(step, None)} was made {'as ' * (fact == value.dtype)}{fact} at {{place}}{by}"


def built(step: Step, model: Model, name: str | None, setting: str | None, size: Any) -> str:
    subject = _subject(step, name) if _variable(step) or name else f"`{model._description()}`"
    if not step.checked:
        return f"{subject} was last assigned at {{place}}"
    if not isinstance(size, int | tuple) or setting is None:
        return f"{subject} was built at {{place}}"
    noun = next((noun for noun in ("feature", "channel") if noun in setting and isinstance(size, int)), None)
    return f"{subject} was built {f'for {counted(size, noun)}' if noun else f'with {setting}={size}'} at {{place}}"  # type: ignore[arg-type]


def chosen(literal: Step) -> str:
    around = parent(literal.node)
    while around and not isinstance(around, ast.Call | ast.Assign | ast.arguments | ast.stmt):
        around = parent(around)
    where = f"in {_quote(literal, around)} at" if isinstance(around, ast.Call | ast.Assign) else "at"
    return f"the size {literal.result} was chosen {where} {{place}}"


def squeezed(step: Step) -> str:
    before, after = show(step.args[0].shape), show(step.result.shape)
    return f"`squeeze()` at {{place}} removed every axis of size 1, the batch axis included: {before} became {after}"


def last_batch(step: Step, size: int, full: int) -> str:
    return (
        f"this is the short last batch of {_quote(step, step.node)} at {{place}}: {counted(size, 'item')}, not {full}"
    )


def made_batches(step: Step, full: int) -> str:
    return f"{_subject(step, None)} was set to batches of {full} at {{place}}, which does not divide the data"


def _last_assigned(step: Step, value: Any, operand: str | None) -> str:
    shape = f", with shape {show(value.shape)}" if isinstance(value, Spec) and value.shape is not None else ""
    if step.op == "assigned":
        names = sorted(names_in(step.node).touched)
        subject = f"`{names[0]}`" if len(names) == 1 else f"`{operand}`" if operand else "its input"
        return f"{subject} {'was last assigned' if isinstance(step.node, ast.stmt) else 'comes from the loop'} at {{place}}{shape}"
    if _variable(step):
        return f"{_subject(step, operand)} was last assigned at {{place}}{shape}"
    return f"{f'`{operand}`' if operand else 'its input'} comes from {_quote(step, step.node)} at {{place}}{shape}"


def _variable(step: Step) -> ast.AST | None:
    """The target that the step's result is assigned to."""
    statement = statement_of(step.node)
    if isinstance(statement, ast.AugAssign) and statement is step.node:
        return statement.target
    if isinstance(statement, ast.For) and statement.iter is step.node and isinstance(statement.target, ast.Name):
        return statement.target if step.op == "__next__" else None
    if not isinstance(statement, ast.Assign):
        return None
    target, value = statement.targets[0], statement.value
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return target.elts[value.elts.index(step.node)] if step.node in value.elts else None
    return target if value is step.node and not isinstance(target, ast.Tuple) else None


def _subject(step: Step, operand: str | None) -> str:
    variable = _variable(step)
    return f"`{operand}`" if operand and not variable else _quote(step, variable or step.node)


def _action(step: Step) -> str:
    if step.op == "__call__":
        return _quote(step, step.callee_node)
    return _quote(step, step.node) if step.op.startswith("__") else f"`{step.op}`"


def _quote(step: Step, node: ast.AST | None) -> str:
    text = step.text(node or step.node)
    return f"`{text if len(text) <= _MAX_QUOTE else text[: _MAX_QUOTE - 1] + '…'}`"
