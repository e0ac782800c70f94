"""Wald tests of linear restrictions on θ."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..core.summary import column_norms
from .covariance import Roots

_REDUNDANT = 1e-13  # the share of a restriction that the others may leave unexplained
_CONTRADICTING = 1e-9
_SINGULAR = 1e-11  # the least ratio of variances, once the design's own conditioning is taken out


class WaldTest(NamedTuple):
    """`statistic` is F, on the degrees of freedom `dof`: (independent restrictions, residual or G − 1).

    Where it is NaN, `reason` says why.
    """

    statistic: Any
    pvalue: Any
    dof: tuple[int, int]
    reason: str | None = None

    @classmethod
    def of(cls, statistic: float, dof: tuple[int, int]) -> WaldTest:
        return cls(statistic, float(scipy.special.fdtrc(*dof, statistic)), dof)

    @classmethod
    def impossible(cls, reason: str, dof: tuple[int, int]) -> WaldTest:
        return cls(math.nan, math.nan, dof, reason)


def independent(matrix: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The restrictions matrix @ θ = values, without those that follow from the others."""
    largest = np.abs(matrix).max(axis=0)
    if not largest.any():
        raise ValueError("The matrix is all zeros, so there is nothing to test")
    scaled = matrix[:, largest > 0] / largest[largest > 0]
    sizes = column_norms(scaled, axis=1)[:, None]
    sizes[sizes == 0] = 1.0
    upper, order = scipy.linalg.qr((scaled / sizes).T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(upper.diagonal()) > _REDUNDANT)
    kept, redundant = order[:rank], order[rank:]
    mix, wanted = np.linalg.solve(upper[:rank, :rank], upper[:rank, rank:]).T, values / sizes
    if np.any(np.abs(mix @ wanted[kept] - wanted[redundant]) > _CONTRADICTING * np.abs(wanted).max(axis=0)):
        raise ValueError("The restrictions contradict each other: no θ has all these values")
    return matrix[kept], values[kept]


def wald(roots: Roots, gap: np.ndarray, dof: int) -> WaldTest:
    """The test of independent restrictions with these roots, which θ misses by `gap`."""
    dofs = len(gap), dof
    if roots.is_undetermined().any():
        return WaldTest.impossible("the columns are collinear, and the data do not determine what is tested", dofs)
    # Recombined so that their classical covariance is I, the restrictions shed the design's conditioning.
    unit, upper = np.linalg.qr(roots.unit.T)
    solved = scipy.linalg.solve_triangular(upper, np.column_stack([gap, roots.parts]), trans="T")
    gap, roots = solved[:, 0], Roots(unit.T, solved[:, 1:], roots.signs)
    if roots.rests_on_one_row().any():
        return WaldTest.impossible("what is tested rests on a row of leverage 1", dofs)
    parts = np.where(np.isnan(roots.signs), 0.0, roots.parts)
    if not (size := np.abs(parts).max(initial=0.0)):
        return WaldTest.of(math.inf, dofs) if gap.any() else WaldTest.impossible("the residuals are zero", dofs)
    variances, axes = np.linalg.eigh(roots._replace(parts=parts / size).matrix())
    least = _SINGULAR * np.abs(variances).max()
    if variances[0] < -least:
        return WaldTest.impossible("two-way clustering gives what is tested a negative variance", dofs)
    if variances[0] <= least:
        supported = np.count_nonzero(variances > least)
        reason = f"the clusters or residuals give a variance to only {supported} of the {len(gap)} restrictions"
        return WaldTest.impossible(reason, dofs)
    with np.errstate(over="ignore"):
        return WaldTest.of(float(np.mean((gap / size @ axes) ** 2 / variances)), dofs)
