"""Reading live NumPy objects and messages."""

import numpy as np
import pytest

from nbdiag.backend.libraries import library_named
from nbdiag.backend.libraries.numpy import LIBRARY
from nbdiag.backend.values import SCAN_LIMIT, Contents, DType, Spec, Unknowable


def call(op, *args):
    return LIBRARY.apply(op, LIBRARY.functions["numpy"][op], args, {})


def test_arrays_and_scalars_are_described():
    described = [LIBRARY.spec(value) for value in (np.zeros((2, 3), "float32"), np.array(["abc"]), np.int8(4))]
    assert [(spec.shape, spec.dtype) for spec in described] == [((2, 3), "float32"), ((1,), "str96"), ((), "int8")]


def test_only_small_integer_arrays_are_scanned():
    assert LIBRARY.spec(np.array([3, 0, -1])).contents == Contents(-1, 3, 2)
    assert LIBRARY.spec(np.ones(3)).contents is None
    assert LIBRARY.spec(np.broadcast_to(1, SCAN_LIMIT + 1)).contents is None


def test_a_subclass_is_described_without_running_its_code():
    calls = []

    class Nosy(np.ndarray):
        def __array_finalize__(self, parent):
            calls.append("finalize")

        def __getattribute__(self, name):
            calls.append(name)
            return super().__getattribute__(name)

    value = np.zeros((2, 3)).view(Nosy)
    calls.clear()
    assert LIBRARY.spec(value).shape == (2, 3)
    assert calls == []


def test_a_subclass_does_not_get_the_results_of_an_ndarray():
    masked = LIBRARY.spec(np.ma.zeros((2, 3)))
    assert not library_named(masked.library).methods
    with pytest.raises(Unknowable):
        call("sum", masked)


def test_only_functions_that_convert_take_another_librarys_tensor():
    table = Spec((4, 2), "float64", "pandas")
    assert call("asarray", table).library == "numpy"
    with pytest.raises(Unknowable):
        call("exp", table)


@pytest.mark.parametrize("dtype", [np.float32, np.dtype("float32")])
def test_dtypes_are_lifted(dtype):
    lifted = LIBRARY.lift(dtype, None)
    assert (type(lifted), lifted) == (DType, "float32")


@pytest.mark.parametrize("op", [np.add, np.dot])
def test_messages_give_the_shapes_of_the_operands(op):
    with pytest.raises(ValueError) as raised:
        op(np.zeros((2, 3)), np.zeros(4))
    assert LIBRARY.message_shapes(str(raised.value)) == [(2, 3), (4,)]


def test_remapped_shapes_are_not_taken_for_the_operands():
    with pytest.raises(ValueError) as raised:
        np.matmul(np.zeros((2, 3, 3)), np.zeros((4, 3, 3)))
    assert LIBRARY.message_shapes(str(raised.value)) is None
