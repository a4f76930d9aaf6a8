"""JAX's dtype policy: 32 bits unless x64 is on, and weak types that give way to any array of their kind."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from nbdiag.backend.rules import dtypes
from nbdiag.backend.rules.dtypes import is_number, kind_of, words
from nbdiag.backend.rules.wording import bitwise_advice, blame, called
from nbdiag.backend.values import Spec
from nbdiag.backend.violation import Advice, Violation

_NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}
_PYTHON_SCALARS = {"bool": True, "int": 1, "float": 1.0, "complex": 1j}
_BITWISE = words("bitwise_and bitwise_or bitwise_xor invert left_shift right_shift")
_FLOATING = dtypes.FLOATING | words("fabs copysign heaviside float_power reciprocal")
_KEEP_FLAGS = words(
    """add multiply maximum minimum max min where clip concatenate matmul dot bitwise_and bitwise_or bitwise_xor
    invert abs absolute"""
)


@dataclass(slots=True, eq=False)
class Weak(Spec):
    """An array that may be weakly typed, because it was made from Python's numbers alone."""

    @classmethod
    def of(cls, spec: Spec) -> Weak:
        return cls(*(getattr(spec, field.name) for field in fields(Spec)))


def may_be_weak(spec: Spec) -> bool:
    return spec.weak or isinstance(spec, Weak)


def setting(name: str) -> Any:
    return getattr(sys.modules["jax"].config, name, None)


def canonical(dtype: str | None) -> str | None:
    """The dtype that JAX really uses when it is asked for this one."""
    return dtype if dtype not in _NARROWED or setting("jax_enable_x64") else _NARROWED[dtype]


def defaults() -> dict[type, str | None]:
    return {bool: "bool", int: canonical("int64"), float: canonical("float64"), complex: canonical("complex128")}


def promote(operands: Sequence[Spec]) -> str | None:
    """The common dtype, if it is the same whether or not the doubtful operands are weak."""
    if not all(is_number(operand.dtype) for operand in operands):
        same = {operand.dtype for operand in operands}
        return same.pop() if len(same) == 1 else None
    doubtful = [operand for operand in operands if isinstance(operand, Weak)]
    outcomes = {_result_type(operands, weak) for weak in ([], doubtful, *([each] for each in doubtful))}
    return outcomes.pop() if len(outcomes) == 1 else None


def _result_type(operands: Sequence[Spec], weak: Sequence[Spec]) -> str | None:
    samples = [_PYTHON_SCALARS[str(kind_of(x.dtype))] if x.weak or x in weak else x.dtype for x in operands]
    try:
        return str(sys.modules["jax.numpy"].result_type(*samples).name)
    except (TypeError, ValueError):
        return None


def floating(dtype: str | None) -> str | None:
    if dtype is None or kind_of(dtype) not in ("bool", "int"):
        return dtype
    return canonical("float64") if dtype.endswith("64") else "float32"


def accumulated(dtype: str | None) -> str | None:
    if dtype is None or kind_of(dtype) not in ("bool", "int"):
        return dtype
    return canonical("uint64" if dtype.startswith("u") else "int64")


def result_dtype(op: str, operands: Sequence[Spec]) -> str | None:
    if op in _BITWISE:
        _require_integers(op, operands)
    if op in dtypes.PREDICATES:
        return "bool"
    if op in dtypes.POSITIONAL:
        return canonical("int64")
    dtype = promote(operands)
    if op == "rint" and kind_of(dtype) in ("bool", "int"):
        return canonical("float64")
    if op in _FLOATING:
        dtype = floating(dtype)
    elif op in ("sum", "prod", "trace") or (op in dtypes.ACCUMULATING and dtype == "bool"):
        dtype = accumulated(dtype)
    elif (dtype == "bool" and op not in _KEEP_FLAGS) or (op == "power" and operands[0].dtype != dtype):
        return dtype if kind_of(dtype) in ("float", "complex") else None
    return dtypes.real_part(dtype) if op in dtypes.REAL_VALUED else dtype


def _require_integers(op: str, operands: Sequence[Spec]) -> None:
    for operand in operands:
        if kind_of(operand.dtype) in ("float", "complex"):
            raise Violation(
                "dtype",
                f"{operand} is {operand.dtype}, but {called(op)} needs booleans or integers",
                f"a bitwise op works on flags or bits, and got {' and '.join(str(x.dtype) for x in operands)}",
                blame=[blame(operand)],
                topic="dtype",
                remedies=[Advice(bitwise_advice(op))],
            )
