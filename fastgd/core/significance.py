"""The rank rule's second half: a direction that could be rounding is kept for a target that it explains.

float32 years and their squares are collinear to within their rounding, and so are Celsius and Kelvin. Only
the target tells them apart. Where it does, the columns concerned are trusted further, and split again.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..kernels.triangular import EPS, LARGE_SHARE
from .rank import Basis
from .summary import Moments, Summary, column_norms

UNLIKELY, FAR_BEYOND_CHANCE = 1e-4, 1e-9  # p values


class Noise(NamedTuple):
    """How much of each column's norm may be rounding, from the most wary figure to the most trusting."""

    stored: np.ndarray  # a few roundings of its own dtype
    once: np.ndarray  # one of them, but no less than the next
    double: np.ndarray  # a few of float64
    finest: np.ndarray  # one of float64

    @classmethod
    def of(cls, moments: Moments, columns: np.ndarray, precision: np.ndarray) -> Noise:
        """For these columns of [1 | X | y]."""
        stored, size = moments.noise[columns], moments.uncentred[columns]
        arithmetic = np.maximum(stored - 4 * precision * size, 0.0)
        shares = np.maximum(precision / 2, 4 * EPS), 4 * EPS, EPS / 2
        return cls(stored, *(arithmetic + share * size for share in shares))


class Centred(NamedTuple):
    """Centred columns and targets, as rows of the data or of their factor, which leaves `residual` aside."""

    columns: np.ndarray
    targets: np.ndarray
    residual: np.ndarray
    noise: Noise
    target_noise: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, summary: Summary) -> Centred:
        size, factor, moments = summary.size, summary.factor[1:], summary.moments
        noise = Noise.of(moments, np.arange(1, size), summary.precision)
        return cls(factor[:, 1:size], factor[:, size:], summary.residual, noise, moments.noise[size:], summary.n_rows)


class Split(NamedTuple):
    """The basis on which some of the targets are fitted."""

    basis: Basis
    targets: np.ndarray


def is_signal(share: Any, n_directions: int, dof: int, *, beyond_one_rounding: bool) -> np.ndarray:
    """Whether directions that explain this share of a residual with `dof` degrees of freedom do so by no chance."""
    if not 0 < n_directions < dof:
        return np.zeros_like(share, dtype=bool)
    chance = scipy.special.betainc((dof - n_directions) / 2, n_directions / 2, np.clip(1 - share, 0, 1))
    return chance < UNLIKELY if beyond_one_rounding else (chance < FAR_BEYOND_CHANCE) & (share > LARGE_SHARE)


def _directions(basis: Basis, left: np.ndarray, noise: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Orthonormal directions in which these free columns stray from their dependency by more than `noise`."""
    carried = column_norms(noise[basis.basic, None] * basis.dependency[:, free])
    limit = np.hypot(noise[basis.free[free]], carried)
    strays = column_norms(left[:, free]) > limit
    if not strays.any():
        return left[:, :0]
    directions, singular, _ = np.linalg.svd(left[:, free[strays]] / limit[strays], full_matrices=False)
    return directions[:, singular > 1]


def _dependencies(basis: Basis) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`Basis.groups`, and the free columns that pass for constants."""
    yield from basis.groups()
    yield np.empty(0, int), np.flatnonzero(~basis.dependency.any(axis=0))


def _columns_with_signal(data: Centred, basis: Basis, targets: np.ndarray) -> np.ndarray:
    """For each column and target, whether the column is in a dependency whose remainder explains the target."""
    found = np.zeros((data.columns.shape[1], len(targets)), dtype=bool)
    left = basis.remainder(data.columns[:, basis.free])
    if not _directions(basis, left, data.noise.finest, np.arange(len(basis.free))).size:
        return found
    errors = basis.remainder(data.targets[:, targets])
    residual = np.hypot(column_norms(errors), data.residual[targets])
    rounding = data.target_noise[targets]
    rounding = rounding + data.noise.double[basis.basic] @ np.abs(basis.basic_slopes(data.targets[:, targets]))
    dof = data.n_rows - 1 - len(basis.basic)
    for basic, free in _dependencies(basis):
        for noise in (data.noise.once, data.noise.finest):
            directions = _directions(basis, left, noise, free)
            gain = column_norms(directions.T @ errors)
            share = np.divide(gain, residual, out=np.zeros_like(gain), where=gain > rounding) ** 2
            explained = is_signal(share, directions.shape[1], dof, beyond_one_rounding=noise is data.noise.once)
            found[np.ix_(np.r_[basis.basic[basic], basis.free[free]], explained)] = True
    return found


def _splits(data: Centred, noise: np.ndarray, targets: np.ndarray) -> Iterator[Split]:
    basis = Basis(data.columns, noise, data.n_rows)
    finer = np.where(noise > data.noise.double, data.noise.double, data.noise.finest)
    trusted = _columns_with_signal(data, basis, targets) & (finer < noise)[:, None]
    alike: dict[bytes, list[int]] = {}
    for place, columns in enumerate(trusted.T):
        alike.setdefault(columns.tobytes(), []).append(place)
    for places in alike.values():
        if (columns := trusted[:, places[0]]).any():
            yield from _splits(data, np.where(columns, finer, noise), targets[places])
        else:
            yield Split(basis, targets[places])


def split_by_target(data: Centred, *, penalised: bool = False) -> list[Split]:
    """The basis of each target, judged alone. A penalty tames float32's rounding, so it drops only float64's."""
    noise = np.minimum(data.noise.stored, data.noise.double) if penalised else data.noise.stored
    return list(_splits(data, noise, np.arange(data.targets.shape[1])))
