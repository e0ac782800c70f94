"""The RSS of a two-parameter model as a surface or as contours, with a descent's path across it."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from ..fitting.cost import cost
from ..fitting.single import fit as fit_exactly
from ..inputs.reading import Data
from ..results.fit import Fit
from . import style

_GRID = 121
_MARGIN = 0.2
_LEVELS = 16
_FARTHEST = 1e60  # a diverging path is drawn this far; beyond it the RSS overflows
_PATH = {"color": style.MODEL, "marker": "o", "ms": 3.5, "lw": 1.4, "zorder": 10, "label": "descent"}
_STAR = {"color": style.OPTIMUM, "marker": "*", "ms": 15, "mec": "black", "mew": 0.6, "ls": "", "zorder": 9}


class Terrain:
    """A grid of RSS values that holds the optimum and the path, or its first `n_points`."""

    def __init__(self, fit: Fit, X: Any, y: Any, sample_weight: Any, n_points: int | None = None) -> None:
        if fit.theta.size != 2 or len(fit.theta) != 2:
            raise ValueError(
                f"This picture needs a fit of exactly two parameters (θ₀ and θ₁), but it has {fit.theta.size}"
            )
        problem = fit.predictor.problem(Data(X, y, sample_weight))
        data = problem.design.dense(), problem.y[:, 0]
        options: dict[str, Any] = {"fit_intercept": fit.fit_intercept, "sample_weight": problem.weights}
        best = fit_exactly(*data, ridge=fit.ridge, **options)
        weight = problem.n_rows if problem.weights is None else float(np.sum(problem.weights))

        path = (fit.history.theta if fit.history else fit.theta).reshape(-1, 2)[:n_points]
        self.path = path[
            np.logical_and.accumulate(np.abs(path).max(axis=1) < _FARTHEST * (1 + np.abs(best.theta).max()))
        ]
        self.optimum, self.least_rss = best.theta, best.rss
        points = np.vstack([self.path, best.theta])
        reach = np.maximum(np.ptp(points, axis=0), 0.5 * np.abs(best.theta))
        reach = np.where(reach > 0, reach, 1.0)
        low = np.minimum(points.min(axis=0) - _MARGIN * reach, best.theta - 0.6 * reach)
        high = np.maximum(points.max(axis=0) + _MARGIN * reach, best.theta + 0.6 * reach)
        self.grid = np.meshgrid(*np.linspace(low, high, _GRID).T)
        self.rss = 2 * weight * cost(*data, np.stack(self.grid, axis=-1), **options)
        self.path_rss = 2 * weight * cost(*data, self.path, **options)
        self._label = "descent" if fit.history else "fit"

    def draw_surface(self, ax: Any) -> tuple[Any, Any]:
        """Returns the axes and the path's line."""
        ax = style.axes(ax, "θ₀", "θ₁", "3d")
        ax.computed_zorder = False
        power = 3 * int(np.log10(max(self.rss.max(), 1e-300)) // 3)  # long tick labels would cover the axis label
        self._unit = 10.0**power
        ax.plot_surface(*self.grid, self.rss / self._unit, rcount=30, ccount=30, cmap="viridis", alpha=0.75, lw=0)
        ax.plot(*self.optimum[:, None], [self.least_rss / self._unit], label="optimum", **_STAR)
        (path,) = ax.plot(*self.heights(), **_PATH | {"label": self._label})
        ax.set_zlabel(f"RSS / 1e{power}" if power else "RSS")
        ax.locator_params(nbins=4)
        ax.view_init(elev=30, azim=-55)
        ax.set_box_aspect(None, zoom=0.9)
        return ax, path

    def heights(self) -> np.ndarray:
        """The path on the surface, as rows of θ₀, θ₁ and height."""
        return np.vstack([self.path.T, self.path_rss / self._unit])

    def draw_contour(self, ax: Any) -> tuple[Any, Any]:
        """Returns the axes and the path's line."""
        ax = style.axes(ax, "θ₀", "θ₁")
        highest = max(self.rss.max(), 1e-300)
        lowest = min(max(self.rss.min() * 1.05, highest * 1e-5), highest / 1.01)
        levels = np.geomspace(lowest, highest, _LEVELS)
        ax.contour(*self.grid, self.rss, levels=levels, norm=LogNorm(), cmap="viridis", linewidths=0.9)
        ax.plot(*self.optimum, label="optimum", **_STAR)
        (path,) = ax.plot(*self.path.T, **_PATH | {"label": self._label})
        ax.legend(loc="upper right", framealpha=0.9)
        return ax, path


def surface(fit: Fit, X: Any, y: Any, ax: Any = None, *, sample_weight: Any = None) -> Any:
    """The RSS over (θ₀, θ₁) in 3-D, with the optimum and the fit's path. `ax` must be 3-D."""
    return Terrain(fit, X, y, sample_weight).draw_surface(ax)[0]


def contour(fit: Fit, X: Any, y: Any, ax: Any = None, *, sample_weight: Any = None) -> Any:
    """Log-spaced contours of the RSS over (θ₀, θ₁), with the optimum and the fit's path."""
    return Terrain(fit, X, y, sample_weight).draw_contour(ax)[0]
