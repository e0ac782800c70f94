"""Compute expressions on the rows of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.design.base import precision_of
from ...errors import BadRowError, MissingValuesError
from ...kernels.triangular import EPS
from ...support.checks import require_complete
from ..distinct import Distinct, Keyed
from ..levels import LevelList
from ..named import NamedColumns, spread_codes
from .expressions import Column, Expression, Learnt, Matches, Number, Operation, is_boolean


class Values:
    """Those of the rows that are not `skipped`. Each is computed once, and a bad one is an error with its row."""

    def __init__(self, table: NamedColumns, skipped: np.ndarray | None, drop_missing: bool) -> None:
        self.table, self.skipped, self._drop_missing = table, skipped, drop_missing
        self.n_rows = table.n_rows - (0 if skipped is None else int(np.count_nonzero(skipped)))
        self.states: Mapping[str, list[float]] = {}
        self._computed: dict[Expression, Any] = {}
        self._distinct: dict[Expression, Distinct] = {}

    def in_table(self, row: int) -> int:
        return int(row if self.skipped is None else np.flatnonzero(~self.skipped)[row])

    def spread(self, values: np.ndarray) -> np.ndarray:
        """With zeros in the skipped rows."""
        if self.skipped is None:
            return values
        whole = np.zeros((self.table.n_rows, *values.shape[1:]), values.dtype)
        whole[~self.skipped] = values
        return whole

    def stored(self, expression: Expression) -> np.ndarray:
        """A column keeps its dtype. A basis has a row for each of its columns."""
        if expression not in self._computed:
            with np.errstate(all="ignore"):
                self._computed[expression] = self._compute(expression)
        return self._computed[expression]

    def floats(self, expression: Expression) -> np.ndarray:
        return np.asarray(self.stored(expression), np.float64)

    def precision(self, expression: Expression) -> float:
        """The relative rounding of the coarsest column in it. Centring leaves that rounding on smaller numbers."""
        if isinstance(expression, Column):
            return precision_of(self.stored(expression).dtype, 1)[0]
        inner = max(map(self.precision, expression.operands), default=EPS)
        if isinstance(expression, Learnt):
            return inner * expression.transform.magnification(self.states[expression.text])
        return inner

    def _compute(self, expression: Expression) -> Any:
        match expression:
            case Column(name=name):
                values = self.table.numbers(name)
                require_complete(values, name, allow_missing=self._drop_missing)
                return values if self.skipped is None else values[~self.skipped]
            case Number(value=value):
                return np.float64(value)
            case Matches():
                return self._matches(expression)
            case Learnt():
                return self._finite(expression, self._transformed(expression))
        assert isinstance(expression, Operation)
        if expression.function is np.asarray:
            return self.stored(expression.operands[0])
        if expression.function in (np.logical_and, np.logical_or, np.logical_not):
            for operand in expression.operands:
                if not (is_boolean(operand) or np.isin(self.stored(operand), (0, 1)).all()):
                    raise ValueError(
                        f"In {expression.text}, {operand.text} must hold booleans. Compare it with a value"
                    )
        return self._finite(expression, expression.function(*map(self.floats, expression.operands)))

    def _matches(self, expression: Matches) -> np.ndarray:
        column = self.table.distinct(expression.name, self.skipped)
        if len(column.gaps):
            raise MissingValuesError(expression.name, len(column.gaps), column.gaps[0])
        if column.values and not any(isinstance(value, str) for value in column.plain_values):
            raise ValueError(f"{expression.text} compares with text, but column {expression.name!r} holds none")
        is_level = np.array([value == expression.level for value in column.plain_values], np.int32)
        return column.spread(is_level, np.empty(self.n_rows, np.int32)).astype(bool)

    def _transformed(self, expression: Learnt) -> np.ndarray:
        state, x = self.states[expression.text], self.floats(expression.operands[0])
        if (domain := expression.transform.domain(state)) and (outside := (x < domain[0]) | (x > domain[1])).any():
            row = int(outside.argmax())
            problem = f"{expression.text} covers {domain[0]:g} to {domain[1]:g}, but meets {x[row]:g} at row "
            raise BadRowError(problem, self.in_table(row), ". Fit it with a wider lower_bound and upper_bound")
        return expression.transform.apply(state, x)

    def _finite(self, expression: Expression, values: np.ndarray) -> np.ndarray:
        if values.dtype == bool or np.isfinite(values).all():
            return values
        if not values.ndim:
            raise ValueError(f"{expression.text} is not a finite number")
        row = int(np.isfinite(np.atleast_2d(values)).all(axis=0).argmin())
        causes = [part for part in expression.operands if part.columns()]
        where = " and ".join(f"{part.text} is {self.floats(part)[row]:g}" for part in causes)
        raise BadRowError(f"{expression.text} is not a finite number at row ", self.in_table(row), f", where {where}")

    def distinct(self, subject: Expression) -> Distinct:
        if isinstance(subject, Column):
            return self.table.distinct(subject.name, self.skipped)
        if subject not in self._distinct:
            values = self.spread(self.stored(subject))
            keys = values.view(np.uint8) if is_boolean(subject) else np.unique(values, return_inverse=True)[1]
            keyed = Keyed(keys, lambda rows: values[rows].tolist(), is_ordered=True)
            self._distinct[subject] = Distinct(keyed, self.skipped)
        return self._distinct[subject]

    def codes(self, subject: Expression, levels: list[Any], allow_unseen: bool = False) -> np.ndarray:
        codes = np.empty(self.n_rows, np.int32)
        if error := spread_codes(subject.text, self.distinct(subject), LevelList.of(levels), allow_unseen, codes):
            raise error
        return codes
