"""Open a fit that was saved in format 1."""

from typing import Any

import msgspec

from ...core.solution import Solution
from ...core.summary import Summary
from ..record import Record
from .decode import decode
from .form import Norm, Number


class _Moments(msgspec.Struct):
    table: tuple[list[Number], list[Norm], list[Norm], list[Number]]


class _Solution(msgspec.Struct):
    moments: _Moments
    summary: dict[str, Any] | None


class _Fit(msgspec.Struct):
    """The fields that format 2 changed. `decode` checks the others."""

    model: dict[str, Any]
    schema: dict[str, Any]
    solution: _Solution


def _in_format_2(fit: Any) -> dict[str, Any]:
    mean, centred, uncentred, noise = msgspec.convert(fit, _Fit).solution.moments.table
    moments = {name: value for name, value in fit["solution"]["moments"].items() if name != "table"}
    moments |= {"mean": mean, "centred": centred, "uncentred": uncentred, "noise": noise}
    summary = fit["solution"]["summary"]
    summary = None if summary is None else summary | {"sizes": None}
    return fit | {
        "sandwich": None,
        "log_weights": "nan",
        "library": "",
        "validation": None,
        "model": fit["model"] | {"lasso": 0.0, "nonnegative": False, "standardize": False},
        "schema": fit["schema"] | {"no_baseline": None, "booleans": None, "absorbed": [], "formula": None},
        "solution": fit["solution"]
        | {"moments": moments, "summary": summary, "spans_constant": False, "eliminated": None, "units": None},
    }


def _agreeing_with(solution: Solution, summary: Summary, intercept: bool) -> Summary:
    """The summary of targets of which the columns explain just what θ does, and leave the same residual."""
    slopes, size = solution.theta[1:], summary.size
    summary = summary.solved_by(slopes, solution.residual)
    if intercept:
        return summary
    # Without an intercept the means are one more row to fit.
    origin, factor = summary.origin.copy(), summary.factor.copy()
    origin[size:], factor[0, size:] = origin[1:size] @ slopes, factor[0, 1:size] @ slopes
    return summary.replace(origin=origin, factor=factor)


def migrate(fit: Any) -> Record:
    solution, model, schema, n_dropped, *_ = decode(_in_format_2(fit))
    if solution.method == "svd" and solution.summary and not model.ridge:
        # These fits dropped every direction as small as rounding, even one that explains the target. The rank
        # rule would keep that one, and so give a rank and errors that are not those of this θ.
        solution = solution._replace(summary=_agreeing_with(solution, solution.summary, model.intercept))
    return Record(solution, model, schema, n_dropped)
