import json

import pytest

import nbdiag
from tests.support.checks import check
from tests.support.shell import Shell


@pytest.fixture
def shell():
    with Shell() as running:
        running.run("import numpy as np")
        yield running


@pytest.mark.parametrize("flags", ["--strict", "--dry --strict"])
def test_strict_fails_on_a_warning_but_not_on_a_note(flags):
    data = "column, flat = np.ones((3, 1)), np.ones(3)"
    assert check(data, "column * flat", flags=flags).error is None
    failed = check(data, "(column * flat).sum()", flags=flags)
    assert str(failed.error).startswith("warning at <Cell 2>:2: `column` (3, 1) against `flat` (3,)")
    assert failed.text.strip().splitlines()[-1].startswith("ShapeCheckFailed: ")


def test_an_unknown_flag_is_named_and_nothing_runs(shell):
    shell.run("%%shapecheck --dyr\nran = True")
    assert "takes `--dry` and `--strict`, not `--dyr`" in shell.printed
    assert "ran" not in shell.names


def test_a_dry_run_places_a_syntax_error(shell):
    assert shell.run("%%shapecheck --dry\nx = 1\ny = (") is not None
    assert "<Cell 2>:3 is not valid Python" in shell.printed


@pytest.mark.parametrize("flags", ["", "--dry"])
@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("\n\n%%shapecheck {}\n\nx = np.ones(2)  # shape: (3,)", 5),
        ("%%shapecheck {}\r\n%config NbDiag.picture = True\r\nx = np.ones(2)  # shape: (3,)\r\n", 3),
        ("%%shapecheck {}\n    x = np.ones(2)  # shape: (3,)", 2),
        ("%%shapecheck {}\n%%time\nx = np.ones(2)  # shape: (3,)", 3),
        ("%%time\n%%shapecheck {}\nx = np.ones(2)  # shape: (3,)", 3),
        ("%%capture\n%%shapecheck {}\nx = np.ones(2)  # shape: (3,)", 3),
    ],
)
def test_lines_are_the_editors(shell, template, line, flags):
    assert shell.run(template.format(flags)) is None
    (finding,) = json.loads(json.dumps(nbdiag.last_check().to_dict()))["findings"]
    assert (finding["severity"], finding["cell"], finding["line"]) == ("error", 2, line)


def test_run_cell_magic_gives_the_value_and_raises_the_error(shell):
    assert shell.ipython.run_cell_magic("shapecheck", "", "x = np.ones(3)\nx.sum()") == 3
    assert nbdiag.last_check().check.lines[0].values[0].shape == (3,)
    with pytest.raises(ZeroDivisionError):
        shell.ipython.run_cell_magic("shapecheck", "", "1 / 0")


def test_unloading_takes_the_magic_away(shell):
    shell.run("%unload_ext nbdiag", "%%shapecheck\nran = True")
    assert "not found" in shell.printed
    assert "run_ast_nodes" not in vars(shell.ipython)
