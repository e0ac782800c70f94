"""Newey and West's covariance. Bartlett's weights are those that sums over a moving window of lags + 1 rows give."""

import numpy as np

from ...core.problem import Problem
from ...errors import Message, OptionName
from ...passes.pieces import Pieces
from ..influence import Whitening
from .meat import Meat, Scores


class _Windows:
    """The Gram matrix of the moving sums of white scores, which must come in their order."""

    def __init__(self, lags: int, whitening: Whitening) -> None:
        size = whitening.of_rows.shape[1]
        self._lags, self._last, self._gram = lags, np.zeros((size, lags + 1)), np.zeros((size, size))

    def add(self, scores: np.ndarray) -> None:
        scores = np.hstack([self._last, scores])
        totals = np.cumsum(scores, axis=1)
        sums = totals[:, self._lags + 1 :] - totals[:, : -self._lags - 1]
        self._gram += sums @ sums.T
        self._last = scores[:, -self._lags - 1 :]

    def finished(self) -> np.ndarray:
        self.add(np.zeros((len(self._gram), self._lags)))
        return self._gram / (self._lags + 1)


def serially_correlated(scores: Scores, rows: Pieces, lags: int) -> Meat:
    """The pieces must be read in turn."""
    if lags >= scores.n_rows:
        raise ValueError(
            Message(OptionName("lags"), f" must be below the number of rows, {scores.n_rows:,}, not {lags:,}")
        )
    influence = scores.influence
    windows = {t: _Windows(lags, whitening) for t, whitening in influence.each_target()}

    def add_target(problem: Problem) -> None:
        piece = influence.read(problem)
        for t, whitening in influence.each_target():
            factors = scores.factors(piece, t)

            def add(block: slice, white: np.ndarray, own: _Windows = windows[t], factors: np.ndarray = factors) -> None:
                white = white * factors[block]
                own.add(white if problem.weights is None else white[:, problem.weights[block] > 0])

            piece.rows.each_product(piece.padded(whitening.of_rows), add, in_order=True)

    rows.total(add_target, lambda *_: None)
    name = f"HAC with {lags} lag{'' if lags == 1 else 's'}"
    return Meat(name, scores.n_rows - scores.rank, {t: own.finished() for t, own in windows.items()})
