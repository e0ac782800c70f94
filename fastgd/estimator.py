"""A scikit-learn estimator over `fit`."""

from collections.abc import Callable
from typing import Any

import numpy as np

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('LinearRegression needs scikit-learn: pip install "fastgd[sklearn]"') from error

from .fitting.options import Options, checked_options
from .fitting.penalties import is_open
from .fitting.single import fit_to_resume, fit_with
from .inputs.encoder import Encoder
from .inputs.features import FeatureMap
from .inputs.integers import LARGE, LargeIntegers
from .inputs.reading import Data
from .inputs.table import Table
from .results.fit import Fit, with_encoder
from .results.predictor import Predictor
from .sources.accumulator import Accumulator, resumed
from .support.checks import flag, real_array
from .support.choices import EXACT_METHODS

# fastgd finds NaN in passing, which saves scikit-learn's pass over X.
_INPUT_RULES = {"accept_sparse": ["csr", "csc", "coo"], "ensure_all_finite": False}


def _refuse_masks(**arguments: Any) -> None:
    """scikit-learn's checks would drop a mask, and fit what lies under it."""
    for name, value in arguments.items():
        if isinstance(value, np.ma.MaskedArray):
            real_array(value, name)


def _by_position(value: Any) -> Any:
    """scikit-learn pairs rows by their order, whatever their index."""
    return value.to_numpy() if hasattr(value, "to_numpy") else value


def _refuse_rounded_integers(table: Any) -> None:
    """scikit-learn's checks have rounded those that stand beside floats, so the table itself must tell."""
    columns = Table(table)
    if large := columns.large_columns(list(columns.columns), 0):
        LargeIntegers.of(large).require_innocent()


def _chooses_penalty(estimator: LinearRegression) -> bool:
    return is_open(estimator.ridge) or is_open(estimator.lasso)


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Least squares with the options of `fastgd.fit`, and scikit-learn's input rules and attribute shapes.

    With `categorical` or `missing="drop"`, X is read by the rules of `fastgd.fit`.

    `positive` is `nonnegative` by scikit-learn's name.

    `copy_X` and `n_jobs` are accepted and change nothing: X is never modified, and threads follow the process's
    limits. As in scikit-learn, an exact method ignores `tol`.

    Attributes:
        coef_: The slopes: (d,), or (k, d) for k targets.
        intercept_: The intercept of each target.
        fit_: The `Fit`, with standard errors and `summary()`.
    """

    def __init__(
        self,
        *,
        method: str = "auto",
        fit_intercept: bool = True,
        ridge: Any = 0.0,
        lasso: Any = 0.0,
        standardize: bool | None = None,
        positive: bool = False,
        features: FeatureMap | None = None,
        tol: float | None = None,
        progress: bool | None = None,
        categorical: Any = None,
        missing: str = "raise",
        engine: str | None = None,
        lr: float | str | None = None,
        momentum: float | str | None = 0.0,
        schedule: str | Callable[[int], float] | None = None,
        n_iter: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        shuffle: bool | None = None,
        seed: int | None = None,
        scale: str | None = None,
        theta0: Any = None,
        history: bool | int = False,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.missing != "drop"
        tags.input_tags.allow_nan = self.missing == "drop"
        return tags

    def _options(self) -> Options:
        given = vars(self) | {"nonnegative": flag(self.positive, "positive")}
        return checked_options(given if self.method in ("gd", "cg") else given | {"tol": None})

    @property
    def _reads_tables(self) -> bool:
        """scikit-learn's checks would refuse text and gaps, and lose the columns' types."""
        return self.categorical is not None or self.missing == "drop"

    def _data(self, X: Any, y: Any, weights: Any, *, reset: bool) -> Data:
        if not self._reads_tables:
            return Data(*self._validated(X, y, reset=reset), weights)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        return Data(X, _by_position(y), _by_position(weights))

    def _validated(self, X: Any, y: Any, *, reset: bool) -> tuple[Any, Any]:
        _refuse_masks(X=X, y=y)
        matrix, y = validate_data(self, X, y, multi_output=True, y_numeric=True, reset=reset, **_INPUT_RULES)
        if hasattr(X, "columns") and np.abs(matrix[0], dtype=np.float64).max() >= LARGE:
            _refuse_rounded_integers(X)
        return matrix, y

    def _adopt(self, result: Fit, accumulator: Accumulator | None) -> LinearRegression:
        if hasattr(self, "feature_names_in_") and not result.input_names:
            result = with_encoder(result, result.record.encoder.renamed(list(self.feature_names_in_)))
        self.fit_, self._accumulator = result, accumulator
        self.coef_ = np.array(result.coef.T)
        self.intercept_ = np.array(result.intercept)[()] if result.fit_intercept else 0.0
        if result.n_iter is not None:
            self.n_iter_ = result.n_iter
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LinearRegression:
        options, data = self._options(), self._data(X, y, sample_weight, reset=True)
        return self._adopt(fit_to_resume(options, data) if options.can_stream else fit_with(options, data), None)

    @available_if(lambda estimator: estimator.method in EXACT_METHODS and not _chooses_penalty(estimator))
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> LinearRegression:
        """Add rows. The result is the exact fit of all the rows since the last `fit`, and of its rows."""
        options = self._options()
        started = hasattr(self, "fit_")
        data = self._data(X, y, sample_weight, reset=not started)
        if started:
            accumulator = self._accumulator or resumed(self.fit_.record, self.method)
        else:
            accumulator = Accumulator(
                self.features, categorical=self.categorical, missing=self.missing, method=self.method
            )
        accumulator.update(data.X, data.y, data.weights)
        intercept, ridge, lasso, nonnegative, standardize = options.model
        penalties: dict[str, Any] = {
            "ridge": ridge,
            "lasso": lasso,
            "nonnegative": nonnegative,
            "standardize": standardize,
        }
        return self._adopt(accumulator.fit(fit_intercept=intercept, **penalties), accumulator)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coef_")
        if self._reads_tables:
            if not isinstance(X, dict):
                validate_data(self, X, reset=False, skip_check_array=True)
        else:
            _refuse_masks(X=X)
            X = validate_data(self, X, reset=False, **_INPUT_RULES)
        # Scripts set coef_ and intercept_ by hand, so these decide, not the fit.
        slopes = np.atleast_2d(self.coef_).T
        theta = np.vstack([np.broadcast_to(self.intercept_, slopes.shape[1]), slopes], dtype=np.float64)
        encoder = self.fit_.record.encoder if hasattr(self, "fit_") else Encoder(len(slopes), flat=True)
        return Predictor(encoder._replace(flat=np.ndim(self.coef_) == 1), theta).predict(X)

    @property
    def rank_(self) -> int | None:
        """The rank of X, centred if there is an intercept."""
        return None if self.fit_.rank is None else self.fit_.rank - self.fit_.fit_intercept

    @property
    def singular_(self) -> np.ndarray | None:
        """The singular values of the same matrix."""
        return self.fit_.singular_values
