"""What a penalty does to the held-out error and to the slopes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..results.validation import CrossValidation
from . import style
from .charts import require_one_target

_MOST_NAMED, _MOST_DRAWN = 8, 200


def _mark_choice(ax: Any, penalties: np.ndarray, chosen: float, label: str | None) -> None:
    """A penalty of zero stands on a linear stretch at the left of the logarithmic axis."""
    if penalties[0] > 0:
        ax.set_xscale("log")
    else:
        least, greatest = np.log10(penalties[[1, -1]])
        ax.set_xscale("symlog", linthresh=10 ** np.floor(least), linscale=max((greatest - least) / 8, 0.5))
        ax.xaxis.get_major_locator().set_params(numticks=8)
    ax.axvline(chosen, color=style.MODEL, ls="--", lw=1, label=label)


def path(validation: CrossValidation, axes: Sequence[Any] | None = None) -> Any:
    """Two panels against the penalty: the held-out error within a standard error, and the slopes of all the rows."""
    if not isinstance(validation, CrossValidation):
        raise TypeError(f"plot.path draws the result of cross_validate, not {type(validation).__name__}")
    fit, found = validation.best, validation.path
    require_one_target(fit)
    option = fit.record.validation and fit.record.validation.chosen
    if not option:
        raise ValueError('There is one penalty, and so no path. Pass ridge="cv", lasso="cv" or a list')
    if axes is not None and len(axes) != 2:
        raise ValueError(f"plot.path draws on 2 axes, but got {len(axes)}")
    penalties, order = np.unique(found.penalties, return_index=True)
    mse, stderr, coef = found.mse[order].ravel(), found.stderr[order].ravel(), found.coef[order].reshape(len(order), -1)
    units, chosen = fit.record.solution.units, getattr(fit, option)
    coef = coef if units is None else coef * units

    left, right = panels = style.figure_to_show(2).subplots(1, 2) if axes is None else axes
    style.axes(left, option, "held-out MSE").plot(penalties, mse, color=style.DATA)
    left.fill_between(
        penalties, mse - stderr, mse + stderr, color=style.DATA, alpha=0.2, lw=0, label="± standard error"
    )
    _mark_choice(left, penalties, chosen, f"chosen: {chosen:g}, R² {np.ravel(validation.r2)[0]:.3f}")
    left.legend(**style.LEGEND)

    style.axes(right, option, "slope" if units is None else "slope per standard deviation")
    largest = np.argsort(-np.abs(coef[penalties >= chosen]).max(axis=0), kind="stable")[:_MOST_DRAWN]
    right.plot(penalties, coef[:, largest[_MOST_NAMED:]], color=style.GUIDE, alpha=0.4, lw=0.7)
    lines = right.plot(penalties, coef[:, largest[:_MOST_NAMED]])
    _mark_choice(right, penalties, chosen, None)
    for text in right.legend(lines, [fit.feature_names[j] for j in largest[:_MOST_NAMED]], **style.LEGEND).get_texts():
        text.set_parse_math(False)
    return panels
