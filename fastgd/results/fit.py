"""The result of a fit."""

import math
import os
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..core.design import library_of
from ..core.solution import Absorbed, History, Model, Solution
from ..errors import Message, Option, OptionName
from ..inputs.encoder import Encoder
from ..inputs.features import FeatureMap
from ..inputs.reading import Data
from ..support import checks, choices
from . import overall
from .covariance import Covariance
from .diagnosis import Diagnosis, diagnose
from .effects import Effects
from .frames import frame_of, read_only
from .geometry import NO_INTERVALS, Geometry, NetGeometry
from .inference import Inference
from .predictor import Predictor, explained, mean_square
from .record import Record
from .report import Report, as_columns, as_dict, describe_ending, report
from .restrictions import Restrictions, values_of
from .terms import terms_of
from .wald import WaldTest


class Interval(NamedTuple):
    """Predictions with their bounds."""

    mean: Any
    lower: Any
    upper: Any


def _carriers_of_constant(encoder: Encoder, model: Model) -> range:
    """The features that stand in for an intercept."""
    if encoder.no_baseline is not None:
        runs = [term.features for term in terms_of(encoder) if term.categorical == encoder.no_baseline]
        return range(runs[0].start, runs[-1].stop)
    has_bias = encoder.features and encoder.features.include_bias
    return range(1 if has_bias and not (model.intercept or encoder.absorbed) else 0)


class Fit:
    """A fitted linear model. It is immutable and picklable, and holds no reference to the training data.

    With a 1-D y, per-target figures are floats. With k targets they have a last axis of length k.
    """

    record: Record

    def __init__(self, record: Record) -> None:
        self.__dict__["record"] = record

    @property
    def _solution(self) -> Solution:
        return self.record.solution

    @property
    def _model(self) -> Model:
        return self.record.model

    @property
    def _encoder(self) -> Encoder:
        return self.record.encoder

    @property
    def _absorbed(self) -> Absorbed | None:
        eliminated = self._solution.eliminated
        return eliminated.absorbed if eliminated else None

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError(f"A Fit is immutable, so {name} cannot be changed")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.record,)

    def __repr__(self) -> str:
        style: Any = {"float": "{:.6g}".format}
        r2, theta = (np.array2string(np.asarray(v), threshold=8, formatter=style) for v in (self.r2, self.theta.T))
        ending = f", {describe_ending(self)}" if self.n_iter is not None else ""
        return " ".join(f"Fit(method={self.method!r}{ending}, n_rows={self.n_rows}, r2={r2}, theta={theta})".split())

    def _per_target(self, values: np.ndarray) -> Any:
        values = values[..., 0] if self._encoder.flat else values
        return read_only(values) if values.ndim else float(values)

    def _like_theta(self, values: np.ndarray) -> np.ndarray:
        return self._per_target(values if self._model.intercept else values[..., 1:, :])

    # The model

    @property
    def theta(self) -> np.ndarray:
        """The intercept, where there is one, and then the slopes."""
        return self._like_theta(self._solution.theta)

    @property
    def coef(self) -> np.ndarray:
        """The slopes: (d,), or (d, k) for k targets."""
        return self._per_target(self._solution.theta[1:])

    @property
    def intercept(self) -> Any:
        """Zero where none was fitted."""
        return self._per_target(self._solution.theta[0])

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each slope."""
        return tuple(self._encoder.feature_names())

    @property
    def theta_names(self) -> tuple[str, ...]:
        """A name for each entry of `theta`."""
        return ("(intercept)",) * self.fit_intercept + self.feature_names

    @property
    def input_names(self) -> tuple[str, ...] | None:
        """The table columns that `predict` reads, if the fit was made from a table."""
        return None if (columns := self._encoder.table_columns()) is None else tuple(columns)

    @property
    def formula(self) -> str | None:
        """As it was given, if the fit has one."""
        return self._encoder.formula.text if self._encoder.formula else None

    @property
    def target_names(self) -> tuple[str, ...]:
        k = len(self._solution.residual)
        return tuple(self._encoder.targets or (["y"] if k == 1 else [f"y{t}" for t in range(k)]))

    @property
    def levels(self) -> dict[str, tuple[Any, ...]]:
        """The levels of each one-hot encoded column; the first is the baseline."""
        return {name: tuple(values) for name, values in (self._encoder.levels or {}).items()}

    @property
    def effects(self) -> dict[str, Mapping[Any, Any]]:
        """Absorbed column → level → value; NaN for a level of no weight. The first column carries the constant."""
        return dict(self._effects)

    @cached_property
    def _effects(self) -> dict[str, Effects]:
        effects = {}
        if absorbed := self._absorbed:
            columns = (self._encoder.absorbed or {}).items()
            for (name, levels), values, weights in zip(columns, absorbed.effects, absorbed.weights, strict=True):
                effects[name] = Effects(levels, self._per_target(np.where(weights[:, None] > 0, values, np.nan)))
        return effects

    @property
    def features(self) -> FeatureMap | None:
        return self._encoder.features

    @property
    def fit_intercept(self) -> bool:
        return self._model.intercept

    @property
    def ridge(self) -> float:
        return self._model.ridge

    @property
    def lasso(self) -> float:
        return self._model.lasso

    @property
    def nonnegative(self) -> bool:
        return self._model.nonnegative

    @property
    def standardize(self) -> bool:
        return self._model.standardize

    # What ran

    @property
    def method(self) -> str:
        """The route that really ran."""
        return self._solution.method

    @property
    def engine(self) -> str | None:
        return self._solution.engine

    @property
    def n_iter(self) -> int | None:
        """The steps that an iterative method took."""
        return self._solution.n_iter

    @property
    def converged(self) -> bool | None:
        """Whether ‖ŷ − ŷ*‖ ≤ tol·‖y − ȳ‖ for the optimal ŷ*; None if that was not measured."""
        return self._solution.converged

    @property
    def history(self) -> History | None:
        history = self._solution.history
        return history and History(
            self._like_theta(history.theta), self._per_target(history.cost), read_only(history.step)
        )

    # How well it fits

    @property
    def n_rows(self) -> int:
        """The rows of positive weight."""
        return self._solution.moments.n_rows

    @property
    def n_dropped(self) -> int:
        """The rows that were left out as incomplete."""
        return self.record.n_dropped

    @property
    def cost(self) -> Any:
        """J = (Σwr² + ridge·‖coef‖²) / 2Σw + lasso·‖coef‖₁, with slopes per standard deviation if standardised."""
        solution = self._solution
        slopes = solution.theta[1:] if solution.units is None else solution.theta[1:] * solution.units[:, None]
        return self._per_target(self._model.cost(slopes, solution.residual, solution.moments.weight))

    @property
    def rss(self) -> Any:
        """Σwr²."""
        with np.errstate(over="ignore"):
            return self._per_target(self._solution.residual**2)

    @property
    def mse(self) -> Any:
        """Σwr² / Σw."""
        return self._per_target(mean_square(self._solution.residual, self._solution.moments.weight))

    @property
    def rmse(self) -> Any:
        """√mse."""
        return self._per_target(self._solution.residual / math.sqrt(self._solution.moments.weight))

    def _criterion(self, price: float) -> Any:
        """The deviance, and this price for each parameter."""
        rank, log_weights = self.rank, self.record.log_weights
        if rank is None or self.no_inference:
            return None
        return self._per_target(overall.deviance(self._solution, log_weights) + price * rank)

    @property
    def aic(self) -> Any:
        """−2·log likelihood + 2·rank, for normal errors."""
        return self._criterion(2)

    @property
    def bic(self) -> Any:
        """−2·log likelihood + log(n_rows)·rank."""
        return self._criterion(math.log(self.n_rows))

    @property
    def r2_is_centred(self) -> bool:
        """Whether R² is about the mean: there is an intercept, or the columns add up to a constant."""
        return self.fit_intercept or (self.geometry or self._solution).spans_constant

    @property
    def r2(self) -> Any:
        """R², about zero if the model cannot fit a constant."""
        residual, moments = self._solution.residual, self._solution.moments
        total = moments.centred if self.r2_is_centred else moments.uncentred
        return self._per_target(explained(residual, total[-len(residual) :]))

    @property
    def held_out_mse(self) -> Any:
        """Over the held-out rows of all the folds, if the fit was cross-validated."""
        validation = self.record.validation
        return validation and self._per_target(mean_square(validation.residual, self._solution.moments.weight))

    @property
    def held_out_r2(self) -> Any:
        """The same as R², about the mean of all the rows."""
        validation, spread = self.record.validation, self._solution.moments.centred
        return validation and self._per_target(explained(validation.residual, spread[-len(validation.residual) :]))

    @property
    def within_r2(self) -> Any:
        """R² of the target net of the absorbed columns; None without any."""
        if not self._absorbed:
            return None
        residual, spread = self._solution.residual, self._absorbed.spread
        varies = spread > self._solution.moments.noise[-len(residual) :]
        return self._per_target(np.where(varies, explained(residual, spread), 1.0))

    @property
    def adjusted_r2(self) -> Any:
        dof = None if self.no_inference else self.dof
        return dof and 1 - (1 - self.r2) * (self.n_rows - self.r2_is_centred) / dof

    # What the factor tells

    @cached_property
    def geometry(self) -> Geometry | NetGeometry | None:
        """The part that gives rank, collinearity and the inverse factor."""
        solution, model = self._solution, self._model
        if solution.summary is None:
            return None
        if solution.eliminated is None:
            return Geometry(solution.summary, model.intercept)
        carriers = _carriers_of_constant(self._encoder, model)
        return NetGeometry(solution.summary, solution.eliminated, len(solution.theta) - 1, carriers)

    @property
    def rank(self) -> int | None:
        """The rank of the design, counting the intercept."""
        return self.geometry.rank if self.geometry else self._solution.rank

    @property
    def dof(self) -> int | None:
        """The residual degrees of freedom."""
        rank = self.rank
        return None if rank is None else self.n_rows - rank

    @property
    def condition(self) -> float | None:
        """The condition number of the unit-norm columns, centred if there is an intercept, net of any absorbed."""
        return self.geometry.condition if self.geometry else None

    @property
    def singular_values(self) -> np.ndarray | None:
        """Those of √w·X in the caller's units, centred if there is an intercept, net of any absorbed columns."""
        return self.geometry.singular_values() if self.geometry else None

    @property
    def collinear(self) -> tuple[str, ...] | None:
        """The features that are constant or take part in a linear dependency."""
        return tuple(self.feature_names[j] for j in self.geometry.collinear) if self.geometry else None

    @property
    def vif(self) -> np.ndarray | None:
        """Each feature's variance inflation factor, net of any absorbed columns; inf if it is collinear."""
        return self.geometry.vif() if self.geometry else None

    @cached_property
    def no_inference(self) -> str | None:
        """Why this fit has no standard errors, p values or intervals; None if it has them."""
        if self.ridge or self.lasso:
            return Message(OptionName("lasso" if self.lasso else "ridge"), " biases the coefficients")
        if self.nonnegative:
            return Message(OptionName("nonnegative"), " cuts the coefficients off at zero, so they are not normal")
        if not self.converged:
            return "the run is not known to have reached the optimum"
        if self.method == "gd" and self.geometry and not self.geometry.is_least(self._solution.residual):
            reason = "the run stopped short of the optimum by more than the noise allows"
            return Message(reason, "; lower ", OptionName("tol"))
        if (dof := self.dof) is not None and dof <= 0:
            return "no degrees of freedom are left"
        if not self.geometry:
            return Message("this route builds no factor of X; ", Option("method", "qr"), " does")
        return None

    @cached_property
    def inference(self) -> Inference | None:
        """The part that gives standard errors, tests and intervals."""
        if self.no_inference or not (self.geometry and (dof := self.dof)):
            return None
        covariance = Covariance(self.geometry, self._solution.residual, dof, self.record.sandwich)
        return Inference(self._solution.theta, covariance)

    @property
    def stderr(self) -> np.ndarray | None:
        """Standard errors, laid out as `theta`; NaN where collinearity leaves a coefficient undetermined.

        A categorical of thousands of levels may get none, and the intercept then has none either.
        """
        return self._like_theta(self.inference.stderr) if self.inference else None

    @property
    def tvalues(self) -> np.ndarray | None:
        return self._like_theta(self.inference.tvalues()).copy() if self.inference else None

    @property
    def pvalues(self) -> np.ndarray | None:
        """Two-sided, against a coefficient of zero."""
        return self._like_theta(self.inference.pvalues()).copy() if self.inference else None

    def conf_int(self, alpha: float = 0.05) -> np.ndarray | None:
        """Intervals of confidence 1 − alpha, laid out as `theta` with a last axis of (lower, upper)."""
        return np.stack([*map(self._like_theta, self.inference.bounds(alpha))], axis=-1) if self.inference else None

    @property
    def covariance(self) -> np.ndarray | None:
        """That of `theta`, with NaN in the row and column of an entry that has no standard error."""
        first = 0 if self.fit_intercept else 1
        return self._per_target(self.inference.matrix()[first:, first:]) if self.inference else None

    def _joined(self, tests: list[WaldTest]) -> WaldTest:
        """One test from those of the targets."""
        statistics, pvalues, dofs, reasons = zip(*tests, strict=True)
        statistic, pvalue = (self._per_target(np.array(values)) for values in (statistics, pvalues))
        return WaldTest(statistic, pvalue, max(dofs), next(filter(None, reasons), None))

    def test(self, restrictions: Any, value: Any = 0) -> WaldTest:
        """The Wald test that restrictions @ theta = value, for each target.

        The restrictions are a matrix; or names of coefficients, where that of a categorical stands for all its
        levels; or mappings from names to factors, such as {"a": 1, "b": -1}. Redundant ones do not count.
        """
        if not self.inference:
            raise ValueError(Message("This fit has no tests: ", self.no_inference or ""))
        places = self.inference.places
        usable = slice(0 if self.fit_intercept and not self._solution.eliminated else 1, None)
        reader = Restrictions(self._encoder, self.theta_names, places[usable] - (not self.fit_intercept))
        matrix = reader.matrix(restrictions)
        functions = np.zeros((len(matrix), len(places)))
        functions[:, usable] = matrix
        return self._joined(self.inference.test(functions, values_of(value, len(matrix), len(self.target_names))))

    @cached_property
    def f_test(self) -> WaldTest | None:
        """The test of the model against a constant, or the absorbed columns alone, or zero if it fits no constant."""
        tests = (
            overall.f_tests(self.record, self.geometry, self.inference) if self.geometry and self.inference else None
        )
        return self._joined(tests) if tests else None

    @property
    def f_statistic(self) -> Any:
        return self.f_test.statistic if self.f_test else None

    @property
    def f_pvalue(self) -> Any:
        return self.f_test.pvalue if self.f_test else None

    # Use

    @cached_property
    def predictor(self) -> Predictor:
        """The part that reads rows and predicts them."""
        return Predictor.of(self.record)

    def predict(
        self,
        X: Any,
        *,
        interval: str | None = None,
        alpha: float = 0.05,
        sample_weight: Any = None,
        unseen: str = "raise",
    ) -> Any:
        """ŷ for each row of X. A scalar, or a vector when there are several columns, is one row.

        With `interval="confidence"` (for the mean) or `"prediction"` (for a new observation of weight
        `sample_weight`), the result is (mean, lower, upper), at confidence 1 − alpha.

        A level that the fit did not see is an error. With `unseen="nan"` its row is NaN, and with `"mean"` it takes
        the weighted mean effect of the levels seen. Such a row has no bounds.
        """
        if interval is not None:
            checks.choice(interval, "interval", ("confidence", "prediction"))
        if sample_weight is not None and interval != "prediction":
            problem = Message(OptionName("sample_weight"), " only widens a prediction interval: add ")
            raise ValueError(Message(problem, Option("interval", "prediction")))
        predictor = self.predictor
        if type(X) is not np.ndarray and library_of(X) == "dask":
            if interval is not None:
                raise ValueError("Intervals need X in memory. Call predict on each partition")
            from ..inputs.lazy import map_rows

            checks.choice(unseen, "unseen", choices.UNSEEN)  # now, and not when the result is computed
            return map_rows(partial(predictor.predict, unseen=unseen), X, np.shape(self.intercept))
        if interval is None:
            return predictor.predict(X, unseen)
        if not self.inference:
            raise ValueError(Message("This fit has no intervals: ", self.no_inference or ""))
        if self._solution.eliminated:
            raise ValueError(NO_INTERVALS)
        rows = predictor.read(X, sample_weight, unseen)
        mean, half = predictor.mean(rows.design), self.inference.half_width(rows, interval, alpha)
        return Interval(*(rows.shaped(values, self._encoder.flat) for values in (mean, mean - half, mean + half)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """R² on other data, about their mean. y and the weights may be column names. A formula finds its own y."""
        return self._per_target(self.predictor.score([Data(X, y, sample_weight)]).r2)

    def diagnose(self, X: Any, y: Any = None, sample_weight: Any = None) -> Diagnosis:
        """The residual, leverage and influence of each row. It takes the data and weights that were fitted."""
        return diagnose(self, X, y, sample_weight)

    def summary(self) -> Report:
        """A table of the coefficients and their uncertainty: text, which a notebook shows as HTML."""
        return report(self)

    def to_frame(self) -> Any:
        """The table of coefficients, in the library of the fitted table, or else the first that is installed."""
        return frame_of(as_columns(self), self.record.library)

    def to_dict(self) -> dict[str, Any]:
        """The main figures as plain JSON values, with None for what has no meaning."""
        return as_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as versioned JSON. The file is replaced whole or not at all."""
        from . import storage  # and msgspec

        storage.write(path, self.record)


def with_encoder(fit: Fit, encoder: Encoder) -> Fit:
    return Fit(fit.record._replace(encoder=encoder))


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` wrote. Loading runs no code from the file."""
    from . import storage

    return Fit(storage.read(path))
