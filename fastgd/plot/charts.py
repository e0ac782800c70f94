"""Flat charts of a fit."""

from typing import Any

import numpy as np

from ..inputs.features import FeatureMap
from ..inputs.reading import Data
from ..results.fit import Fit
from ..support.checks import real_matrix
from . import style
from .runs import Runs, labelled, require_history

_CURVE_POINTS = 300
_LARGEST = 1e150  # matplotlib's own arithmetic overflows on values near the float limit


def drawable(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def require_one_target(fit: Fit) -> None:
    if len(fit.target_names) > 1:
        raise ValueError(f"Plots show one target, but this fit has {len(fit.target_names)}")


def _observed(fit: Fit, X: Any, y: Any, mapped: bool = True) -> Any:
    require_one_target(fit)
    problem = (fit.predictor if mapped else fit.predictor.unmapped()).problem(Data(X, y))
    problem.require_valid()
    return problem


def scatter_for_curve(fit: Fit, X: Any, y: Any, ax: Any) -> tuple[Any, np.ndarray]:
    """Draw the data of a fit of one input. Returns the axes and the x values for a curve."""
    problem = _observed(fit, X, y, mapped=False)
    if problem.n_features != 1 or fit.predictor.encoder.coded_levels():
        raise ValueError("A line needs a fit of one numeric input column. For others, use plot.predicted")
    x = problem.design.dense()[:, 0]
    ax = style.axes(ax, (fit.input_names or ("x",))[0], fit.target_names[0])
    style.scatter(ax, x, problem.y[:, 0], "data")
    return ax, np.linspace(float(x.min()), float(x.max()), _CURVE_POINTS)


def line(fit: Fit, X: Any, y: Any, ax: Any = None) -> Any:
    """The data with the fitted line or curve, for a fit of one input column."""
    ax, grid = scatter_for_curve(fit, X, y, ax)
    ax.plot(grid, drawable(fit.predict(grid)), color=style.MODEL, lw=2, label="fit")
    ax.legend(frameon=False)
    return ax


def cost(fits: Runs, ax: Any = None) -> Any:
    """Cost against iteration on a log axis: for one run, a list of runs, or a mapping from labels to runs."""
    histories = {label: require_history(fit) for label, fit in labelled(fits).items()}
    ax = style.axes(ax, "iteration", "cost J(θ)")
    for label, history in histories.items():
        ax.plot(history.step, drawable(history.cost.reshape(len(history.step), -1).sum(axis=1)), label=label)
    if any(history.cost.any() for history in histories.values()):
        ax.set_yscale("log")
    ax.legend(frameon=False)
    return ax


def _fitted_and_actual(fit: Fit, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    problem = _observed(fit, X, y)
    return drawable(fit.predictor.mean(problem.design, checked=False)[:, 0]), problem.y[:, 0]


def predicted(fit: Fit, X: Any, y: Any, ax: Any = None) -> Any:
    """Predicted against actual values, with the diagonal on which they would agree."""
    fitted, actual = _fitted_and_actual(fit, X, y)
    ax = style.axes(ax, f"actual {fit.target_names[0]}", f"predicted {fit.target_names[0]}")
    style.scatter(ax, actual, fitted)
    ax.plot(*[[actual.min(), actual.max()]] * 2, color=style.GUIDE, ls="--", lw=1, label="predicted = actual")
    ax.legend(loc="upper left", **style.LEGEND)
    return ax


def residuals(fit: Fit, X: Any, y: Any, ax: Any = None) -> Any:
    """Actual minus predicted values, against the predicted ones."""
    fitted, actual = _fitted_and_actual(fit, X, y)
    ax = style.axes(ax, f"predicted {fit.target_names[0]}", "actual − predicted")
    style.scatter(ax, fitted, actual - fitted)
    ax.axhline(0, color=style.GUIDE, ls="--", lw=1, label="no error")
    ax.legend(loc="upper left", **style.LEGEND)
    return ax


def basis(features: FeatureMap | Fit, X: Any, ax: Any = None) -> Any:
    """Each basis function's output: against x for one input column, and against the row for several."""
    feature_map = features.features if isinstance(features, Fit) else features
    if not isinstance(feature_map, FeatureMap):
        raise ValueError("plot.basis needs a feature map, or a fit that was made with features=")
    X = features.predictor.read(X).design.map_inputs() if isinstance(features, Fit) else real_matrix(X, "X")
    one_input = X.shape[1] == 1
    X = np.linspace(float(X.min()), float(X.max()), _CURVE_POINTS)[:, None] if one_input else X
    outputs = feature_map.transform(X)
    names = feature_map.names(["x"] if one_input else [f"x{j}" for j in range(X.shape[1])])
    ax = style.axes(ax, "x" if one_input else "row", "output")
    for name, output in zip(names, outputs.T, strict=True):
        ax.plot(
            X[:, 0] if one_input else np.arange(len(X)), drawable(output), "-" if one_input else ".", ms=3, label=name
        )
    if len(names) <= 10:
        ax.legend(frameon=False, fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
