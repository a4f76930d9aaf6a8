"""Layers and their functions against torch, both as a replay makes them and as they are read live."""

import numpy as np
import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.torch.nn import activations
from tests.support.differential import array, axes, examples, positions
from tests.support.pytorch import FLOATS, TorchComparison, arrays, ops, settings, sizes

F = "torch.nn.functional"
MOSTLY_FLOAT = ("float32", "float32", "float32", "float64", "int64")
lenient = ops.but(lenient=True)
small = st.sampled_from([2, 3])
ranks = st.integers(1, 3)
extents = st.sampled_from([2, 5, 1, 2, 8])


@st.composite
def images(draw, dtypes=MOSTLY_FLOAT):
    """A spatial rank, and an input that mostly has a rank to go with it."""
    rank = draw(ranks)
    leading = draw(st.sampled_from([(3, 2), (3, 2), (1, 2), (2,), (2, 4), (), (1, 3, 2)]))
    return rank, array((*leading, *(draw(extents) for _ in range(rank))), draw(st.sampled_from(dtypes)))


@examples(arrays(dtypes=MOSTLY_FLOAT), sizes)
def test_linear(x, features):
    ops.layer("Linear", settings(features, 5), x)
    ops.function(F, "linear", x, array((5, features), "float32"))


@examples(positions(low=-1).filter(np.size) | arrays(), sizes)
def test_embedding(indices, rows):
    ops.layer("Embedding", settings(rows, 3), indices)
    ops.function(F, "embedding", indices, array((rows, 3)))
    ops.function(F, "one_hot", indices, rows)


@examples(
    images(), st.integers(1, 4), st.integers(1, 3), st.integers(0, 2), st.integers(1, 2), st.integers(1, 2), count=120
)
def test_convolution(image, kernel, stride, padding, dilation, groups):
    rank, x = image
    ops.layer(f"Conv{rank}d", settings(2, 4, kernel, stride, padding, dilation, groups), x)
    ops.layer(f"Conv{rank}d", settings(2, 4, kernel, padding="same", dilation=dilation), x)
    weight = array((4, 2 // groups, *[kernel] * rank), "float32")
    ops.function(F, f"conv{rank}d", x, weight, None, stride, padding, dilation, groups)


@examples(images(), st.integers(2, 4), st.integers(1, 3), st.integers(0, 1), st.integers(1, 2))
def test_transposed_convolution(image, kernel, stride, padding, groups):
    rank, x = image
    lenient.layer(f"ConvTranspose{rank}d", settings(2, 4, kernel, stride, padding, stride - 1, groups), x)
    lenient.function(F, f"conv_transpose{rank}d", x, array((2, 3, *[kernel] * rank), "float32"), stride=stride)


@pytest.mark.parametrize("kind", ["Max", "Avg"])
@examples(images(FLOATS), st.integers(2, 4), st.none() | st.integers(1, 3), st.integers(0, 1), st.booleans(), count=100)
def test_pooling(kind, image, kernel, stride, padding, ceil_mode):
    rank, x = image
    exact = lenient if (kind, rank) == ("Avg", 3) else ops
    exact.layer(f"{kind}Pool{rank}d", settings(kernel, stride, padding, ceil_mode=ceil_mode), x)
    exact.function(F, f"{kind.lower()}_pool{rank}d", x, kernel)
    lenient.layer(f"Adaptive{kind}Pool{rank}d", settings(kernel - 1), x)


@examples(images(), st.sampled_from(["nearest", "bilinear", "linear"]), st.sampled_from([2, 0.5, 1.5]))
def test_resizing(image, mode, scale):
    rank, x = image
    lenient.layer("Upsample", settings(scale_factor=scale, mode=mode), x)
    lenient.function(F, "interpolate", x, size=(4,) * rank, mode=mode)
    ops.function(F, "pad", x, (1, 2) * 2)
    ops.layer(f"ZeroPad{rank}d", settings(1), x)


@examples(images(), st.booleans(), count=100)
def test_channel_norms(image, affine):
    rank, x = image
    ops.layer(f"BatchNorm{rank}d", settings(2, affine=affine), x)
    lenient.layer(f"InstanceNorm{rank}d", settings(2, affine=affine), x)
    lenient.layer("GroupNorm", settings(1, 2, affine=affine), x)


@examples(arrays(dtypes=MOSTLY_FLOAT, sizes=small), small | st.tuples(small, small))
def test_layer_norm(x, normalized):
    ops.layer("LayerNorm", settings(normalized), x)
    lenient.layer("RMSNorm", settings(normalized), x)


@pytest.mark.parametrize("name", sorted(activations.MODELS.keys() - {"Unflatten"}))
@examples(arrays(2, 4), count=8)
def test_activations(name, x):
    lenient.layer(name, settings(), x)


@examples(arrays(dtypes=MOSTLY_FLOAT), axes)
def test_layers_along_an_axis(x, dim):
    ops.layer("Softmax", settings(dim), x)
    ops.layer("Flatten", settings(dim), x)
    ops.function(F, "normalize", x, dim=dim)
    lenient.function(F, "cosine_similarity", x, x, dim=dim)


labels = positions(0, 2, -1, 3).filter(np.size) | arrays(most=2, dtypes=("float32", "int32", "int64"), sizes=small)


@pytest.mark.parametrize(("layer", "function"), [("CrossEntropyLoss", "cross_entropy"), ("NLLLoss", "nll_loss")])
@examples(arrays(1, dtypes=FLOATS, sizes=small), labels, st.sampled_from(["mean", "none"]), count=200)
def test_class_losses(layer, function, scores, labels, reduction):
    ops.layer(layer, settings(reduction=reduction), scores, labels)
    TorchComparison().function(F, function, scores, labels, array((3,), "float32"), ignore_index=-1)


@pytest.mark.parametrize("layer", ["BCELoss", "BCEWithLogitsLoss", "MSELoss", "L1Loss", "SmoothL1Loss", "HuberLoss"])
@examples(arrays(most=2, dtypes=FLOATS), arrays(most=2, dtypes=MOSTLY_FLOAT), st.sampled_from(["mean", "none"]))
def test_elementwise_losses(layer, x, y, reduction):
    ops.layer(layer, settings(reduction=reduction), np.asarray(x * 0), np.asarray(y * 0))


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM"])
@examples(
    st.sampled_from([(5, 3, 2), (3, 3, 2), (3, 2), (5, 3, 4), (2,), (1, 5, 3, 2)]),
    st.sampled_from([None, None, (1, 3, 4), (2, 3, 4), (2, 5, 4), (1, 4), (2, 4), (1, 3, 2)]),
    st.sampled_from(MOSTLY_FLOAT),
    st.fixed_dictionaries(
        {"num_layers": st.integers(1, 2), "batch_first": st.booleans(), "bidirectional": st.booleans()}
    ),
)
def test_recurrent(name, shape, state, dtype, options):
    hx = state and array(state, "float32")
    ops.layer(name, settings(2, 4, **options), array(shape, dtype), (hx, hx) if state and name == "LSTM" else hx)


@pytest.mark.parametrize("name", ["RNNCell", "GRUCell", "LSTMCell"])
@examples(arrays(dtypes=MOSTLY_FLOAT, sizes=small), st.none() | arrays(1, 2, FLOATS, small))
def test_cells(name, x, hx):
    ops.layer(name, settings(2, 3), x, (hx, hx) if hx is not None and name == "LSTMCell" else hx)


sequences = st.sampled_from([(3, 2, 4), (3, 2, 4), (5, 2, 4), (3, 5, 4), (3, 4), (3, 2, 6)]).map(
    lambda shape: array(shape, "float32")
)
masks = st.none() | st.builds(
    array,
    st.sampled_from([(3, 3), (2, 3), (3, 2), (2, 2), (3, 5), (4, 3, 3), (2, 3, 3)]),
    st.sampled_from(["bool", "bool", "int64"]),
)


@examples(sequences, sequences, masks, masks, st.booleans(), count=150)
def test_attention(query, memory, padding, mask, batch_first):
    options = settings(4, 2, batch_first=batch_first)
    ops.layer("MultiheadAttention", options, query, memory, memory, key_padding_mask=padding, attn_mask=mask)
    lenient.function(F, "scaled_dot_product_attention", query, memory, memory, mask)


@examples(sequences, sequences, masks, st.booleans(), count=40)
def test_transformers(source, target, mask, batch_first):
    options = settings(4, 2, dim_feedforward=4, batch_first=batch_first)
    ops.layer("TransformerEncoderLayer", options, source, src_key_padding_mask=mask)
    ops.layer("TransformerDecoderLayer", options, target, source, tgt_mask=mask)
    ops.layer("Transformer", settings(4, 2, 1, 1, 4, batch_first=batch_first), source, target, src_mask=mask)
