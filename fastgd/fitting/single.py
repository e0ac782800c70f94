"""`fit` and `cost`: check the options, read the input, call a solver and build the result."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .core.design import library_of
from .core.solution import DEFAULT_TOL, Model
from .descent.landscape import SummaryLandscape
from .descent.options import descent_options
from .descent.scaling import unscaled
from .descent.solve import descend_on_summary, solve_by_descent
from .errors import ConvergenceWarning, DivergenceError, Message, Option, OptionName
from .inputs.encoder import Schema
from .inputs.features import FeatureMap
from .inputs.reading import new_schema, read_problem
from .passes.moments import target_moments
from .passes.residuals import residual_norms
from .passes.summarise import RESUME_LIMIT
from .results.fit import Fit
from .solvers.constant import with_constant_judged
from .solvers.direct import solve_summary, standalone_summary
from .solvers.route import factor_work, pass_work, solve_exactly
from .support import checks
from .support.choices import EXACT_METHODS, METHODS
from .support.progress import showing

DESCENT_OPTIONS = (
    "engine", "lr", "schedule", "n_iter", "epochs", "batch_size", "shuffle", "seed", "scale", "theta0", "history",
)  # fmt: skip


def can_stream(options: Mapping[str, Any]) -> bool:
    """Whether these options of `fit` ask for no more than an `Accumulator` can do."""
    values = (options[name] for name in (*DESCENT_OPTIONS, "tol"))
    return options["method"] in EXACT_METHODS and all(value is None or value is False for value in values)


def _model_and_schema(fit_intercept: Any, ridge: Any, features: Any, missing: Any) -> tuple[Model, Schema]:
    model = Model.checked(fit_intercept, ridge)
    schema = new_schema(features, missing)
    return model, schema._replace(features=features.beside_intercept()) if features and model.intercept else schema


def _unconverged(method: str, tol: float, n_steps: int | None) -> Message:
    failure = Message(Option("method", method), " did not reach ", Option("tol", tol), f" in {n_steps} steps")
    tuning = Message("Take more steps, add ", Option("lr", "auto"), " and ", Option("scale", "standard"), ", or use ")
    return Message(failure, ". ", tuning if method == "gd" else "Use ", Option("method", "auto"))


def fit(
    X: Any,
    y: Any,
    *,
    method: str = "auto",
    fit_intercept: bool = True,
    sample_weight: Any = None,
    ridge: float = 0.0,
    features: FeatureMap | None = None,
    tol: float | None = None,
    progress: bool | None = None,
    categorical: str | Iterable[str] | Mapping[str, Iterable[Any]] | None = None,
    missing: str = "raise",
    engine: str | None = None,
    lr: float | str | None = None,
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
    """Minimise J(θ) = (Σ wᵢ(ŷᵢ − yᵢ)² + ridge·‖coef‖²) / 2Σwᵢ.

    >>> fit([1, 2, 3], [3, 5, 7]).theta
    array([1., 2.])

    Args:
        X: Rows of features: an array, a list, a sparse matrix, a data frame or a Dask collection. A vector is
            one column.
        y: A vector, a matrix with a column for each target, or the name(s) of columns of X.
        method: "auto" always returns the optimum. The others are "normal", "qr", "svd", "cg" and "gd".
        fit_intercept: Whether to fit an intercept, which is never penalised.
        sample_weight: A precision for each row, or the name of a column of X.
        ridge: The penalty on the squared slopes.
        features: A `Polynomial` or `GaussianBasis`, which the fit keeps, so that `predict` takes raw X.
        tol: "gd" and "cg" stop once ‖ŷ − ŷ*‖ ≤ tol·‖y − ȳ‖, for the optimal ŷ*.
        progress: Whether to show a progress bar. By default long work shows one on a terminal.
        categorical: Columns to one-hot encode, or a mapping from them to their levels.
        missing: "raise", or "drop" to leave out the rows that miss a value.

    The other options need `method="gd"`, and None stands for the default:
        engine: "auto" (default), "numba", "numpy", "autograd" or "gram".
        lr: The rate (0.01), or "auto" for a fast stable one.
        schedule: "constant" (default), "inverse" (lr / t), or a function from t = 1, 2, … to a factor on lr.
        n_iter: The number of updates (100, or a generous cap with `tol`).
        epochs: The number of passes over the data, instead of `n_iter`.
        batch_size: The rows of each update: all by default, 1 for SGD.
        shuffle: Whether each epoch takes the rows in a fresh order (True).
        seed: The seed of that order (0).
        scale: "standard" or "range", to step on scaled columns. θ stays in the caller's units.
        theta0: The start (zeros), laid out as `Fit.theta`.
        history: True keeps θ after every update, and an integer k after every k-th.

    Raises:
        DivergenceError: The descent blew up.
        ValueError, TypeError: Bad input, or an option that the method cannot honour.
    """
    checks.choice(method, "method", METHODS)
    model, schema = _model_and_schema(fit_intercept, ridge, features, missing)
    if progress is not None:
        progress = checks.flag(progress, "progress")
    if tol is not None:
        if method not in ("gd", "cg"):
            conflict = Message(OptionName("tol"), " stops an iteration, but ", Option("method", method), " is exact")
            raise ValueError(Message(conflict, ". Add ", Option("method", "gd"), " or ", Option("method", "cg")))
        tol = checks.number(tol, "tol")
    values = engine, lr, schedule, n_iter, epochs, batch_size, shuffle, seed, scale, theta0
    given = {name: value for name, value in zip(DESCENT_OPTIONS, values, strict=False) if value is not None}
    if history is not False and history is not None:
        given["history"] = history
    if given and method != "gd":
        names = Message.joined(", ", map(OptionName, given))
        raise ValueError(Message(names, ": only gradient descent takes this. Add ", Option("method", "gd")))
    options = descent_options(tol, **given) if method == "gd" else None

    divergence = None
    with showing(progress):
        if type(X) is not np.ndarray and library_of(X) == "dask":
            from .sources.distributed import summarise_collection

            total = summarise_collection(schema, X, y, sample_weight, categorical, method, options)
            schema, summary, extent = total.for_model(model)
            n_dropped = total.audit.n_dropped
            if options:
                solution, divergence = descend_on_summary(summary, extent, model, options)
            else:
                solution = solve_summary(summary, model, svd=method == "svd")
        else:
            schema, problem, n_dropped = read_problem(schema, X, y, sample_weight, categorical, model.intercept)
            problem.require_rows()
            if options:
                solution, divergence = solve_by_descent(problem, model, options)
            elif method == "cg":
                from .solvers.cg import solve_cg

                solution = solve_cg(problem, model, tol or DEFAULT_TOL)
            else:
                solution = solve_exactly(problem, model, method)
            solution = with_constant_judged(solution, problem, model)

    result = Fit(solution, model, schema, n_dropped)
    if divergence:
        raise DivergenceError(divergence.message, result, divergence.step, divergence.stable_lr)
    if not solution.converged and (tol or method == "cg"):
        warnings.warn(_unconverged(method, tol or DEFAULT_TOL, solution.n_iter), ConvergenceWarning, stacklevel=2)
    return result


def fit_to_resume(X: Any, y: Any, sample_weight: Any, options: Mapping[str, Any]) -> Fit:
    """`fit` with options that `can_stream`, whose factor is accurate enough for a stream to go on from it."""
    model, schema = _model_and_schema(options["fit_intercept"], options["ridge"], options["features"], "raise")
    schema, problem, _ = read_problem(schema, X, y, sample_weight)
    problem.require_rows()
    with showing(options["progress"]):
        solution = solve_exactly(problem, model, options["method"], RESUME_LIMIT)
    return Fit(with_constant_judged(solution, problem, model), model, schema)


def cost(
    X: Any,
    y: Any,
    theta: Any,
    *,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    ridge: float = 0.0,
    features: FeatureMap | None = None,
) -> Any:
    """J(θ) for one θ, laid out as `Fit.theta`, or for a grid of them along any leading axes.

    >>> cost([1, 2, 3], [3, 5, 7], [[1, 2], [0, 2]])
    array([0. , 0.5])
    """
    model, schema = _model_and_schema(fit_intercept, ridge, features, "raise")
    schema, problem, _ = read_problem(schema, X, y, sample_weight, intercept=model.intercept)
    problem.require_rows()
    theta = checks.real_array(theta, "theta")
    size, k = 1 + problem.n_features, problem.y.shape[1]
    count = size - (not model.intercept)
    layout = (count,) if schema.flat or (k == 1 and theta.shape[-2:] != (count, 1)) else (count, k)
    if theta.shape[-len(layout) :] != layout:
        raise ValueError(f"theta must end in shape {layout}, laid out as Fit.theta, but has shape {theta.shape}")
    checks.require_finite(theta.reshape(-1, count * k), "theta")
    thetas = np.zeros((theta.size // (count * k), size, k))
    thetas[:, size - count :] = theta.reshape(-1, count, k)

    if len(thetas) > 16 and len(thetas) * pass_work(problem) / 4 > factor_work(problem.n_rows + len(thetas), size):
        summary = standalone_summary(problem)
        costs = SummaryLandscape(model, unscaled(size, k, True), summary, None).cost(thetas.swapaxes(1, 2))
    else:
        weight = target_moments(problem).weight
        costs = model.cost(thetas[:, 1:], residual_norms(problem, thetas) if len(thetas) else thetas[:, 0], weight)
        if not np.isfinite(costs).all():
            problem.design.require_finite()
    costs = costs.reshape(theta.shape[: -len(layout)] + ((k,) if len(layout) == 2 else ()))
    return costs if costs.ndim else float(costs)
