"""The condition number of a triangular factor."""

import math

import numpy as np
import scipy  # its submodules load on first use

MOST_COLUMNS_FOR_SVD = 300
_TOLERANCE = 1e-3  # on the residual of a squared singular value, whose own error is far smaller


def by_svd(matrix: np.ndarray) -> float:
    singular = np.linalg.svd(matrix, compute_uv=False)
    return float(singular[0] / singular[-1]) if len(singular) else 1.0


def _largest_singular_value(upper: np.ndarray) -> float:
    """By Lanczos iteration. float32 has digits enough for it, and halves the memory that each step reads."""
    unit = max(upper.max(), -upper.min())
    lower = np.divide(upper, unit, out=np.empty(upper.shape, np.float32)).T  # in Fortran's order
    times = scipy.linalg.blas.strmv

    def times_gram(vector: np.ndarray) -> np.ndarray:
        return times(lower, times(lower, vector, lower=True, trans=True), lower=True)

    gram = scipy.sparse.linalg.LinearOperator(upper.shape, times_gram, dtype=np.float32)
    start = np.random.default_rng(0).standard_normal(len(upper), np.float32)
    (largest,) = scipy.sparse.linalg.eigsh(gram, k=1, v0=start, tol=_TOLERANCE, return_eigenvectors=False)
    return float(unit) * math.sqrt(largest)


def by_iteration(upper: np.ndarray, inverse: np.ndarray) -> float:
    """Good to three digits or more, in O(d²) time."""
    return _largest_singular_value(upper) * _largest_singular_value(inverse)
