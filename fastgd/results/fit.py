"""The result of a fit."""

import math
import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.design import Design, library_of
from ..core.problem import Problem
from ..core.solution import History, Model, Solution
from ..core.summary import Summary
from ..errors import Message, Option, OptionName
from ..inputs.audit import Audit
from ..inputs.encoder import Schema
from ..inputs.features import FeatureMap, Mapped
from ..inputs.foreign import as_native
from ..inputs.reading import prediction_weights, read_chunk, read_problem, read_rows, require_finite_result
from ..passes.moments import target_summary
from ..passes.residuals import residual_norms
from ..support import checks
from .report import Report, as_dict, describe_ending, report

if TYPE_CHECKING:
    from .inference import Geometry


class Interval(NamedTuple):
    """Predictions with their bounds."""

    mean: Any
    lower: Any
    upper: Any


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _explained(residual: np.ndarray, total: np.ndarray) -> np.ndarray:
    """R² from norms. A target without variation scores 1 if it is met and 0 if not."""
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return np.where(total > 0, 1 - (residual / total) ** 2, residual == 0)


def predicted(design: Design, coef: np.ndarray, intercept: Any) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        prediction = design.times(coef)
        prediction += intercept
    require_finite_result(prediction, design)
    return prediction


class Fit:
    """A fitted linear model. It is immutable and picklable, and holds no reference to the training data.

    With a 1-D y, per-target figures are floats. With k targets they have a last axis of length k.
    """

    _solution: Solution
    _model: Model
    _schema: Schema
    n_dropped: int

    def __init__(self, solution: Solution, model: Model, schema: Schema, n_dropped: int = 0) -> None:
        self.__dict__.update(_solution=solution, _model=model, _schema=schema, n_dropped=n_dropped)

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError(f"A Fit is immutable, so {name} cannot be changed")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._solution, self._model, self._schema, self.n_dropped)

    def __repr__(self) -> str:
        style: Any = {"float": "{:.6g}".format}
        r2, theta = (np.array2string(np.asarray(v), threshold=8, formatter=style) for v in (self.r2, self.theta.T))
        ending = f", {describe_ending(self)}" if self.n_iter is not None else ""
        return " ".join(f"Fit(method={self.method!r}{ending}, n_rows={self.n_rows}, r2={r2}, theta={theta})".split())

    def _per_target(self, values: np.ndarray) -> Any:
        values = values[..., 0] if self._schema.flat else values
        return _read_only(values) if values.ndim else float(values)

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
        return tuple(self._schema.feature_names())

    @property
    def input_names(self) -> tuple[str, ...] | None:
        """The table columns that `predict` reads, if the fit was made from a table."""
        return None if self._schema.columns is None else tuple(self._schema.columns)

    @property
    def target_names(self) -> tuple[str, ...]:
        k = len(self._solution.residual)
        return tuple(self._schema.targets or (["y"] if k == 1 else [f"y{t}" for t in range(k)]))

    @property
    def levels(self) -> dict[str, tuple[Any, ...]]:
        """The levels of each one-hot encoded column; the first is the baseline."""
        return {name: tuple(values) for name, values in (self._schema.levels or {}).items()}

    @property
    def features(self) -> FeatureMap | None:
        return self._schema.features

    @property
    def fit_intercept(self) -> bool:
        return self._model.intercept

    @property
    def ridge(self) -> float:
        return self._model.ridge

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
            self._like_theta(history.theta), self._per_target(history.cost), _read_only(history.step)
        )

    # How well it fits

    @property
    def n_rows(self) -> int:
        """The rows of positive weight."""
        return self._solution.moments.n_rows

    @property
    def cost(self) -> Any:
        """J = (Σwr² + ridge·‖coef‖²) / 2Σw."""
        solution = self._solution
        return self._per_target(self._model.cost(solution.theta[1:], solution.residual, solution.moments.weight))

    @property
    def rss(self) -> Any:
        """Σwr²."""
        with np.errstate(over="ignore"):
            return self._per_target(self._solution.residual**2)

    @property
    def mse(self) -> Any:
        """Σwr² / Σw."""
        with np.errstate(over="ignore"):
            return self._per_target((self._solution.residual / math.sqrt(self._solution.moments.weight)) ** 2)

    @property
    def r2_is_centred(self) -> bool:
        """Whether R² is about the mean: there is an intercept, or the columns add up to a constant."""
        return self.fit_intercept or (self._geometry or self._solution).spans_constant

    @property
    def r2(self) -> Any:
        """R², about zero if the model cannot fit a constant."""
        residual, moments = self._solution.residual, self._solution.moments
        total = moments.centred if self.r2_is_centred else moments.uncentred
        return self._per_target(_explained(residual, total[-len(residual) :]))

    @property
    def adjusted_r2(self) -> Any:
        dof = None if self.no_inference else self.dof
        return dof and 1 - (1 - self.r2) * (self.n_rows - self.r2_is_centred) / dof

    # What the factor tells

    @cached_property
    def _geometry(self) -> "Geometry | None":
        from .inference import Geometry

        summary = self._solution.summary
        return None if summary is None else Geometry(summary, self.fit_intercept)

    @property
    def rank(self) -> int | None:
        """The rank of the design, counting the intercept."""
        return self._geometry.rank if self._geometry else self._solution.rank

    @property
    def dof(self) -> int | None:
        """The residual degrees of freedom."""
        return None if self.rank is None else self.n_rows - self.rank

    @property
    def condition(self) -> float | None:
        """The condition number of the unit-norm columns, centred if there is an intercept."""
        return self._geometry.condition if self._geometry else None

    @property
    def singular_values(self) -> np.ndarray | None:
        """Those of √w·X in the caller's units, centred if there is an intercept."""
        return self._geometry.singular_values() if self._geometry else None

    @property
    def collinear(self) -> tuple[str, ...] | None:
        """The features that are constant or take part in a linear dependency."""
        return tuple(self.feature_names[j] for j in self._geometry.collinear) if self._geometry else None

    @cached_property
    def no_inference(self) -> str | None:
        """Why this fit has no standard errors, p values or intervals; None if it has them."""
        if self.ridge:
            return Message(OptionName("ridge"), " biases the coefficients")
        if not self.converged:
            return "the run is not known to have reached the optimum"
        if self.method == "gd" and self._geometry and not self._geometry.is_least(self._solution.residual):
            reason = "the run stopped short of the optimum by more than the noise allows"
            return Message(reason, "; lower ", OptionName("tol"))
        if self.dof is not None and self.dof <= 0:
            return "no degrees of freedom are left"
        if not self._geometry:
            return Message("this route builds no factor of X; ", Option("method", "qr"), " does")
        return None

    def _noise(self) -> np.ndarray:
        return self._solution.residual / math.sqrt(self.dof or 1)

    @property
    def stderr(self) -> np.ndarray | None:
        """Standard errors, laid out as `theta`; NaN where collinearity leaves a coefficient undetermined."""
        if self.no_inference or not self._geometry:
            return None
        return self._like_theta(self._geometry.spread_of_theta * self._noise())

    @property
    def tvalues(self) -> np.ndarray | None:
        stderr = self.stderr
        with np.errstate(divide="ignore", invalid="ignore"):
            return None if stderr is None else self.theta / stderr

    @property
    def pvalues(self) -> np.ndarray | None:
        """Two-sided, against a coefficient of zero."""
        from .inference import two_sided_p

        t = self.tvalues
        return None if t is None else two_sided_p(t, self.dof or 0)

    def _critical(self, alpha: float) -> float:
        from .inference import critical_t

        return critical_t(checks.number(alpha, "alpha", below=1), self.dof or 0)

    def conf_int(self, alpha: float = 0.05) -> np.ndarray | None:
        """Intervals of confidence 1 − alpha, laid out as `theta` with a last axis of (lower, upper)."""
        stderr = self.stderr
        return None if stderr is None else self.theta[..., None] + self._critical(alpha) * stderr[..., None] * [-1, 1]

    # Use

    def _half_width(self, design: Design, interval: str, alpha: float, weights: np.ndarray) -> np.ndarray:
        if self.no_inference or not self._geometry:
            raise ValueError(f"This fit has no intervals: {self.no_inference}")
        spread = np.empty((design.shape[0], len(self.target_names)))
        for start, stop in design.ranges():
            spread[start:stop] = self._geometry.spread_at(design.rows(start, stop))
        if interval == "prediction":
            spread = np.hypot(spread, weights[:, None] ** -0.5)
        return spread * self._critical(alpha) * self._noise()

    def predict(self, X: Any, *, interval: str | None = None, alpha: float = 0.05, sample_weight: Any = None) -> Any:
        """ŷ for each row of X. A scalar, or a vector when there are several columns, is one row.

        With `interval="confidence"` (for the mean) or `"prediction"` (for a new observation of weight
        `sample_weight`), the result is (mean, lower, upper), at confidence 1 − alpha.
        """
        if interval is not None:
            checks.choice(interval, "interval", ("confidence", "prediction"))
        if sample_weight is not None and interval != "prediction":
            raise ValueError('sample_weight only widens a prediction interval: add interval="prediction"')
        if type(X) is not np.ndarray and library_of(X) == "dask":
            if interval is not None:
                raise ValueError("Intervals need X in memory. Call predict on each partition")
            from ..inputs.lazy import map_rows

            return map_rows(self.predict, X, self._solution.residual[0 if self._schema.flat else ...].shape)

        X = as_native(X, "X")
        design, skipped, single = read_rows(self._schema, X)
        mean = predicted(design, self._solution.theta[1:], self._solution.theta[0])

        def shaped(values: np.ndarray) -> Any:
            if skipped is not None:
                values, known = np.full((len(skipped), values.shape[1]), np.nan), values
                values[~skipped] = known
            values = values[:, 0] if self._schema.flat else values
            return values[0] if single else values

        if interval is None:
            return shaped(mean)
        weights = prediction_weights(self._schema, X, sample_weight)
        weights = checks.positive_weights(weights, len(mean) if skipped is None else len(skipped))
        half = self._half_width(design, interval, alpha, weights if skipped is None else weights[~skipped])
        return Interval(shaped(mean), shaped(mean - half), shaped(mean + half))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """R² on other data, about their mean. y and the weights may be column names."""
        return self._per_target(score_chunks(self, [(X, y, sample_weight)]).r2)

    def summary(self) -> Report:
        """A table of the coefficients and their uncertainty: text, which a notebook shows as HTML."""
        return report(self)

    def to_dict(self) -> dict[str, Any]:
        """The main figures as plain JSON values, with None for what has no meaning."""
        return as_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as versioned JSON. The file is replaced whole or not at all."""
        from .storage import write

        write(path, self._solution, self._model, self._schema, self.n_dropped)


def problem_for(fit: Fit, X: Any, y: Any, sample_weight: Any = None, *, mapped: bool = True) -> Problem:
    """Data read the way that the fit read its own, with or without its feature map."""
    _, problem, _ = read_problem(fit._schema if mapped else fit._schema._replace(features=None), X, y, sample_weight)
    problem.require_rows(len(fit.target_names))
    return problem


class Score(NamedTuple):
    """How well a fit predicts some rows. The figures have an entry for each target."""

    r2: np.ndarray
    mse: np.ndarray
    n_rows: int
    n_dropped: int


def score_chunks(fit: Fit, chunks: Iterable[tuple[Any, Any, Any]]) -> Score:
    """The score on all these chunks of X, y and weights together."""
    targets, audit, residual = None, Audit(), np.zeros(len(fit.target_names))
    for X, y, weights in chunks:
        _, problem, found = read_chunk(fit._schema, X, y, weights)
        audit = audit.merge(found)
        if problem.n_rows and (problem.weights is None or problem.weights.any()):
            problem.require_rows(len(fit.target_names))
            summary = target_summary(problem)
            targets = targets.merge(summary) if targets else summary
            residual = np.hypot(residual, residual_norms(problem, fit._solution.theta[None])[0])
            require_finite_result(residual, problem.design)
    audit.require_complete_rows()
    if targets is None:
        raise ValueError("X has no rows of positive weight")
    with np.errstate(over="ignore"):
        mse = (residual / math.sqrt(targets.weight)) ** 2
    return Score(_explained(residual, targets.moments.centred[1:]), mse, targets.n_rows, audit.n_dropped)


def schema_of(fit: Fit) -> Schema:
    return fit._schema


def with_missing(fit: Fit, drop: bool) -> Fit:
    """The same fit, with another rule for incomplete rows."""
    return Fit(fit._solution, fit._model, fit._schema._replace(drop_missing=drop), fit.n_dropped)


def mapped_inputs(fit: Fit, X: Any) -> np.ndarray:
    """The columns of X that the fit's feature map takes."""
    design = design_for(fit, X)
    return (
        design.source.dense()[:, : design.source.shape[1] - design.n_plain]
        if isinstance(design, Mapped)
        else design.dense()
    )


def with_input_names(fit: Fit, names: list[str]) -> Fit:
    """The fit of an array that was made from a table with these columns."""
    schema = fit._schema
    renamed = dict(zip(schema.input_names(), names, strict=True))
    booleans = schema.booleans and [renamed[name] for name in schema.booleans]
    return Fit(fit._solution, fit._model, schema._replace(columns=names, booleans=booleans), fit.n_dropped)


def design_for(fit: Fit, X: Any) -> Design:
    return read_rows(fit._schema, X)[0]


def summary_of(fit: Fit) -> tuple[Schema, Summary | None]:
    """What a stream needs to go on from a fit."""
    solution = fit._solution
    if solution.summary and solution.method == "normal" and fit._model == Model(True, 0.0):
        return fit._schema, solution.summary.solved_by(solution.theta[1:], solution.residual)
    return fit._schema, solution.summary


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit that `Fit.save` wrote. Loading runs no code from the file."""
    from .storage import read

    return Fit(*read(path))
