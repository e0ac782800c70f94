"""X as a pandas, Polars or Arrow table. Its columns go by name."""

import itertools
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.design import Design
from ..errors import Message, OptionName
from . import categories
from .audit import Suspect
from .encoder import Encoder
from .keys import is_category
from .leaks import EchoedTarget, RowIndex, may_be_index
from .levels import LevelList
from .named import design_of, for_each_column
from .recipe import Recipe
from .rows import Rows
from .table import Table
from .text import Text

_ARROW_INDEX = re.compile(r"__index_level_\d+__")


def input_columns(table: Table, taken: Collection[str]) -> list[str]:
    """All but the taken ones and the row index that Arrow keeps of a pandas frame."""
    return [name for name in table.columns if name not in taken and not _ARROW_INDEX.fullmatch(name)]


class TableInputs:
    """The `columns` of a table that are inputs."""

    def __init__(self, table: Table, columns: list[str]) -> None:
        self._table, self._columns, self.n_rows = table, columns, table.n_rows

    def incomplete(self) -> np.ndarray:
        return self._table.incomplete(self._columns)

    def gap_counts(self) -> dict[str, int]:
        return {repr(name): int(self._table.incomplete([name]).sum()) for name in self._columns}

    def require_columns(self, recipe: Recipe) -> None:
        for name in recipe.declared:
            if name not in self._columns:
                option = OptionName("absorb" if name in recipe.absorb else "categorical")
                raise ValueError(Message(option, f" names {name!r}, which is not among the input columns"))

    def categorical_columns(self, declared: Collection[str]) -> list[str]:
        """Those that are to be coded."""
        return [name for name in self._columns if name in declared or self._table.holds_levels(name)]

    def has_levels(self, categorical: Collection[str]) -> bool:
        return bool(self.categorical_columns(categorical))

    def _levels(
        self, declared: Mapping[str, list[Any] | None], skipped: np.ndarray | None
    ) -> tuple[dict[str, list[Any]], dict[str, Text]]:
        table, names = self._table, self.categorical_columns(declared)
        unknown = [name for name in names if not declared.get(name)]
        columns = for_each_column(lambda name: table.distinct(name, skipped), unknown, self.n_rows)
        levels: dict[str, list[Any]] = {}
        texts = {}
        for name in names:
            if name not in declared and not is_category(table[name]):
                texts[name] = text = categories.text_of(columns[name])
                if text.has_too_many_levels:  # before they are encoded
                    text.require_categories(name)
            levels[name] = LevelList.of(declared.get(name) or columns[name].levels())
        return levels, texts

    def learn(self, recipe: Recipe, skipped: np.ndarray | None) -> tuple[Encoder, dict[str, Text]]:
        """The encoder, with the levels of the rows that are not skipped; and the text that has yet to be judged."""
        self.require_columns(recipe)
        levels, texts = self._levels(recipe.declared, skipped)
        listed = {name: found for name, found in levels.items() if name not in recipe.absorb}
        encoder = Encoder(len(self._columns), True, recipe.features, recipe.drop_missing, self._columns, listed)
        encoder = encoder._replace(absorbed={name: levels[name] for name in recipe.absorb} or None)
        if recipe.features:
            numeric = (name for name in self._columns if name not in levels)
            encoder = encoder.with_booleans([name for name in numeric if categories.holds_booleans(self._table[name])])
        return encoder if recipe.intercept else encoder.without_intercept(), texts

    def design(self, encoder: Encoder, skipped: np.ndarray | None, named: Sequence[tuple[str, np.ndarray]]) -> Design:
        self._table.require(self._columns)
        names = encoder.ordered_columns() if encoder.columns else self._columns
        return design_of(self._table, names, encoder, skipped).with_named(named)

    def _echoed_targets(self, inputs: list[str], rows: Rows, row: int) -> dict[Hashable, Suspect]:
        """The inputs that a target follows."""
        table, target = self._table, rows.target
        found: dict[Hashable, Suspect | None] = {}
        for t, values in enumerate(rows.y.T):
            label = target.table.label(target.names[t]) if target.table and target.names else None
            if label and isinstance(label, str):
                if label in inputs:
                    found[t, label] = EchoedTarget.by_name(label, table.numbers(label), values)
            elif len(table.columns) > 1:
                cells = np.concatenate([[], *(matrix[row] for matrix in table.matrices(inputs))])
                for name in itertools.compress(inputs, (cells == values[row]).tolist()):
                    found[t, name] = EchoedTarget.by_value(name, table.numbers(name), values)
        return {key: suspect for key, suspect in found.items() if suspect}

    def suspects(self, encoder: Encoder, rows: Rows, row: int) -> dict[Hashable, Suspect]:
        """The evidence against the columns. `row` is one that counts."""
        table, levels = self._table, encoder.coded_levels()
        numeric = [name for name in self._columns if name not in levels]
        suspects = rows.large_integers(table.large_columns(numeric, row), row)
        if not table.is_series:  # which the caller chose by hand
            suspects |= {name: RowIndex.of(name, table.numbers(name)) for name in filter(may_be_index, numeric)}
            if rows.target.table is not table:
                coded = [name for name in levels if table[name].dtype.is_numeric()]
                suspects |= self._echoed_targets(numeric + coded, rows, row)
        return suspects
