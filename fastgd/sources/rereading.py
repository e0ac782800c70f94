"""An exact fit of chunks that can be read again, and so be refined like rows in memory."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ..core.problem import Problem
from ..core.solution import Model
from ..inputs.audit import Audit
from ..inputs.categories import declared_levels
from ..inputs.encoder import Schema
from ..inputs.features import FeatureMap
from ..inputs.reading import new_schema, read_chunk
from ..passes.pieces import Pieces
from ..passes.summarise import summarise_pieces
from ..results.fit import Fit
from ..solvers.constant import with_constant_judged
from ..solvers.direct import solve_summary
from ..solvers.route import solve_exactly
from ..support.checks import choice
from ..support.choices import EXACT_METHODS
from .batches import batched
from .total import NO_ROWS, require_declared_levels, stream_limit


class _Reader:
    """Reads tables as problems. The first pass learns the schema and judges the columns."""

    def __init__(
        self,
        chunks: Callable[[], Iterable[Any]],
        schema: Schema,
        target: str,
        weights: str | None,
        levels: Mapping[str, Any],
        intercept: bool,
    ) -> None:
        self._chunks, self._target, self._weights = chunks, target, weights
        self._levels, self._intercept = levels, intercept
        self.schema = schema
        self.audit = Audit()
        self.has_read_all = False

    def pieces(self) -> Iterator[Problem]:
        return batched(self._problems())

    def _problems(self) -> Iterator[Problem]:
        audit = Audit()
        for table in self._chunks():
            learnt, problem, found = read_chunk(
                self.schema, table, self._target, self._weights, self._levels, intercept=self._intercept
            )
            audit = audit.merge(found)
            if problem.n_rows and (problem.weights is None or problem.weights.any()):
                require_declared_levels(learnt, self._levels)
                self.schema = learnt
                yield problem
            else:
                problem.require_valid()  # as in memory, a weight of zero excuses no bad value
        if self.has_read_all:
            self._require_same_rows(audit)
            return
        audit.require_fit_to_learn_from()
        if self.schema.is_new:
            raise ValueError(NO_ROWS)
        self.audit, self.has_read_all = audit, True

    def _require_same_rows(self, later: Audit) -> None:
        for what, before, now in (
            ("rows", self.audit.n_rows, later.n_rows),
            ("incomplete rows", self.audit.n_dropped, later.n_dropped),
        ):
            if before != now:
                raise ValueError(f"The data changed during the fit: {before:,} {what} were read first, then {now:,}")


def fit_chunks(
    chunks: Callable[[], Iterable[Any]],
    target: str,
    weights: str | None = None,
    *,
    features: FeatureMap | None = None,
    categorical: Mapping[str, Iterable[Any]] | None = None,
    missing: str = "raise",
    method: str = "auto",
    ridge: float = 0.0,
    fit_intercept: bool = True,
) -> Fit:
    """What `fit` gives for all the tables together, in O(d²) memory beyond a chunk.

    Each call of `chunks` starts a pass. One pass summarises, and more follow only where a fit in memory would go
    back to its rows. A bad row is raised before the next table is drawn, and counted from the start of its own.
    `categorical` lists all the levels of each categorical column. The other options are those of `fit`.
    """
    choice(method, "method", EXACT_METHODS)
    model, schema = Model.checked(fit_intercept, ridge), new_schema(features, missing)
    if features and model.intercept:
        schema = schema._replace(features=features.beside_intercept())
    reader = _Reader(chunks, schema, target, weights, declared_levels(categorical), model.intercept)

    pieces = reader.pieces()
    first = next(pieces)
    if reader.has_read_all:  # all the rows made one batch, which may be too wide for a d × d factor
        solution = with_constant_judged(solve_exactly(first, model, method), first, model)
    else:
        summary = summarise_pieces(itertools.chain([first], pieces), stream_limit(method))
        rows = Pieces(reader.pieces, reader.audit.n_rows - reader.audit.n_dropped, reader.schema.features)
        solution = solve_summary(summary, model, rows, svd=method == "svd")
    return Fit(solution, model, reader.schema, reader.audit.n_dropped)
