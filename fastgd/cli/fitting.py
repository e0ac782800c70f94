"""Fit the files: in memory while that costs no more than streaming them, and otherwise a chunk at a time."""

import argparse
import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..fitting.options import Options, checked_options
from ..fitting.single import fit_with
from ..inputs.features import Polynomial
from ..inputs.levels import all_plain
from ..inputs.reading import Data
from ..inputs.recipe import Recipe
from ..results.fit import Fit
from ..sources.rereading import fit_chunks, penalise_chunks
from ..sources.survey import all_levels, needs_survey, survey
from ..support.progress import progress_bar
from .faults import Fault, Job, listing_all_faults, refusal
from .formulas import learn
from .passes import Passes
from .reading.cells import are_plain_numbers, is_quantity
from .reading.source import Source
from .roles import Roles

HELD_BYTES = 2**24
_PLOT_ROWS = 20_000


def _can_be_target(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def _job(source: Source, passes: Passes, roles: Roles, flags: argparse.Namespace) -> Job:
    optional = [name for name in roles.inputs if not roles.formula or name in roles.formula.dotted]
    doubtful = [] if flags.columns else [name for name in source.unnamed if name in optional]
    return Job(source, passes.types, flags.missing == "drop", set(optional), roles.coded, doubtful)


def _require_clear_roles(source: Source, job: Job, roles: Roles, flags: argparse.Namespace) -> None:
    """Refuse what would fit, but may not be what was meant."""
    if roles.target is None:
        if job.doubtful and (error := refusal(job, {})):
            raise error
        return
    numeric = [name for name in roles.inputs if _can_be_target(source.types[name]) and name not in source.unnamed]
    known = {}
    cells = source.first_cells(roles.target)
    needs_mending = 2 * sum(map(is_quantity, cells)) > len(cells)  # reading it as numbers will say so
    if not (flags.target or _can_be_target(source.types[roles.target]) or needs_mending) and numeric:
        problem = "is the last, and so the target, but is not numbers: name the target"
        known[roles.target] = Fault(problem, (("--target", numeric[-1]),))
        inputs = {*job.optional} - {numeric[-1]} | (set() if flags.columns else {roles.target})
        job = job._replace(types={**job.types, roles.target: source.types[roles.target]}, optional=inputs)
    if (known or job.doubtful) and (error := refusal(job, known)):
        raise error


def checked_job(source: Source, passes: Passes, roles: Roles, flags: argparse.Namespace) -> Job:
    job = _job(source, passes, roles, flags)
    _require_clear_roles(source, job, roles, flags)
    return job


def as_data(table: pl.DataFrame, roles: Roles) -> Data:
    return Data(table, roles.target, roles.weights, roles.labels)


def chunks_of(passes: Passes, roles: Roles) -> Iterator[Data]:
    with progress_bar(None, "row") as report:
        for table in passes:
            yield as_data(table, roles)
            report(len(table))


def _levels(passes: Passes, roles: Roles, recipe: Recipe) -> dict[str, list[Any]]:
    if not needs_survey(recipe, as_data(passes.empty(), roles)):
        return {}
    return all_levels(survey(recipe, chunk) for chunk in chunks_of(passes, roles))


def options_of(roles: Roles, flags: argparse.Namespace) -> Options:
    features = None if flags.degree is None else Polynomial(flags.degree)
    return checked_options(
        vars(flags)
        | {
            "features": features,
            "categorical": roles.categorical,
            "absorb": roles.absorbed,
            "history": bool(flags.gif),
        },
        flags.formula,
    )


def _with_codes_as_numbers(
    source: Source, passes: Passes, levels: dict[str, list[Any]]
) -> tuple[Passes, dict[str, list[Any]]]:
    """Columns of codes are read as text at first. Plain ones are numbers to Python, and are ordered as such."""
    read_as_text = [name for name in levels if passes.types[name] != source.types[name]]
    plain = [name for name in read_as_text if are_plain_numbers(set(levels[name]))]
    if not plain:
        return passes, levels
    numbers = {name: all_plain(sorted(map(float, levels[name]))) for name in plain}
    return Passes(source, {**passes.types, **dict.fromkeys(plain, pl.Float64())}), levels | numbers


def _surveyed(source: Source, passes: Passes, roles: Roles, recipe: Recipe) -> tuple[Passes, Recipe]:
    """With all that must be known before the first chunk is encoded."""
    if not roles.formula:
        passes, levels = _with_codes_as_numbers(source, passes, _levels(passes, roles, recipe))
        return passes, recipe.with_levels(levels)
    recipe = learn(recipe._replace(formula=roles.formula), passes, lambda table: as_data(table, roles))
    assert recipe.formula
    found = {name: values for name, values in recipe.formula.levels.items() if name in passes.types}
    retyped, levels = _with_codes_as_numbers(source, passes, found)
    if retyped is passes:
        return passes, recipe
    renumbered = replace(recipe.formula, levels={**recipe.formula.levels, **levels}, cells={})
    return retyped, learn(recipe._replace(formula=renumbered), retyped, lambda table: as_data(table, roles))


def fit_files(source: Source, passes: Passes, roles: Roles, flags: argparse.Namespace) -> tuple[Fit, Passes]:
    """The fit, and the passes that give the columns as it reads them."""
    options, job = options_of(roles, flags), checked_job(source, passes, roles, flags)
    # A table with about as many columns as rows is no larger than its factor.
    most_held = (
        max(HELD_BYTES, 2 * 8 * (len(roles.inputs) * (flags.degree or 1)) ** 2) if options.can_stream else math.inf
    )
    with listing_all_faults(job):
        passes.hold(most_held)
        passes, recipe = _surveyed(source, passes, roles, options.recipe)
        with passes.locating_errors():
            if passes.hold(most_held):
                data = as_data(passes.table(), roles)
                return fit_with(options._replace(recipe=recipe), data), passes
            chunks = functools.partial(chunks_of, passes, roles)
            if not options.is_plain:
                return penalise_chunks(chunks, recipe, options.model, options.search), passes
            return fit_chunks(chunks, recipe, options.model, options.method, options.robust), passes


def draw(result: Fit, passes: Passes, roles: Roles, path: Path) -> None:
    from .. import plot

    generator, share = np.random.default_rng(0), _PLOT_ROWS / result.n_rows
    sample = pl.concat(table.filter(generator.random(len(table)) < share) for table in passes)
    chart = (
        plot.line
        if len(roles.inputs) == 1 and not (result.levels or roles.absorbed or roles.formula)
        else plot.predicted
    )
    chart(result, sample, roles.target).figure.savefig(path, dpi=150, format=path.suffix[1:] or "png")


def animate(result: Fit, passes: Passes, roles: Roles, path: Path) -> None:
    from .. import plot

    plot.animate(result, passes.table(), roles.target, path, sample_weight=roles.weights)
