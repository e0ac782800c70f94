"""The effects of all the categorical terms: some are eliminated, and the indicators of the others get a factor."""

from collections.abc import Sequence

import numpy as np
import scipy  # its submodules load on first use

from ...core.crossings import Crossings
from .elimination import Elimination

_FEW_COLUMNS = 16  # solved one by one, which wakes no BLAS threads to spin against the next pass
_DEPENDENT = 1e-10  # an indicator that keeps no more than this share of its weight lies in the span of the others


def _cholesky(gram: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """The upper factor, if every column is independent of those before it."""
    lower, failed = scipy.linalg.lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
    return None if failed or np.any(lower.diagonal() ** 2 <= _DEPENDENT * weights) else lower.T


def _independent(gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The places of a largest set of independent columns, in their order."""
    roots = np.sqrt(weights)
    _, order, rank, _ = scipy.linalg.lapack.dpstrf(gram / np.outer(roots, roots), tol=_DEPENDENT)
    return np.sort(order[:rank] - 1)


class LevelSystem:
    """Solves DᵀWD·effects = sums. `upper` is the factor of the `kept` levels, net of the eliminated terms.

    Each factored term's heaviest level is held at zero. A rare baseline in its place would cost digits.
    """

    def __init__(self, crossings: Crossings, eliminated: Sequence[int], factored: Sequence[int]) -> None:
        self.crossings, self.factored = crossings, list(factored)
        self.elimination = Elimination(crossings, eliminated or [crossings.constant])
        self.levels = crossings.levels(factored)
        self.kept, self.upper = np.empty(0, int), np.empty((0, 0))
        if not factored:
            return
        weights = crossings.weights[self.levels]
        self._cross = crossings.block(self.elimination.terms, factored).tocsr()
        self._gram = gram = crossings.dense_block(factored)
        gram -= self.elimination.explained(self._cross, np.sqrt(weights))
        self._is_present = gram.diagonal() > _DEPENDENT * weights
        is_candidate, first = self._is_present.copy(), 0
        for term in factored:
            is_candidate[first + crossings.weights[crossings.of(term)].argmax()] = False
            first += crossings.sizes[term]
        kept = np.flatnonzero(is_candidate)
        while (upper := _cholesky(gram.take(kept, 0).take(kept, 1), weights[kept])) is None:
            independent = _independent(gram[np.ix_(kept, kept)], weights[kept])
            kept = kept[independent[: len(kept) - 1]]
        self.kept, self.upper = kept, upper

    def _solve_upper(self, right: np.ndarray, trans: str) -> np.ndarray:
        if not right.size:
            return right
        lower, transposed = self.upper.T, trans != "T"  # in LAPACK's order, so it is not copied
        if right.shape[1] > _FEW_COLUMNS:
            return scipy.linalg.solve_triangular(lower, right, int(transposed), lower=True, check_finite=False)
        return np.transpose(
            [scipy.linalg.blas.dtrsv(lower, column, lower=True, trans=transposed) for column in right.T]
        )

    def solve(self, sums: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """A row of effects for each level, from a row of sums. `norms` are those of the columns that were summed."""
        elimination, effects = self.elimination, np.zeros(sums.shape)
        eliminated = elimination.solve(sums[elimination.levels], norms)
        if len(self.kept):
            right = (sums[self.levels] - self._cross.T @ eliminated)[self.kept]
            effects[self.levels[self.kept]] = self._solve_upper(self._solve_upper(right, "T"), "N")
            eliminated = elimination.solve(sums[elimination.levels] - self._cross @ effects[self.levels], norms)
        effects[elimination.levels] = eliminated
        return effects

    def offsetting(self, sums: np.ndarray, effects: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """The eliminated terms' effects on columns with these sums, once the factored terms have these effects."""
        levels = self.elimination.levels
        right = sums[levels] - self._cross @ effects[self.levels] if self.factored else sums[levels]
        return self.elimination.solve(right, norms)

    def factor_columns(self, places: np.ndarray) -> np.ndarray:
        """The indicators at these places among `levels`, net of the eliminated terms, in the rows of `upper`."""
        is_kept = np.isin(places, self.kept)
        if not len(self.kept):
            return np.zeros((0, len(places)))
        columns = self.upper.take(np.searchsorted(self.kept, places), axis=1, mode="clip")
        others = places[~is_kept]
        columns[:, ~is_kept] = self._solve_upper(self._gram[np.ix_(self.kept, others)] * self._is_present[others], "T")
        return columns
