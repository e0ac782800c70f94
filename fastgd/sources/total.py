"""The running total of a source that is read in chunks."""

from typing import Any, NamedTuple

import numpy as np

from ..descent.scaling import column_extent, widest
from ..inputs import read_problem
from ..schema import Schema
from ..solvers.direct import standalone_summary
from ..solvers.summarise import STREAM_LIMIT, NoWeightError
from ..summary import Summary

_WAITING_ROWS = 256


class Total(NamedTuple):
    """What some chunks add up to. Small summaries wait in `parts`, as merging many costs little more than two."""

    schema: Schema
    parts: tuple[Summary, ...] = ()
    n_dropped: int = 0
    extent: np.ndarray | None = None

    def merge(self, other: "Total") -> "Total":
        n_dropped = self.n_dropped + other.n_dropped
        if not (self.parts and other.parts):
            return (other if other.parts else self)._replace(n_dropped=n_dropped)
        for field in ("n_inputs", "columns", "levels", "features", "targets"):
            ours, theirs = getattr(self.schema, field), getattr(other.schema, field)
            if (ours or None) != (theirs or None):
                raise ValueError(
                    f"These chunks cannot be combined: their {field} differ ({ours!r:.100} and {theirs!r:.100})"
                )
        if len(self.parts[0].residual) != len(other.parts[0].residual):
            raise ValueError(
                f"y has {len(other.parts[0].residual)} columns, but earlier chunks had {len(self.parts[0].residual)}"
            )
        extent = None if self.extent is None or other.extent is None else widest(self.extent, other.extent)
        parts = self.parts + other.parts
        if len(parts) * parts[0].size > _WAITING_ROWS:
            parts = (Summary.merge(*parts),)
        return Total(self.schema, parts, n_dropped, extent)

    def require_summary(self) -> Summary:
        if not self.parts:
            raise ValueError("There are no rows to fit: none was given, or none is complete and has positive weight")
        return Summary.merge(*self.parts)


def total_of(
    schema: Schema, X: Any, y: Any, weights: Any, categorical: Any, method: str, extent: bool = False
) -> Total:
    """Summarise one chunk, with the accuracy of Householder QR."""
    learnt, problem, n_dropped = read_problem(schema, X, y, weights, categorical)
    if problem.n_rows == 0:
        return Total(schema, n_dropped=n_dropped)
    try:
        summary = standalone_summary(problem, 0 if method in ("qr", "svd") else STREAM_LIMIT)
    except NoWeightError:
        return Total(schema, n_dropped=n_dropped)
    return Total(learnt, (summary,), n_dropped, column_extent(problem) if extent else None)
