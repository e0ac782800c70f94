"""Choose the route to the optimum from the shape of the problem."""

from .. import memory
from ..design import Sparse
from ..problem import Problem
from ..solution import DEFAULT_TOL, Model, Solution
from .direct import solve_direct
from .summarise import factor_floats

_NARROW = 200  # up to this many columns a d × d factor is cheap, whatever the rows
_TYPICAL_STEPS = 100


def pass_work(problem: Problem) -> float:
    """Rough nanoseconds for one gradient."""
    per_entry = 1.0 if isinstance(problem.design, Sparse) else 0.25
    return problem.y.shape[1] * (per_entry * problem.design.n_entries + problem.n_rows + 5 * problem.width) + 3e4


def factor_work(n_rows: int, n_columns: int) -> float:
    """Rough nanoseconds for a Gram matrix and its factor."""
    return (n_rows + n_columns / 2) * n_columns * (0.5 + n_columns / 80)


def _solve_by_factor(problem: Problem, model: Model, method: str) -> Solution | None:
    if problem.n_features <= max(problem.n_rows, _NARROW):
        return solve_direct(problem, model, method)
    from .wide import solve_wide

    return solve_wide(problem, model, method)


def solve_exactly(problem: Problem, model: Model, method: str = "auto") -> Solution:
    """The optimum by "auto", "normal", "qr" or "svd". An unconverged answer is never returned."""
    n, d = problem.design.shape
    if d <= _NARROW and (method != "auto" or not isinstance(problem.design, Sparse)):
        return solve_direct(problem, model, method)
    side = min(n, d)
    affordable = memory.fits(factor_floats(side, side))
    sparse_dual = isinstance(problem.design, Sparse) and n < d
    direct_work = factor_work(side if sparse_dual else max(n, d), side)
    # A factor also gives least-norm slopes and standard errors, so it is worth a few seconds of dense work.
    worth = 3e7 if isinstance(problem.design, Sparse) else 5e9
    cheap = affordable and direct_work <= max(worth, _TYPICAL_STEPS * pass_work(problem))
    if (cheap or method != "auto") and (solution := _solve_by_factor(problem, model, method)):
        return solution
    from .cg import MOST_STEPS, solve_cg

    budget = min(int(direct_work / pass_work(problem)) + _TYPICAL_STEPS, MOST_STEPS) if affordable else MOST_STEPS
    solution = solve_cg(problem, model, DEFAULT_TOL, budget)
    if solution.converged:
        return solution
    if affordable and (factored := _solve_by_factor(problem, model, "normal")):
        return factored
    raise ValueError(
        f"X is too ill-conditioned for conjugate gradients ({solution.n_iter:,} steps did not converge), and a factor "
        f'of {side:,} columns does not fit in memory. Remove nearly equal columns, add a ridge, or use method="cg"'
    )
