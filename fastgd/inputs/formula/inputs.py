"""A table as a formula reads it."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from ...core.design import Design
from ...errors import BadRowError, Message, Option
from ..audit import Audit, Suspect
from ..beside import Beside
from ..encoder import Encoder
from ..leaks import RowIndex, may_be_index
from ..named import NamedColumns
from ..recipe import Recipe
from ..rows import Rows
from ..table import Table
from .design import design_of, encoder_of, unseen_in_interactions
from .learning import Evidence, evidence_of, learnt
from .model import Formula
from .values import Values


class FormulaInputs:
    """With `reads_targets`, the columns of the left side count too."""

    def __init__(self, table: Table, formula: Formula, drop_missing: bool, reads_targets: bool = True) -> None:
        self._table, self.formula, self._drop_missing, self.n_rows = table, formula, drop_missing, table.n_rows
        self._columns = formula.columns if reads_targets else formula.inputs
        self._values = Values(table, None, drop_missing)
        table.require(self._columns)

    def _values_without(self, skipped: np.ndarray | None) -> Values:
        if skipped is not self._values.skipped:
            self._values = Values(self._table, skipped, self._drop_missing)
        return self._values

    def incomplete(self) -> np.ndarray:
        return self._table.incomplete(self._columns)

    def gap_counts(self) -> dict[str, int]:
        return {repr(name): int(self._table.incomplete([name]).sum()) for name in self._columns}

    def has_levels(self, categorical: Collection[str]) -> bool:
        """Or a state, in which weightless rows must have no say either."""
        return True

    def evidence(self, recipe: Recipe, formula: Formula, rows: Rows) -> Evidence:
        values = self._values_without(rows.skipped)
        audit = Audit(self.n_rows, rows.n_dropped, gaps={} if values.n_rows else self.gap_counts())
        return evidence_of(recipe, formula, values, audit)

    def learn_from(self, recipe: Recipe, rows: Rows) -> Encoder:
        self.formula = learnt(self.formula, lambda formula: self.evidence(recipe, formula, rows))
        return encoder_of(self.formula, recipe.drop_missing)

    def with_targets(self, rows: Rows) -> Rows:
        values = self._values_without(rows.skipped)
        values.states = self.formula.states
        targets = [values.stored(target) for target in self.formula.parsed.targets]
        targets = [target.view(np.uint8) if target.dtype == bool else target for target in targets]
        y = values.spread(targets[0][:, None] if len(targets) == 1 else np.array(targets).T)
        return rows._replace(target=Beside(y, np.empty(0), None, self.formula.target_names), y=y)

    def require_scale_of_targets(self, y: np.ndarray) -> None:
        """Raw values would be compared with predictions of their logarithm, or the like."""
        for target, given in zip(self.formula.parsed.targets, y.T, strict=False):
            raw = [name for name in target.columns() if name != target.text and name in self._table.columns]
            for name in set(raw) & set(self.formula.numeric_columns):
                if np.array_equal(self._table.numbers(name), given, equal_nan=True):
                    raise ValueError(f"y is column {name!r}, but the fit predicts {target.text}. Leave y out")

    def design(self, encoder: Encoder, skipped: np.ndarray | None, named: Sequence[tuple[str, np.ndarray]]) -> Design:
        return design_of(encoder, self._values_without(skipped)).with_named(named)

    def suspects(self, encoder: Encoder, rows: Rows, row: int) -> dict[Hashable, Suspect]:
        """A column that the formula names was chosen by hand, but one that its full stop brings was not."""
        table, numeric = self._table, [name for name in self.formula.numeric_columns if name in self._columns]
        suspects = rows.large_integers(table.large_columns(numeric, row), row)
        doubtful = [name for name in self.formula.dotted if name in numeric and may_be_index(name)]
        return suspects | {name: RowIndex.of(name, table.numbers(name)) for name in doubtful}


def new_design(encoder: Encoder, table: NamedColumns, skipped: Any, unseen: str) -> tuple[Design, np.ndarray | None]:
    """The design of the rows to predict, and those that it skips, which are to be NaN."""
    assert encoder.formula
    values = Values(table, skipped, encoder.drop_missing)
    if unseen != "raise" and (strange := unseen_in_interactions(encoder.formula, values)).any():
        if unseen == "mean":
            remedy = Message(". An interaction has no mean effect to stand in for it. Pass ", Option("unseen", "nan"))
            raise BadRowError("A column of an interaction has an unseen level at row ", strange.argmax(), remedy)
        values = Values(table, strange if skipped is None else strange | skipped, encoder.drop_missing)
    return design_of(encoder, values, allow_unseen=unseen != "raise"), values.skipped
