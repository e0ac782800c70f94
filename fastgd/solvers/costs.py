"""Every estimate and threshold by which a route is chosen. They decide how fast an answer comes, never what it is.

Work is counted in rough nanoseconds.
"""

import math
from typing import NamedTuple

from ..core.design import Coded, Design, Sparse
from ..core.problem import Problem
from ..passes.gram import sparse_gram_pays

# A pass over the rows, for each target. What an entry of X costs depends on its kind.
_PASS_PER_ROW = 1.0
_PASS_PER_COLUMN = 5.0
_PASS_OVERHEAD = 3e4  # Python's part, once a pass

# A Gram matrix, for each entry of X: reading it, and its product with each column.
_GRAM_PER_ENTRY = 0.5
_PRODUCTS_PER_NANOSECOND = 80
_FACTOR_ROWS_PER_COLUMN = 0.5  # factoring it costs as much as this many more rows

NARROW = 200  # up to this many columns a d × d factor is cheap, whatever the rows
MOST_FACTORED_LEVELS = 2500  # of listed categoricals, in all; larger ones are eliminated, and get no standard errors
MOST_DENSE_SET = 3000  # sparse columns that are made dense to settle a lasso's ties
_MOST_INDICATORS = 200  # beyond, categoricals always stay codes
_FEWEST_INDICATORS = 8  # below, indicators cost less than a second pass
_CODED_OVERHEAD = 2e6  # Python's part of a fit of codes
TYPICAL_STEPS = 100  # of conjugate gradients

# From these sizes on, a float32 Gram matrix saves more than its refinement costs.
_SINGLE_COLUMNS = 90  # for one target; it grows with the root of their number
_SINGLE_ROWS_PER_COLUMN = 4
_SINGLE_ENTRIES = 2**18

# A descent.
_SUMMARY_STEP_PER_ENTRY = 0.15  # a step on the factor, for each of its entries and each target
NEGLIGIBLE_WORK = 1e6  # a summary this cheap is always built
_PASSES_TO_JUDGE = 3  # the moments, and the cost at both ends
_PASSES_FOR_RATE = 20  # the greatest curvature, for lr="auto"

_THETAS_PER_PASS = 4  # θs that share a residual pass cost one gradient for this many
FEW_THETAS = 16  # so few never repay a summary


class KindCosts(NamedTuple):
    """What depends on the kind of design."""

    pass_per_entry: float
    always_gram: int  # up to this many columns, nothing else is considered
    always_factored: int  # up to this many columns, iterating is only for want of memory
    factor_allowance: float  # a factor also gives standard errors, so it is worth this much work in any case
    most_pivoted_floats: float  # of X made dense for pivoting, before iterating is tried
    sparse_row_products: bool  # whether the work of X @ Xᵀ is independent of the number of columns


_DENSE = KindCosts(
    pass_per_entry=0.25,
    always_gram=_SINGLE_COLUMNS - 1,
    always_factored=NARROW,
    factor_allowance=5e9,
    most_pivoted_floats=math.inf,
    sparse_row_products=False,
)
_SPARSE = KindCosts(
    pass_per_entry=1.0,
    always_gram=0,
    always_factored=2000,
    factor_allowance=3e7,
    most_pivoted_floats=2**23,
    sparse_row_products=True,
)
_BY_KIND: dict[type[Design], KindCosts] = {Sparse: _SPARSE}


def of_kind(design: Design) -> KindCosts:
    """A kind without costs of its own is read in dense blocks, and costs the same."""
    return _BY_KIND.get(type(design), _DENSE)


def pass_work(problem: Problem) -> float:
    """One gradient."""
    entries = of_kind(problem.design).pass_per_entry * problem.design.n_entries
    per_target = entries + _PASS_PER_ROW * problem.n_rows + _PASS_PER_COLUMN * problem.width
    return problem.y.shape[1] * per_target + _PASS_OVERHEAD


def factor_work(n_rows: int, n_columns: int) -> float:
    """A Gram matrix and its factor."""
    per_entry = _GRAM_PER_ENTRY + n_columns / _PRODUCTS_PER_NANOSECOND
    return (n_rows + _FACTOR_ROWS_PER_COLUMN * n_columns) * n_columns * per_entry


def direct_work(problem: Problem) -> float:
    """The factor of X's shorter side."""
    n, d = problem.design.shape
    if n >= d:
        return factor_work(n, d)
    return factor_work(n if of_kind(problem.design).sparse_row_products else d, n)


def single_pays(problem: Problem, n_passes: int = 1) -> bool:
    """Whether a float32 Gram matrix and so many passes of refinement take less than a float64 one."""
    n, d = problem.design.shape
    if sparse_gram_pays(problem, 1 + d):
        return False
    is_large = n * d > _SINGLE_ENTRIES and n >= _SINGLE_ROWS_PER_COLUMN * d
    return is_large and d >= n_passes * _SINGLE_COLUMNS * math.sqrt(problem.y.shape[1])


def codes_pay(design: Coded, *, in_memory: bool) -> bool:
    """Whether to partial the levels out, in two passes, or to expand them to indicators, in one."""
    if design.n_indicators > _MOST_INDICATORS:
        return True
    return in_memory and design.n_indicators >= _FEWEST_INDICATORS and factor_work(*design.shape) > _CODED_OVERHEAD


def residuals_work(problem: Problem, n_thetas: int) -> float:
    """The residual norms of many θs, from the rows."""
    return n_thetas * pass_work(problem) / _THETAS_PER_PASS


def summary_step_work(problem: Problem) -> float:
    """One full-batch step on a summary."""
    return _SUMMARY_STEP_PER_ENTRY * (1 + problem.n_features) ** 2 * problem.y.shape[1]


class Descent(NamedTuple):
    """What a descent will do, as far as its work depends on it."""

    n_steps: int
    epochs: float
    full_batch: bool
    n_kept: float  # the θs of its history, each of which needs its cost
    finds_rate: bool
    finds_momentum: bool
    has_tol: bool

    def passes_beside_steps(self) -> float:
        """The passes over the rows that a summary would spare it, whatever the engine."""
        passes = _PASSES_TO_JUDGE + self.n_kept / _THETAS_PER_PASS
        if self.finds_rate:
            passes += _PASSES_FOR_RATE
        if self.finds_momentum:  # the least curvature, by iteration
            passes += min(self.epochs, TYPICAL_STEPS)
        if self.has_tol:  # the optimum by iteration, and the distance to it after each epoch
            passes += TYPICAL_STEPS + self.epochs
        return passes
