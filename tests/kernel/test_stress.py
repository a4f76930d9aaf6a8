"""Huge, deep and hostile failures each give one short error output of the right type."""

import pytest

COUNTING = """\
calls = []
class Counting:
    def __getattr__(self, name):
        calls.append(name)
        raise AttributeError(name)
    def _count(self, *args):
        calls.append('called')
        raise RuntimeError
    __repr__ = __str__ = __dir__ = __len__ = __iter__ = __bool__ = __eq__ = _count
    shape = dtype = ndim = __class__ = property(_count)
def use(thing, a, b):
    return a + b"""

CASES = {
    "3,000 frames": (
        "sys.setrecursionlimit(5000)\ndef down(n):\n    down(n - 1) if n else np.ones(2) + np.ones(3)\ndown(3000)",
        "ValueError",
    ),
    "3,000 different frames": (
        "sys.setrecursionlimit(5000)\n"
        + "".join(f"def f{n}(): f{n + 1}()\n" for n in range(3000))
        + "def f3000(): 1 / 0\nf0()",
        "ZeroDivisionError",
    ),
    "endless recursion": ("def ping(): pong()\ndef pong(): ping()\nping()", "RecursionError"),
    "5,000 lines": ("v = np.ones(2)\n" + "v = v + 1\n" * 5000 + "v + np.ones(3)", "ValueError"),
    "1 MB line": (f"np.ones(2) + len('{'x' * 1_000_000}') * np.ones(3)", "ValueError"),
    "1 MB message": ("raise KeyError('x' * 1_000_000)", "KeyError"),
    "many notes": ("e = OSError()\nfor _ in range(5000): e.add_note('x' * 5000)\nraise e", "OSError"),
    "200 causes": (
        "e = None\nfor n in range(200):\n    e, cause = KeyError(n), e\n    e.__cause__ = cause\nraise e",
        "KeyError",
    ),
    "2,000 contexts": (
        "e = None\nfor n in range(2000):\n    e, context = KeyError(n), e\n    e.__context__ = context\nraise e",
        "KeyError",
    ),
    "cyclic chain": ("e, f = KeyError(), OSError()\ne.__context__, f.__context__ = f, e\nraise e", "KeyError"),
    "wide group": ("raise ExceptionGroup('all', [KeyError(n) for n in range(10_000)])", "ExceptionGroup"),
    "100,000 arrays": ("parts = [np.ones(2)] * 100_000 + [np.ones(3)]\nnp.stack(parts)", "ValueError"),
    "terabyte view": ("huge = np.broadcast_to(0.0, (10**6, 10**6))\nhuge @ np.ones(3)", "ValueError"),
    "raising __str__": ("class Mute(Exception):\n    def __str__(self):\n        raise OSError\nraise Mute", "Mute"),
    "lone surrogate": ("raise ValueError(chr(0xD800))", "ValueError"),
}


@pytest.mark.parametrize(("cell", "ename"), CASES.values(), ids=CASES)
def test_one_short_error_of_the_right_type(kernel, cell, ename):
    outcome = kernel.run(cell)
    assert outcome.error["ename"] == outcome.reply["ename"] == ename
    assert f"<Cell {outcome.cell}>:" in outcome.traceback
    assert len(outcome.traceback) < 8000
    assert outcome.traceback.count("\n") < 60
    assert outcome.printed == ""


def test_a_limit_is_stated(kernel):
    assert "over the limit of 300,000 characters" in kernel.run(CASES["1 MB line"][0]).traceback


@pytest.mark.parametrize(
    ("cell", "expected"), [("use(Counting(), np.ones(2), np.ones(3))", []), ("Counting().shap", ["shap"])]
)
def test_the_users_objects_are_not_called(kernel, cell, expected):
    assert kernel.run(COUNTING, cell).status == "error"
    assert kernel.value("calls") == expected


def test_an_interrupt_during_diagnosis_leaves_the_short_traceback(kernel):
    slow = """\
import time
class Slow(Exception):
    waits = [60]
    def __str__(self):
        if self.waits:
            seconds = self.waits.pop()
            print('diagnosing', flush=True)
            time.sleep(seconds)
        return 'at last'
raise Slow"""
    request = kernel.send(slow)
    kernel.wait_for_output(request)
    kernel.manager.interrupt_kernel()
    outcome = kernel.collect(request)
    assert outcome.error["ename"] == "Slow"
    assert "interrupted" in outcome.traceback
    assert outcome.traceback.endswith("Slow: at last")


def test_no_array_is_kept_alive(kernel):
    kernel.run("import gc, weakref\nseen = []\ndef f(a):\n    seen.append(weakref.ref(a))\n    a @ a")
    kernel.run("f(np.ones((2, 3)))")
    forget = "sys.last_value.__traceback__ = sys.last_traceback = get_ipython().InteractiveTB.tb = None\ngc.collect()"
    kernel.run(forget)
    assert kernel.value("seen[0]() is None")
