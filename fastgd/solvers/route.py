"""Choose the route to the optimum from the shape of the problem, and take it.

A new route is a member of `Route`, a line in `choose_routes` that says when, and a case in `_take`.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from enum import Enum, auto

from ..core.design import Coded
from ..core.problem import Problem
from ..core.solution import DEFAULT_TOL, Model, Solution
from ..errors import Message, Option
from ..passes.pieces import Pieces
from ..passes.summarise import GRAM_LIMIT, HOUSEHOLDER_ONLY, SINGLE_LIMIT, factor_floats, summarise
from ..support import memory
from . import cg, costs
from .coded import solve_coded
from .constant import with_constant_judged
from .costs import factor_work, pass_work
from .direct import solve_in_single, solve_summary
from .wide import solve_by_pivoting, solve_dual


class Route(Enum):
    """A way to the optimum. One that cannot vouch for its answer gives none, and the next is tried."""

    CODED = auto()  # categoricals are partialled out; every other route expands them
    SINGLE_GRAM = auto()
    GRAM = auto()  # which hands over to deflation or Householder QR past its limit
    HOUSEHOLDER = auto()
    DUAL = auto()
    PIVOTED_ROWS = auto()
    SHORT_ITERATION = auto()  # conjugate gradients, for no longer than a factor would take
    LONG_ITERATION = auto()


_GRAM_ALONE = [Route.GRAM]
_forced: ContextVar[Sequence[Route]] = ContextVar("forced routes", default=())


@contextlib.contextmanager
def forcing(*routes: Route) -> Iterator[None]:
    """Within it exact fits try these routes, whatever their shape. That is how routes are compared and timed."""
    token = _forced.set(routes)
    try:
        yield
    finally:
        _forced.reset(token)


def _factor_routes(problem: Problem, method: str, limit: float) -> list[Route]:
    n, d = problem.design.shape
    if d > max(n, costs.NARROW):
        return [Route.PIVOTED_ROWS] if method in ("qr", "svd") else [Route.DUAL, Route.PIVOTED_ROWS]
    if method in ("qr", "svd"):
        return [Route.HOUSEHOLDER]
    may_round = method == "auto" and limit >= SINGLE_LIMIT
    if may_round and costs.single_pays(problem) and memory.fits(factor_floats(d, problem.width)):
        return [Route.SINGLE_GRAM, Route.GRAM]
    return [Route.GRAM]


def keeps_codes(design: Coded, model: Model, *, in_memory: bool = True) -> bool:
    """Whether an exact fit partials the categoricals out. Their effects always hold a constant, so the model must."""
    if design.absorbs:
        return True
    has_constant = model.intercept or not all(term.has_baseline for term in design.terms)
    is_wide = in_memory and design.numeric.shape[1] > max(design.shape[0], costs.NARROW)
    return has_constant and not is_wide and costs.codes_pay(design, in_memory=in_memory)


def choose_routes(problem: Problem, method: str = "auto", limit: float = SINGLE_LIMIT) -> list[Route]:
    """The routes to try, in order. `limit` is the error that the solution's factor may have."""
    design, kind = problem.design, costs.of_kind(problem.design)
    n, d = design.shape
    if method == "auto" and d <= kind.always_gram:
        return _GRAM_ALONE
    by_factor = _factor_routes(problem, method, limit)
    if method != "auto":
        return by_factor
    side = min(n, d)
    if not memory.fits(factor_floats(side, side)):
        return [Route.LONG_ITERATION]
    if d <= kind.always_factored:
        return by_factor
    if Route.DUAL in by_factor and n * min(d, design.n_entries) > kind.most_pivoted_floats:
        by_factor = [Route.DUAL, Route.LONG_ITERATION, Route.PIVOTED_ROWS]
    if costs.direct_work(problem) > max(kind.factor_allowance, costs.TYPICAL_STEPS * pass_work(problem)):
        return [Route.SHORT_ITERATION, *by_factor]
    return by_factor


def choose_descent(problem: Problem, engine: str, descent: costs.Descent) -> tuple[str, bool]:
    """The engine, if that is left to "auto", and whether the descent should build a summary."""
    size = 1 + problem.n_features
    summary_work = factor_work(problem.n_rows, size) if memory.fits(factor_floats(size, size)) else math.inf
    saved_per_pass = pass_work(problem) - costs.summary_step_work(problem)
    summary_pays = summary_work < max(descent.passes_beside_steps() * saved_per_pass, costs.NEGLIGIBLE_WORK)
    if engine == "auto":
        still_to_repay = 0.0 if summary_pays else summary_work
        engine = "gram" if descent.full_batch and descent.n_steps * saved_per_pass > still_to_repay else "numba"
    return engine, summary_pays or engine == "gram"


def summary_pays_for_costs(problem: Problem, n_thetas: int) -> bool:
    """Whether J at this many θs comes sooner from a summary than from the rows."""
    if n_thetas <= costs.FEW_THETAS:
        return False
    return factor_work(problem.n_rows + n_thetas, 1 + problem.n_features) < costs.residuals_work(problem, n_thetas)


def _iterate(problem: Problem, model: Model, budget: int) -> Solution | None:
    solution = cg.solve_cg(problem, model, DEFAULT_TOL, budget)
    return solution if solution.converged else None


def _take(route: Route, problem: Problem, model: Model, method: str, limit: float) -> Solution | None:
    match route:
        case Route.GRAM:
            return solve_summary(summarise(problem, min(limit, GRAM_LIMIT)), model, problem)
        case Route.CODED:
            return solve_coded(Pieces.of(problem), model, method, limit)
        case Route.SINGLE_GRAM:
            return solve_in_single(problem, model)
        case Route.HOUSEHOLDER:
            return solve_summary(summarise(problem, HOUSEHOLDER_ONLY), model, problem, method)
        case Route.DUAL:
            return solve_dual(problem, model)
        case Route.PIVOTED_ROWS:
            return solve_by_pivoting(problem, model)
        case Route.SHORT_ITERATION:
            steps = int(costs.direct_work(problem) / pass_work(problem)) + costs.TYPICAL_STEPS
            return _iterate(problem, model, min(steps, cg.MOST_STEPS))
        case Route.LONG_ITERATION:
            return _iterate(problem, model, cg.MOST_STEPS)


def solve_exactly(problem: Problem, model: Model, method: str = "auto", limit: float = SINGLE_LIMIT) -> Solution:
    """The optimum by "auto", "normal", "qr" or "svd". An unconverged answer is never returned."""
    routes = _forced.get()
    if (coded := problem.design.coded()) is not None:
        routes = routes or [Route.CODED] * keeps_codes(coded, model)
        problem = problem if Route.CODED in routes else problem.expanded()
    for route in routes or choose_routes(problem, method, limit):
        if solution := _take(route, problem, model, method, limit):
            return solution
    advice = (
        "X is too ill-conditioned for conjugate gradients, and a factor of "
        f"{min(problem.design.shape):,} columns does not fit in memory. Remove nearly equal columns, bring "
        "collinear ones to like units, add a ridge, or use "
    )
    raise ValueError(Message(advice, Option("method", "cg")))


def solve(
    problem: Problem, model: Model, method: str, tol: float | None = None, limit: float = SINGLE_LIMIT
) -> Solution:
    """The finished solution by any method but descent. Only "cg" reads `tol`, and only it may be unconverged."""
    if method == "cg":
        solution = cg.solve_cg(problem.expanded(), model, tol or DEFAULT_TOL)
    else:
        solution = solve_exactly(problem, model, method, limit)
    return with_constant_judged(solution, problem, model)
