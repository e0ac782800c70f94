"""What the first pass tells of a fit of codes."""

import itertools
import math

import numpy as np

from ...core.design import Coded
from ...core.solution import Model
from ...passes.levels import LevelSums, level_sums
from ...passes.pieces import Pieces
from .. import costs
from .coordinates import Coordinates
from .level_system import LevelSystem

_NEGLIGIBLE = 1e-9  # share of a direction that a level must carry to take part in it


def _factored_terms(design: Coded) -> list[int]:
    """The listed terms whose indicators get a factor, smallest first for as long as they fit in it."""
    listed = sorted(
        (t for t, term in enumerate(design.terms) if term.first is not None), key=lambda t: design.terms[t].n_levels
    )
    totals = itertools.accumulate(len(design.terms[t].features) for t in listed)
    return sorted(t for t, total in zip(listed, totals, strict=True) if total <= costs.MOST_FACTORED_LEVELS)


class Levelled:
    """The sums by level, the system that solves them, and which terms are `factored` and which `eliminated`."""

    def __init__(self, rows: Pieces, model: Model) -> None:
        sums = rows.total(level_sums, LevelSums.merge)
        design = sums.layout
        self.rows, self.design, self.model = rows, design, model
        self.columns, self.crossings, self.n_inputs = sums.columns, sums.crossings(), len(design.places)
        self.factored = _factored_terms(design)
        self.eliminated = [t for t in range(len(design.terms)) if t not in self.factored]
        self.absorbed = [t for t in self.eliminated if design.terms[t].first is None]
        self.system = LevelSystem(self.crossings, self.eliminated, self.factored)
        self.coordinates = Coordinates(design, self.crossings, self.columns.origin[: self.n_inputs])
        self.level_of = self._level_of_features()
        is_covered = np.isin(self.level_of, self.system.levels)
        is_covered[design.places] = True
        self.covered = np.flatnonzero(is_covered)  # the features that the summary has

    def _level_of_features(self) -> np.ndarray:
        """Each indicator's level among those of all terms. A numeric column has the constant's."""
        levels = np.full(self.design.shape[1], len(self.crossings.weights) - 1)
        for t, term in enumerate(self.design.terms):
            own = self.crossings.of(t)
            levels[term.features.start : term.features.stop] = np.arange(own.stop - len(term.features), own.stop)
        return levels

    def point(self, effects: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """From the numeric slopes, and the levels' effects on each of [X | y]."""
        return np.vstack([effects[:, self.n_inputs :] - effects[:, : self.n_inputs] @ slopes, slopes])

    def _offset(self, covered_slopes: np.ndarray, sums: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points with these slopes whose eliminated terms fit what the slopes leave of columns with these sums.

        Also a bound on the norm of what they leave.
        """
        slopes = np.zeros((self.design.shape[1], covered_slopes.shape[1]))
        slopes[self.covered] = covered_slopes
        point, columns, p = self.coordinates.point_of(slopes), self.columns, self.n_inputs
        effects, numeric = point[: len(point) - p], point[len(point) - p :]
        norms = norms + np.sqrt(columns.weights) @ np.abs(effects) + columns.centred[:p] @ np.abs(numeric)
        effects[self.system.elimination.levels] = self.system.offsetting(
            sums - columns.sums[:, :p] @ numeric, effects, norms
        )
        return point, norms

    def best_point(self, covered_slopes: np.ndarray) -> np.ndarray:
        """The best with these slopes, for each target."""
        p = self.n_inputs
        return self._offset(covered_slopes, self.columns.sums[:, p:], self.columns.centred[p:])[0]

    def idle_points(self, dependencies: np.ndarray) -> np.ndarray:
        """The points that change no row, from dependencies among the covered features."""
        point, norms = self._offset(dependencies, np.zeros((1, 1)), np.zeros(1))
        effects = point[: len(point) - self.n_inputs]
        effects[math.sqrt(self.columns.weight) * np.abs(effects) < _NEGLIGIBLE * norms] = 0.0
        return point
