"""From columns that go by name to a design, whatever holds them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ..core.design import Coded, Dense, Design, NamedParts
from ..errors import BadRowError, MissingValuesError
from ..support.checks import require_complete
from ..support.threads import shared_out
from .distinct import Distinct
from .encoder import Encoder
from .levels import UNSEEN

_LEVELS_SHOWN = 8


class NamedColumns(Protocol):
    """All that encoding asks of a table."""

    n_rows: int

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN where it has no value."""

    def matrices(self, names: Sequence[str]) -> list[np.ndarray]:
        """Numeric columns side by side."""

    def cells(self, name: str) -> np.ndarray:
        """A column in the NumPy dtype that is nearest to its own."""

    def distinct(self, name: str, skipped: np.ndarray | None) -> Distinct:
        """A categorical column."""

    def incomplete(self, names: Sequence[str]) -> np.ndarray:
        """Which rows miss a value in any of these columns."""


class UnseenLevelError(BadRowError):
    """A row has a level, or a pair of levels, of which the fit knows nothing."""


def _unseen_level(name: str, column: Distinct, codes: np.ndarray, levels: list[Any]) -> UnseenLevelError:
    strangers = np.flatnonzero(codes == UNSEEN)
    first = strangers[column.first_rows[strangers].argmin()]
    known = ", ".join(map(repr, levels[:_LEVELS_SHOWN])) + (", …" if len(levels) > _LEVELS_SHOWN else "")
    problem = f"Column {name!r} has the unseen level {column.plain_values[first]!r} at row "
    return UnseenLevelError(problem, column.first_rows[first], f". Its levels are {known}")


def for_each_column(task: Callable[[str], Any], names: Sequence[str], n_rows: int) -> dict[str, Any]:
    """The task's result for each name. Long columns are shared among threads."""
    return dict(zip(names, shared_out([functools.partial(task, name) for name in names], n_rows), strict=True))


def spread_codes(
    name: str, column: Distinct, levels: list[Any], allow_unseen: bool, out: np.ndarray
) -> BadRowError | None:
    """Returns its error, so that the first column's is raised however many threads there are."""
    found = column.codes_among(levels)
    if not allow_unseen and UNSEEN in found:
        return _unseen_level(name, column, found, levels)
    if len(column.gaps):
        return MissingValuesError(name, len(column.gaps), column.gaps[0])
    column.spread(found, out)
    return None


def _codes(table: NamedColumns, encoder: Encoder, skipped: np.ndarray | None, allow_unseen: bool) -> np.ndarray:
    levels, names = encoder.coded_levels(), encoder.coded_columns()
    n_rows = table.n_rows - (0 if skipped is None else int(np.count_nonzero(skipped)))
    codes = np.empty((len(names), n_rows), np.int32)

    def fill(name: str) -> BadRowError | None:
        return spread_codes(name, table.distinct(name, skipped), levels[name], allow_unseen, codes[names.index(name)])

    for error in filter(None, for_each_column(fill, names, n_rows).values()):
        raise error
    return codes


def design_of(
    table: NamedColumns, names: Sequence[str], encoder: Encoder, skipped: np.ndarray | None, allow_unseen: bool = False
) -> Design:
    """These columns, encoded, without the skipped rows. Missing numbers are found later, in passing.

    With `allow_unseen`, codes may be `UNSEEN`, which no pass over the rows can take.
    """
    levels = encoder.coded_levels()
    numeric = [name for name in names if name not in levels]
    parts, n_rows = table.matrices(numeric), table.n_rows
    if skipped is not None:
        for name, column in NamedParts(numeric, parts):
            require_complete(column, name, allow_missing=encoder.drop_missing)
        parts, n_rows = [part[~skipped] for part in parts], n_rows - int(np.count_nonzero(skipped))
    design: Design = Dense(parts, n_rows)
    if levels:
        terms = encoder.terms(len(numeric) + encoder.n_indicators())
        design = Coded(design, _codes(table, encoder, skipped, allow_unseen), terms)
    return (design if encoder.columns else encoder.by_position(design)).with_named(NamedParts(numeric, parts))
