"""PyTorch's own samples and error inputs, as a check that does not share these tests' blind spots."""

import itertools
import warnings

import pytest

from nbdiag.backend.violation import Violation
from tests.support.pytorch import LIBRARY, live, ops, torch

op_db = pytest.importorskip("torch.testing._internal.common_methods_invocations").op_db

CALLED_THROUGH_A_WRAPPER = {"where", "normal", "nn.functional.embedding", "linalg.pinv"}


def verdicts(op, samples):
    """Each sample's verdict, once it is known not to contradict torch."""
    module, _, name = f"torch.{op.name}".rpartition(".")
    rule = LIBRARY.functions.get(module, {}).get(name) or (module == "torch" and LIBRARY.methods.get(name))
    for sample in samples(op) if rule and op.name not in CALLED_THROUGH_A_WRAPPER else ():
        call = live(((sample.input, *sample.args), dict(sample.kwargs)))
        try:
            with warnings.catch_warnings(action="ignore"):
                truth = op(sample.input, *sample.args, **sample.kwargs)
        except Exception as error:
            truth = error
        yield ops.sound_verdict(name, rule, call, truth)


def test_no_sample_gets_a_false_result():
    def samples(op):
        return (
            itertools.islice(op.sample_inputs_func(op, "cpu", torch.float32, False), 12)
            if op.supports_dtype(torch.float32, "cpu")
            else ()
        )

    results = [verdict for op in op_db for verdict in verdicts(op, samples)]
    assert sum(result is not None for result in results) > 0.85 * len(results) > 1000


def test_error_inputs_are_refused():
    """The rest are faults of other kinds, such as overlapping memory or a negative stride."""

    def samples(op):
        return [error.sample_input for error in op.error_inputs_func(op, "cpu")] if op.error_inputs_func else ()

    results = [verdict for op in op_db for verdict in verdicts(op, samples)]
    assert sum(isinstance(result, Violation) for result in results) > 100
