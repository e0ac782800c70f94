"""Reading one run, a list of runs, or a mapping from labels to runs."""

from collections.abc import Mapping, Sequence

from ..core.solution import History
from ..results.fit import Fit

Runs = Fit | Sequence[Fit] | Mapping[str, Fit]


def labelled(runs: Runs) -> dict[str, Fit]:
    if isinstance(runs, Fit):
        return {"descent" if runs.history else "fit": runs}
    if not isinstance(runs, Mapping):
        runs = {f"run {number}": fit for number, fit in enumerate(runs, 1)}
    if not runs:
        raise ValueError("There are no runs to draw")
    for label, fit in runs.items():
        if not isinstance(fit, Fit):
            raise TypeError(f"Each run must be a Fit, but {label!r} is of type {type(fit).__name__}")
    return {str(label): fit for label, fit in runs.items()}


def require_history(fit: Fit) -> History:
    if fit.history is None:
        raise ValueError('This fit has no history. Make it with method="gd", history=True')
    return fit.history
