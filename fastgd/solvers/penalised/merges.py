"""From the summaries of the folds to those of all but each one, and of all."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.summary import Summary, column_norms
from ...passes.gram import DOUBLE, lapack_cholesky
from ...passes.summarise import RESUME_LIMIT
from ...support.blas import upper_products
from ..refine import residual_is_blurred

_FEWEST_COLUMNS = 100  # from which adding Gram matrices is faster than merging factors


class Merged(NamedTuple):
    """`gram`, if it is at hand, is the upper triangle of the products of the centred columns at norm 1."""

    summary: Summary
    gram: np.ndarray | None = None


def _merged(*parts: Summary | None) -> Summary:
    return Summary.merge(*filter(None, parts))


class Merges:
    """By the parts' Gram matrices where that is accurate enough, and otherwise by QR of their factors."""

    def __init__(self, parts: Sequence[Summary]) -> None:
        self._parts, self._size = parts, parts[0].size
        self._origin = parts[0].moments.mean
        self._scale = np.max([part.moments.centred for part in parts], axis=0)
        self._scale[self._scale == 0] = 1.0
        self._has_grams = self._size >= _FEWEST_COLUMNS and all(part.gram_error for part in parts)

    @cached_property
    def _before(self) -> list[Summary | None]:
        return [None, *itertools.accumulate(self._parts, _merged)]

    @cached_property
    def _after(self) -> list[Summary | None]:
        return [None, *itertools.accumulate(self._parts[:0:-1], _merged)][::-1]

    def _sums_of(self, part: Summary) -> np.ndarray:
        """Laid out as `Gram.sums`."""
        size, rows = self._size, part.about(self._origin)
        rows /= self._scale
        sums = np.zeros((size + 1, len(self._origin)))
        sums[:size, :size] = upper_products(rows[:, :size])
        sums[:size, size:] = np.einsum("ij,it->jt", rows[:, :size], rows[:, size:])
        sums[-1, size:] = column_norms(rows[:, size:]) ** 2 + (part.residual / self._scale[size:]) ** 2
        return sums

    @cached_property
    def _sums(self) -> list[np.ndarray]:
        return [self._sums_of(part) for part in self._parts]

    @cached_property
    def _total(self) -> np.ndarray:
        return sum(self._sums[1:], self._sums[0])

    def _from_sums(self, sums: np.ndarray, parts: Sequence[Summary]) -> Merged | None:
        """The sums were found by subtraction, so their rounding is that of the total."""
        size, factor = self._size, sums.copy()
        if not lapack_cholesky(factor, size, sums.shape[1]):
            return None
        summary = parts[0].replace(
            origin=self._origin,
            factor=factor[:size] * self._scale,
            residual=np.sqrt(factor[-1, size:].clip(0)) * self._scale[size:],
            weight=sum(part.weight for part in parts),
            n_rows=sum(part.n_rows for part in parts),
            precision=np.max([part.precision for part in parts], axis=0),
        )
        squares = np.r_[self._total.diagonal()[1:size], self._total[-1, size:]]
        norms = summary.moments.centred[1:] / self._scale[1:]
        if not norms.all():
            return None
        summary.gram_error = DOUBLE.error * summary.growth * float(np.max(squares / norms**2))
        if summary.gram_error > RESUME_LIMIT or not summary.clearly_independent or residual_is_blurred(summary):
            return None
        norms, means = norms[: size - 1], factor[0, 1:size]
        return Merged(summary, (sums[1:size, 1:size] - np.outer(means, means)) / norms / norms[:, None])

    def without(self, f: int) -> Merged:
        others = [*self._parts[:f], *self._parts[f + 1 :]]
        quick = self._has_grams and self._from_sums(self._total - self._sums[f], others)
        return quick or Merged(_merged(self._before[f], self._after[f]))

    def whole(self) -> Merged:
        quick = self._has_grams and self._from_sums(self._total, self._parts)
        return quick or Merged(_merged(self._before[-1]))
