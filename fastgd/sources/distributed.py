"""Fit a Dask array or data frame."""

import contextlib
import functools
import itertools
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
from dask.diagnostics.progress import ProgressBar

from ..core.problem import Problem
from ..core.solution import Model
from ..descent.options import DescentOptions
from ..descent.solve import Divergence, descend_on_summary
from ..errors import Message, Option
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder
from ..inputs.reading import Data, learn_and_encode
from ..inputs.recipe import Recipe
from ..passes.pieces import Merge, Pieces, StartedTask, Task
from ..results.record import Record
from ..results.robust import Robust, with_sandwich
from ..solvers.coded import solve_coded
from ..solvers.direct import solve_summary
from ..solvers.penalised.search import Path, Search
from ..solvers.route import keeps_codes
from ..support.progress import is_demanded, shows_bar
from .dask_graph import for_each_chunk, for_each_chunk_its_own, merged
from .penalised import fit_penalised
from .survey import all_levels, needs_survey, survey, with_formula_learnt
from .total import NO_ROWS, Total, require_alike, require_same_rows, total_of

Check = Callable[[Encoder], None]


def _total(recipe: Recipe, method: str, extent: bool, chunk: Data) -> Total:
    return total_of(learn_and_encode(recipe, chunk), method, extent)


@dataclass
class _Part:
    """What a pass finds in some chunks. Until one has rows of positive weight, there is only their audit."""

    audit: Audit
    encoder: Encoder | None = None
    result: Any = None


def _part(recipe: Recipe, check: Check | None, task: Task, chunk: Data) -> _Part:
    encoder, problem, _, audit, _ = learn_and_encode(recipe, chunk)
    if check:
        check(encoder)
    return (
        _Part(audit, encoder, task(problem))
        if problem.n_rows and (problem.weights is None or problem.weights.any())
        else _Part(audit)
    )


def _starting(task: StartedTask, start: int, problem: Problem) -> Any:
    return task(problem, start)


def _merged_parts(merge: Merge, first: _Part, later: _Part) -> _Part:
    audit = first.audit.merge(later.audit)
    if not (first.encoder and later.encoder):
        return replace(later if later.encoder else first, audit=audit)
    require_alike(first.encoder, later.encoder)
    return _Part(audit, first.encoder, merge(first.result, later.result))


class Passes:
    """Passes over a collection. The first gives the encoder and the audit."""

    def __init__(self, recipe: Recipe, data: Data, check: Check | None = None) -> None:
        self._recipe, self._data, self._check = recipe, data, check
        self._first: _Part | None = None
        self.pieces = Pieces(self._total, recipe.features, self._total_by_place)

    def _on_chunks(self, task: Task) -> Callable[[Data], _Part]:
        return functools.partial(_part, self._recipe, self._check, task)

    def _total(self, task: Task, merge: Merge) -> Any:
        return self._merged(for_each_chunk(self._on_chunks(task), self._data), merge)

    def _total_by_place(self, task: StartedTask, merge: Merge) -> Any:
        """It takes a pass to count the rows."""
        counted = dask.compute(*for_each_chunk(self._on_chunks(operator.attrgetter("n_weighted")), self._data))
        starts = itertools.accumulate((part.result or 0 for part in counted[:-1]), initial=0)
        tasks = [self._on_chunks(functools.partial(_starting, task, start)) for start in starts]
        return self._merged(for_each_chunk_its_own(tasks, self._data), merge)

    def _merged(self, parts: list[Any], merge: Merge) -> Any:
        found = merged(functools.partial(_merged_parts, merge), parts)
        found.audit.require_fit_to_learn_from()
        if not found.encoder:
            raise ValueError(NO_ROWS)
        self._first = self._first or replace(found, result=None)
        require_same_rows(self.audit, found.audit)
        return found.result

    @property
    def audit(self) -> Audit:
        assert self._first
        return self._first.audit

    @property
    def encoder(self) -> Encoder:
        assert self._first
        assert self._first.encoder  # or the pass would have raised
        return self._first.encoder


def _fit_codes(passes: Passes, model: Model, method: str) -> Record:
    return Record.of(solve_coded(passes.pieces, model, method), model, passes.encoder, passes.audit)


def _keeps_codes(recipe: Recipe, data: Data, model: Model) -> bool:
    """Judged from the frame's dtypes and the levels."""
    if isinstance(data.X, da.Array) or not (recipe.categorical or recipe.absorb or recipe.formula):
        return False
    no_rows = Data(*(getattr(value, "_meta", value) for value in data))
    coded = learn_and_encode(recipe, no_rows).problem.design.coded()
    return coded is not None and keeps_codes(coded, model, in_memory=False)


def _require_few_passes(method: str, options: DescentOptions | None) -> None:
    if method == "cg":
        remedy = Message("Use ", Option("method", "auto"), ", which reads it once")
        raise ValueError(Message(Option("method", "cg"), " would read a Dask collection at every step. ", remedy))
    if options and (options.batch_size or options.engine not in ("auto", "gram")):
        problem = "Descent on Dask takes full-batch steps on the summary: no mini-batches, and only the gram engine. "
        remedy = Message("Drop ", Option("batch_size"), " and ", Option("engine"), ", or compute() the data first")
        raise ValueError(Message(problem, remedy))


def _fit_summary(
    recipe: Recipe, data: Data, model: Model, method: str, descent: DescentOptions | None
) -> tuple[Record, Divergence | None]:
    recipe = recipe._replace(intercept=True)  # `Total.for_model` adds what a model without one needs
    task = functools.partial(_total, recipe, method, bool(descent and descent.scale == "range"))
    total = merged(Total.merge, for_each_chunk(task, data))
    encoder, summary, extent = total.for_model(model)
    if descent:
        solution, divergence = descend_on_summary(summary, extent, model, descent)
    else:
        solution, divergence = solve_summary(summary, model, method=method), None
    return Record.of(solution, model, encoder, total.audit), divergence


def _with_formula_learnt(recipe: Recipe, data: Data) -> Recipe:
    if isinstance(data.X, da.Array):
        raise TypeError("A formula needs a Dask data frame, not an array")
    sample = Data(*(getattr(value, "_meta", value) for value in data))
    return with_formula_learnt(recipe, sample, lambda task, merge: merged(merge, for_each_chunk(task, data)))


def _surveyed(recipe: Recipe, data: Data) -> Recipe:
    if recipe.formula:
        return _with_formula_learnt(recipe, data)
    if isinstance(data.X, da.Array) or not needs_survey(recipe, data._replace(X=data.X._meta)):
        return recipe
    return recipe.with_levels(all_levels(dask.compute(*for_each_chunk(functools.partial(survey, recipe), data))))


def penalise_collection(recipe: Recipe, data: Data, model: Model, search: Search | None) -> tuple[Record, Path | None]:
    with progress_of_tasks():
        passes = Passes(_surveyed(recipe, data), data)
        return fit_penalised(passes.pieces, passes, model, search)


def progress_of_tasks() -> Any:
    return ProgressBar(minimum=0 if is_demanded() else 1, out=sys.stderr) if shows_bar() else contextlib.nullcontext()


def fit_collection(
    recipe: Recipe, data: Data, model: Model, method: str, descent: DescentOptions | None, robust: Robust | None
) -> tuple[Record, Divergence | None]:
    _require_few_passes(method, descent)
    if robust and robust.kind == "HAC":
        raise ValueError(
            Message(Option("cov", "HAC"), " reads the rows in their order, and Dask does not. compute() them")
        )
    with progress_of_tasks():
        recipe = _surveyed(recipe, data)
        passes = Passes(recipe, data)
        if not descent and _keeps_codes(recipe, data, model):
            record, divergence = _fit_codes(passes, model, method), None
        else:
            record, divergence = _fit_summary(recipe, data, model, method, descent)
        return with_sandwich(record, passes.pieces, robust) if robust and not divergence else record, divergence
