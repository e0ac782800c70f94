"""An exact fit of chunks that can be read again, and so be refined like rows in memory."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from ..core.problem import Problem
from ..core.solution import Model, Solution
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder
from ..inputs.reading import Data
from ..inputs.recipe import Recipe
from ..passes.pieces import Pieces
from ..passes.summarise import summarise_pieces
from ..results.fit import Fit
from ..results.record import Record
from ..results.robust import Robust, with_sandwich
from ..solvers.coded import solve_coded
from ..solvers.direct import solve_summary
from ..solvers.penalised.search import Search
from ..solvers.route import keeps_codes, solve
from .batches import batched
from .penalised import fit_penalised
from .total import NO_ROWS, read_chunk, require_declared_levels, require_same_rows, stream_limit


class Reader:
    """Reads tables as problems. The first pass learns the encoder, which must pass `check`, and judges the columns."""

    def __init__(self, chunks: Callable[[], Iterable[Data]], recipe: Recipe, check: Callable[[Encoder], None]) -> None:
        self._chunks, self._recipe, self._check = chunks, recipe, check
        self._encoder: Encoder | None = None
        self.audit = Audit()
        self.has_read_all = False

    @property
    def encoder(self) -> Encoder:
        assert self._encoder  # once a problem has been drawn
        return self._encoder

    def problems(self) -> Iterator[Problem]:
        audit = Audit()
        for chunk in self._chunks():
            learnt, problem, _, found, _ = read_chunk(self._recipe, self._encoder, chunk)
            audit = audit.merge(found)
            if problem.n_rows and (problem.weights is None or problem.weights.any()):
                self._check(learnt)
                self._encoder = learnt
                yield problem
            else:
                problem.require_valid()  # as in memory, a weight of zero excuses no bad value
        if self.has_read_all:
            require_same_rows(self.audit, audit)
            return
        audit.require_fit_to_learn_from()
        if not self._encoder:
            raise ValueError(NO_ROWS)
        self.audit, self.has_read_all = audit, True


def _solve_batches(read: Callable[[], Iterator[Problem]], reader: Reader, model: Model, method: str) -> Solution:
    batches = read()
    first = next(batches)
    if reader.has_read_all:  # all the rows made one batch, which may be too wide for a d × d factor
        return solve(first, model, method)
    first_pass = Pieces.in_turn(lambda: itertools.chain([first], batches), first.design.features)
    summary = summarise_pieces(first_pass, stream_limit(method))
    return solve_summary(summary, model, Pieces.in_turn(read, first.design.features), method)


def _reader(chunks: Callable[[], Iterable[Data]], recipe: Recipe) -> Reader:
    return Reader(chunks, recipe, lambda encoder: require_declared_levels(encoder, recipe.declared))


def penalise_chunks(chunks: Callable[[], Iterable[Data]], recipe: Recipe, model: Model, search: Search | None) -> Fit:
    """`fit_chunks` for a model that is not plain, or has a search."""
    reader = _reader(chunks, recipe)
    return Fit(fit_penalised(Pieces.in_turn(reader.problems, recipe.features), reader, model, search)[0])


def fit_chunks(
    chunks: Callable[[], Iterable[Data]], recipe: Recipe, model: Model, method: str, robust: Robust | None = None
) -> Fit:
    """What `fit` gives for all the tables together, in O(d²) memory beyond a chunk.

    Each call of `chunks` starts a pass. One pass summarises, and more follow only where a fit in memory would go
    back to its rows. A bad row is raised before the next table is drawn, and counted from the start of its own.
    The recipe must list all the levels of each categorical column.
    """
    reader = _reader(chunks, recipe)
    problems = reader.problems()
    first = next(problems)
    started = [itertools.chain([first], problems)]

    def read() -> Iterator[Problem]:
        return started.pop() if started else reader.problems()

    if (coded := first.design.coded()) and keeps_codes(coded, model, in_memory=False):
        solution = solve_coded(Pieces.in_turn(read, reader.encoder.features), model, method)
    else:
        solution = _solve_batches(lambda: batched(map(Problem.expanded, read())), reader, model, method)
    record = Record.of(solution, model, reader.encoder, reader.audit)
    return Fit(with_sandwich(record, Pieces.in_turn(read, reader.encoder.features), robust) if robust else record)
