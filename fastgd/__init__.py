"""Fast, accurate linear least squares, and gradient descent you can watch."""

import concurrent.futures.thread  # noqa: F401 SciPy needs it, and it cannot be imported once the main thread has ended
import importlib
from typing import TYPE_CHECKING, Any

from .errors import ConvergenceWarning, DivergenceError

if TYPE_CHECKING:
    from . import plot as plot
    from .estimator import LinearRegression as LinearRegression
    from .fitting.cost import cost
    from .fitting.many import fit_groups, fit_rolling
    from .fitting.single import fit
    from .fitting.validation import cross_validate
    from .inputs.features import GaussianBasis, Polynomial
    from .results.fit import Fit, load
    from .results.fits import Fits
    from .results.validation import CrossValidation
    from .sources.accumulator import Accumulator

__version__ = "0.1.0"
__all__ = [
    "Accumulator",
    "ConvergenceWarning",
    "CrossValidation",
    "DivergenceError",
    "Fit",
    "Fits",
    "GaussianBasis",
    "Polynomial",
    "cost",
    "cross_validate",
    "fit",
    "fit_groups",
    "fit_rolling",
    "load",
]

# Each is imported on first use, so that the command can be reading its file while Numba loads.
_HOMES = {
    "Accumulator": ".sources.accumulator",
    "CrossValidation": ".results.validation",
    "Fit": ".results.fit",
    "Fits": ".results.fits",
    "GaussianBasis": ".inputs.features",
    "LinearRegression": ".estimator",
    "Polynomial": ".inputs.features",
    "cost": ".fitting.cost",
    "cross_validate": ".fitting.validation",
    "fit": ".fitting.single",
    "fit_groups": ".fitting.many",
    "fit_rolling": ".fitting.many",
    "load": ".results.fit",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name == "plot":
            return importlib.import_module(".plot", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(importlib.import_module(_HOMES[name], __name__), name)
        return value


def __dir__() -> list[str]:
    """`plot` and `LinearRegression` need optional packages, and `help` would fail on them without those."""
    return sorted({*globals(), *__all__})
