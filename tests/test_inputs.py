"""What `fit` and `predict` accept, and what they say to the rest."""

import pickle
import weakref
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import lstsq, problem, with_ones
from scipy.sparse import csr_array

import fastgd
from fastgd.solvers import route


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def record_field(X):
    records = np.zeros(len(X), [("flag", "u1"), ("x", "f8", X.shape[1])])
    records["x"] = X
    return records["x"]


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": record_field,
    "unmasked": np.ma.masked_array,
    "decimals": lambda X: [[Decimal(value) for value in row] for row in X],
    **{name: (lambda X, name=name: X.astype(name)) for name in "f2 f4 g i1 i2 i4 i8 u1 u8 >f8 ? O".split()},  # noqa: SIM905
}
ROUTES = {"auto": {}, "cg": {"method": "cg"}, "sgd": {"method": "gd", "batch_size": 3}}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("options", ROUTES.values(), ids=ROUTES)
def test_forms_of_input(rng, form, options):
    table = rng.integers(0, 2, (45, 5)).astype(float)
    X, y, w = table[:, :3], table[:, 3:4], table[:, 4:]
    fit = fastgd.fit(form(X), form(y), sample_weight=form(w), **options)
    expected = fastgd.fit(X, y, sample_weight=w, **options).theta if "batch_size" in options else lstsq(X, y, w[:, 0])
    assert fit.theta.dtype == np.float64
    assert_allclose(fit.theta, expected, atol=1e-12)
    assert_allclose(fit.predict(form(X)), with_ones(X) @ expected, atol=1e-12)


def test_memory_map(rng, tmp_path):
    X, y = problem(rng)
    np.save(tmp_path / "X.npy", X)
    assert_allclose(fastgd.fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y).theta, lstsq(X, y))


PATHS = [{}, {"method": "qr"}, {"method": "cg"}, {"method": "gd"}, {"method": "gd", "batch_size": 1, "n_iter": 1}]
PATHS += [{"method": "gd", "lr": "auto", "scale": "range"}, {"features": fastgd.Polynomial(2)}]


@pytest.mark.parametrize("options", PATHS, ids=str)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
@pytest.mark.parametrize(
    ("n", "d", "form"), [(50, 3, np.asarray), (50, 3, csr_array), (3000, 100, np.asarray), (50, 300, np.asarray)]
)
def test_bad_values_are_located(rng, monkeypatch, options, value, word, n, d, form):
    if d > 3:
        monkeypatch.setattr(route, "factor_work", lambda *_: np.inf)
    for name, place, message in (("X", (41, 2), "row 41, column 2"), ("y", 7, "row 7"), ("sample_weight", 9, "row 9")):
        arguments = dict(zip("Xy", problem(rng, n, d), strict=True), sample_weight=np.ones(n))
        arguments[name][place] = value
        with pytest.raises(ValueError, match=f"^{name} has {word} at {message}$"):
            fastgd.fit(**arguments | {"X": form(arguments["X"])}, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1, 2], [3, "4"], [5, 6]]}, "X must hold real numbers, but has text at row 1, column 1"),
        ({"X": [[1, 2], [3, 4], [5j, 6]]}, "X must .* complex at row 2, column 0"),
        ({"X": [[1, 2], [None, 4], [5, 6]]}, "X has NaN at row 1, column 0"),
        ({"X": np.ma.masked_equal([[1, 2], [3, 4], [5, 7]], 4)}, "X has a masked value at row 1, column 1"),
        ({"X": [[1, 2], [3], [5, 6]]}, "X is ragged"),
        ({"X": np.arange(3).astype("M8[D]")}, "X holds dates"),
        ({"X": np.ones((3, 2, 2))}, "X must have 1 or 2 dimensions"),
        ({"X": np.ones((3, 0))}, "X has no columns"),
        ({"X": [], "y": []}, "X has no rows"),
        ({"X": [1e308, -1e308, 0]}, "beyond 1e300"),
        ({"y": [1, 2]}, "X has 3 rows, but y has 2"),
        ({"y": ["a", "b", "c"]}, "y must hold real numbers, but has text at row 0"),
        ({"y": "price"}, "not a data frame"),
        ({"y": None}, "y is missing"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight is negative at row 1"),
        ({"sample_weight": [1, 1]}, "sample_weight must have one value for each"),
        ({"sample_weight": [0, 0, 0]}, "zero in every row"),
        ({"method": "newton"}, "method must be one of"),
        ({"ridge": -1}, "ridge must be"),
        ({"ridge": np.nan}, "ridge must be"),
        ({"fit_intercept": "no"}, "fit_intercept must be True or False"),
        ({"features": 3}, "features must be"),
        ({"missing": "skip"}, "missing must be one of"),
        ({"categorical": ["a"]}, "must be a data frame"),
        ({"lr": 0.01}, 'lr: .* Add method="gd"'),
        ({"history": True, "method": "cg"}, 'history: .* Add method="gd"'),
        ({"tol": 1e-6}, 'Add method="gd" or method="cg"'),
        ({"method": "gd", "lr": 0}, "lr must be"),
        ({"method": "gd", "lr": "fast"}, "lr must be"),
        ({"method": "gd", "n_iter": 2.5}, "n_iter must be an integer"),
        ({"method": "gd", "n_iter": 5, "epochs": 5}, "not both"),
        ({"method": "gd", "batch_size": 0}, "batch_size must be"),
        ({"method": "gd", "batch_size": 1, "engine": "gram"}, "full-batch steps only"),
        ({"method": "gd", "schedule": lambda t: 3 - t}, r"schedule\(4\) must be"),
        ({"method": "gd", "scale": True}, "scale must be one of"),
        ({"method": "gd", "theta0": [1, 2]}, "theta0 must hold 3 values"),
        ({"method": "gd", "n_iter": 10**13, "history": True}, r"history needs .* GB.*history=k"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastgd.fit(**{"X": [[1, 2], [3, 4], [5, 7]], "y": [1, 2, 4]} | arguments)


def test_shapes_of_predictions(rng):
    X, y = problem(rng)
    line, plane, column = fastgd.fit(X[:, 0], y), fastgd.fit(X, y), fastgd.fit(X, y[:, None])
    assert [np.shape(line.predict(x)) for x in (2.0, [2.0], [1, 2, 3], X[:, :1], [])] == [(), (1,), (3,), (60,), (0,)]
    assert [np.shape(plane.predict(x)) for x in (X[0], X[:1], X)] == [(), (1,), (60,)]
    assert (column.coef.shape, column.predict(X).shape, column.predict(X[0]).shape) == ((3, 1), (60, 1), (1,))
    assert_allclose(column.score(X, y[:, None]), [plane.r2])
    with pytest.raises(ValueError, match="X has 2 columns, but the fit was made with 3"):
        plane.predict(X[:, :2])


def test_predict_finds_bad_values_even_beside_a_zero_slope(rng):
    X, y = problem(rng)
    X[:, 1] = 1
    fit = fastgd.fit(X, y)
    X[5, 1] = np.nan
    for layout in "CF":
        with pytest.raises(ValueError, match="X has NaN at row 5, column 1"):
            fit.predict(np.asarray(X, order=layout))


@pytest.mark.parametrize("options", [{}, {"method": "cg"}, {"method": "gd", "history": True, "scale": "standard"}])
def test_a_fit_is_a_value(rng, options):
    X, y = problem(rng)
    before, alive = (X.copy(), y.copy()), weakref.ref(X)
    fit = fastgd.fit(X, y, **options)
    assert_array_equal(np.c_[X, y], np.c_[before])
    del X
    assert alive() is None
    with pytest.raises(AttributeError, match="immutable"):
        fit.coef = 0
    for twin in (fit, pickle.loads(pickle.dumps(fit))):
        assert twin.summary() == fit.summary()
        with pytest.raises(ValueError, match="read-only"):
            twin.coef[0] = 0


@pytest.mark.parametrize("method", ["auto", "cg", "gd"])
def test_progress_shows_only_on_request(rng, capsys, method):
    X, y = problem(rng)
    fastgd.fit(X, y, method=method)
    assert capsys.readouterr().err == ""
    fastgd.fit(X, y, method=method, progress=True)
    assert "/s]" in capsys.readouterr().err
