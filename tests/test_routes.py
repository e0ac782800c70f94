"""The route never shows in the answer: one problem, forced down every route that can take it."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import exact, lstsq, streamed

import fastgd
from fastgd.core.design import Design, as_design
from fastgd.core.problem import Problem
from fastgd.core.solution import Model
from fastgd.passes import householder, summarise
from fastgd.solvers import route
from fastgd.solvers.route import Route


def forced(*routes, form=np.asarray, lapack=False):
    """A fit by the first of these routes that answers; None if none does."""

    def solve(X, y, **options):
        with route.forcing(*routes), pytest.MonkeyPatch.context() as patch:
            patch.setattr(householder, "_LAPACK_QR", 0 if lapack else np.inf)
            try:
                return fastgd.fit(form(X), y, **options)
            except ValueError as error:
                if "too ill-conditioned" not in str(error):
                    raise
        return None

    return solve


SURE = {
    "float64 Gram": forced(Route.GRAM),
    "Householder": forced(Route.HOUSEHOLDER),
    "LAPACK's Householder": forced(Route.HOUSEHOLDER, lapack=True),
    "sparse factor": forced(Route.GRAM, form=sp.csr_array),
    "pivoted rows": forced(Route.PIVOTED_ROWS),
    "stream": streamed,
    "Dask": lambda X, y, **options: fastgd.fit(da.from_array(X, chunks=(len(X) // 3, -1)), y, **options),
}
ITERATIVE = {
    "conjugate gradients": forced(Route.LONG_ITERATION),
    "sparse conjugate gradients": forced(Route.LONG_ITERATION, form=sp.csr_array),
}
# These take only well-conditioned problems.
PICKY = {"float32 Gram": forced(Route.SINGLE_GRAM), "dual": forced(Route.DUAL)}
sure = pytest.mark.parametrize("solve", SURE.values(), ids=SURE)


def one_hot(rng, n, levels):
    chance = 1 / np.arange(1, levels + 1)
    return np.eye(levels)[rng.choice(levels, n, p=chance / chance.sum())]


BLOCKS = {
    "normal": lambda rng, n, _: rng.normal(size=(n, 3)) + 2,
    "skewed": lambda rng, n, _: rng.lognormal(0, 1.5, (n, 2)) * [1, 30],
    "counts": lambda rng, n, _: rng.poisson(0.3, (n, 4)),
    "tenths": lambda rng, n, _: 0.1 * rng.integers(0, 3, (n, 2)),
    "one-hot": lambda rng, n, _: one_hot(rng, n, 12),
    "rare words": lambda rng, n, _: (rng.uniform(size=(n, 40)) < 0.03) * rng.integers(1, 4, (n, 40)),
    "store attributes": lambda rng, n, _: rng.normal(size=(4, 9))[rng.integers(0, 4, n)],
    "constant": lambda rng, n, _: np.full((n, 1), 0.1),
    "repeated": lambda rng, n, X: X[:, [0, -1]] * [1, 4],
    "total": lambda rng, n, X: X[:, :3].sum(axis=1, keepdims=True),
}


@st.composite
def problems(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([9, 30, 150, 400]))
    X = rng.normal(size=(n + 20, 1))
    for kind in draw(st.lists(st.sampled_from(list(BLOCKS)), min_size=1, max_size=4)):
        X = np.c_[X, BLOCKS[kind](rng, n + 20, X)]
    y = X @ rng.normal(size=(X.shape[1], 2)) + 3 + rng.normal(size=(n + 20, 2))
    options = {
        "sample_weight": rng.uniform(0.2, 3, n) * (np.arange(n) != 4) if draw(st.booleans()) else None,
        "ridge": draw(st.sampled_from([0, 0, 1e-7, 2])),
        "fit_intercept": draw(st.booleans()),
    }
    return X[:n], y[:n], X[n:], options


def test_every_route_gives_one_answer():
    answered = dict.fromkeys(PICKY, 0)

    @given(problems())
    @settings(max_examples=120)
    def check(case):
        X, y, held_out, options = case
        theta, figures = lstsq(X, y, **options), {"rank": set(), "collinear": set(), "r2_is_centred": set()}
        expected = held_out @ theta[-X.shape[1] :] + theta[0] * options["fit_intercept"]
        for name, solve in (SURE | ITERATIVE | PICKY).items():
            fit = solve(X, y, **options)
            if name in PICKY:
                answered[name] += fit is not None
                if fit is None:
                    continue
            assert_allclose(fit.theta, theta, atol=1e-7 * np.abs(theta).max(), err_msg=name)
            assert_allclose(fit.predict(held_out), expected, atol=1e-7 * np.abs(expected).max(), err_msg=name)
            for figure, seen in figures.items():
                seen.add(getattr(fit, figure))
                assert len(seen - {None}) <= 1, (name, figure, seen)

    check()
    assert min(answered.values()) >= 10, answered


def shaped(n, d, density=None):
    """A problem of this shape, which takes little memory."""
    X = sp.random_array((n, d), density=density, rng=0) if density else np.broadcast_to(1.0, (n, d))
    return Problem(as_design(X), np.zeros((n, 1)), None)


@pytest.mark.parametrize(
    ("shape", "method", "expected"),
    [
        ((100, 3), "auto", [Route.GRAM]),
        ((100, 3), "qr", [Route.HOUSEHOLDER]),
        ((5000, 89), "auto", [Route.GRAM]),
        ((5000, 90), "auto", [Route.SINGLE_GRAM, Route.GRAM]),
        ((5000, 90), "normal", [Route.GRAM]),
        ((50, 200), "auto", [Route.GRAM]),
        ((50, 201), "auto", [Route.DUAL, Route.PIVOTED_ROWS]),
        ((50, 201), "svd", [Route.PIVOTED_ROWS]),
        ((3000, 1000), "auto", [Route.GRAM]),
        ((20_000, 2000, 0.001), "auto", [Route.GRAM]),
        ((20_000, 2001, 0.001), "auto", [Route.SHORT_ITERATION, Route.GRAM]),
        ((500, 50_000, 0.001), "auto", [Route.DUAL, Route.LONG_ITERATION, Route.PIVOTED_ROWS]),
    ],
)
def test_the_route_follows_the_shape(shape, method, expected):
    assert route.choose_routes(shaped(*shape), method) == expected


@pytest.mark.parametrize(("d", "correlation", "in_float32"), [(100, 0, True), (80, 0, False), (100, 0.999, False)])
def test_float32_answers_where_it_pays_and_is_safe(rng, d, correlation, in_float32):
    X = np.sqrt(1 - correlation) * rng.normal(size=(4000, d)) + np.sqrt(correlation) * rng.normal(size=(4000, 1))
    y = X @ rng.normal(size=d) + rng.normal(size=4000)
    solution = route.solve(Problem(as_design(X), y[:, None], None), Model(True, 0.0), "auto")
    assert (solution.summary.gram_error > summarise.GRAM_LIMIT) == in_float32  # which no float64 factor may pass
    assert_allclose(solution.theta[:, 0], lstsq(X, y), atol=1e-10)


def test_forcing_ends_with_its_block(rng):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    with route.forcing(Route.HOUSEHOLDER):
        assert fastgd.fit(X, y).method == "qr"
    assert fastgd.fit(X, y).method == "normal"


class OnlyRows(Design):
    """The least that a new kind of design must have."""

    def __init__(self, X):
        self._X, self.shape, self.precision = X, X.shape, as_design(X).precision

    def rows(self, start, stop):
        return self._X[start:stop]


@pytest.mark.parametrize("taken", [taken for taken in Route if taken is not Route.CODED])
def test_a_new_kind_of_design_gets_every_route(rng, taken):
    n, d = (10, 40) if taken is Route.DUAL else (200, 4)
    X, y = rng.normal(size=(n, d)), rng.normal(size=n)
    with route.forcing(taken):
        solution = route.solve(Problem(OnlyRows(X), y[:, None], None), Model(True, 0.0), "auto")
    assert_allclose(solution.theta[:, 0], lstsq(X, y), atol=1e-8)


@pytest.mark.parametrize("kind", [as_design, OnlyRows])
def test_incomplete_rows_are_found_and_left_out(kind):
    design = kind(np.array([[1, 2], [np.nan, 3], [4, np.inf]]))
    assert design.incomplete_rows().tolist() == [False, True, False]
    assert design.without(design.incomplete_rows()).dense().tolist() == [[1, 2], [4, np.inf]]


def products_of_factors(rng):
    levels = np.hstack([np.eye(count)[rng.integers(0, count, 2000)] for count in (6, 6, 5, 5)])
    first, second = np.triu_indices(22)
    return np.c_[levels, levels[:, first] * levels[:, second]], 140


def attributes_of_stores(rng, n=2000, d=260, stores=10):
    return rng.integers(0, 9, (stores, d))[np.sort(rng.integers(0, stores, n))] * 0.1, stores


@sure
@pytest.mark.parametrize("make", [products_of_factors, attributes_of_stores])
def test_rank_of_many_discrete_columns(rng, solve, make):
    X, rank = make(rng)
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=len(X))
    fit = solve(X, y)
    assert fit.rank == rank
    assert_allclose(fit.theta, lstsq(X, y), atol=1e-9)


@pytest.mark.parametrize(("n", "d", "stores"), [(200_000, 20, 3), (3000, 248, 3), (3000, 600, 3), (60, 5000, 7)])
def test_errors_that_repeat_with_the_rows_are_no_columns(rng, n, d, stores):
    X, rank = attributes_of_stores(rng, n, d, stores)
    assert fastgd.fit(X, rng.normal(size=n)).rank == rank


def parabola_in_the_year(rng):
    year = rng.integers(2018, 2025, 300)
    return np.float32([year, year**2]).T, (year - 2021) ** 2 + rng.normal(size=300)


def start_and_end(rng):
    start, duration = rng.uniform(1.7e9, 1.73e9, 300), rng.uniform(0, 600, 300)
    return np.float32([start, start + duration]).T, duration


def one_huge_row(rng, size=1e8):
    X = rng.normal(size=(300, 3)).astype(np.float32)
    X[7] = size
    return X, X @ [1.0, -2.0, 0.0] + 0.3 * rng.normal(size=300)


def one_vast_row(rng):
    return one_huge_row(rng, 1e10)


def nearly_constant(rng):
    x = np.float32(1.7e9 + rng.uniform(0, 1500, 300))
    return np.c_[x, rng.normal(size=300).astype(np.float32)], (x - 1.7e9) / 100 + rng.normal(size=300)


def float64_ticks(rng):
    ticks = 1.76e18 + 256 * rng.integers(0, 10, (300, 1))
    return ticks, (ticks[:, 0] - 1.76e18) / 256 + rng.normal(size=300)


SIGNAL = parabola_in_the_year, start_and_end, one_huge_row, one_vast_row, nearly_constant, float64_ticks
ITERATE_FIRST = forced(Route.LONG_ITERATION, Route.GRAM, form=sp.csr_array)


@pytest.mark.parametrize("solve", [*SURE.values(), ITERATE_FIRST], ids=[*SURE, "iterate first"])
@pytest.mark.parametrize("make", SIGNAL)
def test_what_explains_the_target_is_no_rounding(rng, solve, make):
    X, y = make(rng)
    fit = solve(X, y)
    assert_allclose(fit.coef, exact(X, y)[1:], rtol=1e-5, atol=1e-5 * np.abs(fit.coef).max())
    assert fit.rank in (None, 1 + X.shape[1])
    assert not fit.collinear


@pytest.mark.parametrize("solve", (SURE | ITERATIVE).values(), ids=SURE | ITERATIVE)
def test_whole_numbers_are_exact_in_float32(rng, solve):
    X, y = (part[:12] for part in parabola_in_the_year(rng))
    y = y + 30 * rng.normal(size=12)
    assert_allclose(solve(X, y).theta, exact(X, y), rtol=1e-5)


@sure
def test_each_target_is_judged_alone(rng, solve):
    X, parabola = start_and_end(rng)
    a, b = rng.normal(size=(2, 300)).astype(np.float32)
    X, plain = np.c_[X, a, b, a + b], a + rng.normal(size=300)
    both = solve(X, np.c_[plain, parabola])
    for t, y in enumerate((plain, parabola)):
        assert_allclose(both.theta[:, t], solve(X, y).theta, rtol=1e-6)
    assert (solve(X, plain).rank, both.rank) == (4, 5)
    assert np.abs(both.coef[2:]).max() < 20  # the rounding of a + b stays out
    if both.stderr is not None:
        assert np.isnan(both.stderr[2]).tolist() == [True, False]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_no_signal_where_errors_grow_with_the_values(rng, dtype):
    for _ in range(30):
        a, b = rng.lognormal(0, 1.5, (2, 2000)).astype(dtype)
        assert fastgd.fit(np.c_[a, b, a + b], (a + b) * rng.lognormal(0, 0.3, 2000)).rank == 3


def test_rounding_is_no_signal_for_a_close_or_a_curved_target(rng):
    celsius = rng.choice([10.1, 20.7, 30.3], 500)
    for y in (2 * celsius, celsius + 273.15, celsius**2):
        assert fastgd.fit(np.c_[celsius, celsius + 273.15], y).rank == 2


@pytest.mark.parametrize("solve", [fastgd.fit, streamed])
def test_a_ridge_keeps_every_direction(rng, solve):
    X = np.float32((rng.normal(size=(300, 40)) + 10) * 10.0 ** rng.choice([-8, 8], 40))
    y, w = rng.normal(size=300), np.exp(-3.0 * np.arange(300))
    theta = exact(X, y, w, 1e-6)
    least = (w @ (X @ theta[1:] + theta[0] - y) ** 2 + 1e-6 * theta[1:] @ theta[1:]) / (2 * w.sum())
    assert_allclose(solve(X, y, sample_weight=w, ridge=1e-6).cost, least, rtol=1e-5)


def test_one_overwhelming_weight(rng):
    X = np.float32(rng.normal(size=(200, 2)) + 5)
    y, w = X @ [1.0, 2.0] + 0.1 * rng.normal(size=200), np.r_[1e16, np.ones(199)]
    assert_allclose(fastgd.fit(X, y, sample_weight=w).theta, exact(X, y, w), rtol=1e-6)


EVERY_METHOD = SURE | ITERATIVE | {"gd": lambda X, y, **o: fastgd.fit(X, y, method="gd", lr="auto", tol=1e-9, **o)}


@pytest.mark.parametrize("solve", EVERY_METHOD.values(), ids=EVERY_METHOD)
def test_r2_is_about_the_mean_where_the_columns_make_a_constant(rng, solve):
    X = np.c_[np.eye(3)[rng.integers(0, 3, 200)], rng.normal(size=200)]
    y = X @ [100, 101, 102, 1] + rng.normal(size=200)
    whole, part = solve(X, y, fit_intercept=False), solve(X[:, 1:], y, fit_intercept=False)
    assert_allclose([whole.r2, part.r2], [1 - whole.mse / y.var(), 1 - part.mse / np.mean(y**2)])
    assert ["R² about zero" in fit.summary() for fit in (whole, part)] == [False, True]
