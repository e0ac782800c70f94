"""A fit for each group of rows that come in chunks, in one pass."""

import functools
from collections.abc import Callable, Iterable

from ..inputs.encoder import Encoder
from ..inputs.reading import Data
from ..inputs.recipe import Recipe
from ..results.fits import Fits, Source
from ..solvers.group_sums import GroupSums
from ..solvers.many import Request
from .rereading import Reader


def require_numeric(encoder: Encoder) -> None:
    """Levels, centres and knots would be learnt from all the rows, and not from each fit's own."""
    if encoder.formula and (learners := encoder.formula.learners):
        raise ValueError(
            f"{learners[0].text} learns from all the rows, so a group or a window would not be fitted from its own. "
            "Write the terms out, as in x + I(x**2), or compute the columns first"
        )
    for name in encoder.coded_levels():
        raise ValueError(
            f"Groups and windows take numeric inputs only, but {name!r} is categorical. "
            "Leave it out, group by it, or convert it to numbers"
        )


def _fits(sums: GroupSums, encoder: Encoder, request: Request, library: str) -> Fits:
    figures, ways = sums.solve(request)
    return Fits(figures, encoder, request.model.intercept, ways, Source(library))


def groups_of_chunks(chunks: Callable[[], Iterable[Data]], recipe: Recipe, request: Request) -> Fits:
    reader, total = Reader(chunks, recipe, require_numeric), None
    for problem in reader.problems():
        sums = GroupSums(problem, request.model.intercept)
        total = total.add(sums) if total else sums
    assert total  # or the reader would have raised
    return _fits(total, reader.encoder, request, "polars")


def groups_of_collection(recipe: Recipe, data: Data, request: Request) -> Fits:
    from .distributed import Passes, progress_of_tasks

    passes = Passes(recipe, data, require_numeric)
    with progress_of_tasks():
        total = passes.pieces.total(functools.partial(GroupSums, intercept=request.model.intercept), GroupSums.merge)
    return _fits(total, passes.encoder, request, "pandas")
