"""Pictures by which to judge a fit: its residuals, and the intervals of its coefficients."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # its submodules load on first use
from matplotlib.colors import LinearSegmentedColormap

from ..errors import Message
from ..results.fit import Fit
from . import style
from .charts import require_one_target

_MOST_POINTS = 5000
_MOST_COEFFICIENTS = 100
_INCHES_PER_COEFFICIENT = 0.2
_MARKERS = "osD"  # for the most influential rows
_DENSITY = LinearSegmentedColormap.from_list("density", ["#9db9d9", style.DATA, "#0f2540"])
_GUIDE: dict[str, Any] = {"color": style.GUIDE, "ls": "--", "lw": 1}


def _cloud(ax: Any, x: np.ndarray, y: np.ndarray) -> None:
    """Points, or if they are many, cells that darken with their count. A lone outlier still shows."""
    if len(x) <= _MOST_POINTS:
        style.scatter(ax, x, y)
    else:
        ax.hexbin(x, y, gridsize=90, bins="log", mincnt=1, cmap=_DENSITY, linewidths=0.2)


def _normal_quantiles(ax: Any, values: np.ndarray) -> None:
    n = len(values)
    ranks = np.arange(n)
    if n > _MOST_POINTS:  # even steps along the axis keep every point of the far tails
        reach = scipy.special.ndtri(0.5 / n)
        ranks = np.unique((n * scipy.special.ndtr(np.linspace(reach, -reach, _MOST_POINTS))).astype(int))
    ax.plot(scipy.special.ndtri((ranks + 0.5) / n), np.sort(values)[ranks], "o", ms=3.5, mew=0, color=style.DATA)
    ax.axline((0, 0), slope=1, label="normal errors", **_GUIDE)
    ax.legend(loc="upper left", **style.LEGEND)


def _mark(ax: Any, x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> None:
    for marker, *point, row in zip(_MARKERS, x, y, rows, strict=False):
        ax.plot(*point, marker, ms=7, mfc="none", color=style.MODEL, label=f"row {row}")


def diagnostics(fit: Fit, X: Any, y: Any = None, sample_weight: Any = None, axes: Sequence[Any] | None = None) -> Any:
    """Three panels of studentized residuals: against predictions, against normal quantiles and against leverage."""
    require_one_target(fit)
    if axes is not None and len(axes) != 3:
        raise ValueError(f"plot.diagnostics draws on 3 axes, but got {len(axes)}")
    found = fit.diagnose(X, y, sample_weight)
    rows = np.flatnonzero(np.isfinite(found.studentized))
    if not len(rows):
        raise ValueError("No row has a studentized residual: the fit leaves no noise to compare it with")
    figures = fit.predict(X, unseen="nan"), found.leverage, found.studentized, found.cooks
    fitted, leverage, studentized, cooks = (np.ravel(values)[rows] for values in figures)

    panels = style.figure_to_show(3).subplots(1, 3) if axes is None else axes
    for ax, label in zip(panels, (f"predicted {fit.target_names[0]}", "normal quantile", "leverage"), strict=True):
        style.axes(ax, label, "studentized residual")
    _normal_quantiles(panels[1], studentized)
    influential = np.argsort(-cooks)[: len(_MARKERS)]
    for ax, x in ((panels[0], fitted), (panels[2], leverage)):
        _cloud(ax, x, studentized)
        _mark(ax, x[influential], studentized[influential], rows[influential])
        ax.axhline(0, **_GUIDE)
        ax.locator_params(axis="x", nbins=6)
    panels[2].legend(title="largest Cook's distance", title_fontsize="small", **style.LEGEND)
    return panels


def _places(fit: Fit, names: Sequence[str] | None) -> list[int]:
    place_of = {name: place for place, name in enumerate(fit.theta_names)}
    chosen = fit.feature_names if names is None else [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in chosen if name not in place_of]:
        raise ValueError(f"The fit has no coefficient named {unknown[0]!r}. See theta_names")
    if not 0 < len(chosen) <= _MOST_COEFFICIENTS:
        raise ValueError(f"A plot holds 1 to {_MOST_COEFFICIENTS} coefficients, not {len(chosen)}. Choose with names=")
    return [place_of[name] for name in chosen]


def coefficients(fit: Fit, names: Sequence[str] | None = None, alpha: float = 0.05, ax: Any = None) -> Any:
    """The slopes, or the named entries of θ, with their intervals of confidence 1 − alpha. Each target has a colour."""
    if (bounds := fit.conf_int(alpha)) is None:
        raise ValueError(Message("This fit has no intervals: ", fit.no_inference or ""))
    places, k, is_new = _places(fit, names), len(fit.target_names), ax is None
    theta, bounds = fit.theta[places].reshape(-1, k), bounds[places].reshape(-1, k, 2)
    kind = fit.record.sandwich.name if fit.record.sandwich else "classical"
    ax = style.axes(ax, f"coefficient and {100 * (1 - alpha):g}% interval\n{kind}", "")
    if is_new:
        ax.figure.set_figheight(max(style.PANEL_INCHES[1], 1 + _INCHES_PER_COEFFICIENT * len(places)))
    lines = np.arange(len(places))
    for t, target in enumerate(fit.target_names):
        heights, color = lines + 0.6 * (t - (k - 1) / 2) / k, style.DATA if k == 1 else f"C{t}"
        ax.hlines(heights, *bounds[:, t].T, color=color, lw=1.5)
        ax.plot(theta[:, t], heights, "o", ms=4, color=color, label=target)
    known = np.isfinite(bounds).all(axis=(1, 2))
    all_names = fit.theta_names
    labels = [all_names[j] + ("" if has else " (no interval)") for j, has in zip(places, known, strict=True)]
    ax.set_yticks(lines, labels, parse_math=False)
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.axvline(0, **_GUIDE)
    ax.locator_params(axis="x", nbins=6)
    if k > 1:
        ax.legend(**style.LEGEND)
    return ax
