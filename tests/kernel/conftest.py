import pytest

from tests.support.kernel import Kernel


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One kernel for a whole file of tests, with nbdiag loaded. Each test leaves it as it was."""
    with Kernel(tmp_path_factory.mktemp("kernel")) as running:
        assert running.run("%load_ext nbdiag\nimport sys, nbdiag, numpy as np").status == "ok"
        yield running
