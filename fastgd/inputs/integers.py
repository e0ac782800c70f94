"""Find integers so large for their spread that float64 would round the differences between them away."""

import numbers
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from ..core.design import original_cells

_EXACT_UP_TO = 2.0**53
LARGE = _EXACT_UP_TO / 2  # a column with one value below this is exact, or else has an immense spread
_MATERIAL = 1e-5  # of a range: nanosecond timestamps must span 26 ms
_SAMPLED_ROWS = 8


def may_be_large(value: Any) -> bool:
    """Whether an array-like has a type that can hold such integers."""
    dtype = getattr(value, "dtype", None)
    return not isinstance(dtype, np.dtype) or (dtype.kind in "iuO" and dtype.itemsize == 8)


def large_columns(value: Any, one_row: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """The unrounded columns of an array-like that are large in this row, by label."""
    large = np.flatnonzero(np.abs(one_row, dtype=np.float64) >= LARGE)
    if not len(large):
        return {}
    labels = [f"column {j} of {name}" for j in large] if len(one_row) > 1 else [name]
    return dict(zip(labels, original_cells(value, large).T, strict=True))


def _is_whole(column: np.ndarray) -> bool:
    if column.dtype == object:
        return all(isinstance(cell, numbers.Integral | Decimal) and cell == cell for cell in column)
    return column.dtype.kind in "iu"


def _leads(columns: list[np.ndarray], rows: list[int]) -> np.ndarray:
    """The greatest of column i − column j over these rows, as Python integers."""
    cells = np.array([[int(column[row]) for column in columns] for row in rows], dtype=object)
    return np.array([(cells[:, [i]] - cells).max(axis=0) for i in range(len(columns))])


def _rows_of_extremes(first: np.ndarray, second: np.ndarray) -> list[int]:
    """Where first − second is least and greatest. Measured from its first row, a narrow range cannot wrap."""
    first, second = (column.view(np.int64) if column.dtype == np.uint64 else column for column in (first, second))
    difference = first - second
    difference -= difference[0]
    return [int(difference.argmin()), int(difference.argmax())]


class LargeIntegers(NamedTuple):
    """`leads[i, j]` is the greatest of column i − column j, or enough to show that their difference varies widely.

    A last column of zeros makes each column's own range one of these differences.
    """

    labels: list[str]
    leads: np.ndarray

    @classmethod
    def of(cls, labelled: dict[str, np.ndarray]) -> LargeIntegers:
        """A few rows show that most ranges are wide, so only the others are measured in full."""
        n_rows = len(next(iter(labelled.values())))
        labels = [label for label, column in labelled.items() if _is_whole(column)]
        columns = [*(labelled[label] for label in labels), np.broadcast_to(np.int64(0), n_rows)]
        rows = np.linspace(0, n_rows - 1, min(n_rows, _SAMPLED_ROWS), dtype=int).tolist()
        for i, j in cls(labels, _leads(columns, rows))._narrow_pairs():
            rows += _rows_of_extremes(columns[i], columns[j])
        return cls(labels, _leads(columns, list(set(rows))))

    def _steps(self) -> np.ndarray:
        """The distance between neighbouring floats in each column, or 0 where it is held exactly."""
        sizes = np.maximum(self.leads[:, -1], self.leads[-1])
        return np.where(sizes > _EXACT_UP_TO, np.spacing(sizes.astype(np.float64)), 0.0)

    def _narrow_pairs(self) -> list[list[int]]:
        ranges, steps = self.leads + self.leads.T, self._steps()
        return np.argwhere(np.triu(_MATERIAL * ranges < np.maximum.outer(steps, steps), 1)).tolist()

    def _among(self, labels: list[str]) -> np.ndarray:
        kept = [*map(self.labels.index, labels), len(self.labels)]
        return self.leads[np.ix_(kept, kept)]

    def merge(self, later: LargeIntegers) -> LargeIntegers:
        labels = [label for label in self.labels if label in later.labels]
        return LargeIntegers(labels, np.maximum(self._among(labels), later._among(labels)))

    def require_innocent(self) -> None:
        zeros = len(self.labels)
        for i, j in sorted(self._narrow_pairs(), key=lambda pair: pair[1] != zeros):
            spread = self.leads[i, j] + self.leads[j, i]
            if not spread:  # a constant has nothing to lose
                continue
            if j == zeros:
                subject = f"The integers in {self.labels[i]} span only {spread:,}"
                remedy = f"Subtract an origin first, such as {-self.leads[j, i]}"
            else:
                subject = f"The difference of the integers in {self.labels[i]} and {self.labels[j]} spans {spread:,}"
                remedy = "Subtract an origin from both first, or replace one by the difference"
            step = self._steps()[[i, j]].max()
            raise ValueError(f"{subject}, but float64 rounds them to multiples of {step:,.0f}. {remedy}")
