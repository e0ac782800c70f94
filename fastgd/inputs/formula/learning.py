"""Learn a formula's levels and states, from a table in memory or from chunks. Each layer of nesting takes a pass."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from ...errors import Message, OptionName
from .. import categories
from ..audit import Audit
from ..from_table import input_columns
from ..keys import is_category
from ..levels import LevelList, in_order
from ..named import for_each_column
from ..recipe import Recipe
from ..table import Table
from .expressions import Column, Expression, Learnt
from .model import BOOLEANS, Formula, subject_of
from .parsing import Product
from .values import Values


def with_columns(formula: Formula, columns: list[str], taken: Collection[str]) -> Formula:
    """With its full stop, if it has one, standing for those of the columns that have no other use."""
    used = {*taken, *formula.outputs, *(name for factor in formula.absorbed_factors for name in factor.columns())}
    dotted = replace(formula, dotted=tuple(name for name in columns if name not in used))
    return formula if dotted.parsed == formula.parsed else dotted


def _holds_booleans(table: Table, name: str) -> bool:
    """An empty column of objects shows nothing."""
    return categories.holds_booleans(table[name]) and (table.n_rows > 0 or table[name].dtype == nw.Boolean)


def bound(recipe: Recipe, table: Table, taken: Collection[str]) -> Formula:
    """The recipe's formula, knowing which columns are categorical. Only the table's dtypes are needed."""
    formula = recipe.formula
    assert formula
    if formula.categorical is not None:
        return formula
    if not formula.dotted:
        formula = with_columns(formula, input_columns(table, ()), set(taken) - set(recipe.categorical))
    table.require(formula.columns)
    for name in recipe.categorical:
        if name not in formula.inputs:
            raise ValueError(Message(OptionName("categorical"), f" names {name!r}, which the formula does not use"))
    bare = [factor.name for factor in formula.factors if isinstance(factor, Column)]
    booleans = [name for name in bare if _holds_booleans(table, name)]
    categorical = [name for name in bare if name in recipe.categorical or name in booleans or table.holds_levels(name)]
    declared = {name: levels for name, levels in recipe.declared.items() if levels}
    return replace(formula, categorical=tuple(categorical), levels=dict.fromkeys(booleans, BOOLEANS) | declared)


class _Found(NamedTuple):
    """The levels of some chunks, and the order that their column declares. Chunks that disagree on it get none."""

    levels: Collection[Any]
    order: list[Any]

    def merge(self, later: _Found) -> _Found:
        return _Found({*self.levels, *later.levels}, self.order if self.order == later.order else [])

    def ordered(self) -> LevelList:
        return self.levels if isinstance(self.levels, LevelList) else in_order(self.levels, self.order)


def _merged(first: dict[str, Any], later: dict[str, Any], merge: Callable[[Any, Any], Any]) -> dict[str, Any]:
    return first | {name: merge(first[name], value) if name in first else value for name, value in later.items()}


class Evidence(NamedTuple):
    """What some chunks tell of all that can be learnt next."""

    audit: Audit
    levels: dict[str, _Found]
    states: dict[str, list[Any]]
    cells: dict[str, np.ndarray]

    def merge(self, later: Evidence) -> Evidence:
        audit = self.audit.merge(later.audit)
        _require_few_levels(audit)
        return Evidence(
            audit,
            _merged(self.levels, later.levels, _Found.merge),
            _merged(self.states, later.states, list.__add__),
            _merged(self.cells, later.cells, np.union1d),
        )


def _require_few_levels(audit: Audit) -> None:
    """No later chunk can mend text with too many."""
    for name, text in audit.texts.items():
        if text.has_too_many_levels:
            text.require_categories(name)


class _Lessons(NamedTuple):
    """What can be learnt next."""

    subjects: list[Expression]
    learners: list[Learnt]
    crossed: list[Product]


def _lessons(formula: Formula) -> _Lessons:
    def is_ready(expression: Expression) -> bool:
        return all(part.text in formula.states for part in expression.walk() if isinstance(part, Learnt))

    unknown = [factor for factor in formula.coded_factors if formula.levels_of(factor) is None]
    crossed = [term for term in formula.parsed.absorbed if len(term) > 1 and formula.label(term) not in formula.cells]
    return _Lessons(
        list(dict.fromkeys(filter(is_ready, map(subject_of, unknown)))),
        [part for part in formula.learners if not is_ready(part) and is_ready(part.operands[0])],
        [term for term in crossed if all(is_ready(factor) and factor not in unknown for factor in term)],
    )


def is_learnt(formula: Formula) -> bool:
    return not any(_lessons(formula))


def cell_indices(formula: Formula, term: Product, values: Values, allow_unseen: bool = False) -> np.ma.MaskedArray:
    """Each row's flat index among the combinations of levels. Rows with an unseen level are masked."""
    levels = [formula.levels_of(factor) or [] for factor in term]
    codes = [values.codes(subject_of(each), own, allow_unseen) for each, own in zip(term, levels, strict=True)]
    indices = np.ravel_multi_index(codes, list(map(len, levels)), mode="clip")
    return np.ma.MaskedArray(indices, np.min(codes, axis=0) < 0)


def evidence_of(recipe: Recipe, formula: Formula, values: Values, audit: Audit) -> Evidence:
    """`audit` counts the rows of the chunk."""
    if not values.n_rows:
        return Evidence(audit, {}, {}, {})
    table, (subjects, learners, crossed) = values.table, _lessons(formula)
    assert isinstance(table, Table)
    values.states = formula.states
    names = [subject.name for subject in subjects if isinstance(subject, Column)]
    for_each_column(lambda name: table.distinct(name, values.skipped), names, table.n_rows)
    levels, texts = {}, {}
    for subject in subjects:
        column, order = values.distinct(subject), []
        if isinstance(subject, Column):
            order = categories.declared_order(table[subject.name])
            is_declared = subject.name in recipe.categorical or is_category(table[subject.name])
            if subject in formula.factors and formula.is_categorical(subject) and not is_declared:
                texts[subject.name] = categories.text_of(column)
            if len(column.gaps):
                values.codes(subject, column.levels())  # raises the error for them
        levels[subject.text] = _Found(column.levels(), order)
    states = {part.text: [part.transform.evidence(values.floats(part.operands[0]))] for part in learners}
    cells = {formula.label(term): np.unique(cell_indices(formula, term, values).data) for term in crossed}
    return Evidence(audit._replace(texts=texts), levels, states, cells)


def _state(part: Learnt, chunks: list[Any]) -> list[float]:
    try:
        return part.transform.state(chunks)
    except ValueError as error:
        raise ValueError(f"In {part.text}, {error}") from None


def learnt(formula: Formula, gather: Callable[[Formula], Evidence]) -> Formula:
    """`gather` makes a pass over all the rows."""
    while not is_learnt(formula):
        audit, levels, states, cells = gather(formula)
        audit.require_fit_to_learn_from()
        if not (levels or states or cells):
            raise ValueError("There are no rows of positive weight for the formula to learn from")
        new_states = {part.text: _state(part, states[part.text]) for part in formula.learners if part.text in states}
        formula = replace(
            formula,
            levels={**formula.levels, **{name: found.ordered() for name, found in levels.items()}},
            states={**formula.states, **new_states},
            cells={**formula.cells, **{name: found.tolist() for name, found in cells.items()}},
        )
    return formula
