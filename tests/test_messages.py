"""Messages keep the options that they mention apart from their prose."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

import fastgd
from fastgd.errors import Message, Option, OptionName, spelled
from fastgd.support import memory

X, Y = np.arange(6.0), np.array([1.0, 3, 2, 5, 4, 7])
GD = {"method": "gd"}


def marked(text):
    """The options of a message that has been pickled, in order. None may hide in its prose."""
    shown = spelled(pickle.loads(pickle.dumps(text)), lambda option: f"<{option.name}>")
    assert not re.search(r"\w=", shown)
    assert spelled(text, str) == str(text)
    return " ".join(re.findall(r"<(\w+)>", shown))


def test_python_spelling():
    options = OptionName("tol"), Option("missing"), Option("lr", "auto"), Option("tol", 1e-9), Option("seed", 10**7)
    assert Message.joined(", ", options) == 'tol, missing=, lr="auto", tol=1e-09, seed=10000000'


@pytest.mark.parametrize(
    ("options", "mentioned"),
    [
        ({"ridge": -1}, "ridge"),
        ({"method": "lu"}, "method"),
        ({"fit_intercept": 1}, "fit_intercept"),
        ({"tol": 1e-3}, "tol method method method"),
        ({"lr": 0.1, "n_iter": 3}, "lr n_iter method"),
        ({"sample_weight": -Y}, "sample_weight"),
        (GD | {"lr": "fast"}, "lr"),
        (GD | {"schedule": "cosine"}, "schedule"),
        (GD | {"batch_size": 0}, "batch_size"),
        (GD | {"n_iter": 1, "epochs": 1}, "n_iter epochs"),
        (GD | {"theta0": [1, 2, 3]}, "theta0"),
        (GD | {"theta0": [1, np.nan]}, "theta0"),
        (GD | {"engine": "gram", "batch_size": 2}, "engine batch_size engine"),
        (GD | {"lr": 9, "batch_size": 2}, "lr batch_size lr lr scale method"),
    ],
)
def test_bad_options(options, mentioned):
    with pytest.raises((ValueError, TypeError)) as caught:
        fastgd.fit(X, Y, **options)
    assert marked(caught.value) == mentioned


@pytest.mark.parametrize(
    ("column", "options", "mentioned"),
    [
        (list("abcdef"), {}, "categorical"),
        (list("123123"), {}, "categorical"),
        (list("aAbaAb"), {}, "categorical"),
        (X, {"categorical": "other"}, "categorical"),
        (X * np.nan, {}, "missing"),
        (X * np.nan, {"missing": "drop"}, "missing"),
    ],
)
def test_bad_columns(column, options, mentioned):
    with pytest.raises(ValueError) as caught:
        fastgd.fit(pd.DataFrame({"x": column, "y": Y}), "y", **options)
    assert marked(caught.value) == mentioned


def test_the_warning():
    with pytest.warns(fastgd.ConvergenceWarning) as caught:
        fastgd.fit(X, Y, method="gd", tol=1e-9, n_iter=2)
    assert marked(caught[0].message) == "method tol lr momentum scale method"


def test_a_lack_of_memory():
    with pytest.raises(MemoryError) as caught:
        memory.require(1e18, "This", Message("Use ", Option("method", "cg")))
    assert marked(caught.value) == "method"


def test_the_notes_of_a_summary():
    assert marked(fastgd.fit(X, Y, ridge=1).summary()) == "ridge"
