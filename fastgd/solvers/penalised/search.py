"""Score penalties on held-out rows, and choose among them."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.problem import Problem
from ...core.solution import Model, Solution, Validation
from ...core.summary import Summary, column_norms
from ...passes.folds import Folding
from ...passes.residuals import residual_norms
from ...support.blas import product
from ...support.threads import shared_out
from .large import Large
from .merges import Merges
from .sample import Sample
from .summarised import Summarised

GRID_SIZE = 100
_EMPTYING_RIDGE = 1e3  # times the trace of the Gram matrix
_IDLE_RIDGE = 1e-2  # times its least eigenvalue
_LEAST_SHARE, _LEAST_WIDE_SHARE = 1e-4, 1e-2  # of the emptying lasso, or of the mean eigenvalue
_DEEPER = 1.0, 0.1, 0.01  # factors on the grid's end


class Search(NamedTuple):
    """Which of "ridge" and "lasso" to vary, and over which `penalties`, if not over a grid from the data."""

    option: str
    penalties: tuple[float, ...] | None
    folding: Folding


class Path(NamedTuple):
    """For each penalty: the held-out MSE, its standard error over the folds, and the slopes of all rows."""

    penalties: np.ndarray
    mse: np.ndarray
    stderr: np.ndarray
    coef: np.ndarray


class Fold(NamedTuple):
    """`errors` gives the norms of the held-out residuals, from the training sample and its slopes."""

    training: Callable[[], Sample]
    errors: Callable[[Sample, np.ndarray], np.ndarray]
    weight: float
    n_rows: int


def _errors_in_summary(held: Summary, training: Sample, slopes: np.ndarray) -> np.ndarray:
    size, rows = held.size, held.factor.copy()
    rows[0] = rows[0, 0] * (held.moments.mean - training.mean)
    n_penalties, d, k = slopes.shape
    fitted = product(rows[:, 1:size], slopes.transpose(1, 0, 2).reshape(d, n_penalties * k))
    return np.hypot(column_norms(fitted.reshape(size, n_penalties, k) - rows[:, None, size:]), held.residual)


def folds_of_summaries(parts: Sequence[Summary], is_numeric: np.ndarray, model: Model) -> tuple[Sample, list[Fold]]:
    """All the merges come first, so that BLAS does not compete with the threads that then take the folds."""
    merges = Merges(parts)
    whole, *trainings = (
        Summarised(merged.summary, is_numeric, model, merged.gram)
        for merged in (merges.whole(), *map(merges.without, range(len(parts))))
    )
    return whole, [
        Fold(
            functools.partial(trainings.__getitem__, f),
            functools.partial(_errors_in_summary, part),
            part.weight,
            part.n_rows,
        )
        for f, part in enumerate(parts)
    ]


def folds_of_rows(
    problem: Problem, held: Sequence[np.ndarray], is_numeric: np.ndarray, model: Model
) -> tuple[Sample, list[Fold]]:
    """Held-out rows get a weight of zero, so that X is not copied."""
    weights = np.ones(problem.n_rows) if problem.weights is None else problem.weight_vector()

    def training(rows: np.ndarray) -> Sample:
        own = weights.copy()
        own[rows] = 0.0
        return Large(Problem(problem.design, problem.y, own), is_numeric, model)

    def errors(rows: np.ndarray, training: Sample, slopes: np.ndarray) -> np.ndarray:
        return residual_norms(problem.take(rows), training.theta(slopes))

    folds = [
        Fold(functools.partial(training, rows), functools.partial(errors, rows), weights[rows].sum(), len(rows))
        for rows in held
    ]
    return Large(problem, is_numeric, model), folds


def _ends(whole: Sample, option: str, is_wide: bool, curvature: float) -> tuple[float, float]:
    """A penalty that leaves no slope, or next to none, and one that hardly matters."""
    share = _LEAST_WIDE_SHARE if is_wide else _LEAST_SHARE
    if option == "lasso":
        greatest = float(np.abs(whole.products() / whole.units[:, None]).max()) / whole.moments.weight or 1.0
        return greatest, greatest * share
    trace = float(column_norms(whole.norms[whole.features] / whole.units)) ** 2 or 1.0
    mean = trace / min(len(whole.units), whole.moments.n_rows)
    return trace * _EMPTYING_RIDGE, curvature * _IDLE_RIDGE if curvature else mean * share


def _spaced(greatest: float, least: float, count: int) -> np.ndarray:
    """With three digits they can be typed, and are the same on every route. None rounds the first below `greatest`."""
    return np.array([float(f"{value:.3g}") for value in np.geomspace(1.01 * greatest, least, count)])


def _grids(whole: Sample, folds: Sequence[Fold], search: Search) -> Iterator[np.ndarray]:
    """Falling penalties. The next grid is drawn only if the best penalty is the last."""
    if search.penalties:
        yield np.unique(search.penalties)[::-1]
        return
    is_wide = whole.moments.n_rows - max(fold.n_rows for fold in folds) <= len(whole.units) + whole.model.intercept
    curvature = 0.0 if is_wide else whole.least_curvature()
    greatest, least = _ends(whole, search.option, is_wide, curvature)
    if not 0 < least < greatest < math.inf:
        raise ValueError("The penalties for values of this size leave float64. Rescale X or y")
    if curvature:
        yield np.append(_spaced(greatest, least, GRID_SIZE - 1), 0.0)
    else:
        yield from (_spaced(greatest, least * depth, GRID_SIZE) for depth in _DEEPER)


def _score(whole: Sample, folds: Sequence[Fold], option: str, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes of all the rows, and the norms of each fold's held-out residuals."""

    def path(fold: Fold) -> np.ndarray:
        return fold.training().path(option, penalties)

    def errors(fold: Fold) -> np.ndarray:
        training = fold.training()
        return fold.errors(training, training.path(option, penalties))

    def beside_whole(task: Callable[[Fold], np.ndarray]) -> list[np.ndarray]:
        tasks = [functools.partial(whole.path, option, penalties), *(functools.partial(task, fold) for fold in folds)]
        return shared_out(tasks, whole.path_work(option, len(penalties)))

    if isinstance(whole, Summarised):  # its paths are small, and BLAS would spin beside them if it scored them at once
        slopes, *paths = beside_whole(path)
        norms = [fold.errors(fold.training(), own) for fold, own in zip(folds, paths, strict=True)]
    else:
        slopes, *norms = beside_whole(errors)
    return slopes, np.array(norms)


def choose(whole: Sample, folds: Sequence[Fold], search: Search) -> tuple[Model, Solution, Validation, Path]:
    """The penalty with the best mean of the targets' held-out R². Of equals, the greatest."""
    weights, spread = np.array([fold.weight for fold in folds]), whole.moments.centred[whole.targets]
    for penalties in _grids(whole, folds, search):
        slopes, norms = _score(whole, folds, search.option, penalties)
        total = column_norms(norms)
        best = int(np.argmin(column_norms(total / np.where(spread > 0, spread, 1.0), axis=1)))
        if best < len(penalties) - 1:
            break
    with np.errstate(over="ignore", invalid="ignore"):
        mse, shares = (total / math.sqrt(weights.sum())) ** 2, weights / weights.sum()
        gaps = (norms / np.sqrt(weights)[:, None, None]) ** 2 - mse
        stderr = column_norms(gaps * np.sqrt(shares / (len(folds) - 1))[:, None, None])
    path = Path(penalties, mse, stderr, slopes)
    if search.penalties:
        path = Path(*(values[np.searchsorted(-penalties, np.negative(search.penalties))] for values in path))
    model = whole.model.with_penalty(search.option, float(penalties[best]))
    chosen = search.option if len(penalties) > 1 else None
    return model, whole.solve(model, slopes[best]), Validation(chosen, len(folds), total[best]), path
