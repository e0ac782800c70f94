"""`--formula`: which columns of the files it reads, as what, and the passes in which it learns."""

import argparse
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from ..inputs.formula.expressions import Categorical
from ..inputs.formula.learning import with_columns
from ..inputs.formula.model import Formula, subject_of
from ..inputs.reading import Data
from ..inputs.recipe import Recipe
from ..sources.survey import with_formula_learnt
from .passes import Passes
from .reading.source import Source
from .roles import Roles, label_columns, names_in


def _coded_columns(formula: Formula) -> list[str]:
    """Those that are never read as numbers. Levels that the formula lists as numbers must be matched as such."""
    listed = [factor for factor in formula.coded_factors if isinstance(factor, Categorical) and factor.levels]
    numbered = {subject_of(each).text for each in listed if not isinstance((each.levels or ())[0], str)}
    return [name for name in formula.known_values() if name not in (*formula.numeric_columns, *numbered)]


def formula_roles(source: Source, flags: argparse.Namespace) -> Roles:
    for flag in ("target", "columns", "gif"):
        if getattr(flags, flag):
            raise ValueError(f"--{flag} does not go with --formula")
    weights = source.find([flags.weights]) if flags.weights else []
    categorical, absorbed = source.listed(flags.categorical), source.listed(flags.absorb)
    labels, dropped = label_columns(source, flags), source.listed(flags.drop)
    taken = {*weights, *names_in(labels)} - set(categorical) | set(dropped)
    formula = with_columns(Formula(flags.formula, tuple(absorbed)), source.columns, taken)
    columns = source.find(formula.columns)
    if both := set(columns) & set(dropped):
        raise ValueError(f"--drop names {both.pop()!r}, which the formula uses")
    coded = source.find(_coded_columns(replace(formula, categorical=tuple(categorical))))
    # A bare name of text is categorical. Any other use needs numbers, and its error should show a cell.
    texts = tuple(
        name for name, found in zip(formula.columns, columns, strict=True) if source.types[found] == pl.String
    )
    numeric = source.find(replace(formula, categorical=(*categorical, *texts)).numeric_columns)
    return Roles(columns, None, next(iter(weights), None), categorical, absorbed, labels, formula, coded, numeric)


def learn(recipe: Recipe, passes: Passes, as_data: Callable[[pl.DataFrame], Data]) -> Recipe:
    sample = as_data(passes.empty())

    def total(task: Any, merge: Any) -> Any:
        return functools.reduce(merge, map(task, map(as_data, passes)), task(sample))

    with passes.locating_errors():
        return with_formula_learnt(recipe, sample, total)
