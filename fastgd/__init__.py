"""Fast, accurate linear least squares, and gradient descent you can watch."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import ConvergenceWarning, DivergenceError
from .features import GaussianBasis, Polynomial
from .fitting import cost, fit
from .result import Fit, load
from .sources.accumulator import Accumulator

if TYPE_CHECKING:
    from . import plot as plot
    from .estimator import LinearRegression as LinearRegression

__version__ = "0.1.0"
__all__ = [
    "Accumulator",
    "ConvergenceWarning",
    "DivergenceError",
    "Fit",
    "GaussianBasis",
    "Polynomial",
    "cost",
    "fit",
    "load",
]


def __getattr__(name: str) -> Any:
    """`plot` and `LinearRegression` load matplotlib and scikit-learn, so they are imported on first use."""
    if name == "plot":
        return importlib.import_module(".plot", __name__)
    if name == "LinearRegression":
        return importlib.import_module(".estimator", __name__).LinearRegression
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
