"""The effects of categorical terms of any size, from their sums by level.

The largest term's block of DᵀWD is diagonal, so it is eliminated exactly. Conjugate gradients solve the Schur
complement of the others. They are slow only where levels are badly connected, and then a sparse factor is cheap.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...core.crossings import Crossings, links_of
from ...kernels.crossings import add_explained
from ...passes.gradient import summed
from ...passes.levels import padded_width
from ...passes.panels import aligned_rows
from ...support import memory

_GOAL = 1e-12  # error of the fitted effects, as a share of a column's norm
_FLOOR = 4e-15  # of a residual, below which it is rounding
_ISOLATED = 1e-12  # a level that keeps this share of its weight is wholly explained by the largest term
_SHIFT = 1e-11  # makes a singular matrix factorable, to serve as a preconditioner
_STEPS_BEFORE_FACTOR, _STEPS_WITH_FACTOR, _MOST_STEPS = 300, 100, 20_000
_MOST_FILL = 3  # products for each crossing, up to which the Schur complement is formed
_COLUMNS_AT_ONCE = 64


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


class Elimination:
    """Solves (DᵀWD + penalty)·effects = sums over the levels of `terms`. An infinite penalty holds an effect at 0."""

    def __init__(self, crossings: Crossings, terms: Sequence[int], penalty: np.ndarray | None = None) -> None:
        largest, *others = sorted(terms, key=lambda term: -crossings.sizes[term])
        self.terms = [largest, *others]
        self.levels = crossings.levels(self.terms)
        self._size = size = crossings.sizes[largest]
        weights = crossings.weights[self.levels]
        penalty = np.zeros(len(weights)) if penalty is None else penalty[self.levels]
        self._inverse = _ratio(np.ones(size), weights[:size] + penalty[:size])[:, None]
        self._has_others, self._penalty = bool(others), penalty
        self._crossings: Crossings = crossings
        self._n_steps = _STEPS_BEFORE_FACTOR
        if not others:
            return
        self._cross = cross = crossings.block([largest], others).tocsr()
        finite = np.where(np.isfinite(penalty[size:]), penalty[size:], 0.0)
        self._among_others = crossings.block(others, others) + scipy.sparse.diags_array(finite)
        squares = scipy.sparse.csr_array((cross.data**2, cross.indices, cross.indptr), cross.shape)
        diagonal = weights[size:] + finite - squares.T @ self._inverse[:, 0]
        is_free = np.isfinite(penalty[size:]) & (diagonal > _ISOLATED * weights[size:])
        self._diagonal = np.where(is_free, diagonal, 0.0)[:, None]
        self._scale = _ratio(np.ones_like(self._diagonal), self._diagonal)
        self._precondition: Callable[[np.ndarray], np.ndarray] = self._scale.__mul__

    def _formed_schur(self) -> Any:
        return (self._among_others - self._cross.T @ self._cross.multiply(self._inverse).tocsr()).tocsr()

    @cached_property
    def _fill(self) -> float:
        return float(np.sum(np.diff(self._cross.indptr) ** 2.0))

    @cached_property
    def _schur(self) -> Any:
        """The matrix itself, where few levels of the largest term cross many others."""
        return self._formed_schur() if self._fill <= _MOST_FILL * self._cross.nnz else None

    def _schur_times(self, x: np.ndarray) -> np.ndarray:
        if self._schur is not None:
            return self._schur @ x
        links, padded = links_of(self._cross), aligned_rows(len(x), padded_width(x.shape[1]))
        padded[:, : x.shape[1]] = x

        def advance(sums: np.ndarray, start: int, stop: int) -> None:
            add_explained(links, self._inverse[:, 0], padded, start, stop, sums)

        work = self._cross.nnz / self._size * padded.shape[1] / 4
        return self._among_others @ x - summed(self._size, work, padded.shape, advance)[:, : x.shape[1]]

    def _pin(self) -> None:
        """Hold a level of each connected set at zero. Rounding in a direction that changes nothing never shrinks."""
        if self._penalty[: self._size].any():
            return
        first = 0
        for term in self.terms[1:]:
            _, sets = self._crossings.connected_sets(self.terms[0], term)
            if not self._penalty[self._size + first : self._size + first + len(sets)].any():
                self._scale[first + np.unique(sets, return_index=True)[1]] = 0.0
            first += len(sets)

    def _factor(self) -> None:
        """Precondition by a sparse factor from now on."""
        root = scipy.sparse.diags_array(np.sqrt(self._scale[:, 0]))
        unit = root @ (self._formed_schur() if self._schur is None else self._schur) @ root
        shifted = unit + scipy.sparse.diags_array(np.where(self._scale[:, 0] > 0, _SHIFT, 1.0))
        options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0, "options": {"SymmetricMode": True}}
        factor = scipy.sparse.linalg.splu(shifted.tocsc(), **options)
        self._precondition = lambda x: root @ factor.solve(root @ x)

    def _iterate(self, right: np.ndarray) -> np.ndarray | None:
        """The solution for columns of unit norm. Its error is the residual over the root of the least eigenvalue."""
        x, residual = np.zeros_like(right, order="C"), right.copy()
        direction = self._precondition(residual)
        product, least = _dots(residual, direction), np.ones(x.shape[1])
        for _ in range(self._n_steps):
            rounding = _FLOOR**2 * (1 + _dots(x, x * self._diagonal))
            unmet = _dots(residual, residual * self._scale) > np.maximum(_GOAL**2 * least, rounding)
            if not unmet.any():
                return x
            image = self._schur_times(direction)
            curvature = _dots(direction, image)
            least = np.minimum(least, _ratio(curvature, _dots(direction, direction * self._diagonal)))
            step = _ratio(product, curvature) * unmet
            x += step * direction
            residual -= step * image
            preconditioned = self._precondition(residual)
            product, before = _dots(residual, preconditioned), product
            direction = preconditioned + _ratio(product, before) * unmet * direction
        return None

    def _solve_schur(self, right: np.ndarray, norms: np.ndarray) -> np.ndarray:
        norms = np.where(norms > 0, norms, 1.0)
        x = self._iterate(right / norms)
        if x is None and self._n_steps == _STEPS_BEFORE_FACTOR:
            self._pin()
            self._n_steps = _MOST_STEPS
            if memory.fits(4 * min(self._fill, len(right) ** 2)):
                self._factor()
                self._n_steps = _STEPS_WITH_FACTOR
            x = self._iterate(right / norms)
        if x is None:
            raise ValueError(
                "The effects of the categorical columns did not converge: their levels are barely connected. "
                "Leave one of those columns out, or merge its rare levels"
            )
        return x * norms

    def solve(self, sums: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """Both have a row for each of `levels`. `norms` are those of the columns that were summed."""
        first = self._inverse * sums[: self._size]
        if not self._has_others:
            return first
        others = self._solve_schur(sums[self._size :] - self._cross.T @ first, norms)
        return np.vstack([first - self._inverse * (self._cross @ others), others])

    def explained(self, crossed: Any, norms: np.ndarray) -> np.ndarray:
        """The Gram matrix of the fitted values of many columns, whose sums by level are sparse."""
        top = crossed[: self._size]
        first = top.multiply(self._inverse).tocsr()
        gram = (top.T @ first).toarray() if self._size > 1 else np.outer(top.toarray(), first.toarray())
        if self._has_others:
            right = (crossed[self._size :] - self._cross.T @ first).tocsc()
            for start in range(0, len(gram), _COLUMNS_AT_ONCE):
                columns = slice(start, start + _COLUMNS_AT_ONCE)
                gram[:, columns] += right.T @ self._solve_schur(right[:, columns].toarray(), norms[columns])
        return gram
