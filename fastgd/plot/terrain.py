"""The RSS of a two-parameter model as a surface or as contours, with the paths of descents across it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from ..fitting.cost import cost
from ..fitting.single import fit as fit_exactly
from ..inputs.reading import Data
from ..results.fit import Fit
from . import style
from .runs import Runs, labelled

_GRID = 121
_MARGIN = 0.2
_LEVELS = 16
_FARTHEST = 1e60  # a diverging path is drawn this far; beyond it the RSS overflows
_PATH = {"marker": "o", "ms": 3.5, "lw": 1.4, "zorder": 10}
_STAR = {"color": style.OPTIMUM, "marker": "*", "ms": 15, "mec": "black", "mew": 0.6, "ls": "", "zorder": 9}


@dataclass(frozen=True)
class Track:
    """One run's path across a terrain."""

    label: str
    color: str
    theta: np.ndarray
    rss: np.ndarray
    n_shown: np.ndarray  # how many of its points the run has reached at each of the terrain's steps


def _shared_problem(runs: dict[str, Fit], data: Data) -> Any:
    """The problem that all the runs solve."""
    for fit in runs.values():
        if fit.theta.shape not in ((2,), (2, 1)):
            raise ValueError(
                f"This picture needs a fit of exactly two parameters (θ₀ and θ₁), but it has {fit.theta.size}"
            )
    (first_label, first), *others = runs.items()
    problem = first.predictor.problem(data)
    for label, fit in others:
        if fit.fit_intercept != first.fit_intercept:
            difference = "fit_intercept"
        elif fit.ridge != first.ridge:
            difference = "ridge"
        elif not np.array_equal(fit.predictor.problem(data).design.dense(), problem.design.dense(), equal_nan=True):
            difference = "inputs or features"
        elif first.input_names and fit.input_names and fit.target_names != first.target_names:
            difference = "target"
        else:
            continue
        raise ValueError(
            f"Runs in one picture must fit the same model, but {first_label!r} and {label!r} differ in {difference}"
        )
    return problem


def _drawable_path(fit: Fit, optimum: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A run's iteration numbers and θ at each, until it strays too far to draw."""
    steps = fit.history.step if fit.history else np.zeros(1, int)
    theta = (fit.history.theta if fit.history else fit.theta).reshape(-1, 2)
    near = np.logical_and.accumulate(np.abs(theta).max(axis=1) < _FARTHEST * (1 + np.abs(optimum).max()))
    return steps[near], theta[near]


def _grid_around(points: np.ndarray, optimum: np.ndarray) -> tuple[np.ndarray, ...]:
    points = np.vstack([points, optimum])
    reach = np.maximum(np.ptp(points, axis=0), 0.5 * np.abs(optimum))
    reach = np.where(reach > 0, reach, 1.0)
    low = np.minimum(points.min(axis=0) - _MARGIN * reach, optimum - 0.6 * reach)
    high = np.maximum(points.max(axis=0) + _MARGIN * reach, optimum + 0.6 * reach)
    return np.meshgrid(*np.linspace(low, high, _GRID).T)


def _three_digits(value: float) -> str:
    """12,300 rather than 1.23e+04."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,g}"


class Terrain:
    """A grid of RSS values that holds the optimum and the runs' paths, or their first `n_steps` recorded steps."""

    def __init__(self, runs: dict[str, Fit], X: Any, y: Any, sample_weight: Any, n_steps: int | None = None) -> None:
        problem = _shared_problem(runs, Data(X, y, sample_weight))
        self.model = next(iter(runs.values()))
        data = problem.design.dense(), problem.y[:, 0]
        options: dict[str, Any] = {"fit_intercept": self.model.fit_intercept, "sample_weight": problem.weights}
        best = fit_exactly(*data, ridge=self.model.ridge, **options)
        self.optimum, self.least_rss = best.theta, best.rss
        weight = problem.n_rows if problem.weights is None else float(np.sum(problem.weights))

        def rss_at(theta: np.ndarray) -> Any:
            return 2 * weight * cost(*data, theta, **options)

        paths = {label: _drawable_path(fit, self.optimum) for label, fit in runs.items()}
        self.steps = np.unique(np.concatenate([steps for steps, _ in paths.values()]))[:n_steps]
        self.tracks = []
        for number, (label, (steps, theta)) in enumerate(paths.items()):
            n_shown = np.searchsorted(steps, self.steps, side="right")
            shown = theta[: n_shown.max(initial=0)]
            color = f"C{number}" if len(runs) > 1 else style.MODEL  # several runs get the colours of plot.cost
            self.tracks.append(Track(label, color, shown, rss_at(shown), n_shown))

        self.grid = _grid_around(np.vstack([track.theta for track in self.tracks]), self.optimum)
        self.rss = rss_at(np.stack(self.grid, axis=-1))
        self._power = 3 * int(np.log10(max(self.rss.max(), 1e-300)) // 3)  # long ticks would cover the axis label
        self._colormap = "viridis" if len(runs) == 1 else style.BACKDROP

    def heights(self, track: Track) -> np.ndarray:
        """A path on the surface, as rows of θ₀, θ₁ and height."""
        return np.vstack([track.theta.T, track.rss / 10.0**self._power])

    def draw_surface(self, ax: Any) -> tuple[Any, list[Any]]:
        """Returns the axes and each track's line."""
        ax = style.axes(ax, "θ₀", "θ₁", "3d")
        ax.computed_zorder = False
        unit = 10.0**self._power
        ax.plot_surface(*self.grid, self.rss / unit, rcount=30, ccount=30, cmap=self._colormap, alpha=0.7, lw=0)
        ax.plot(*self.optimum[:, None], [self.least_rss / unit], label="optimum", **_STAR)
        lines = [ax.plot(*self.heights(t), color=t.color, label=t.label, **_PATH)[0] for t in self.tracks]
        ax.set_zlabel(f"RSS / 1e{self._power}" if self._power else "RSS")
        style.fill_3d(ax)
        ax.legend(loc="upper left", **style.LEGEND)
        return ax, lines

    def draw_contour(self, ax: Any) -> tuple[Any, list[Any]]:
        """Returns the axes and each track's line."""
        ax = style.axes(ax, "θ₀", "θ₁")
        highest = max(self.rss.max(), 1e-300)
        lowest = min(max(self.rss.min() * 1.05, highest * 1e-5), highest / 1.01)
        levels = np.geomspace(lowest, highest, _LEVELS)
        positive = np.maximum(self.rss, np.finfo(float).tiny)  # a perfect fit's 0 has no logarithm
        contours = ax.contour(*self.grid, positive, levels=levels, norm=LogNorm(), cmap=self._colormap, linewidths=0.9)
        ax.clabel(contours, levels[1::2], fmt=_three_digits, fontsize=8, colors=style.INK)
        ax.plot(*self.optimum, label="optimum", **_STAR)
        lines = [ax.plot(*t.theta.T, color=t.color, label=t.label, **_PATH)[0] for t in self.tracks]
        key = Line2D([], [], color=contours.cmap(0.5), lw=0.9, label="equal RSS")
        ax.legend(handles=[*ax.get_legend_handles_labels()[0], key], loc="upper right", **style.LEGEND)
        return ax, lines


def surface(fit: Runs, X: Any, y: Any, ax: Any = None, *, sample_weight: Any = None) -> Any:
    """The RSS over (θ₀, θ₁) in 3-D, with the optimum and the path of each run. `ax` must be 3-D.

    `fit` is one run, a list of runs, or a mapping from labels to runs of one model.
    """
    return Terrain(labelled(fit), X, y, sample_weight).draw_surface(ax)[0]


def contour(fit: Runs, X: Any, y: Any, ax: Any = None, *, sample_weight: Any = None) -> Any:
    """Log-spaced contours of the RSS over (θ₀, θ₁), with their values, the optimum and the path of each run.

    `fit` is one run, a list of runs, or a mapping from labels to runs of one model.
    """
    return Terrain(labelled(fit), X, y, sample_weight).draw_contour(ax)[0]
