"""What each level of a fit's categorical columns adds to a prediction, and which rows the fit knows nothing of."""

from typing import NamedTuple

import numpy as np

from ..core.design import Design
from ..core.solution import Absorbed
from ..errors import Message, Option
from ..inputs.encoder import Encoder
from ..inputs.levels import UNSEEN, LevelList
from ..inputs.named import UnseenLevelError


class TermEffects(NamedTuple):
    """`values` is (levels × k). `mean` is their weighted mean over the rows of the fit, if that is known."""

    column: str
    levels: LevelList
    values: np.ndarray
    mean: np.ndarray | None

    def stand_in(self) -> np.ndarray:
        if self.mean is None:
            problem = f" needs the share of each level of {self.column!r}, which this fit did not measure. Pass "
            remedies = Message(Option("unseen", "nan"), ", or fit with ", Option("method", "auto"))
            raise ValueError(Message(Option("unseen", "mean"), problem, remedies))
        return self.mean


def effects_of(
    encoder: Encoder, slopes: np.ndarray, means: np.ndarray | None, absorbed: Absorbed | None
) -> list[TermEffects]:
    """In the order of a design's terms. `means` are those of the features."""
    levels, effects = encoder.coded_levels(), []
    for name, term in zip(encoder.coded_columns(), encoder.terms(len(slopes)), strict=True):
        if term.first is not None:
            own = slice(term.features.start, term.features.stop)
            values = np.zeros((term.n_levels, slopes.shape[1]))
            values[term.has_baseline :] = slopes[own]
            mean = None if means is None else means[own] @ slopes[own]
            effects.append(TermEffects(name, LevelList.of(levels[name]), values, mean))
    if encoder.absorbed:
        if absorbed is None:
            raise ValueError("The fit absorbed columns, so it cannot predict without their effects")
        for name, values, weights in zip(encoder.absorbed, absorbed.effects, absorbed.weights, strict=True):
            mean = weights / weights.sum() @ values
            effects.append(TermEffects(name, LevelList.of(levels[name]), np.ascontiguousarray(values), mean))
    return effects


def mark_unsupported(
    codes: np.ndarray, effects: list[TermEffects], absorbed: Absorbed, skipped: np.ndarray | None
) -> UnseenLevelError | None:
    """Make `UNSEEN` the codes of absorbed columns whose effect the fit could not tell. Returns the first as an error.

    Those are levels that were declared but had no rows, and the later of two levels that no chain of rows links.
    """
    faults = []

    def level_at(term: int, row: int) -> str:
        return repr(effects[term].levels[codes[term, row]])

    for t, weights in enumerate(absorbed.weights):
        if not weights.all() and len(rows := np.flatnonzero((weights == 0)[codes[t]] & (codes[t] != UNSEEN))):
            problem = f"Column {effects[t].column!r} has the unseen level {level_at(t, rows[0])} at row "
            faults.append((problem, rows[0], ". It was declared, but no row of the fit had it"))
            codes[t, rows] = UNSEEN
    for a, b, first_sets, second_sets in absorbed.links:
        apart = (first_sets[codes[a]] != second_sets[codes[b]]) & (codes[a] != UNSEEN) & (codes[b] != UNSEEN)
        if len(rows := np.flatnonzero(apart)):
            pair = f"{level_at(a, rows[0])} and {level_at(b, rows[0])}"
            problem = f"Columns {effects[a].column!r} and {effects[b].column!r} have the unseen pair {pair} at row "
            faults.append((problem, rows[0], ". No chain of rows in the fit links these two levels"))
            codes[b, rows] = UNSEEN
    if not faults:
        return None
    problem, row, reason = faults[0]
    return UnseenLevelError(problem, row if skipped is None else np.flatnonzero(~skipped)[row], reason)


class PartlyUnseen(Design):
    """A design with `UNSEEN` codes. Their rows read as NaN, so that they get no interval."""

    def __init__(self, source: Design, unseen_rows: np.ndarray, takes_mean: bool) -> None:
        self.source, self.unseen_rows, self.takes_mean = source, unseen_rows, takes_mean
        self.shape, self.precision = source.shape, source.precision

    def rows(self, start: int, stop: int) -> np.ndarray:
        return np.where(self.unseen_rows[start:stop, None], np.nan, self.source.rows(start, stop))

    def require_finite(self) -> None:
        self.source.require_finite()
