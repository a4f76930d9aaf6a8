"""Small random array programs with one planted fault: no false shape, no changed state, no failure of nbdiag's own."""

import ast
import random

import numpy as np
import pytest

from tests.support.notebook import diagnose, run_passing

PRELUDE = """
import numpy as np
calls = []
def squash(z):
    calls.append("squash")
    return 1 / (1 + np.exp(-z))
def doubled(z):
    for _ in range(1):
        z = np.concatenate([z, z])
    return z
class Stack:
    def __init__(self):
        self.items, self.count = [], 1
    def through(self, z):
        self.items.append(z)
        return self.items.pop()
    def longer(self, z):
        self.count += 1
        return np.repeat(z, self.count, axis=0)
    @property
    def ramp(self):
        self.count += 1
        return np.arange(self.count) * 1.0
stack = Stack()
"""
UNARY = [
    *(
        "{}.T",
        "np.tanh({})",
        "squash({})",
        "doubled({})",
        "stack.through({})",
        "stack.longer({})",
        "{}[None]",
        "{}[1:]",
    ),
    *("{}.sum(axis=0)", "{}.mean(-1, keepdims=True)", "{}.reshape(-1)", "{}[..., 0]", "({} * 2)", "{}.squeeze()"),
    *("np.array([row for row in {}])", "{}.astype(np.float32)", "np.sort({})", "np.asarray({}.tolist())"),
    *("(lambda v: v[::2])({})", "({} if len(calls) % 2 else stack.ramp)", "np.fft.rfft({}).real"),
]
BINARY = ["({} + {})", "({} * {})", "({} @ {})", "np.dot({}, {})", "np.concatenate([{}, {}])", "np.stack([{}, {}])"]
FAULTS = [
    "{} + {}",
    "{} @ {}",
    "np.dot({}, {})",
    "np.concatenate([{}, {}])",
    "np.maximum({}, {})",
    "np.stack([{}, {}])",
]
SETTINGS = [
    "out = {fault}",
    "def run({names}):\n    return {fault}\nout = run({names})",
    "out = [{fault} for _ in range(2)]",
    "for _ in range(3):\n    out = {fault}",
    "try:\n    out = {fault}\nfinally:\n    {first} = np.ones((9, 9))",
]


def expression(rng, names, depth):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(names)
    template = rng.choice(UNARY if rng.random() < 0.75 else BINARY)
    return template.format(*(expression(rng, names, depth - 1) for _ in range(template.count("{}"))))


def fails(cells):
    try:
        exec("\n".join(cells), {})
    except (ValueError, IndexError, TypeError):
        return True
    return False


def program(seed):
    """Cells that pass, and then one that fails."""
    rng = random.Random(seed)
    shapes = [tuple(rng.randint(1, 5) for _ in range(rng.randint(1, 3))) for _ in range(3)]
    names = ["a", "b", "c"]
    cells = [PRELUDE, "\n".join(f"{name} = np.ones({shape})" for name, shape in zip(names, shapes, strict=True))]
    while len(names) < 6:
        cell = f"v{len(names)} = {expression(rng, names, 2)}"
        if not fails([*cells, cell]):
            cells.append(cell)
            names.append(f"v{len(names)}")
    while True:
        operands = expression(rng, names, 2), expression(rng, names, 2)
        fault = rng.choice(FAULTS).format(*operands)
        cell = rng.choice(SETTINGS).format(fault=fault, names=", ".join(names), first=rng.choice(names))
        if not fails([*cells, ", ".join(operands)]) and fails([*cells, cell]):
            return [*cells, cell]


class Recording(ast.NodeTransformer):
    """Wraps every expression in a call that notes its value."""

    def generic_visit(self, node):
        source = ast.unparse(node)
        node = super().generic_visit(node)
        if isinstance(node, ast.Name | ast.Call | ast.BinOp | ast.Attribute | ast.Subscript | ast.IfExp):
            is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            return ast.Call(ast.Name("note", ast.Load()), [ast.Constant(source), node], []) if is_read else node
        return node


def really_run(cells):
    """The shapes and dtypes that each expression had while the last cell ran, and the variables afterwards."""
    seen = {}

    def note(source, value):
        if isinstance(value, np.ndarray | np.generic):
            seen.setdefault(source, set()).add((value.shape, value.dtype.name))
        return value

    names = {"note": note}
    for cell in cells:
        seen.clear()
        code = compile(ast.fix_missing_locations(Recording().visit(ast.parse(cell))), "<recorded>", "exec")
        try:
            exec(code, names)
        except (ValueError, IndexError, TypeError):
            break
    return seen, names


def state_of(names):
    arrays = {name: value.tolist() for name, value in names.items() if isinstance(value, np.ndarray) and name[0] != "_"}
    return repr(arrays), names["calls"], names["stack"].count, len(names["stack"].items)


def is_true(operand, shape, dtype):
    fits = len(operand.shape) == len(shape) and all(n in (None, m) for n, m in zip(operand.shape, shape, strict=True))
    return fits and operand.dtype in (None, dtype)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(300))
def test_a_planted_fault(seed):
    cells = program(seed)
    seen, names = really_run(cells)
    result = diagnose(*cells)
    assert state_of(result.names) == state_of(names)
    for operand in result.report.operands:
        true = seen.get(ast.unparse(ast.parse(operand.source)))
        if operand.shape is not None and true:
            assert any(is_true(operand, *pair) for pair in true), (operand, true, cells[1:])
    if result.edits:
        run_passing(*result.mended())
