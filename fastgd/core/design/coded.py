"""Numeric columns beside categoricals that stay as codes, so that the cost of a row is the same for any levels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ...kernels.levels import add_effects
from ...kernels.triangular import EPS
from ...support.checks import require_complete
from .base import Dense, Design, NamedColumns
from .sparse import Sparse

_MOST_DENSE_INDICATORS = 200


class Term(NamedTuple):
    """A categorical column. Its indicators stand among the features from `first` on; an absorbed one has none."""

    n_levels: int
    first: int | None
    has_baseline: bool = True  # whether level 0 goes without an indicator

    @property
    def features(self) -> range:
        if self.first is None or not self.n_levels:  # a chunk without rows has no levels
            return range(0)
        return range(self.first, self.first + self.n_levels - self.has_baseline)


class Coded(Design):
    """`codes` is int32, with a row for each term. The numeric columns fill the places that the indicators leave."""

    def __init__(self, numeric: Design, codes: np.ndarray, terms: Sequence[Term], named: NamedColumns = ()) -> None:
        self.numeric, self.codes, self.terms, self.named = numeric, codes, tuple(terms), named
        self.features = numeric.features
        self.n_indicators = sum(len(term.features) for term in terms)
        self.shape = numeric.shape[0], numeric.shape[1] + self.n_indicators
        is_numeric = np.ones(self.shape[1], bool)
        for term in terms:
            is_numeric[term.features.start : term.features.stop] = False
        self.places = np.flatnonzero(is_numeric)
        self.precision = np.full(self.shape[1], EPS)
        self.precision[self.places] = numeric.precision

    @property
    def absorbs(self) -> bool:
        return any(term.first is None for term in self.terms)

    @property
    def sizes(self) -> list[int]:
        return [term.n_levels for term in self.terms]

    def _listed(self) -> list[tuple[Term, np.ndarray]]:
        return [(term, codes) for term, codes in zip(self.terms, self.codes, strict=True) if term.features]

    def rows(self, start: int, stop: int) -> np.ndarray:
        block = np.zeros((stop - start, self.shape[1]))
        block[:, self.places] = self.numeric.rows(start, stop)
        for term, codes in self._listed():
            rows = np.flatnonzero(codes[start:stop] >= term.has_baseline)
            block[rows, codes[start + rows] + (term.features.start - term.has_baseline)] = 1.0
        return block

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        product = self.numeric.times(coef[self.places], start, stop)
        for term, codes in self._listed():
            effects = np.zeros((term.n_levels, coef.shape[1]))
            effects[term.has_baseline :] = coef[term.features.start : term.features.stop]
            add_effects(codes[start:stop], effects, product)
        return product

    def _indicators(self, term: Term, codes: np.ndarray, sparse: bool) -> Any:
        if not sparse:
            return (np.arange(term.has_baseline, term.n_levels, dtype=np.int32)[:, None] == codes).view(np.uint8).T
        indicated = codes >= term.has_baseline
        starts = np.r_[0, np.cumsum(indicated)].astype(np.int32 if len(codes) < 2**31 else np.int64)
        arrays = np.ones(starts[-1]), codes[indicated] - term.has_baseline, starts
        return scipy.sparse.csr_array(arrays, (len(codes), len(term.features)))

    def indicator_matrix(self) -> Any:
        """X as a sparse matrix in which the numeric columns are empty."""
        listed, n_rows = self._listed(), self.shape[0]
        index = np.int32 if n_rows * len(listed) < 2**31 else np.int64
        columns, values = np.empty((n_rows, len(listed)), index), np.empty((n_rows, len(listed)))
        for j, (term, codes) in enumerate(listed):  # a baseline is a stored zero
            columns[:, j] = term.features.start + np.maximum(codes - term.has_baseline, 0)
            values[:, j] = codes >= term.has_baseline
        starts = np.arange(n_rows + 1, dtype=index) * len(listed)
        return scipy.sparse.csr_array((values.ravel(), columns.ravel(), starts), self.shape)

    def coded(self) -> Coded:
        return self

    def expanded(self) -> Design:
        if self.numeric.parts is None:
            return self
        sparse = self.n_indicators > _MOST_DENSE_INDICATORS
        columns = (column[:, None] for part in self.numeric.parts for column in part.T)
        parts = dict(zip(self.places.tolist(), columns, strict=True))
        parts |= {term.features.start: self._indicators(term, codes, sparse) for term, codes in self._listed()}
        ordered = [parts[place] for place in sorted(parts)]
        if not sparse:
            return Dense(ordered, self.shape[0], self.named)
        blocks = [scipy.sparse.csr_array(part, dtype=np.float64) for part in ordered]
        return Sparse(scipy.sparse.hstack(blocks, format="csr")).with_precision(self.precision).with_named(self.named)

    def stacked_on(self, others: Sequence[Any]) -> Coded:
        codes = np.concatenate([design.codes for design in (self, *others)], axis=1)
        return Coded(self.numeric.stacked_on([design.numeric for design in others]), codes, self.terms)

    def take(self, chosen: np.ndarray) -> Coded:
        return Coded(self.numeric.take(chosen), self.codes.take(chosen, axis=1), self.terms)

    def map_inputs(self) -> np.ndarray:
        return self.numeric.map_inputs()

    def require_finite(self) -> None:
        for name, column in self.named:
            require_complete(column, name)
        self.numeric.require_finite()
