"""Matrix products beside LAPACK calls.

NumPy and SciPy each bring a BLAS, whose threads spin for a while after their work. Code that alternates between the
two runs at half speed, so next to SciPy's LAPACK the products are SciPy's too.
"""

import numpy as np
import scipy  # its submodules load on first use


def _transposed(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """The transpose in Fortran's order, or else the matrix itself and that it is yet to be transposed."""
    return (matrix, True) if matrix.flags.f_contiguous else (matrix.T, False)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right."""
    if not (left.size and right.size):
        return left @ right
    (a, flips_a), (b, flips_b) = _transposed(right), _transposed(left)
    return scipy.linalg.blas.dgemm(1.0, a, b, trans_a=flips_a, trans_b=flips_b).T


def upper_products(matrix: np.ndarray) -> np.ndarray:
    """The upper triangle of matrix.T @ matrix, with zeros below."""
    a, flips = _transposed(matrix)
    return scipy.linalg.blas.dsyrk(1.0, a, trans=flips, lower=True).T
