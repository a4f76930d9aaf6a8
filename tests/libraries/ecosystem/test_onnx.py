import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.onnx import _TYPES
from tests.support.differential import array, examples, shapes
from tests.support.expressions import agree
from tests.support.notebook import diagnose, run_passing

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

SETUP = """
    import numpy as np, onnx, onnxruntime
    from onnx import TensorProto, helper

    def build(op, takes, gives):
        ends = [helper.make_tensor_value_info(name, kind, ["n", 3, 8, 8]) for name, kind in zip("xy", (takes, gives))]
        graph = helper.make_graph([helper.make_node(op, ["x"], ["y"])], "net", ends[:1], ends[1:])
        return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])

    def load(model):
        return onnxruntime.InferenceSession(model.SerializeToString())

    session = load(build("Relu", TensorProto.FLOAT, TensorProto.FLOAT))
"""


def test_the_table_is_onnxs_own():
    names = [onnx.helper.tensor_dtype_to_np_dtype(code).name for code in range(1, len(_TYPES))]
    assert [name.replace("object", "string") for name in names] == _TYPES[1:]


@pytest.mark.parametrize(
    ("feed", "cause"),
    [
        ("np.ones((1, 3, 8, 8))", "`image` is float64, but the model's input takes float32"),
        ("np.ones((3, 8, 8), np.float32)", "`image` has 3 axes, but the model's input `x` takes 4"),
        ("np.ones((1, 8, 8, 3), np.float32)", "`image` has 8 on axis 1, but the model's input `x` takes 3"),
    ],
)
def test_a_feed_is_named_and_mended(feed, cause):
    diagnosed = diagnose(SETUP, f"image = {feed}", "scores = session.run(None, {'x': image})")
    assert cause in diagnosed.cause
    run_passing(*diagnosed.mended())


def test_a_feed_whose_name_is_computed():
    cell = "image = np.ones((8, 8), np.float32)\nsession.run(None, {session.get_inputs()[0].name: image})"
    assert "`image` has 2 axes" in diagnose(SETUP, cell).cause


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("onnx.checker.check_model(build('Relu', 1, 7), full_check=True)", "1 is float32 and 7 is int64"),
        ("onnx.checker.check_model(build('Sqrt', 7, 7), full_check=True)", "`Sqrt` node got int64"),
        ("load(build('Sqrt', 7, 7))", "`Sqrt` node got int64"),
        ("load(build('Relu', 1, 11))", "double is float64 and float is float32"),
    ],
)
def test_a_code_inside_the_graph(cell, cause):
    assert cause in diagnose(SETUP, cell).cause


def test_a_status_is_not_a_dtype():
    assert diagnose(SETUP, "load(build('NoSuchOp', 1, 1))").cause is None


@pytest.fixture(scope="module")
def session():
    return run_passing(SETUP)["session"]


@examples(x=st.builds(array, shapes(3, 4, st.sampled_from([3, 8])), st.sampled_from(["float32", "float32", "int64"])))
def test_a_live_session_checks_its_feed(session, x):
    agree("session.run(None, {'x': x})", {"session": session, "x": x}, knows=False)
