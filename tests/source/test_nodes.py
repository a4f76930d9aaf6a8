"""Wherever `executing` can identify the failing node from the bytecode, the lookup by positions gives the same one."""

import ast

import executing
import pytest

from nbdiag.source import sites_of


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + x * 2 / 0 - 1,
        lambda x: [x][0][1],
        lambda x: len(x) + len([x]),
        lambda x: x.real.missing.imag,
        lambda x: -str(x),
        lambda x: [x < "é" for _ in "ab"],
        lambda x: f"é{x @ x}",
        lambda x: max(x, int("ü"), key=abs),
    ],
)
def test_the_failing_node_agrees_with_executing(function):
    with pytest.raises(Exception) as caught:
        function(1)
    traceback = caught.value.__traceback__
    found = sites_of(traceback)[-1].node
    while traceback.tb_next:
        traceback = traceback.tb_next
    expected = executing.Source.executing(traceback).node
    assert ast.dump(found, include_attributes=True) == ast.dump(expected, include_attributes=True)
