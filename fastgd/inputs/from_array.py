"""X as an array, a list or a sparse matrix. Its columns go by position."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..core.design import Design, as_design, original_cells
from ..errors import Message, Option
from ..support.checks import masked_as_nan
from .audit import Suspect
from .encoder import Encoder
from .integers import large_columns, may_be_large
from .recipe import Recipe
from .rows import Rows, gap_counts


def _boolean_columns(X: Any, n_columns: int) -> list[str]:
    dtype = getattr(X, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return [f"x{j}" for j in range(n_columns)] if dtype.kind == "b" else []
    columns = enumerate(original_cells(X).T)
    return [f"x{j}" for j, cells in columns if all(isinstance(cell, bool | np.bool_ | None) for cell in cells)]


class ArrayInputs:
    def __init__(self, X: Any, drop_missing: bool) -> None:
        self._X, self._design = X, as_design(masked_as_nan(X, "X") if drop_missing else X)
        self.n_rows = self._design.shape[0]

    def incomplete(self) -> np.ndarray:
        return self._design.incomplete_rows()

    def gap_counts(self) -> dict[str, int]:
        return gap_counts(self._design.dense(), "X")

    def has_levels(self, categorical: Any) -> bool:
        return False

    def learn(self, recipe: Recipe, skipped: np.ndarray | None) -> tuple[Encoder, dict[str, Any]]:
        if recipe.categorical or recipe.absorb:
            option = Option("absorb" if recipe.absorb else "categorical")
            raise ValueError(Message(option, " names columns, so X must be a data frame"))
        width = self._design.shape[1]
        encoder = Encoder(width, True, recipe.features, recipe.drop_missing)
        return encoder.with_booleans(_boolean_columns(self._X, width)) if recipe.features else encoder, {}

    def design(self, encoder: Encoder, skipped: np.ndarray | None, named: Sequence[tuple[str, np.ndarray]]) -> Design:
        design = encoder.by_position(self._design if skipped is None else self._design.without(skipped))
        return design.with_named(named) if named else design

    def suspects(self, encoder: Encoder, rows: Rows, row: int) -> dict[Hashable, Suspect]:
        large = large_columns(self._X, self._design.rows(row, row + 1)[0], "X") if may_be_large(self._X) else {}
        return rows.large_integers(large, row)
