"""`cross_validate`."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

from ..inputs.features import FeatureMap
from ..results.validation import CrossValidation
from .forms import options_and_data
from .single import fit_with_path


def cross_validate(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    folds: Any = 5,
    groups: Any = None,
    seed: int = 0,
    ridge: float | str | Iterable[float] = 0.0,
    lasso: float | str | Iterable[float] = 0.0,
    standardize: bool | None = None,
    nonnegative: bool = False,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    features: FeatureMap | None = None,
    categorical: str | Iterable[str] | Mapping[str, Iterable[Any]] | None = None,
    absorb: str | Iterable[str] | None = None,
    missing: str = "raise",
    progress: bool | None = None,
) -> CrossValidation:
    """Score a model on held-out rows, or choose its `ridge` or `lasso` by them.

    >>> cross_validate(range(10), [3 * x for x in range(10)], ridge=[0, 1, 10]).best.ridge
    0.0

    Args:
        folds: How many to draw at random; or a column name, or a label for each row.
        groups: Column names or labels of rows that must share a fold.
        seed: That of the draw.
        ridge, lasso: A number; or for one of them "cv", for a grid from the data, or a list to choose from.

    The others are those of `fit`.
    """
    if folds is None:
        raise TypeError("folds must be a number, a column name or a label for each row, not None")
    given = locals()
    best, path = fit_with_path(
        *options_and_data(given, ("groups",) if isinstance(folds, Number) else ("groups", "folds"))
    )
    assert path  # as there are folds
    return CrossValidation.of(best, path)
