"""All that a least squares problem has to say, in O(d²) numbers."""

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..kernels.triangular import EPS, inspect
from ..kernels.triangular import Moments as Moments

_FLOAT = np.dtype(np.float64)
_RANK_MARGIN = 10  # covers the shortfall of the condition estimate


@functools.lru_cache(maxsize=64)
def arithmetic_noise(n_columns: int, depth: int = 0) -> float:
    """The share of a centred column that `depth` folds may have changed.

    Rows that repeat make the same error again and again, in every column, so the columns' errors add up.
    """
    return EPS * (16 + 4 * math.sqrt(depth)) * math.sqrt(max(n_columns, 1))


def column_norms(matrix: np.ndarray, axis: int = 0) -> np.ndarray:
    """Euclidean norms whose squares may overflow or vanish."""
    moved = matrix.T if matrix.ndim == 2 and axis == 0 else matrix if axis == -1 else np.moveaxis(matrix, axis, -1)
    with np.errstate(over="ignore"):
        norms = np.sqrt(np.einsum("...i,...i", moved, moved, dtype=np.float64))[None]
        unsure = ~((norms > 1e-140) & (norms < 1e140))
        if unsure.any():
            norms[unsure] = np.hypot.reduce(moved[None][unsure], axis=-1, initial=0.0)
    return norms[0]


def fold(factor: np.ndarray, rows: np.ndarray, *, triangular: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The factor of [factor; rows] by Householder QR, and the norms of what is left of the targets."""
    lapack = scipy.linalg.lapack
    size = len(factor)
    overlap = size if triangular else 0
    block = 1 if size < 128 else 32  # blocking wakes BLAS threads, which then spin against the next pass
    upper, reflectors, blocks, _ = lapack.dtpqrt(overlap, block, factor[:, :size], rows[:, :size])
    top, left, _ = lapack.dtpmqrt(overlap, reflectors, blocks, factor[:, size:], rows[:, size:], trans="T")
    return np.ascontiguousarray(np.hstack([upper, top])), column_norms(left)


def moments_of_columns(moments: Moments, columns: np.ndarray) -> Moments:
    """The moments of these columns of [1 | X | y], in this order."""
    weight, n_rows, *vectors = moments
    return Moments(weight, n_rows, *(vector[columns] for vector in vectors))


def with_features(targets: Moments, features: Iterable[np.ndarray]) -> Moments:
    """The moments of [1 | X | y], from those of [1 | y] and the means, both norms and the noise of X."""
    weight, n_rows, *vectors = targets
    joined = (np.concatenate([outer[:1], inner, outer[1:]]) for outer, inner in zip(vectors, features, strict=True))
    return Moments(weight, n_rows, *joined)


class Sizes(NamedTuple):
    """The norms of the columns of [X | y] before something was partialled out. Their rounding stays that large."""

    centred: np.ndarray
    uncentred: np.ndarray


class Summary:
    """The triangular factor [R | z] of √w·[1 | X − origin | y − origin], and the residual norms.

    Row 0 holds the offset of the means from the origin, and the rows below it factor the centred data. A mean
    kept as origin plus offset loses no digits in a merge.

    `precision` is the rounding of X's columns, and `depth` counts the folds behind the factor. A factor from a
    Gram matrix, which squares the condition number, has a relative `gram_error`.
    """

    def __init__(
        self,
        origin: np.ndarray,
        factor: np.ndarray,
        residual: np.ndarray,
        weight: float,
        n_rows: int,
        precision: np.ndarray,
        depth: int = 0,
        gram_error: float = 0.0,
        sizes: Sizes | None = None,
    ) -> None:
        # The kernels trust these to be contiguous float64.
        self.origin, self.factor = np.asarray(origin, _FLOAT, "C"), np.asarray(factor, _FLOAT, "C")
        self.residual, self.precision = np.asarray(residual, _FLOAT, "C"), np.asarray(precision, _FLOAT, "C")
        self.weight, self.n_rows = weight, n_rows
        self.depth, self.gram_error, self.sizes = depth, gram_error, sizes
        self.size = len(factor)
        self.rounding = arithmetic_noise(len(precision), depth)
        width, work = len(origin), np.empty((1, self.size))
        self.moments = Moments(weight, n_rows, np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width))
        self.growth, self.drift, self.blur, self.closeness = inspect(
            self.factor, self.origin, self.residual, self.precision, self.rounding, self.moments, work
        )
        if sizes:
            self._take_noise_from(sizes)
        # Exactly constant columns aside, no direction comes near the rounding noise.
        self.clearly_independent = math.sqrt(self.growth * self.size) * self.blur * _RANK_MARGIN < 1

    def _take_noise_from(self, sizes: Sizes) -> None:
        moments, inputs = self.moments, slice(1, self.size)
        precision = np.r_[self.precision, np.full(len(self.residual), EPS)]
        moments.uncentred[1:] = sizes.uncentred
        moments.noise[1:] = 4 * precision * sizes.uncentred + self.rounding * sizes.centred
        varying = moments.centred[inputs] > 0
        self.blur = float(np.max(moments.noise[inputs][varying] / moments.centred[inputs][varying], initial=0.0))

    def fields(self) -> dict[str, Any]:
        """The arguments that rebuild this summary."""
        names = "origin", "factor", "residual", "weight", "n_rows", "precision", "depth", "gram_error", "sizes"
        return {name: getattr(self, name) for name in names}

    def replace(self, **changes: Any) -> Summary:
        return Summary(**self.fields() | changes)

    def about(self, origin: np.ndarray) -> np.ndarray:
        """The factor for another origin. Only its first row differs."""
        factor = self.factor.copy()
        factor[0] += factor[0, 0] * (self.origin - origin)
        return factor

    def merge(self, *others: Summary) -> Summary:
        """The summary of all these sets of rows, about their common mean."""
        if not others:
            return self
        parts = self, *others
        weights, means = np.array([part.weight for part in parts]), np.array([part.moments.mean for part in parts])
        heaviest = means[weights.argmax()]  # measured from here, a constant column stays exactly constant
        origin = heaviest + weights / weights.sum() @ (means - heaviest)
        rows = np.vstack([part.about(origin) for part in others])
        factor, left = fold(self.about(origin), rows, triangular=len(others) == 1)
        return Summary(
            origin,
            factor,
            np.hypot.reduce([left, *(part.residual for part in parts)]),
            float(weights.sum()),
            sum(part.n_rows for part in parts),
            np.max([part.precision for part in parts], axis=0),
            max(part.depth for part in parts) + 1,
            max(part.gram_error for part in parts),
            self.sizes,
        )

    def with_rows(self, values: np.ndarray, weights: np.ndarray, precision: np.ndarray) -> Summary:
        """With these rows of [X | y] too, at O(d²) each."""
        weight, mean = self.weight + float(weights.sum()), self.moments.mean
        origin = mean + np.append(0.0, (weights / weight) @ (values - mean[1:]))
        rows = np.column_stack([np.ones(len(values)), values - origin[1:]]) * np.sqrt(weights)[:, None]
        factor, left = fold(self.about(origin), rows)
        return self.replace(
            origin=origin,
            factor=factor,
            residual=np.hypot(self.residual, left),
            weight=weight,
            n_rows=self.n_rows + len(values),
            precision=np.maximum(self.precision, precision),
            depth=self.depth + 1,
        )

    def through_origin(self) -> Summary:
        """The summary for a model without an intercept: its first row and column are zero."""
        origin = np.zeros_like(self.origin)
        factor = self.about(origin)
        means = factor[:1].copy()
        means[0, 0] = factor[0] = 0.0
        factor, left = fold(factor, means)
        return self.replace(origin=origin, factor=factor, residual=np.hypot(self.residual, left))

    def solved_by(self, slopes: np.ndarray, residual: np.ndarray) -> Summary:
        """This summary made to agree with a refined solution, which is more accurate than its own."""
        factor = self.factor.copy()
        factor[1:, self.size :] = factor[1:, 1 : self.size] @ slopes
        return self.replace(factor=factor, residual=residual)

    def in_units(self, units: np.ndarray) -> Summary:
        """That of X / units."""
        divisors = np.concatenate([[1.0], units, np.ones(len(self.residual))])
        return self.replace(origin=self.origin / divisors, factor=self.factor / divisors)

    def for_targets(self, targets: np.ndarray) -> Summary:
        """The summary of X with only these of the targets."""
        columns = np.r_[: self.size, self.size + targets]
        factor = np.ascontiguousarray(self.factor[:, columns])
        sizes = self.sizes and Sizes(*(norms[columns[1:] - 1] for norms in self.sizes))
        return self.replace(origin=self.origin[columns], factor=factor, residual=self.residual[targets], sizes=sizes)

    def without_first_feature(self) -> Summary:
        factor = np.delete(self.factor, 1, axis=1)
        factor, left = fold(np.delete(factor, 1, axis=0), factor[1:2])
        return self.replace(
            origin=np.delete(self.origin, 1),
            factor=factor,
            residual=np.hypot(self.residual, left),
            precision=self.precision[1:],
        )
