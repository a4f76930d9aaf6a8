"""Dtypes by NumPy's names, and the groups of ops that treat them alike in every library."""

from __future__ import annotations

NUMBER_KINDS = ("bool", "int", "float", "complex")
"""From narrowest to widest."""

_KIND_OF_STEM = {"uint": "int", "bfloat": "float", "string": "str"}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREDICATES = words(
    """equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not
    isnan isinf isfinite isneginf isposinf signbit isclose any all"""
)
FLOATING = words(
    """divide true_divide sqrt cbrt exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 hypot sin cos tan arcsin
    arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg degrees radians
    mean median std var norm average quantile inv solve det pinv cholesky qr svd eigh lstsq"""
)
ACCUMULATING = words("sum prod cumsum cumprod trace")
POSITIONAL = words("argmax argmin argsort count_nonzero nonzero")
REAL_VALUED = words("abs absolute real imag std var norm")


def kind_of(dtype: str | None) -> str | None:
    """A dtype without its width: one of `NUMBER_KINDS`, `str`, `object`, `datetime` and so on."""
    if dtype is None:
        return None
    stem = dtype.partition("[")[0].partition("_")[0].rstrip("0123456789")
    return _KIND_OF_STEM.get(stem, stem)


def is_number(dtype: str | None) -> bool:
    return kind_of(dtype) in NUMBER_KINDS


def is_wider_kind(dtype: str | None, other: str | None) -> bool:
    """Whether both are numbers and `dtype` is of a later kind, as float is to int."""
    first, second = kind_of(dtype), kind_of(other)
    return first in NUMBER_KINDS and second in NUMBER_KINDS and NUMBER_KINDS.index(first) > NUMBER_KINDS.index(second)


def real_part(dtype: str | None) -> str | None:
    if dtype is None or kind_of(dtype) != "complex":
        return dtype
    return f"float{int(dtype.removeprefix('complex')) // 2}"


def described(dtype: str | None) -> str:
    """A dtype for a sentence, where `str96` alone would puzzle."""
    return f"text ({dtype})" if kind_of(dtype) in ("str", "bytes") else dtype or "of unknown dtype"
