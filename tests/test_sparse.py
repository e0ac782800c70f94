"""Sparse and very wide X."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from oracles import conditioned, lstsq, problem

import fastgd
from fastgd.passes import gram, summarise
from fastgd.solvers import costs


@pytest.fixture
def iterating(monkeypatch):
    """Small problems take the route of those with too many columns for a factor."""
    monkeypatch.setitem(costs._BY_KIND, costs.Sparse, costs._SPARSE._replace(always_factored=0))


@pytest.fixture
def never_dense(monkeypatch):
    """A dense Gram or Householder pass over a sparse X is an error."""
    for module, name in ((gram, "_dense_gram"), (summarise, "by_householder")):

        def guarded(panels, *arguments, dense_pass=getattr(module, name)):  # noqa: B008
            assert not isinstance(panels.problem.design, costs.Sparse)
            return dense_pass(panels, *arguments)

        monkeypatch.setattr(module, name, guarded)


def lstsq_wide(X, y):
    coef = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ (y - y.mean(axis=0))
    return np.concatenate([[y.mean(axis=0) - X.mean(axis=0) @ coef], coef])


def one_hot(rng, n, levels):
    chance = 1 / np.arange(1, levels + 1)
    columns = rng.choice(levels, (n, 2), p=chance / chance.sum()) + np.array([0, levels])
    X = sp.csr_array((np.ones(2 * n), columns.ravel(), np.arange(0, 2 * n + 1, 2)), shape=(n, 2 * levels))
    return X, X @ rng.normal(size=2 * levels) + 50 + rng.normal(size=n)


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_matrix, sp.dok_array, sp.bsr_array])
def test_formats(rng, form):
    X = rng.integers(0, 3, (50, 4))
    y = rng.normal(size=50)
    fit = fastgd.fit(form(X), y)
    assert_allclose(fit.theta, lstsq(X, y))
    assert_allclose(fit.predict(form(X)), X @ fit.coef + fit.intercept)


def test_duplicate_entries_add_up_and_stay(rng):
    X = sp.csr_array((rng.normal(size=60), rng.integers(0, 3, 60), np.arange(0, 61, 3)), shape=(20, 3))
    y, indices = rng.normal(size=20), X.indices.copy()
    assert_allclose(fastgd.fit(X, y, method="cg").theta, lstsq(X.toarray(), y))
    assert (X.indices == indices).all()


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("ridge", "weighted"), [(0, False), (0, True), (3, True)])
def test_auto_iterates_where_a_factor_is_costly(rng, iterating, fit_intercept, ridge, weighted):
    X, y = one_hot(rng, 5000, 400)
    X = X @ sp.diags_array(10 ** rng.uniform(0, 5 * (ridge == 0), 800))
    w = rng.uniform(0.1, 3, 5000) if weighted else None
    options = {"fit_intercept": fit_intercept, "ridge": ridge, "sample_weight": w}
    fit, dense = fastgd.fit(X, y, **options), fastgd.fit(X.toarray(), y, **options)
    assert (fit.method, fit.converged) == ("cg", True)
    assert np.std(fit.predict(X) - dense.predict(X)) < 1e-8 * y.std()
    assert_allclose(fit.theta, dense.theta, atol=1e-7 * np.abs(dense.theta).max())
    assert_allclose(fit.rss, dense.rss, rtol=1e-10)


def test_a_million_columns_are_never_densified(rng):
    X, y = one_hot(rng, 20_000, 500_000)
    fit = fastgd.fit(X, y, ridge=0.5)
    residual = y - fit.predict(X)
    assert np.abs(X.T @ residual - 0.5 * fit.coef).max() < 1e-7
    assert fastgd.fit(X, y, method="gd", batch_size=1, epochs=1).mse < np.mean(y**2) / 100


def test_a_factor_that_cannot_fit_is_refused():
    X = sp.eye_array(10**6, format="csr")
    with pytest.raises(ValueError, match=r'1,000,000 columns needs [\d,]+ GB.*method="cg"'):
        fastgd.fit(X, np.ones(10**6), method="qr")


def test_auto_never_returns_an_unconverged_answer(rng, iterating, monkeypatch):
    X, y = conditioned(rng, 900, 300, 1e7), rng.normal(size=900)
    monkeypatch.setattr("fastgd.solvers.cg.MOST_STEPS", 50)
    monkeypatch.setattr("fastgd.solvers.costs.direct_work", lambda _: 1e12)
    fit = fastgd.fit(sp.csr_array(X), y)
    assert fit.method == "qr"
    assert_allclose(fit.theta, lstsq(X, y), rtol=1e-4)
    monkeypatch.setattr("fastgd.solvers.route.factor_floats", lambda *_: np.inf)
    with pytest.raises(ValueError, match="too ill-conditioned"):
        fastgd.fit(sp.csr_array(X), y)


@pytest.mark.parametrize("condition", [1e2, 1e4, 1e6, 1e9])
@pytest.mark.filterwarnings("ignore::fastgd.ConvergenceWarning")
def test_cg_claims_only_what_it_reached(rng, condition):
    X, y = conditioned(rng, 200, 12, condition), rng.normal(size=200)
    fit = fastgd.fit(X, y, method="cg")
    gap = np.std(fit.predict(X) - fastgd.fit(X, y).predict(X)) / y.std()
    assert gap <= 1e-8 or not fit.converged
    assert fit.converged or condition > 1e4


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("repeated", [False, True])
def test_wide(rng, form, repeated):
    X, y = problem(rng, 20, 50_000, k=2)
    X[1] = X[0] if repeated else X[1]
    fit = fastgd.fit(form(X), y)
    coef = lstsq_wide(X, y)[1:]
    assert_allclose(fit.predict(X), (X - X.mean(axis=0)) @ coef + y.mean(axis=0), atol=1e-8 * y.std())
    assert_allclose(fit.coef, coef, atol=1e-12)
    assert fit.rank == 20 - repeated


def test_near_copies_among_dense_columns_are_not_overlooked(rng, iterating):
    start, duration = 1.7e15 + rng.uniform(0, 3e13, 6000).round(), rng.integers(0, 2000, 6000)
    X = sp.hstack([one_hot(rng, 6000, 400)[0], np.c_[start, start + duration]])
    assert fastgd.fit(X, duration).r2 > 1 - 1e-6
    a, b = rng.normal(size=(2, 200))
    assert fastgd.fit(np.c_[a, a + 1e-6 * b], a + b, method="cg", tol=1e-2).r2 > 1 - 1e-4


@pytest.mark.parametrize("method", ["auto", "qr"])
def test_a_repeated_sparse_row_keeps_the_least_norm(rng, method):
    X, y = sp.random_array((40, 100_000), density=1e-4, random_state=0, format="csr"), rng.normal(size=40)
    rows = [*range(40), 0]
    assert_allclose(fastgd.fit(X[rows], y[rows], method=method).theta, lstsq_wide(X.toarray(), y), atol=1e-10)


def test_empty_columns_add_no_noise(rng):
    x = rng.normal(1000, 0.003, 30).astype(np.float32)
    assert fastgd.fit(np.c_[x, np.zeros((30, 3000), np.float32)], x).coef[0] == pytest.approx(1)


def bag_of_words(rng, n, vocabulary, length=30):
    chance = 1 / np.arange(1, vocabulary + 1)
    words = rng.choice(vocabulary, n * length, p=chance / chance.sum())
    counts = sp.csr_array((np.ones(n * length), (np.arange(n * length) // length, words)), (n, vocabulary))
    weighted = counts * np.log((1 + n) / (1 + (counts > 0).sum(axis=0)))
    return sp.csr_array(weighted / np.sqrt((weighted**2).sum(axis=1))[:, None])


@pytest.mark.parametrize(("n", "vocabulary", "length"), [(500, 4000, 30), (1500, 900, 3)])
@pytest.mark.parametrize("ridge", [0, 1e-9, 1])
@pytest.mark.parametrize("method", ["auto", "cg"])
def test_texts_get_the_slopes_of_least_norm(rng, n, vocabulary, length, ridge, method):
    X = bag_of_words(rng, n, vocabulary, length)[[*range(n), 0]]
    y = X @ rng.normal(size=vocabulary) + 0.1 * rng.normal(size=n + 1)
    dense = fastgd.fit(X.toarray(), y, ridge=ridge)
    assert_allclose(fastgd.fit(X, y, ridge=ridge, method=method).theta, dense.theta, atol=1e-6)
    assert ridge or np.allclose(dense.theta, lstsq_wide(X.toarray(), y))


def test_nested_factors_and_a_store_attribute_get_the_least_norm(rng):
    store = rng.integers(0, 600, 5000)
    for extra in (np.empty((5000, 0)), rng.uniform(50, 900, (600, 1))[store]):
        X = np.c_[np.eye(600)[store], np.eye(30)[store % 30], rng.normal(size=5000), extra]
        y = X[:, :631] @ rng.normal(size=631) + rng.normal(size=5000)
        assert_allclose(fastgd.fit(sp.csr_array(X), y, method="cg").theta, lstsq(X, y), atol=1e-7)


@pytest.mark.parametrize("gap", [1e-5, 1e-7, 1e-10])
def test_near_copies_among_sparse_columns_are_not_overlooked(rng, iterating, gap):
    a, b = rng.normal(size=(2, 6000)) * (rng.uniform(size=6000) < 0.05)
    X = sp.hstack([a[:, None], one_hot(rng, 6000, 400)[0], (a + gap * b)[:, None]])
    assert fastgd.fit(X, b).r2 > 1 - 1e-8


@pytest.mark.parametrize("ridge", [0, 1e-8])
def test_numbers_in_their_own_units_beside_texts_or_levels(rng, ridge):
    store, numbers = rng.integers(0, 400, 1200), rng.lognormal([11, 3.5, -3], [1, 0.3, 0.3], (1200, 3))
    for X in (
        sp.hstack([bag_of_words(rng, 400, 3000), numbers[:400]]),
        sp.csr_array(np.c_[np.eye(400)[store], numbers[store], rng.normal(size=1200)]),
    ):
        y = rng.normal(size=X.shape[0])
        expected = fastgd.fit(X.toarray(), y, ridge=ridge, method="qr").coef
        assert_allclose(fastgd.fit(X, y, ridge=ridge, method="cg").coef, expected, atol=1e-6 * np.abs(expected).max())


def levels(rng, n, count):
    return np.eye(count)[rng.integers(0, count, n)]


def rare(rng, n, d=100):
    return rng.normal(size=(n, d)) * (rng.uniform(size=(n, d)) < 0.02)


def near_copy(rng, n, gap):
    a, b = rng.normal(size=(2, n)) * (rng.uniform(size=n) < 0.2)
    return np.c_[a, a + gap * b]


def rounded_sum(rng, n):
    a, b = rng.lognormal(size=(2, n)) * (rng.uniform(size=(2, n)) < 0.2)
    return np.c_[a, b, a + b]


BESIDE_RARE = {
    "nothing": lambda rng, n: np.empty((n, 0)),
    "one-hot sets": lambda rng, n: np.c_[levels(rng, n, 40), 0.1 * levels(rng, n, 9)],
    "nested sets": lambda rng, n: levels(rng, n, 30) @ np.c_[np.eye(30), np.tile(np.eye(5), (6, 1))],
    "empty and constant": lambda rng, n: np.c_[np.zeros((n, 3)), np.full(n, 0.1), levels(rng, n, 3)],
    "sorted timestamps": lambda rng, n: np.c_[1.7e9 + np.sort(rng.uniform(0, 1e3, n)), levels(rng, n, 20)],
    "far but for a row": lambda rng, n: np.c_[np.r_[0, 1e4 + rng.normal(size=n - 1)]],
    "scales": lambda rng, n: levels(rng, n, 30) * np.geomspace(1, 1e5, 30),
    "near copy": lambda rng, n: near_copy(rng, n, 1e-6),
    "rounded sum": rounded_sum,
}


def assert_same_fit(fit, expected, X):
    assert (fit.rank, fit.collinear) == (expected.rank, expected.collinear)
    norms = np.linalg.norm(X, axis=0)[:, None]
    assert_allclose(fit.coef * norms, expected.coef * norms, atol=1e-9 * np.abs(expected.coef * norms).max())
    assert_allclose(fit.rss, expected.rss, rtol=1e-9)
    if expected.stderr is not None:
        assert_allclose(fit.stderr, expected.stderr, rtol=1e-6)


@pytest.mark.parametrize("beside", BESIDE_RARE.values(), ids=BESIDE_RARE)
@pytest.mark.parametrize(
    ("dtype", "weighted", "options"),
    [(float, False, {}), (np.float32, True, {}), (float, True, {"fit_intercept": False}), (float, True, {"ridge": 2})],
)
def test_a_factor_from_the_stored_entries_is_that_of_householder(rng, never_dense, beside, dtype, weighted, options):
    X = np.c_[rare(rng, 1500, 50), beside(rng, 1500), rare(rng, 1500, 70)].astype(dtype)
    y = (X - X.mean(axis=0)) @ rng.normal(size=(X.shape[1], 2)) + 50 + rng.normal(size=(1500, 2))
    weights = rng.uniform(0.1, 3, 1500) * (np.arange(1500) % 50 > 0) if weighted else None
    expected = fastgd.fit(X, y, method="qr", sample_weight=weights, **options)
    assert "ridge" in options or expected.stderr is not None
    for form in (sp.csr_array, np.asarray):
        assert_same_fit(fastgd.fit(form(X), y, sample_weight=weights, **options), expected, X)


@pytest.mark.parametrize("gap", [1e-2, 1e-7])
def test_sparse_refinement_gives_twelve_digits(rng, never_dense, gap):
    X = np.c_[rare(rng, 1000), near_copy(rng, 1000, gap), 1.7e9 + rng.uniform(0, 100, 1000)]
    y, weights = rng.normal(size=1000), rng.uniform(0.1, 3, 1000)
    expected = fastgd.fit(X, y, sample_weight=weights, method="qr").coef * X.std(axis=0)
    coef = fastgd.fit(sp.csr_array(X), y, sample_weight=weights).coef * X.std(axis=0)
    assert np.linalg.norm(coef - expected) < 1e-12 * np.linalg.norm(expected)


def test_a_stream_of_sparse_chunks_keeps_the_accuracy_of_householder(rng, never_dense):
    X, y = one_hot(rng, 6000, 150)
    accumulator = fastgd.Accumulator()
    for start in range(0, 6000, 2000):
        accumulator.update(X[start : start + 2000], y[start : start + 2000])
    assert_allclose(accumulator.fit().theta, lstsq_wide(X.toarray(), y), atol=1e-11)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_extreme_units_in_a_sparse_factor(rng, unit):
    X, y = one_hot(rng, 2000, 60)
    assert_allclose(fastgd.fit(X * unit, y).coef * unit, lstsq_wide(X.toarray(), y)[1:], atol=1e-11)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_sparse_gram_pass_names_bad_values(rng, bad):
    X, y = one_hot(rng, 2000, 60)
    with pytest.raises(ValueError, match="negative at row 7"):
        fastgd.fit(X, y, sample_weight=np.where(np.arange(2000) == 7, -1.0, 1.0))
    X.data[2 * 900] = bad
    with pytest.raises(ValueError, match="row 900"):
        fastgd.fit(X, y, sample_weight=np.arange(2000) != 900)
