import pytest

from tests.support.notebook import diagnose, run_passing

MODEL = """
    import flatbuffers, numpy as np
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

    def load(element_type):
        tensors = [schema.TensorT() for _ in range(3)]
        for number, tensor in enumerate(tensors):
            tensor.name, tensor.shape, tensor.type = f"t{number}", [1, 4], element_type
        node, graph, code, model = schema.OperatorT(), schema.SubGraphT(), schema.OperatorCodeT(), schema.ModelT()
        node.inputs = graph.inputs = [0, 1]
        node.outputs = graph.outputs = [2]
        graph.tensors, graph.operators = tensors, [node]
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.MAXIMUM
        model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [code], [graph], [schema.BufferT()]
        builder = flatbuffers.Builder(0)
        builder.Finish(model.Pack(builder), b"TFL3")
        runner = Interpreter(model_content=bytes(builder.Output()))
        runner.allocate_tensors()
        return runner
"""


def cause_of(message):
    return diagnose(f"raise RuntimeError({message!r})").cause


@pytest.mark.parametrize(
    ("message", "meaning"),
    [
        ("Only float32 supported currently, got 3.", "got uint8, but it takes float32"),
        ("Only float32 and uint8 supported currently., got 4Node number 0 (MEAN)", "got int64"),
        ("Type 11 is currently not supported by Pad.", "11 is float64"),
        ("Type 3 not currently supported.Node number 0 (PAD) failed to invoke.", "`PAD` op got uint8"),
        ("Does not support type 11, requires float|int", "11 is float64"),
        ("Input type is 3, requires float32", "3 is uint8"),
        ("Output type is 2, requires float.", "2 is int32"),
        ("Unknown index output data type: 3", "3 is uint8"),
        ("Got tensor of type 4 but expected type 2", "4 is int64 and 2 is int32"),
        ("Neg only currently supports int64, int32, and float32, got 3.", "takes int64, int32 or float32"),
        ("output type 2 is not support, requires float|uint8 types.", "got int32, but it takes float32 or uint8"),
        ("Unkonwn input type: 6", "6 is bool"),
        ("Unknown input type: 5, only float32, int types and bool are supported", "5 is string"),
    ],
)
def test_a_code_is_read(message, meaning):
    assert meaning in cause_of(message)


@pytest.mark.parametrize(
    "message",
    [
        "Only 2D and 4D tensors supported currently, got 3D.",
        "Only 2 inputs supported currently, got 3.Node number 1 (ADD) failed to prepare.",
        "Dense shape type 3 not supported.Node number 0 (DENSIFY) failed to invoke.",
        "Unhandled LSTM kernel type: 2Node number 0 (LSTM) failed to invoke.",
        "Type 99 is currently not supported by Pad.",
        "Unknown data type: 3",
    ],
)
def test_other_numbers_are_left_alone(message):
    assert cause_of(message) is None


def test_the_variable_that_has_the_dtype_is_named():
    function = """
        def run(frame, scale):
            raise RuntimeError("Only float32 supported currently, got 3.")
    """
    diagnosed = diagnose("import numpy as np", function, "run(np.zeros(4, np.uint8), np.ones(4))")
    assert "`frame` is uint8, but the TFLite op takes float32" in diagnosed.cause


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("np.ones((1, 4))", "`row` is float64, but the model's input takes float32"),
        ("np.ones(4, np.float32)", "`row` has 1 axis, but the model's input has 2"),
    ],
)
def test_an_input_is_named_and_mended(value, cause):
    pytest.importorskip("ai_edge_litert")
    diagnosed = diagnose(MODEL, f"runner = load(schema.TensorType.FLOAT32)\nrow = {value}", "runner.set_tensor(0, row)")
    assert cause in diagnosed.cause
    run_passing(*diagnosed.mended())


def test_a_real_kernel_uses_the_runtimes_codes_and_not_the_schemas():
    pytest.importorskip("ai_edge_litert")
    assert "11 is float64" in diagnose(MODEL, "load(schema.TensorType.FLOAT64).invoke()").cause
