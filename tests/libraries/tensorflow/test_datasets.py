"""The model of a pipeline against the elements that the real one yields, built in a replay or read live."""

import numpy as np
import pytest
from hypothesis import strategies as st

from nbdiag.backend.libraries.tensorflow import LIBRARY, data
from nbdiag.backend.values import Spec
from tests.support.differential import examples

tf = pytest.importorskip("tensorflow")

counts = st.integers(1, 4)
stages = st.one_of(
    st.tuples(st.just("batch"), counts, st.booleans()),
    st.tuples(st.sampled_from(["take", "skip", "shuffle", "repeat", "prefetch", "padded_batch"]), counts),
    st.tuples(st.just("map"), st.just(lambda rows, label: (rows, label))),
)


def assert_describes(model, real):
    series, elements = model.__iter__(), list(real)
    assert series.length in (None, len(elements))
    claims = [(series.typical, element) for element in elements[:-1]]
    claims += [(series.first, elements[0]), (series.last, elements[-1])] if elements else []
    for claim, element in claims:
        for spec, tensor in zip(claim, element, strict=True):
            assert spec.dtype == tensor.dtype.name
            assert all(size in (None, true) for size, true in zip(spec.shape, tensor.shape, strict=True))


@examples(st.integers(1, 7), st.lists(stages, max_size=3), count=60)
def test_pipelines(length, pipeline):
    real = tf.data.Dataset.from_tensor_slices((np.ones((length, 2)), np.ones(length, "int32")))
    model = data.from_tensor_slices((Spec((length, 2), "float64"), Spec((length,), "int32")))
    for method, *args in pipeline:
        real, model = getattr(real, method)(*args), getattr(model, method)(*args)
    try:
        elements = list(real)
    except tf.errors.InvalidArgumentError:
        return  # batches of unequal batches
    assert_describes(model, elements)
    assert_describes(LIBRARY.lift(real, None), elements)


def test_a_live_dataset_knows_its_short_last_batch():
    batches = tf.data.Dataset.from_tensor_slices(np.ones((10, 3))).shuffle(10).batch(4).prefetch(1)
    series = LIBRARY.lift(batches, None).__iter__()
    assert (series.typical.shape, series.last.shape, series.length) == ((4, 3), (2, 3), 3)


def test_reading_a_live_dataset_runs_no_generator():
    def rows():
        raise AssertionError

    live = tf.data.Dataset.from_generator(rows, output_signature=tf.TensorSpec([None, 3]))
    assert LIBRARY.lift(live, None).__iter__().typical.shape == (None, 3)
