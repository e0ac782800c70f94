"""Read what goes with X, row for row: the targets and the weights."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.design import library_of
from ..support.checks import masked_as_nan, real_array
from ..support.names import matching
from .foreign import is_table

if TYPE_CHECKING:
    from .table import Table


class Beside(NamedTuple):
    """Numbers as the caller gave them. If they come from a table, `table` is that and `names` are their columns."""

    values: np.ndarray
    given: Any
    table: Table | None = None
    names: list[str] | None = None


def named_columns(value: Any) -> list[str]:
    """The column names that an argument gives, if it is a name or a list of names."""
    if isinstance(value, str):
        return [value]
    is_names = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    return list(value) if is_names else []


def require_same_index(first: Any, first_name: str, second: Any, second_name: str) -> None:
    both_indexed = all(library_of(value) == "pandas" and is_table(value) for value in (first, second))
    if both_indexed and len(first) == len(second) and not first.index.equals(second.index):
        raise ValueError(
            f"The indexes of {first_name} and {second_name} differ, so their rows may not belong together. Align them "
            f"with {second_name}.loc[{first_name}.index], or pair them by position with {second_name}.to_numpy()"
        )


def _in_order_of(expected: list[str], names: list[str], argument: str) -> list[str]:
    matches = matching(expected, names)
    if len(matches) < len(set(expected)) or set(names) != set(matches.values()):
        raise ValueError(f"The targets are {expected}, but {argument} has {names}")
    return [matches[name] for name in expected]


def read_beside(
    X: Any, table: Table | None, value: Any, argument: str, drop_missing: bool, expected: list[str] | None = None
) -> Beside:
    """`value` is numbers, a series, a table, or names of columns of `table`, which is X as a table if it is one."""
    if table and (names := named_columns(value)):
        flat = isinstance(value, str)
    elif is_table(value):
        from .table import Table

        require_same_index(X, "X", value, argument)
        table = Table(value, argument)
        flat, names = table.is_series, list(table.columns)
    elif isinstance(value, str):
        raise TypeError(f"{argument} is the column name {value!r:.60}, but X is not a data frame")
    else:
        return Beside(real_array(masked_as_nan(value, argument) if drop_missing else value, argument), value)
    if expected and len(expected) > 1:
        names = _in_order_of(expected, names, argument)
    columns = [table.numbers(name) for name in names]
    return Beside(columns[0] if flat else real_array(np.array(columns).T, argument), value, table, names)


def as_matrix(y: np.ndarray, n_rows: int) -> np.ndarray:
    """The targets, with a column for each."""
    if y.ndim not in (1, 2) or y.shape[1:] == (0,):
        raise ValueError(f"y must be a vector, or a matrix with a column for each target, but has shape {y.shape}")
    if len(y) != n_rows:
        hint = ". If X came from transform(x), which reads a 1-D array as one sample, use transform(x[:, None])"
        raise ValueError(
            f"X has {n_rows} rows, but y has {len(y)}{hint if n_rows and n_rows % max(len(y), 1) < 2 else ''}"
        )
    return y[:, None] if y.ndim == 1 else y


def as_vector(weights: np.ndarray, n_rows: int) -> np.ndarray:
    """The weights, with one for each row."""
    if weights.shape == (n_rows,):
        return weights
    if weights.shape not in ((), (n_rows, 1)):
        raise ValueError(f"sample_weight must have one value for each of the {n_rows} rows, not shape {weights.shape}")
    return np.broadcast_to(weights.reshape(-1), n_rows)
