"""The first pass over a table that comes in chunks: find the levels of its categoricals, or a formula's state."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..inputs import categories
from ..inputs.audit import Audit
from ..inputs.beside import named_columns
from ..inputs.encoder import Levels
from ..inputs.formula.learning import Evidence, learnt
from ..inputs.from_table import TableInputs, input_columns
from ..inputs.levels import in_order
from ..inputs.reading import Data, bound_formula, formula_evidence, learn_and_encode
from ..inputs.recipe import Recipe
from ..inputs.table import Table


class Survey(NamedTuple):
    """One chunk's levels, the order that each column gives its own, and the evidence against its columns."""

    levels: Levels
    orders: Levels
    audit: Audit


def needs_survey(recipe: Recipe, sample: Data) -> bool:
    """Whether a table with this sample's dtypes has categorical columns of unknown levels."""
    table = Table(sample.X)
    labelling = [
        name for value in sample.labels.values() for name in named_columns(value) if name not in recipe.declared
    ]
    inputs = TableInputs(
        table, input_columns(table, named_columns(sample.y) + named_columns(sample.weights) + labelling)
    )
    inputs.require_columns(recipe)
    return not all(recipe.declared.get(name) for name in inputs.categorical_columns(recipe.declared))


def survey(recipe: Recipe, chunk: Data) -> Survey:
    encoded, table = learn_and_encode(recipe._replace(features=None), chunk), Table(chunk.X)
    levels = encoded.encoder.coded_levels()
    orders = {name: recipe.declared.get(name) or categories.declared_order(table[name]) for name in levels}
    return Survey(levels, orders, encoded.audit)


def all_levels(surveys: Iterable[Survey]) -> Levels:
    """The levels, and the verdict, that the whole table would give. Chunks that disagree on an order get it sorted."""
    levels: dict[str, set[Any]] = {}
    orders: Levels = {}
    audit = Audit()
    for chunk in surveys:
        for name, order in chunk.orders.items():
            orders[name] = order if orders.get(name, order) == order else []
            levels.setdefault(name, set()).update(chunk.levels[name])
        audit = audit.merge(chunk.audit)
        for name, text in audit.texts.items():
            if text.has_too_many_levels:  # no later chunk can mend that
                text.require_categories(name)
    audit.require_fit_to_learn_from()
    return {name: in_order(found, orders[name]) for name, found in levels.items() if found}


def with_formula_learnt(recipe: Recipe, sample: Data, total: Callable[[Any, Any], Evidence]) -> Recipe:
    """`total(task, merge)` makes a pass: it merges the task's results for all the chunks. `sample` needs no rows."""
    formula = learnt(
        bound_formula(recipe, sample),
        lambda formula: total(functools.partial(formula_evidence, recipe._replace(formula=formula)), Evidence.merge),
    )
    return recipe._replace(formula=formula)
