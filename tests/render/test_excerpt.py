import pytest

from nbdiag.render.excerpt import LINE_LIMIT, excerpt_lines
from nbdiag.render.style import Style
from nbdiag.report import Excerpt
from tests.support.reports import frame


def underlined(line, span):
    return excerpt_lines(frame(line, span).excerpt, Style())


@pytest.mark.parametrize(
    ("line", "span", "indent", "carets"),
    [
        ("\t\ty = a @ b", "a @ b", 4, 5),
        ("y =\ta\t@ b", "a\t@ b", 4, 7),
        ("結果 = 行列 @ b", "行列 @ b", 7, 8),
        ("cafe\u0301 = e\u0301 @ b", "e\u0301 @ b", 7, 5),
        ("f('\x1b[31m\x0c', a @ b)", "a @ b", 6, 5),
    ],
)
def test_carets_line_up(line, span, indent, carets):
    assert underlined(line, span)[1] == " " * indent + "^" * carets


def test_each_line_of_a_span_is_underlined():
    excerpt = Excerpt(("    y = f(a @", "          b, c)"), (0, 10), (1, 11))
    assert excerpt_lines(excerpt, Style()) == ["y = f(a @", "      ^^^", "      b, c)", "      ^"]


def test_a_long_statement_shows_its_start_and_the_span():
    lines = ("y = [", *(f"    x{n}," for n in range(100)), "]")
    excerpt = Excerpt(lines, (51, 4), (51, 7))
    assert excerpt_lines(excerpt, Style()) == ["y = [", "...", "    x50,", "    ^^^", "..."]


def test_a_long_line_is_windowed_around_the_span():
    line, carets = underlined("1, " * 1000 + "a @ b" + ", 1" * 1000, "a @ b")
    assert len(line) <= LINE_LIMIT
    assert line[carets.index("^") : len(carets)] == "a @ b"
    assert line[:3] == line[-3:] == "..."


def test_a_long_span_keeps_both_ends():
    span = f"[{'1, ' * 1000}] @ b"
    line, carets = underlined(f"y = {span}", span)
    assert line.startswith("y = [1, 1")
    assert line.endswith("] @ b")
    assert len(carets) == len(line) <= LINE_LIMIT
