"""Read labels that sort the rows into sets, such as clusters: names of columns, or vectors of any type."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.problem import Labels
from ..errors import Message, MissingValuesError, OptionName
from .beside import named_columns, require_same_index
from .foreign import is_table
from .from_dict import DictColumns
from .named import NamedColumns

if TYPE_CHECKING:
    from .table import Table


class LabelColumn(NamedTuple):
    source: NamedColumns
    name: str

    def incomplete(self) -> np.ndarray:
        return self.source.incomplete([self.name])

    def labels(self, skipped: np.ndarray | None) -> Labels:
        column = self.source.distinct(self.name, skipped)
        if len(column.gaps):
            raise MissingValuesError(self.name, len(column.gaps), column.gaps[0])
        return Labels(self.name, *column.sorted_codes())


def _vectors(value: Any, n_rows: int) -> list[Any]:
    """One vector, or several as a list, a matrix or a table."""
    if is_table(value) and hasattr(value, "columns"):
        return [value[name] for name in getattr(value, "column_names", value.columns)]
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return list(value.T)
    is_list = isinstance(value, list | tuple) and len(value) != n_rows
    return (
        list(value) if is_list and value and all(isinstance(item, str) or np.ndim(item) for item in value) else [value]
    )


def label_columns(X: Any, table: Table | None, option: str, value: Any, n_rows: int) -> list[LabelColumn]:
    """A list of text is names if the table has such columns, and otherwise a label for each row."""
    names = named_columns(value)
    items = names if table and names and set(names) <= table.columns.keys() else _vectors(value, n_rows)
    columns = []
    for item in items:
        if isinstance(item, str):
            if not table:
                raise TypeError(
                    Message(OptionName(option), f" is the column name {item!r:.60}, but X is not a data frame")
                )
            table.require([item])
            columns.append(LabelColumn(table, item))
            continue
        require_same_index(X, "X", item, option)
        name = str(getattr(item, "name", None) or (option if len(items) == 1 else f"{option}{len(columns)}"))
        source = DictColumns({name: item}, [name])
        if source.is_single or source.n_rows != n_rows:
            raise ValueError(
                Message(OptionName(option), f" must name columns, or have a label for each of the {n_rows} rows")
            )
        columns.append(LabelColumn(source, name))
    return columns
