"""Names and levels that differ only in whitespace."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastgd
from fastgd.support.names import matching

PADDED = {"bmi": " bmi ", "age group": "age \N{NO-BREAK SPACE}group", "red": " red", "dark blue": "dark  blue "}


@pytest.mark.parametrize(
    ("wanted", "names", "expected"),
    [
        (["a", "b"], ["b", "c", "a"], {"a": "a", "b": "b"}),
        (["a b", " c"], ["a\t\N{NO-BREAK SPACE}b ", "c"], {"a b": "a\t\N{NO-BREAK SPACE}b ", " c": "c"}),
        (["a", "z"], ["a ", "a"], {"a": "a"}),
        (["a"], ["a ", " a"], {}),
        (["a", "a "], ["a"], {"a": "a"}),
        ([" a", "a "], ["a"], {}),
        (["ab", "c"], ["a b", "C"], {}),
    ],
)
def test_matching(wanted, names, expected):
    assert matching(wanted, names) == expected


def table(library, spelling):
    bmi, is_red = np.random.default_rng(0).normal(size=20), np.arange(20) % 2 == 0
    red, blue, *names = (spelling.get(text, text) for text in ("red", "dark blue", "bmi", "age group"))
    return library.DataFrame({names[0]: bmi, names[1]: np.where(is_red, red, blue), "y": 1 + 2 * bmi + 3 * is_red})


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(("learnt", "given"), [(PADDED, {}), ({}, PADDED)])
def test_a_saved_fit_reads_the_other_spelling(tmp_path, library, learnt, given):
    fastgd.fit(table(pd, learnt), "y").save(tmp_path / "fit.json")
    fit, other = fastgd.load(tmp_path / "fit.json"), table(library, given)
    np.testing.assert_allclose(fit.predict(other[list(other.columns)[::-1]]), other["y"], atol=1e-12)
    assert fit.score(other, "y") == pytest.approx(1)


def test_several_targets_are_matched_in_any_order():
    x = np.arange(5.0)
    fit = fastgd.fit(pd.DataFrame({"x": x, " u": 2 * x, "v ": -x}), [" u", "v "])
    other = pd.DataFrame({"v": -x, "u": 2 * x, "x": x})
    np.testing.assert_allclose(fit.score(other, ["v", "u"]), 1)


def test_each_row_finds_its_level_whatever_the_other_rows_hold():
    fit = fastgd.fit(pd.DataFrame({"c": ["a", "b"] * 2, "y": [1, 5] * 2}), "y")
    np.testing.assert_allclose(fit.predict(pd.DataFrame({"c": [" b", "b", "b ", "a "]})), [5, 5, 5, 1])


def test_a_doubtful_match_is_refused():
    fit = fastgd.fit(pd.DataFrame({"c": [" a", "a "] * 2, "y": [1, 5] * 2}), "y", categorical="c")
    np.testing.assert_allclose(fit.predict(pd.DataFrame({"c": ["a ", " a"]})), [5, 1])
    with pytest.raises(ValueError, match="unseen level 'a' at row 1"):
        fit.predict(pd.DataFrame({"c": [" a", "a"]}))
    with pytest.raises(ValueError, match="no column 'c'"):
        fit.predict(pd.DataFrame({" c": [" a"], "c ": ["a "]}))
