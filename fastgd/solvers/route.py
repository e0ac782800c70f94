"""Choose the route to the optimum from the shape of the problem."""

from enum import Enum, auto

from ..core.design import Sparse
from ..core.problem import Problem
from ..core.solution import DEFAULT_TOL, Model, Solution
from ..errors import Message, Option
from ..passes.summarise import GRAM_LIMIT, SINGLE_LIMIT, factor_floats, summarise
from ..support import memory
from .direct import solve_in_single, solve_summary
from .wide import solve_by_pivoting, solve_dual

_NARROW = 200  # up to this many columns a d × d factor is cheap, whatever the rows
_TYPICAL_STEPS = 100
_SINGLE_FROM, _SINGLE_ENTRIES = 90, 2**18  # from here a float32 Gram matrix saves more than its refinement costs
_MOST_DENSE_FLOATS = 2**23  # of a sparse X made dense, before iterating is tried


def pass_work(problem: Problem) -> float:
    """Rough nanoseconds for one gradient."""
    per_entry = 1.0 if isinstance(problem.design, Sparse) else 0.25
    return problem.y.shape[1] * (per_entry * problem.design.n_entries + problem.n_rows + 5 * problem.width) + 3e4


def factor_work(n_rows: int, n_columns: int) -> float:
    """Rough nanoseconds for a Gram matrix and its factor."""
    return (n_rows + n_columns / 2) * n_columns * (0.5 + n_columns / 80)


class Route(Enum):
    """A way to the optimum. One that cannot vouch for its answer gives none, and the next is tried."""

    SINGLE_GRAM = auto()
    GRAM = auto()  # which hands over to Householder QR past its limit
    HOUSEHOLDER = auto()
    DUAL = auto()
    PIVOTED_ROWS = auto()
    SHORT_ITERATION = auto()  # conjugate gradients, for no longer than a factor would take
    LONG_ITERATION = auto()


def _factor_routes(problem: Problem, method: str, limit: float) -> list[Route]:
    n, d = problem.design.shape
    if d > max(n, _NARROW):
        return [Route.PIVOTED_ROWS] if method in ("qr", "svd") else [Route.DUAL, Route.PIVOTED_ROWS]
    if method in ("qr", "svd"):
        return [Route.HOUSEHOLDER]
    single_pays = d >= _SINGLE_FROM * problem.y.shape[1] ** 0.5 and n >= 4 * d and n * d > _SINGLE_ENTRIES
    if single_pays and method == "auto" and limit >= SINGLE_LIMIT and memory.fits(factor_floats(d, problem.width)):
        return [Route.SINGLE_GRAM, Route.GRAM]
    return [Route.GRAM]


def _direct_work(problem: Problem) -> float:
    n, d = problem.design.shape
    sparse_dual = isinstance(problem.design, Sparse) and n < d
    return factor_work(n if sparse_dual else max(n, d), min(n, d))


def choose_routes(problem: Problem, method: str = "auto", limit: float = SINGLE_LIMIT) -> list[Route]:
    """The routes to try, in order. `limit` is the error that the solution's factor may have."""
    n, d = problem.design.shape
    sparse, side = isinstance(problem.design, Sparse), min(n, d)
    by_factor = _factor_routes(problem, method, limit)
    if method != "auto" or (d <= _NARROW and not sparse):
        return by_factor
    if not memory.fits(factor_floats(side, side)):
        return [Route.LONG_ITERATION]
    if sparse and Route.DUAL in by_factor and n * min(d, problem.design.n_entries) > _MOST_DENSE_FLOATS:
        by_factor = [Route.DUAL, Route.LONG_ITERATION, Route.PIVOTED_ROWS]
    # A factor also gives standard errors, so it is worth a few seconds of dense work.
    if _direct_work(problem) > max(3e7 if sparse else 5e9, _TYPICAL_STEPS * pass_work(problem)):
        return [Route.SHORT_ITERATION, *by_factor]
    return by_factor


def _iterate(problem: Problem, model: Model, long: bool) -> Solution | None:
    from .cg import MOST_STEPS, solve_cg

    budget = min(int(_direct_work(problem) / pass_work(problem)) + _TYPICAL_STEPS, MOST_STEPS)
    solution = solve_cg(problem, model, DEFAULT_TOL, MOST_STEPS if long else budget)
    return solution if solution.converged else None


def solve_exactly(problem: Problem, model: Model, method: str = "auto", limit: float = SINGLE_LIMIT) -> Solution:
    """The optimum by "auto", "normal", "qr" or "svd". An unconverged answer is never returned."""
    for route in choose_routes(problem, method, limit):
        match route:
            case Route.SINGLE_GRAM:
                solution = solve_in_single(problem, model)
            case Route.GRAM:
                solution = solve_summary(summarise(problem, min(limit, GRAM_LIMIT)), model, problem)
            case Route.HOUSEHOLDER:
                solution = solve_summary(summarise(problem, limit=0), model, problem, svd=method == "svd")
            case Route.DUAL:
                solution = solve_dual(problem, model)
            case Route.PIVOTED_ROWS:
                solution = solve_by_pivoting(problem, model)
            case Route.SHORT_ITERATION | Route.LONG_ITERATION:
                solution = _iterate(problem, model, long=route is Route.LONG_ITERATION)
        if solution:
            return solution
    advice = (
        "X is too ill-conditioned for conjugate gradients, and a factor of "
        f"{min(problem.design.shape):,} columns does not fit in memory. Remove nearly equal columns, bring "
        "collinear ones to like units, add a ridge, or use "
    )
    raise ValueError(Message(advice, Option("method", "cg")))
