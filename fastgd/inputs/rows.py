"""The targets and weights of some rows, and which of those rows count."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .audit import Audit, Suspect
from .beside import Beside
from .integers import LargeIntegers, large_columns, may_be_large


def gap_counts(values: np.ndarray, name: str, names: list[str] | None = None) -> dict[str, int]:
    counts = np.isnan(values).reshape(len(values), -1).sum(axis=0).tolist()
    if names:
        return dict(zip(map(repr, names), counts, strict=True))
    return {f"column {j} of {name}" if len(counts) > 1 else name: count for j, count in enumerate(counts)}


class Rows(NamedTuple):
    """y is a matrix and the weights a vector. Of the `skipped` rows, `n_dropped` are incomplete."""

    target: Beside
    weight: Beside | None
    y: np.ndarray
    weights: np.ndarray | None
    skipped: np.ndarray | None = None
    n_dropped: int = 0
    labels: Mapping[str, list[Any]] = {}  # the label columns of each option

    def kept(self, values: np.ndarray) -> np.ndarray:
        return values if self.skipped is None else values[~self.skipped]

    def named(self) -> list[tuple[str, np.ndarray]]:
        """The kept values of those targets and weights that have names."""
        named = list(zip(self.target.names, self.kept(self.y).T, strict=True)) if self.target.names else []
        if self.weight and self.weight.names and self.weights is not None:
            named.append((self.weight.names[0], self.kept(self.weights)))
        return named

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

    def large_integers(self, inputs: dict[str, np.ndarray], row: int) -> dict[Hashable, Suspect]:
        """The evidence against these large inputs and any large targets."""
        columns, target = inputs, self.target
        if target.table and target.names:
            columns = inputs | target.table.large_columns(target.names, row)
        elif may_be_large(target.given):
            columns = inputs | large_columns(target.given, self.y[row], "y")
        if not columns:
            return {}
        if not (used := self._used()).all():
            columns = {label: column[used] for label, column in columns.items()}
        return {LargeIntegers: LargeIntegers.of(columns)}

    def audit_of_none(self, input_gaps: dict[str, int]) -> Audit:
        """The audit where every row is dropped or has no weight."""
        gaps = input_gaps | gap_counts(self.y, "y", self.target.names)
        if self.weight and self.weights is not None:
            gaps |= gap_counts(self.weights, "sample_weight", self.weight.names)
        return Audit(len(self.y), self.n_dropped, gaps=gaps)
