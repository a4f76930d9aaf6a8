"""ONNX and ONNX Runtime: their dtype codes, and feeds that do not fit the model."""

from __future__ import annotations

import re

from nbdiag.backend.failure import Failure
from nbdiag.backend.library import Library
from nbdiag.backend.rules.dtype_codes import Codes, listing
from nbdiag.backend.rules.wording import axes
from nbdiag.backend.values import Spec, show
from nbdiag.backend.violation import Advice, Blame, Violation

_TYPES = """undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64
complex128 bfloat16""".split()  # noqa: SIM905
"""`TensorProto.DataType`."""

_CODES = Codes(
    "ONNX",
    {
        **{str(code): name for code, name in enumerate(_TYPES) if code},
        **{name.upper(): name for name in _TYPES[1:]},
        **dict.fromkeys(("float", "FLOAT"), "float32"),
        **dict.fromkeys(("double", "DOUBLE"), "float64"),
    },
    found=(
        r"(?:Actual: \(|Type [('](?=tensor)|(?:unsupported|inconsistent) type:? )tensor\((\w+)\)",
        r"bound to different types \(tensor\(\w+\) and tensor\((\w+)\)",
        r"Inferred elem type differs from existing elem type: \((\w+)\)",
        r"[Ee]lem(?:ent)?[ _]type[^\n\d]{0,40}?(?:[Aa]ctual|[Ii]nferred|[Gg]ot)[=: ]+(\d+)",
        r"[Ee]lement type mismatch\. (\d+) != \d",
    ),
    accepted=(
        r"(?:expected: \(|expected type \(|bound to different types \()tensor\((\w+)\)",
        r"existing elem type: \(\w+\) vs \((\w+)\)",
        r"[Ee]lem(?:ent)?[ _]type[^\n]{0,60}?(?:[Ee]xpected|[Dd]eclared)[=: ]+(\d+)",
        r"[Ee]lement type mismatch\. \d+ != (\d+)",
    ),
)

_COMPARE = Advice("compare it with the input's `shape` in `session.get_inputs()`")


class Onnx(Library):
    name = "onnx"

    def explain(self, failure: Failure) -> Violation | None:
        if "Unexpected input data type" in failure.message:
            return _CODES.explain(failure, "the model's input")
        return _unfit_feed(failure) or _inside_the_graph(failure)


def _inside_the_graph(failure: Failure) -> Violation | None:
    node = re.search(r"(?:op_type:|Optype \(|operator \(|Op \()(\w+)", failure.message)
    op = f"the graph's `{node[1]}` node" if node else "a node of the graph"
    is_output = re.search("Inferred elem type|of output arg", failure.message)
    violation = _CODES.explain(failure, f"the output of {op}" if is_output else op, None if failure.op is None else ())
    if violation and failure.op is not None:
        violation.remedies = [Advice("the dtype is fixed in the model, so change its declaration or add a `Cast` node")]
    return violation


def _unfit_feed(failure: Failure) -> Violation | None:
    named = re.search(r"(?:Invalid rank|invalid dimensions) for input: (\S+)", failure.message)
    if named is None or (x := _fed(failure, named[1])) is None:
        return None
    model_input = f"the model's input `{named[1]}`"
    if rank := re.search(r"rank for input: \S+ Got: (\d+) Expected: (\d+)", failure.message):
        got, wanted = int(rank[1]), int(rank[2])
        return Violation(
            "rank",
            f"{x} has {axes(got)}, but {model_input} takes {wanted}",
            f"the feed needs {axes(wanted)}, any batch axis included, and its shape is {show(x.shape)}",
            blame=[Blame(x, wants=wanted)],
            topic="batch",
            remedies=[_COMPARE],
        )
    stated = re.findall(r"index: (\d+) Got: (\d+) Expected: (\d+)", failure.message)
    clashes = [tuple(map(int, numbers)) for numbers in stated]
    if not clashes:
        return None
    axis, got, wanted = clashes[0]
    return Violation(
        "shape",
        f"{x} has {got} on axis {axis}, but {model_input} takes {wanted}",
        "the model needs " + listing((f"{size} on axis {at}" for at, _, size in clashes), "and"),
        blame=[Blame(x, at, size) for at, _, size in clashes],
        topic="layer",
        remedies=[_COMPARE],
    )


def _fed(failure: Failure, key: str) -> Spec | None:
    """The tensor that the call gives for one of the model's inputs."""
    feeds = [value for value in (*failure.args, *failure.kwargs.values()) if isinstance(value, dict)]
    given = next((feed[key] for feed in feeds if key in feed), None)
    if given is None and len(failure.tensors) == 1 and all(len(feed) == 1 for feed in feeds):
        return failure.tensors[0]
    return given if isinstance(given, Spec) else None


LIBRARY = Onnx()
