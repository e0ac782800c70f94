"""The data of one least squares problem."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from ..errors import BadRowError, Message, OptionName
from ..kernels.triangular import EPS
from ..support.checks import require_finite
from .design import Design, take_rows

NO_WEIGHTS = np.empty(0)
_NO_LABELS: dict[str, Any] = {}


class Labels(NamedTuple):
    """Each row's place among the sorted `levels`."""

    name: str
    codes: np.ndarray
    levels: list[Any]

    def matchable(self) -> list[Any]:
        """The levels as keys. Python takes the two hours that a clock repeats for one, unless they are in UTC."""
        if not any(issubclass(kind, datetime) for kind in set(map(type, self.levels))):
            return self.levels
        return [level.astimezone(UTC) if getattr(level, "tzinfo", None) else level for level in self.levels]


def paired(first: np.ndarray, second: np.ndarray, n_second: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's place among the sorted pairs of codes that occur; and the first and the second code of those."""
    keys = first.astype(np.int64) * n_second + second
    if keys.max(initial=0) > 4 * len(keys):
        pairs, codes = np.unique(keys, return_inverse=True)
    else:
        is_used = np.bincount(keys) > 0
        pairs, codes = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[keys]
    return codes.astype(np.int32), *np.divmod(pairs, n_second)


class Problem:
    """X, the targets y (N × k) and optional weights. `width` counts the columns of [1 | X | y].

    `labels` has the columns of each option that sorts the rows into sets, such as "cluster".
    """

    def __init__(
        self, design: Design, y: np.ndarray, weights: np.ndarray | None, labels: Mapping[str, list[Labels]] = _NO_LABELS
    ) -> None:
        self.design, self.y, self.weights, self.labels = design, y, weights, labels
        self.n_rows, self.n_features = design.shape
        self.width = 1 + self.n_features + y.shape[1]

    def with_design(self, design: Design) -> Problem:
        return Problem(design, self.y, self.weights, self.labels)

    def expanded(self) -> Problem:
        """For a route that knows no codes."""
        design = self.design.expanded()
        return self if design is self.design else self.with_design(design)

    def trusting_whole_numbers(self) -> Problem:
        """Counts and years are exact in float32 too. Finding them takes a pass, so ask only where rank is in doubt."""
        coarse = self.design.precision > EPS
        if not (np.count_nonzero(coarse) and (whole := self.design.whole_columns(coarse)).any()):
            return self
        return self.with_design(self.design.with_precision(np.where(whole, EPS, self.design.precision)))

    def for_targets(self, targets: np.ndarray) -> Problem:
        if len(targets) == self.y.shape[1]:
            return self
        return Problem(self.design, self.y[:, targets], self.weights, self.labels)

    def take(self, rows: np.ndarray) -> Problem:
        """These rows, in rising order."""
        return Problem(
            self.design.take(rows), take_rows(self.y, rows), None if self.weights is None else self.weights[rows]
        )

    @property
    def n_weighted(self) -> int:
        return self.n_rows if self.weights is None else int(np.count_nonzero(self.weights))

    def weight_vector(self) -> np.ndarray:
        """The weights as contiguous float64, or an empty array."""
        return NO_WEIGHTS if self.weights is None else np.ascontiguousarray(self.weights, np.float64)

    def require_rows(self, n_targets: int | None = None) -> None:
        if n_targets not in (None, self.y.shape[1]):
            raise ValueError(f"y has {self.y.shape[1]} columns, but {n_targets} were expected")
        if self.n_rows == 0:
            raise ValueError("X has no rows, or no complete ones")

    def require_valid(self) -> None:
        """Name the first bad value. Passes call this only once a NaN has reached their sums."""
        self.design.require_finite()
        require_finite(self.y if self.y.shape[1] > 1 else self.y[:, 0], "y")
        if self.weights is not None:
            weights = OptionName("sample_weight")
            require_finite(self.weights, weights)
            negative = self.weights < 0
            if negative.any():
                row = negative.argmax()
                raise BadRowError(Message(weights, " is negative at row "), row, f": {self.weights[row]}")
