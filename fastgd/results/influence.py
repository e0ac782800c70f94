"""Each row's residual and leverage, and its place in coordinates in which XᵀWX is the identity."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.problem import Problem
from ..errors import Message, Option
from ..passes.centred import CentredRows
from ..passes.pieces import Pieces
from ..solvers.coded.net import Net
from .geometry import Geometry
from .record import Record

ALL_LEVERAGE = 1 - 1e-9  # from here a row is fitted whatever its target


class Whitening(NamedTuple):
    """For targets that share a basis. Both matrices have a row for the constant and one for each covered feature.

    `of_rows` takes [1 | x − origin] to white coordinates, and `to_parameters` those to ŷ at the mean and the slopes.
    """

    targets: np.ndarray
    of_rows: np.ndarray
    to_parameters: np.ndarray


class Influence:
    """Reads a fit's rows again. Nothing is subtracted but origins, so that timestamps keep their digits."""

    def __init__(self, record: Record, rows: Pieces) -> None:
        solution = record.solution
        summary, eliminated = solution.summary, solution.eliminated
        if summary is None:
            raise ValueError(
                Message("This needs a factor of X, which this route does not build. ", Option("method", "qr"), " does")
            )
        self.size, has_constant = summary.size, record.model.intercept and not eliminated
        self.origin = summary.origin * has_constant
        offset = summary.factor[0] / summary.factor[0, 0] * has_constant
        self._net = Net(rows, eliminated.covered) if eliminated else None

        slopes = solution.theta[1:][eliminated.covered] if eliminated else solution.theta[1:]
        level = offset[self.size :] - offset[1 : self.size] @ slopes
        self._to_residuals = np.vstack([-level, -slopes, np.eye(slopes.shape[1])])
        self.whitenings = []
        for targets, basic, inverse in Geometry(summary, record.model.intercept or bool(eliminated)).breads():
            to_parameters = np.zeros((self.size, has_constant + len(basic)))
            to_parameters[1 + basic, has_constant:] = inverse
            to_parameters[0, :has_constant] = 1 / math.sqrt(summary.weight)
            of_rows = to_parameters.copy()
            of_rows[0] -= offset[1 : self.size] @ to_parameters[1:]
            self.whitenings.append(Whitening(targets, of_rows, to_parameters))

    def each_target(self) -> Iterator[tuple[int, Whitening]]:
        return ((t, whitening) for whitening in self.whitenings for t in whitening.targets.tolist())

    def require_leverage(self, purpose: str | Option) -> None:
        if self._net and self._net.n_terms > 1:
            raise ValueError(
                Message(purpose, " needs each row's leverage, which is not built for two or more absorbed columns")
            )

    def read(self, piece: Problem) -> PieceInfluence:
        net = self._net
        return PieceInfluence(self, piece, net.problem(piece) if net else piece, self._to_residuals, net)


class PieceInfluence:
    """`problem` has the covered features, net of any eliminated terms."""

    def __init__(
        self, whole: Influence, piece: Problem, problem: Problem, to_residuals: np.ndarray, net: Net | None
    ) -> None:
        self._piece, self._net, self.problem = piece, net, problem
        self.rows, self.to_residuals = CentredRows(problem, whole.origin), to_residuals

    @cached_property
    def residuals(self) -> np.ndarray:
        """y − ŷ, a row for each target."""
        residuals = np.empty((self.problem.y.shape[1], self.problem.n_rows))
        self.rows.each_product(self.to_residuals, lambda rows, block: np.copyto(residuals[:, rows], block))
        return residuals

    def padded(self, matrix: np.ndarray) -> np.ndarray:
        """With rows of zeros for the targets."""
        return np.vstack([matrix, np.zeros((self.problem.y.shape[1], matrix.shape[1]))])

    def leverage_of_blocks(self) -> Callable[[slice, np.ndarray], np.ndarray]:
        """A function of some rows and their white coordinates, transposed."""
        of_levels, weights = self._net.leverage(self._piece) if self._net else None, self.problem.weights

        def leverage(rows: slice, white: np.ndarray) -> np.ndarray:
            squares = np.einsum("ji,ji->i", white, white)
            if of_levels is not None:
                squares += of_levels[rows]
            return squares if weights is None else np.multiply(squares, weights[rows], out=squares)

        return leverage

    def leverage(self, whitening: Whitening) -> np.ndarray:
        leverage, of_block = np.empty(self.problem.n_rows), self.leverage_of_blocks()
        self.rows.each_product(
            self.padded(whitening.of_rows), lambda rows, white: np.copyto(leverage[rows], of_block(rows, white))
        )
        return leverage
