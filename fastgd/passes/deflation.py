"""A summary as accurate as Householder QR's, from a Gram matrix that is accurate in all but a few directions.

The eigenvectors of the centred, unit-norm Gram matrix are strong or weak. The strong ones are factored by their
eigenvalues. Only the weak ones and the targets go back to the rows: one pass measures the part of them that the strong
directions explain, and another factors what remains. A dependency among the columns is a weak direction.
"""

import numpy as np
import scipy  # its submodules load on first use

from ..core.problem import Problem
from ..core.summary import Summary, fold
from ..kernels.panel import Rescaling
from .combinations import Combinations
from .gram import Gram
from .householder import by_householder, fold_depth
from .panels import Panels

MOST_DRIFT = 4  # beyond, centring a Gram matrix costs it digits

# A strong eigenvalue has this share of the greatest. From the first on, a Gram matrix is as accurate as Householder
# QR. Below it only the factor loses digits, and not θ, since the targets go back to the rows.
_ALWAYS_STRONG, _NEVER_STRONG = 1 / 200, 1e-4
_FEWEST_COLUMNS = 64
_FEWEST_ROWS_PER_COLUMN = 4  # or else the eigenvectors cost more than the pass that they spare
_MOST_DENSE_SHARE = 0.25  # of the columns of a dense X, for weak directions and targets


def deflation_may_pay(problem: Problem, size: int) -> bool:
    return size > _FEWEST_COLUMNS and problem.n_rows >= _FEWEST_ROWS_PER_COLUMN * size


def by_deflation(problem: Problem, gram: Gram, limit: float) -> Summary | None:
    """The summary, unless Householder QR of all the columns would cost no more, or the sums are unfit."""
    if not gram.is_finite() or gram.drifts_beyond(MOST_DRIFT):
        return None
    (origin, scale), size, width = gram.rescaling, gram.size, problem.width
    n_inputs, n_targets = size - 1, width - size
    first_row = gram.sums[0, :width] / np.sqrt(gram.sums[0, 0])
    centred = np.triu(gram.sums[1:size, 1:width] - np.outer(first_row[1:size], first_row[1:]))
    lengths = np.sqrt(np.r_[centred.diagonal(), gram.sums[-1, size:width]])
    varying = np.flatnonzero(lengths[:n_inputs])  # a constant column keeps a row and a column of zeros
    if not len(varying):
        return None
    lengths[lengths == 0] = 1.0
    centred /= np.outer(lengths[:n_inputs], lengths)
    norms = lengths / scale[1:]  # in the caller's units; all below is in units of these

    values, vectors = scipy.linalg.eigh(centred[np.ix_(varying, varying)].T, overwrite_a=True, driver="evd")
    strong_share = np.clip(gram.error() / limit, _NEVER_STRONG, _ALWAYS_STRONG)
    n_weak = int(np.searchsorted(values, strong_share * values[-1]))
    if not gram.is_sparse and n_weak + n_targets > _MOST_DENSE_SHARE * size:
        return None
    strong, roots = vectors[:, n_weak:], np.sqrt(values[n_weak:, None])
    doubtful = np.zeros((width - 1, n_weak + n_targets))  # orthonormal combinations of [X | y]
    doubtful[varying, :n_weak] = vectors[:, :n_weak]
    doubtful[n_inputs:, n_weak:] = np.eye(n_targets)

    offset = first_row[1:] / first_row[0] * (scale[0] / scale[1:])

    def remainders(explained: np.ndarray) -> Combinations:
        """The doubtful combinations, less these coordinates along the strong directions."""
        coef = doubtful.copy()
        coef[varying] -= strong @ (explained / roots)
        coef /= norms[:, None]
        return Combinations(problem, origin[1:], coef, offset @ coef)

    explained = np.zeros((len(roots), n_weak + n_targets))
    explained[:, n_weak:] = strong.T @ centred[varying, n_inputs:] / roots
    with np.errstate(over="ignore", invalid="ignore"):
        sums = remainders(explained).products().T
        products = sums[1:-1] - np.outer(offset, sums[0])
        explained += strong.T @ (products / norms[:, None])[varying] / roots
    if not np.isfinite(explained).all():
        return None
    left = Problem(remainders(explained), problem.y[:, :0], problem.weights)
    rescaling = Rescaling(np.zeros(left.width), np.r_[scale[0], np.ones(left.n_features)])
    rest = by_householder(Panels(left), rescaling, 1 + n_weak)

    # These rows have the products of the centred columns. QR makes them triangular.
    rows = np.vstack([explained, rest.factor[1:, 1:]]) @ doubtful.T
    rows[: len(roots), varying] += roots * strong.T
    triangle, unexplained = fold(np.zeros((n_inputs, width - 1)), rows)
    factor = np.zeros((size, width))
    factor[0], factor[1:, 1:] = first_row / scale, triangle * norms
    residual, depth = np.hypot(rest.residual, unexplained) * norms[n_inputs:], fold_depth(problem, size)
    return Summary(origin, factor, residual, rest.weight, rest.n_rows, problem.design.precision, depth)
