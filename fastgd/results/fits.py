"""The result of many fits."""

import itertools
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.design import library_of
from ..core.layout import Figures, Groups, keys_of
from ..core.problem import Labels
from ..errors import BadRowError, Message, Option, OptionName
from ..inputs.encoder import Encoder, unique_names
from ..inputs.foreign import as_native
from ..inputs.from_dict import DictColumns
from ..inputs.labels import LabelColumn, label_columns
from ..inputs.levels import UNSEEN
from ..inputs.new_rows import NewRows, read_new_rows
from ..inputs.reading import in_memory, table_of
from ..support import checks
from .frames import frame_of, read_only


class Source(NamedTuple):
    """What `to_frame` takes from the fitted table: its library, and for windows the index of a pandas frame."""

    library: str = ""
    row_index: Any = None


def _as_array(values: list[Any]) -> np.ndarray:
    """Numbers get their own dtype, and anything else stays as it is."""
    kinds = set(map(type, values))
    if kinds in ({float}, {bool}) or (kinds == {int} and max(map(abs, values)) < 2**63):
        return np.array(values)
    return np.fromiter(values, object, len(values))


class Fits:
    """Many fitted linear models, as arrays with a first axis for the fits. With k targets, the last has length k.

    A figure that a fit's rows leave undetermined is NaN.
    """

    def __init__(
        self, figures: Figures, encoder: Encoder, fit_intercept: bool, ways: list[Labels] | None, source: Source
    ) -> None:
        self._figures, self._encoder, self._fit_intercept = figures, encoder, fit_intercept
        self._ways, self._source = ways, source

    def __len__(self) -> int:
        return len(self._figures.rank)

    def __repr__(self) -> str:
        return f"Fits({len(self):,} {'groups' if self._ways else 'windows'}, theta_names={self.theta_names})"

    def _per_target(self, values: np.ndarray) -> np.ndarray:
        return read_only(values[0] if self._encoder.flat else np.moveaxis(values, 0, -1))

    @property
    def theta(self) -> np.ndarray:
        """For each fit the intercept, where there is one, and then the slopes."""
        return self._per_target(self._figures.theta)

    @property
    def coef(self) -> np.ndarray:
        return self.theta[:, int(self._fit_intercept) :]

    @property
    def intercept(self) -> np.ndarray:
        """Zero where none was fitted."""
        return self.theta[:, 0] if self._fit_intercept else np.zeros_like(self.r2)

    @property
    def stderr(self) -> np.ndarray | None:
        """Classical standard errors, laid out as `theta`, if they were asked for."""
        return None if self._figures.stderr is None else self._per_target(self._figures.stderr)

    @property
    def r2(self) -> np.ndarray:
        return self._per_target(self._figures.r2)

    @property
    def rank(self) -> np.ndarray:
        """The rank of each fit's rows, counting the intercept."""
        return read_only(self._figures.rank)

    @property
    def n_rows(self) -> np.ndarray:
        """Each fit's complete rows of positive weight."""
        return read_only(self._figures.n_rows)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(self._encoder.feature_names())

    @property
    def theta_names(self) -> tuple[str, ...]:
        return ("(intercept)",) * self._fit_intercept + self.feature_names

    def _require_groups(self, name: str) -> list[Labels]:
        if not self._ways:
            raise AttributeError(f"Only the fits of groups have {name}. Those of windows follow the input's rows")
        return self._ways

    @cached_property
    def keys(self) -> np.ndarray:
        """The label of each group, sorted. With several columns each is a tuple."""
        ways = self._require_groups("keys")
        return read_only(_as_array(ways[0].levels if len(ways) == 1 else keys_of(ways)))

    def key_columns(self) -> dict[str, Any]:
        """The first columns of `to_frame`. Windows have none."""
        columns = {way.name: _as_array(way.levels)[way.codes] for way in self._ways or ()}
        return {name: keys.tolist() if keys.dtype == object else keys for name, keys in columns.items()}

    def figure_columns(self) -> dict[str, np.ndarray]:
        """Its other columns."""
        figures, columns = self._figures, list[tuple[str, np.ndarray]]()
        errors = [f"stderr_{name}" for name in ("intercept",) * self._fit_intercept + self.feature_names]
        targets = self._encoder.targets or [f"y{t}" for t in range(len(figures.theta))]
        for t, prefix in enumerate([f"{target}: " for target in targets] if len(targets) > 1 else [""]):
            columns += zip((prefix + name for name in self.theta_names), figures.theta[t].T, strict=True)
            if figures.stderr is not None:
                columns += zip((prefix + name for name in errors), figures.stderr[t].T, strict=True)
            columns.append((prefix + "r2", figures.r2[t]))
        names, values = zip(*columns, ("n_rows", figures.n_rows), ("rank", figures.rank), strict=True)
        return dict(zip(unique_names(list(names), [way.name for way in self._ways or ()]), values, strict=True))

    def to_frame(self) -> Any:
        """A row for each fit: any key, θ, any standard errors, `r2`, `n_rows` and `rank`."""
        frame = frame_of(self.key_columns() | self.figure_columns(), self._source.library)
        return frame if self._source.row_index is None else frame.set_axis(self._source.row_index)

    @cached_property
    def _places(self) -> dict[tuple[Any, ...], int]:
        return dict(zip(keys_of(self._require_groups("predict")), itertools.count()))

    def _label_columns(self, X: Any, by: Any, rows: NewRows) -> list[LabelColumn]:
        names = [way.name for way in self._require_groups("predict")]
        n_rows = rows.design.shape[0] if rows.skipped is None else len(rows.skipped)
        table = table_of(X, None)
        if by is None and not (table or isinstance(X, dict)):
            raise TypeError(Message("X is not a table, so ", OptionName("by"), " must give the label of each row"))
        if by is None and not table:
            return [LabelColumn(DictColumns(X, names), name) for name in names]
        if by is None:
            by = names
        elif rows.is_single:
            by = [[label] for label in (by if len(names) > 1 else [by])]
        columns = label_columns(X, table, "by", by, n_rows)
        if len(columns) != len(names):
            raise ValueError(Message(OptionName("by"), f" has {len(columns)} columns, but the keys have {len(names)}"))
        return columns

    def predict(self, X: Any, by: Any = None, *, unseen: str = "raise") -> Any:
        """ŷ for each row of X, from the fit of its group. A table's groups are read from the fitted columns.

        A group that was not fitted is an error, or NaN with `unseen="nan"`.
        """
        checks.choice(unseen, "unseen", ("raise", "nan"))
        X = X if isinstance(X, dict) else as_native(in_memory(X)[0], "X")
        rows = read_new_rows(self._encoder, X)
        rows.design.require_finite()
        columns = self._label_columns(X, by, rows)
        skipped = rows.skipped
        if self._encoder.drop_missing:
            skipped = np.any([column.incomplete() for column in columns] + [skipped] * (skipped is not None), axis=0)
        groups = Groups.of([column.labels(skipped) for column in columns])
        keys = keys_of(groups.ways)
        places = np.fromiter(map(self._places.get, keys, itertools.repeat(UNSEEN)), np.intp, len(keys))[groups.codes]
        if unseen == "raise" and UNSEEN in places:
            row = int(np.argmax(places == UNSEEN))
            key = ", ".join(map(repr, keys[groups.codes[row]]))
            remedy = Message(". Pass ", Option("unseen", "nan"), " to predict NaN there")
            raise BadRowError(f"The group {key} was not fitted, at row ", _in_input(row, skipped), remedy)
        if skipped is not None:
            places, found = np.full(len(skipped), UNSEEN), places
            places[~skipped] = found
        prediction = self._predicted(rows, places if rows.skipped is None else places[~rows.skipped])
        return rows.shaped(prediction, self._encoder.flat)

    def _predicted(self, rows: NewRows, places: np.ndarray) -> np.ndarray:
        first, prediction = int(self._fit_intercept), np.empty((len(places), len(self._figures.theta)))
        for start, stop in rows.design.ranges():
            theta = self._figures.theta.take(places[start:stop], axis=1)
            np.einsum("ij,tij->it", rows.design.rows(start, stop), theta[..., first:], out=prediction[start:stop])
            if first:
                prediction[start:stop] += theta[..., 0].T
        prediction[places == UNSEEN] = np.nan
        return prediction


def _in_input(row: int, skipped: np.ndarray | None) -> int:
    return row if skipped is None else int(np.flatnonzero(~skipped)[row])


def source_of(X: Any, *, keeps_rows: bool) -> Source:
    library = library_of(X)
    return Source(library, X.index if keeps_rows and library == "pandas" else None)
