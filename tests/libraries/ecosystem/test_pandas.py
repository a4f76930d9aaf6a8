import numpy as np
import pytest
from hypothesis import strategies as st

import nbdiag
from tests.support.differential import array, arrays, examples
from tests.support.expressions import agree, interpret
from tests.support.notebook import diagnose, run_passing
from tests.support.shell import Shell

pd = pytest.importorskip("pandas")

SIZES = st.integers(1, 3)
NUMBERS = ("float64", "int64", "float32")
TABLE = "import numpy as np, pandas as pd\ndf = pd.DataFrame({'a': np.arange(6.0), 'b': np.arange(6)})"


def table(rows, dtypes):
    return pd.DataFrame({label: array((rows,), dtype) for label, dtype in zip("abc", dtypes, strict=False)})


frames = st.builds(table, st.integers(0, 3), st.lists(st.sampled_from(NUMBERS), min_size=2, max_size=3))
values = arrays(1, 3, NUMBERS, SIZES)


@pytest.mark.parametrize(
    "expression",
    [
        *["df.values", "df.to_numpy()", "df.T", "df.index", "df.columns", "df.head(2)", "df[1:]", "df.isna()"],
        *["df['a']", "df[['b', 'a']]", "df[['a', 'a']]", "df['a'].to_frame()", "df['b'].values", "df[:, 0]"],
        *["df.iloc[:, 1]", "df.iloc[:, 2]", "df.iloc[1]", "df.iloc[1:, :-1]", "df.iloc[:, [0, 1]]", "df['a'].iloc[1:]"],
        *["df.drop(columns='a')", "df.drop(['a'], axis=1)", "df.fillna(0)", "df.astype(float)", "df.copy()"],
        *["df.sort_values('a')", "df.reset_index(drop=True)", "df.mean()", "df.sum(axis=1)", "df['a'].shift(1)"],
        *["df * 2", "1 / df['a']", "df > 0", "np.asarray(df)", "np.column_stack([df, df['a']])", "1 if df['a'] else 0"],
    ],
)
@examples(frames, count=12)
def test_an_op_on_one_frame(expression, df):
    agree(expression, {"df": df, "np": np})


@pytest.mark.parametrize(
    "expression", ["df.dropna()", "df[df['a'] > 0]", "df['a'] + other['b']", "df - other", "df - other.mean()"]
)
@examples(frames, frames, count=20)
def test_sizes_that_depend_on_values_or_labels_are_never_false(expression, df, other):
    agree(expression, {"df": df, "other": other.iloc[::-1].set_axis(range(1, len(other) + 1))}, knows=False)


@pytest.mark.parametrize(
    "expression",
    [
        *["df + x", "x * df['a']", "df['a'] - x", "df['a'] == x", "df > x", "df @ x", "df['a'].dot(x)", "x @ df"],
        *["df[x > 0]", "pd.DataFrame({'p': df['a'], 'q': x})", "pd.Series(x, index=df.index)"],
    ],
)
@examples(frames, values, count=50)
def test_an_op_with_an_array_is_sound(expression, df, x):
    agree(expression, {"df": df, "x": x, "pd": pd}, foresees=False, knows=False)


@pytest.mark.parametrize(
    "expression",
    ["pd.DataFrame(x)", "pd.DataFrame(x, columns=['p', 'q'])", "pd.Series(x)", "pd.DataFrame({'p': x, 'q': [1, 2]})"],
)
@examples(values, count=25)
def test_construction(expression, x):
    agree(expression, {"x": x, "pd": pd})


@pytest.mark.parametrize("key", ["a", "new", ["a", "new"]])
@examples(frames, values, count=40)
def test_assigning_columns(key, df, x):
    result, violations = interpret("df.__setitem__(key, x)", {"df": df, "x": x, "key": key})
    try:
        df[key] = x
    except (ValueError, AssertionError):
        return
    assert not violations
    assert all(size in (None, true) for size, true in zip(result.shape, df.shape, strict=True))


def test_a_subclass_is_read_without_its_overrides():
    class Loud(pd.DataFrame):
        @property
        def shape(self):
            raise AssertionError

    spec, _ = interpret("df", {"df": Loud(np.zeros((4, 2)))})
    assert spec.shape == (4, 2)


@pytest.mark.parametrize(
    "change",
    [
        "df.drop(columns='a', inplace=True)",
        "df.loc[:, 'c'] = 0",
        "df.insert(0, 'c', 0)",
        "target = df.pop('a')",
        "del df['a']",
        "df.columns = ['c', 'd']; df['a'] = 0",
    ],
)
def test_a_change_in_place_raises_no_false_alarm(change):
    width = run_passing(TABLE, change)["df"].shape[1]
    with Shell() as shell:
        shell.run(TABLE, f"%%shapecheck --dry\n{change}\ndf.to_numpy() @ np.ones({width})")
        assert nbdiag.last_check().to_dict()["findings"] == []


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("df['c'] = np.ones(4)", "`np.ones(4)` has 4 values, but `df` has 6 rows"),
        ("df['c'] = np.ones((6, 2))", "has 2 columns, but is assigned to 1"),
        ("df.iloc[:, 4]", "`df` has 2 columns, so it has no position 4"),
        ("df[df['a'] > 1 and df['b'] < 4]", "`df['a'] > 1` is a Series of shape (6,)"),
        ("pd.DataFrame(df.values, columns=['p', 'q', 'r'])", "has 3 labels, but `df.values` has 2 columns"),
    ],
)
def test_the_cause(cell, cause):
    assert cause in diagnose(TABLE, cell).cause


@pytest.mark.parametrize(
    ("cell", "edit"),
    [
        ("df[:, 0]", "df.iloc[:, 0]"),
        ("df.dot(pd.Series([1.0, 2.0]))", "df.dot(pd.Series([1.0, 2.0]).to_numpy())"),
    ],
)
def test_the_edit_runs(cell, edit):
    diagnosed = diagnose(TABLE, cell)
    assert diagnosed.edits[0] == edit
    run_passing(*diagnosed.mended())


@pytest.mark.parametrize("rows", ["[[1, 2]]", "[[1, 2], [3, 4]]", "[[1], [2], [3]]", "[1]", "{'p': 1}", "{'p': [1]}"])
def test_plain_rows_under_an_index_are_sound(rows):
    agree(f"pd.DataFrame({rows}, index=range(3))", {"pd": pd}, foresees=False, knows=False)
