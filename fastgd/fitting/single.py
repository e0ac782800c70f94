"""`fit`."""

import contextlib
import operator
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..core.design import library_of
from ..core.solution import DEFAULT_TOL
from ..descent.solve import Divergence, solve_by_descent
from ..errors import ConvergenceWarning, DivergenceError, Message, Option
from ..inputs.features import FeatureMap
from ..inputs.reading import Data, read_all
from ..passes.pieces import Pieces
from ..passes.summarise import RESUME_LIMIT
from ..results.fit import Fit
from ..results.record import Record
from ..results.robust import with_sandwich
from ..solvers.constant import with_constant_judged
from ..solvers.penalised.search import Path
from ..solvers.route import solve
from ..sources.penalised import fit_penalised
from ..support.progress import showing
from .forms import options_and_data
from .options import Options, checked_options

_TUNING = Option("lr", "auto"), Option("momentum", "auto"), Option("scale", "standard")


def _unconverged(method: str, tol: float, n_steps: int | None) -> Message:
    failure = Message(Option("method", method), " did not reach ", Option("tol", tol), f" in {n_steps} steps")
    tuning = Message("Take more steps, add ", Message.joined(" and ", _TUNING), ", or use ")
    return Message(failure, ". ", tuning if method == "gd" else "Use ", Option("method", "auto"))


def fit(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    method: str = "auto",
    fit_intercept: bool = True,
    sample_weight: Any = None,
    ridge: float | str | Iterable[float] = 0.0,
    lasso: float | str | Iterable[float] = 0.0,
    standardize: bool | None = None,
    nonnegative: bool = False,
    features: FeatureMap | None = None,
    tol: float | None = None,
    progress: bool | None = None,
    categorical: str | Iterable[str] | Mapping[str, Iterable[Any]] | None = None,
    absorb: str | Iterable[str] | None = None,
    missing: str = "raise",
    cov: str = "classical",
    lags: int | None = None,
    cluster: Any = None,
    engine: str | None = None,
    lr: float | str | None = None,
    momentum: float | str | None = 0.0,
    schedule: str | Callable[[int], float] | None = None,
    n_iter: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    shuffle: bool | None = None,
    seed: int | None = None,
    scale: str | None = None,
    theta0: Any = None,
    history: bool | int = False,
) -> Fit:
    """Minimise J(θ) = (Σ wᵢ(ŷᵢ − yᵢ)² + ridge·‖coef‖²) / 2Σwᵢ + lasso·‖coef‖₁.

    >>> fit([1, 2, 3], [3, 5, 7]).theta
    array([1., 2.])

    Args:
        X: Rows of features: an array, a list, a sparse matrix, a data frame or a Dask collection. A vector is
            one column. Or a formula, such as "log(y) ~ x * group".
        y: A vector, a matrix with a column for each target, or the name(s) of columns of X. After a formula, the table.
        data: A formula's table, if it is not given as y.
        method: "auto" always returns the optimum. The others are "normal", "qr", "svd", "cg" and "gd".
        fit_intercept: Whether to fit an intercept, which is never penalised.
        sample_weight: A precision for each row, or the name of a column of X.
        ridge: The penalty on the squared slopes; or "cv", or a list, to choose it by `cross_validate`.
        lasso: The same for the slopes' absolute values.
        standardize: Whether numeric columns are penalised per standard deviation. By default only with "cv".
        nonnegative: Whether no slope may be below zero.
        features: A `Polynomial` or `GaussianBasis`, which the fit keeps, so that `predict` takes raw X.
        tol: "gd" and "cg" stop once ‖ŷ − ŷ*‖ ≤ tol·‖y − ȳ‖, for the optimal ŷ*.
        progress: Whether to show a progress bar. By default long work shows one on a terminal.
        categorical: Columns to one-hot encode, or a mapping from them to their levels.
        absorb: Categorical columns whose levels are fitted, but neither listed nor penalised. They hold the intercept.
        missing: "raise", or "drop" to leave out the rows that miss a value.
        cov: The standard errors: "classical", "HC0" to "HC3", or "HAC", which needs `lags`.
        lags: How many rows apart errors may be correlated, for "HAC". The rows count in their order.
        cluster: One or two column names or vectors of labels, for clustered standard errors.

    The other options need `method="gd"`, and None stands for the default:
        engine: "auto" (default), "numba", "python", "numpy", "autograd" or "gram".
        lr: The rate (0.01), or "auto" for a fast stable one.
        momentum: From 0 to below 1, or "auto". A step is v ← momentum·v + gradient, θ ← θ − lr·v.
        schedule: "constant" (default), "inverse" (lr / t), or a function from t = 1, 2, … to a factor on lr.
        n_iter: The number of updates (100, or a generous cap with `tol`).
        epochs: The number of passes over the data, instead of `n_iter`.
        batch_size: The rows of each update: all by default, 1 for SGD.
        shuffle: Whether each epoch takes the rows in a fresh order (True).
        seed: The seed of that order, or of the folds that choose a penalty (0).
        scale: "standard" or "range", to step on scaled columns. θ stays in the caller's units.
        theta0: The start (zeros), laid out as `Fit.theta`.
        history: True keeps θ after every update, and an integer k after every k-th.

    Raises:
        DivergenceError: The descent blew up.
        ValueError, TypeError: Bad input, or an option that the method cannot honour.
    """
    given = locals()
    if (
        y is not None
        and not isinstance(X, str)
        and all(map(operator.is_, _given_options(given), _DEFAULTS.values(), strict=True))
    ):
        return fit_with(_DEFAULT_OPTIONS, Data(X, y))  # checking each option would take a fifth of a small fit
    return fit_with(*options_and_data(given))


_DEFAULTS = fit.__kwdefaults__ or {}
_DEFAULT_OPTIONS, _given_options = checked_options(_DEFAULTS), operator.itemgetter(*_DEFAULTS)


def _in_memory(options: Options, data: Data) -> tuple[Record, Divergence | None]:
    encoder, problem, _, audit, _ = read_all(options.recipe, data)
    if options.descent:
        solution, divergence = solve_by_descent(problem.expanded(), options.model, options.descent)
        solution = with_constant_judged(solution, problem, options.model)
    else:
        solution, divergence = solve(problem, options.model, options.method, options.tol), None
    record = Record.of(solution, options.model, encoder, audit)
    if options.robust and not divergence:
        record = with_sandwich(record, Pieces.of(problem), options.robust)
    return record, divergence


def _on_dask(options: Options, data: Data) -> tuple[Record, Divergence | None]:
    from ..sources.distributed import fit_collection

    return fit_collection(options.recipe, data, options.model, options.method, options.descent, options.robust)


def fit_with_path(options: Options, data: Data) -> tuple[Fit, Path | None]:
    """For options that are not plain."""
    with contextlib.nullcontext() if options.progress is None else showing(options.progress):
        if library_of(data.X) == "dask":
            from ..sources.distributed import penalise_collection

            record, path = penalise_collection(options.recipe, data, options.model, options.search)
        else:
            encoded = read_all(options.recipe, data)
            record, path = fit_penalised(encoded.problem, encoded, options.model, options.search)
    return Fit(record._replace(library=library_of(data.X))), path


def fit_with(options: Options, data: Data) -> Fit:
    if not options.is_plain:
        return fit_with_path(options, data)[0]
    is_lazy = type(data.X) is not np.ndarray and library_of(data.X) == "dask"
    take = _on_dask if is_lazy else _in_memory
    if options.progress is None:
        record, divergence = take(options, data)
    else:
        with showing(options.progress):
            record, divergence = take(options, data)
    if type(data.X) is not np.ndarray:
        record = record._replace(library=library_of(data.X))
    if divergence:
        raise DivergenceError(divergence.message, Fit(record), divergence.step, divergence.stable_lr)
    if not record.solution.converged and (options.tol or options.method == "cg"):
        message = _unconverged(options.method, options.tol or DEFAULT_TOL, record.solution.n_iter)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return Fit(record)


def fit_to_resume(options: Options, data: Data) -> Fit:
    """A fit with options that `can_stream`, whose factor is accurate enough for a stream to go on from it."""
    if not options.is_plain:
        return fit_with(options, data)
    encoder, problem, _, audit, _ = read_all(options.recipe, data)
    with showing(options.progress):
        solution = solve(problem, options.model, options.method, limit=RESUME_LIMIT)
    return Fit(Record.of(solution, options.model, encoder, audit))
