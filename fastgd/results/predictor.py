"""The part of a fit that is applied to rows."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.design import Coded, Design
from ..core.problem import Problem
from ..core.solution import Absorbed
from ..errors import BadRowError, Message, Option
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder
from ..inputs.levels import UNSEEN
from ..inputs.named import UnseenLevelError
from ..inputs.new_rows import NewRows, read_new_rows
from ..inputs.reading import Data, Encoded, encode
from ..kernels.levels import add_effects
from ..passes.centred import times_in_place
from ..passes.moments import target_summary
from ..passes.residuals import residual_norms
from ..support import checks, choices
from ..support.threads import sweep
from .record import Record
from .unseen import PartlyUnseen, TermEffects, effects_of, mark_unsupported

_BLOCK_ROWS = 2**15
_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32})
_LEVELS = _NUMBERS | {str, np.str_}
_REMEDIES = Message(
    ". Pass ",
    Option("unseen", "nan"),
    " to predict NaN there, or ",
    Option("unseen", "mean"),
    " to use the mean effect",
)


class Score(NamedTuple):
    """How well a fit predicts some rows. The figures have an entry for each target."""

    r2: np.ndarray
    mse: np.ndarray
    n_rows: int
    n_dropped: int


def explained(residual: np.ndarray, total: np.ndarray) -> np.ndarray:
    """R² from norms. A target without variation scores 1 if it is met and 0 if not."""
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return np.where(total > 0, 1 - (residual / total) ** 2, residual == 0)


def mean_square(residual: np.ndarray, weight: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (residual / math.sqrt(weight)) ** 2


def _require_finite(result: np.ndarray, design: Design) -> None:
    """Bad input shows in the product, so X is searched only then."""
    if not np.isfinite(result).all():
        design.require_finite()
        raise BadRowError("The prediction overflows float64 at row ", np.argwhere(~np.isfinite(result))[0, 0])


def _coded_product(design: Coded, theta: np.ndarray, codes: np.ndarray, effects: list[np.ndarray]) -> np.ndarray:
    """Each block of rows gets all its parts while it is in cache."""
    prediction, slopes = np.empty((design.shape[0], theta.shape[1])), theta[1 + design.places]

    def advance(_: None, start: int, stop: int) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            for first in range(start, stop, _BLOCK_ROWS):
                last = min(first + _BLOCK_ROWS, stop)
                block = np.add(design.numeric.times(slopes, first, last), theta[0], out=prediction[first:last])
                for own_codes, values in zip(codes, effects, strict=True):
                    add_effects(own_codes[first:last], values, block)

    sweep(design.shape[0], slopes.size + len(codes), lambda: None, advance)
    return prediction


class Predictor:
    """`theta` is (1 + d, k), as in a `Solution`. `means` are those of the features, if the fit measured them."""

    def __init__(
        self, encoder: Encoder, theta: np.ndarray, absorbed: Absorbed | None = None, means: np.ndarray | None = None
    ) -> None:
        self.encoder, self.theta, self._absorbed, self._means = encoder.with_lookups(), theta, absorbed, means

    @classmethod
    def of(cls, record: Record) -> Predictor:
        solution = record.solution
        size, k = solution.theta.shape
        means = solution.moments.mean[1:size] if len(solution.moments.mean) == size + k else None
        return cls(record.encoder, solution.theta, solution.eliminated.absorbed if solution.eliminated else None, means)

    @cached_property
    def _effects(self) -> list[TermEffects]:
        return effects_of(self.encoder, self.theta[1:], self._means, self._absorbed)

    def _mark_unsupported(self, design: Design, skipped: np.ndarray | None) -> UnseenLevelError | None:
        if self._absorbed is None:
            return None
        count = len(self._absorbed.effects)
        return mark_unsupported(design.coded().codes[-count:], self._effects[-count:], self._absorbed, skipped)

    def read(self, X: Any, sample_weight: Any = None, unseen: str = "raise") -> NewRows:
        allow_unseen = checks.choice(unseen, "unseen", choices.UNSEEN) != "raise"
        try:
            rows = read_new_rows(self.encoder, X, sample_weight, unseen)
            if (error := self._mark_unsupported(rows.design, rows.skipped)) and not allow_unseen:
                raise error
        except UnseenLevelError as found:
            raise UnseenLevelError(found.before, found.row, Message(found.after, _REMEDIES)) from None
        if allow_unseen and (coded := rows.design.coded()) and (unseen_rows := coded.codes.min(axis=0) == UNSEEN).any():
            return rows._replace(design=PartlyUnseen(rows.design, unseen_rows, takes_mean=unseen == "mean"))
        return rows

    def _mean_with_unseen(self, design: PartlyUnseen) -> np.ndarray:
        """A further level stands in for the unseen ones of each column."""
        coded = design.source.coded()
        codes, effects = coded.codes.copy(), []
        for own_codes, own in zip(codes, self._effects, strict=True):
            is_unseen = own_codes == UNSEEN
            own_codes[is_unseen] = len(own.values)
            stand_in = own.stand_in() if design.takes_mean and is_unseen.any() else np.zeros(self.theta.shape[1])
            effects.append(np.vstack([own.values, stand_in]))
        prediction = _coded_product(coded, self.theta, codes, effects)
        _require_finite(prediction, design)
        if not design.takes_mean:
            prediction[design.unseen_rows] = np.nan
        return prediction

    def mean(self, design: Design, checked: bool = True) -> np.ndarray:
        """ŷ, with a column for each target. Unless it is `checked`, it may overflow."""
        if isinstance(design, PartlyUnseen):
            return self._mean_with_unseen(design)
        if coded := design.coded():
            prediction = _coded_product(coded, self.theta, coded.codes, [own.values for own in self._effects])
        elif (product := times_in_place(design, self.theta)) is not None:
            prediction = product
        else:
            with np.errstate(over="ignore", invalid="ignore"):
                prediction = design.times(self.theta[1:])
                prediction += self.theta[0]
        if checked:
            _require_finite(prediction, design)
        return prediction

    @cached_property
    def _numeric(self) -> tuple[list[str], np.ndarray]:
        """The numeric inputs and their slopes, where there is no feature map."""
        is_numeric = self.encoder.is_numeric(len(self.theta) - 1)
        levels = self.encoder.coded_levels()
        return [name for name in self.encoder.input_names() if name not in levels], self.theta[1:][is_numeric]

    def _is_supported(self, codes: list[int]) -> bool:
        if self._absorbed is None:
            return True
        weights, links = self._absorbed.weights, self._absorbed.links
        codes = codes[-len(weights) :]
        has_rows = all(own[code] for own, code in zip(weights, codes, strict=True))
        return has_rows and all(a_sets[codes[a]] == b_sets[codes[b]] for a, b, a_sets, b_sets in links)

    def _ordinary_row(self, row: dict[Any, Any]) -> np.ndarray | None:
        """ŷ for one row of plain numbers and known levels. Anything else is left to `read`, which has the errors."""
        names, slopes = self._numeric
        numbers = [row.get(name) for name in names]
        levels = [row.get(own.column) for own in self._effects]
        if not (_NUMBERS.issuperset(map(type, numbers)) and _LEVELS.issuperset(map(type, levels))):
            return None
        try:
            codes = [own.levels.places[level] for own, level in zip(self._effects, levels, strict=True)]
            values = np.array(numbers, np.float64)
        except KeyError, OverflowError:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            prediction = values @ slopes + self.theta[0]
            for own, code in zip(self._effects, codes, strict=True):
                prediction += own.values[code]
        return prediction if all(map(math.isfinite, prediction.tolist())) and self._is_supported(codes) else None

    def predict(self, X: Any, unseen: str = "raise") -> Any:
        if type(X) is dict and not (self.encoder.features or self.encoder.formula):
            checks.choice(unseen, "unseen", choices.UNSEEN)
            if (prediction := self._ordinary_row(X)) is not None:
                return prediction[0] if self.encoder.flat else prediction
        rows = self.read(X, None, unseen)
        return rows.shaped(self.mean(rows.design), self.encoder.flat)

    def _encode(self, data: Data) -> Encoded:
        encoded = encode(self.encoder, data)
        if error := self._mark_unsupported(encoded.problem.design, encoded.skipped):
            raise error
        return encoded

    def _net_of_absorbed(self, problem: Problem) -> Problem:
        """With the absorbed effects taken from y, so that θ explains the rest."""
        if self._absorbed is None:
            return problem
        count, effects = len(self._absorbed.effects), np.zeros(problem.y.shape)
        for codes, own in zip(problem.design.coded().codes[-count:], self._effects[-count:], strict=True):
            add_effects(codes, own.values, effects)
        return Problem(problem.design, problem.y - effects, problem.weights)

    def problem(self, data: Data) -> Problem:
        """Other data, read the way that the fit read its own."""
        encoded = self._encode(data)
        encoded.audit.require_complete_rows()
        encoded.problem.require_rows(self.theta.shape[1])
        return encoded.problem

    def unmapped(self) -> Predictor:
        """For reading the inputs themselves, not their features."""
        return Predictor(self.encoder._replace(features=None), self.theta)

    def score(self, chunks: Iterable[Data]) -> Score:
        """The score on all these chunks together."""
        targets, audit, residual = None, Audit(), np.zeros(self.theta.shape[1])
        for chunk in chunks:
            encoded = self._encode(chunk)
            audit, problem = audit.merge(encoded.audit), encoded.problem
            if problem.n_rows and (problem.weights is None or problem.weights.any()):
                problem.require_rows(len(residual))
                summary = target_summary(problem)
                targets = targets.merge(summary) if targets else summary
                residual = np.hypot(residual, residual_norms(self._net_of_absorbed(problem), self.theta[None])[0])
                _require_finite(residual, problem.design)
        audit.require_complete_rows()
        if targets is None:
            raise ValueError("X has no rows of positive weight")
        r2 = explained(residual, targets.moments.centred[1:])
        return Score(r2, mean_square(residual, targets.weight), targets.n_rows, audit.n_dropped)
