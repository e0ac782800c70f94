"""The first pass over a table that comes in chunks: find the levels of its categorical columns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .. import categories
from ..frames import Frame
from ..inputs import read_problem
from ..schema import Levels, Schema
from ..tables import input_columns


class Found(NamedTuple):
    """One chunk's view of a column. `guessed` says that it is plain text, which nobody declared."""

    levels: list[Any]
    order: list[Any]
    guessed: bool


def needs_survey(sample: Any, y: Any, weights: Any, categorical: Any) -> bool:
    """Whether a table with this sample's dtypes has categorical columns of unknown levels."""
    frame, declared = Frame(sample), categories.declared_levels(categorical)
    inputs = input_columns(frame, y, weights)
    return not all(declared.get(name) for name in frame.categorical_columns(inputs, declared))


def survey(schema: Schema, X: Any, y: Any, weights: Any, categorical: Any) -> dict[str, Found]:
    frame, declared = Frame(X), categories.declared_levels(categorical)
    learnt, _, _ = read_problem(schema._replace(features=None), X, y, weights, categorical)
    return {
        name: Found(
            levels,
            declared.get(name) or categories.declared_order(frame[name]),
            name not in declared and not categories.is_category(frame[name]),
        )
        for name, levels in (learnt.levels or {}).items()
    }


def all_levels(surveys: Iterable[dict[str, Found]]) -> Levels:
    """The levels that the whole table would give. Chunks that disagree on their order get a sorted one."""
    whole: dict[str, Found] = {}
    for chunk in surveys:
        for name, found in chunk.items():
            before = whole.get(name, found)
            order = found.order if found.order == before.order else []
            whole[name] = Found(categories.in_order(before.levels + found.levels, order), order, found.guessed)
            if found.guessed and len(whole[name].levels) > categories.MOST_TEXT_LEVELS:
                raise ValueError(
                    f"Column {name!r} {categories.MANY_LEVELS}, such as {found.levels[0]!r}. "
                    f"{categories.MANY_LEVELS_REMEDY}"
                )
    for name, found in whole.items():
        if found.guessed:
            categories.require_one_spelling(name, found.levels)
    return {name: found.levels for name, found in whole.items() if found.levels}
