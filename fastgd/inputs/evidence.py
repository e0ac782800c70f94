"""Gather the `Audit` of one chunk. Ordinary data is cleared by its dtype, or by a single row."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..core.design import Dense, Sparse
from .audit import Audit, Suspect
from .integers import LargeIntegers, large_columns, may_be_large


class Beside(NamedTuple):
    """y or the weights. If they have `names`, their `source` is a Frame, and otherwise what the caller gave."""

    values: np.ndarray
    names: list[str] | None
    source: Any


def _gap_counts(values: np.ndarray, name: str, names: list[str] | None = None) -> dict[str, int]:
    counts = np.isnan(values).reshape(len(values), -1).sum(axis=0).tolist()
    if names:
        return dict(zip(map(repr, names), counts, strict=True))
    return {f"column {j} of {name}" if len(counts) > 1 else name: count for j, count in enumerate(counts)}


class Rows(NamedTuple):
    """y as a matrix, the weights as a vector, the rows that are left out, and how many of those are incomplete."""

    y: np.ndarray
    weights: np.ndarray | None
    skipped: np.ndarray | None = None
    n_dropped: int = 0

    def _used(self) -> np.ndarray:
        used = np.ones(len(self.y), bool) if self.weights is None else self.weights > 0
        return used if self.skipped is None else used & ~self.skipped

    def first_used(self) -> int | None:
        """The first row that counts in the fit."""
        if not len(self.y):
            return None
        if (self.weights is None or self.weights[0] > 0) and (self.skipped is None or not self.skipped[0]):
            return 0
        used = self._used()
        return int(used.argmax()) if used.any() else None

    def large_integers(self, inputs: dict[str, np.ndarray], target: Beside, row: int) -> dict[Hashable, Suspect]:
        """The evidence against these large inputs and any large targets."""
        columns = inputs
        if target.names:
            columns = inputs | target.source.large_columns(target.names, row)
        elif may_be_large(target.source):
            columns = inputs | large_columns(target.source, self.y[row], "y")
        if not columns:
            return {}
        if not (used := self._used()).all():
            columns = {label: column[used] for label, column in columns.items()}
        return {LargeIntegers: LargeIntegers.of(columns)}

    def audit_of_none(self, input_gaps: dict[str, int], target: Beside, weight: Beside | None) -> Audit:
        """The audit where no row counts."""
        if not self.n_dropped:
            return Audit(len(self.y))
        gaps = input_gaps | _gap_counts(self.y, "y", target.names)
        if weight and self.weights is not None:
            gaps |= _gap_counts(self.weights, "sample_weight", weight.names)
        return Audit(len(self.y), self.n_dropped, gaps=gaps)


def audit_array(X: Any, design: Dense | Sparse, target: Beside, weight: Beside | None, rows: Rows) -> Audit:
    """`design` is X with all its rows."""
    row = rows.first_used()
    if row is None:
        return rows.audit_of_none(_gap_counts(design.dense(), "X") if rows.n_dropped else {}, target, weight)
    inputs = large_columns(X, design.rows(row, row + 1)[0], "X") if may_be_large(X) else {}
    return Audit(len(rows.y), rows.n_dropped, rows.large_integers(inputs, target, row))
