"""The first pass over a table that comes in chunks: find the levels of its categorical columns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..inputs import categories
from ..inputs.audit import Audit
from ..inputs.encoder import Levels, Schema
from ..inputs.frames import Frame
from ..inputs.reading import read_chunk
from ..inputs.tables import input_columns


class Survey(NamedTuple):
    """One chunk's levels, the order that each column gives its own, and the evidence against its columns."""

    levels: Levels
    orders: Levels
    audit: Audit


def needs_survey(sample: Any, y: Any, weights: Any, categorical: Any) -> bool:
    """Whether a table with this sample's dtypes has categorical columns of unknown levels."""
    frame, declared = Frame(sample), categories.declared_levels(categorical)
    inputs = input_columns(frame, y, weights)
    return not all(declared.get(name) for name in frame.categorical_columns(inputs, declared))


def survey(schema: Schema, X: Any, y: Any, weights: Any, categorical: Any) -> Survey:
    frame, declared = Frame(X), categories.declared_levels(categorical)
    learnt, _, audit = read_chunk(schema._replace(features=None), X, y, weights, categorical)
    levels = learnt.levels or {}
    return Survey(
        levels, {name: declared.get(name) or categories.declared_order(frame[name]) for name in levels}, audit
    )


def all_levels(surveys: Iterable[Survey]) -> Levels:
    """The levels, and the verdict, that the whole table would give. Chunks that disagree on an order get it sorted."""
    levels: Levels = {}
    orders: Levels = {}
    audit = Audit()
    for chunk in surveys:
        for name, order in chunk.orders.items():
            orders[name] = order if orders.get(name, order) == order else []
            levels[name] = categories.in_order(levels.get(name, []) + chunk.levels[name], orders[name])
        audit = audit.merge(chunk.audit)
        for name, text in audit.texts.items():
            if text.has_too_many_levels:  # no later chunk can mend that
                text.require_categories(name)
    audit.require_fit_to_learn_from()
    return {name: found for name, found in levels.items() if found}
