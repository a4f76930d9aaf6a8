"""Run the passing examples in a package's docstrings under `%%shapecheck`. Any error or warning is a false alarm.

Each docstring is checked three ways: dry as one cell, dry statement by statement over the live variables, and
observed. A shape that a dry run lists is also compared with the one that running the statement gives.
"""

import argparse
import contextlib
import doctest
import gc
import importlib
import inspect
import io
import os
import re
import signal
import tempfile
import warnings
from collections import Counter

os.environ.update(MPLBACKEND="agg", NBDIAG_RAISE="1", OMP_NUM_THREADS="1")

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import nbdiag

SUBMODULES = {
    "numpy": "linalg fft random ma polynomial polynomial.polynomial lib.stride_tricks char lib.scimath testing",
    "scipy": "linalg signal stats optimize interpolate ndimage spatial spatial.distance special integrate fft sparse",
    "sklearn": "metrics preprocessing decomposition linear_model cluster model_selection neighbors svm utils",
    "torch": "nn nn.functional linalg fft special distributions",
    "jax": "numpy numpy.linalg nn lax",
}
PRELUDES = {
    "torch": "import torch\nfrom torch import nn\nimport torch.nn.functional as F",
    "jax": "import jax, jax.numpy as jnp",
}
LEAVES_THE_PROCESS = (
    r"https?:|ftp:|fetch_|datasets\.[afe]|scipy\.datasets|DataSource|input\(|\.test\(|/tmp|n_jobs|workers"
)
CHANGES_THE_PROCESS = r"set_default_|use_deterministic|set_grad_enabled"
SECONDS_PER_EXAMPLE = 1


def docstrings(package):
    """The examples of each public function, class and method."""
    seen = set()
    for name in [package, *(f"{package}.{submodule}" for submodule in SUBMODULES[package].split())]:
        members = {f"{name}.{key}": value for key, value in vars(importlib.import_module(name)).items()}
        for path, value in list(members.items()):
            if inspect.isclass(value):
                members |= {f"{path}.{key}": member for key, member in vars(value).items()}
        for path, value in members.items():
            text = None if "._" in path else getattr(value, "__doc__", None)
            if isinstance(text, str) and text not in seen:
                seen.add(text)
                with contextlib.suppress(ValueError):
                    sources = [example.source for example in doctest.DocTestParser().get_examples(text)]
                    if sources and not re.search(f"{LEAVES_THE_PROCESS}|{CHANGES_THE_PROCESS}", "".join(sources)):
                        yield path, sources


class Session:
    def __init__(self, prelude):
        self.shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
        self.shell.ast_node_interactivity = "none"
        self.prelude = f"import numpy as np\n{prelude}"

    def restart(self):
        self.run("import sys\nif 'matplotlib.pyplot' in sys.modules: sys.modules['matplotlib.pyplot'].close('all')")
        gc.freeze()  # or each reset would walk every library's objects
        self.shell.reset()
        self.shell.extension_manager.reload_extension("nbdiag")
        self.run(self.prelude)

    def run(self, cell):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return self.shell.run_cell(cell, store_history=True)

    def passing(self, sources):
        """The examples up to the first that is slow, without those that raise."""
        self.restart()
        kept = []
        for source in sources:
            signal.alarm(SECONDS_PER_EXAMPLE)
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    exec(source, self.shell.user_ns)
                kept.append(source)
            except TimeoutError:
                break
            except Exception:
                continue
            finally:
                signal.alarm(0)
        return kept

    def check(self, flags, cell):
        """What went wrong, and the check itself."""
        result = self.run(f"%%shapecheck {flags}\n{cell}")
        if nbdiag.last_check() is None:
            return [f"the checker failed: {result.error_before_exec or result.error_in_exec!r}"], None
        check = nbdiag.last_check().check
        grave = [finding for finding in check.findings if finding.severity != "note"]
        return [f"{finding.severity}: {finding.report.cause}" for finding in grave if result.success], check

    def contradictions(self, check):
        for value in (value for line in check.lines if not line.depth for value in line.values):
            real = self.shell.user_ns.get(value.source)
            if real is None or value.shape is None or any(line.source.startswith("for ") for line in check.lines):
                continue
            shape, dtype = tuple(getattr(real, "shape", ())), str(getattr(real, "dtype", "")).removeprefix("torch.")
            sizes_differ = any(size not in (None, true) for size, true in zip(value.shape, shape, strict=False))
            dtypes_differ = value.dtype and dtype.isalnum() and value.dtype != dtype
            if len(shape) != len(value.shape) or sizes_differ or dtypes_differ:
                yield f"listed `{value.source}` as {value.shape} {value.dtype}, but it is {shape} {dtype}"


def problems_in(session, sources, totals):
    cell = "".join(sources)
    session.restart()
    yield from (("dry", cell, problem) for problem in session.check("--dry", cell)[0])
    problems, check = session.check("", cell)
    yield from (("observed", cell, problem) for problem in problems)
    totals["notes"] += len(check.findings) - len(problems) if check else 0
    session.restart()
    for source in sources:
        problems, check = session.check("--dry", source)
        if session.run(source).success:
            problems += session.contradictions(check) if check else []
            yield from (("dry, live", source, problem) for problem in problems)
            totals.update({"checked": check.checked, "not checked": check.unchecked} if check else {})


def time_out(*_):
    raise TimeoutError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", nargs="?", default="numpy", choices=SUBMODULES)
    parser.add_argument("--only", default="", help="a regular expression for the names of the docstrings")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, time_out)
    session, totals = Session(PRELUDES.get(options.package, "")), Counter(problems=0)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for path, sources in docstrings(options.package):
            if re.search(options.only, path) and (sources := session.passing(sources)):
                totals.update(docstrings=1, examples=len(sources))
                for mode, cell, problem in problems_in(session, sources, totals):
                    totals["problems"] += 1
                    print(f"{path} ({mode}): {problem}\n    {cell.strip().splitlines()[-1]}", flush=True)
    print(dict(totals))
    raise SystemExit(totals["problems"] > 0)


if __name__ == "__main__":
    main()
