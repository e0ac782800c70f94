"""Read the arguments of `Fit.test`."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.design import library_of
from ..inputs.encoder import Encoder
from ..support import checks
from .terms import terms_of


def _numbers(value: Any, name: str) -> np.ndarray:
    if library_of(value) == "pandas" or hasattr(value, "columns"):
        raise TypeError(f"{name} has labels, which would be ignored. Pass a plain array")
    array = checks.real_array(value, name).astype(float)
    checks.require_finite(np.atleast_1d(array), name)
    return array


class Restrictions:
    """`names` are those of `theta`, and `places` those of its entries that have a standard error."""

    def __init__(self, encoder: Encoder, names: Sequence[str], places: np.ndarray) -> None:
        self._encoder, self._names, self._places = encoder, names, places
        self._place_of = {name: place for place, name in enumerate(names)}

    def _named(self, name: str) -> list[int]:
        """The place of a coefficient, or those of a categorical's levels."""
        if name in self._place_of:
            return [self._place_of[name]]
        terms = terms_of(self._encoder)
        first = len(self._names) - sum(len(term.features) for term in terms)
        if places := [first + j for term in terms if term.categorical == name for j in term.features]:
            return places
        if name in (self._encoder.absorbed or ()):
            raise ValueError(f"{name!r} is absorbed, so it has no coefficients to test. List it as an input instead")
        known = {term.name for term in terms} | {term.categorical for term in terms if term.categorical}
        close = difflib.get_close_matches(str(name), [*known, *self._names[:first]], n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "See theta_names"
        raise ValueError(f"The fit has no coefficient named {name!r}. {hint}")

    def _columns(self, places: Any) -> np.ndarray:
        """Where these entries of `theta` stand among those that have a standard error."""
        if len(lacking := np.setdiff1d(places, self._places)):
            name = self._names[lacking[0]]
            raise ValueError(f"{name!r} cannot be tested: beside thousands of levels it has no standard error")
        return np.searchsorted(self._places, places)

    def _of_names(self, names: Sequence[str]) -> np.ndarray:
        columns = self._columns([place for name in names for place in self._named(name)])
        return np.equal.outer(columns, np.arange(len(self._places))).astype(float)

    def _of_combination(self, factors: Mapping[str, Any]) -> np.ndarray:
        rows = [_numbers(factor, "A factor") * self._of_names([name]).sum(axis=0) for name, factor in factors.items()]
        return sum(rows, np.zeros(len(self._places)))

    def _of_matrix(self, value: Any) -> np.ndarray:
        matrix = np.atleast_2d(_numbers(value, "The matrix of restrictions"))
        if matrix.shape[1:] != (len(self._names),) or not len(matrix):
            width = len(self._names)
            raise ValueError(f"Restrictions need rows of length {width}, as theta, but have the shape {matrix.shape}")
        self._columns(np.flatnonzero(matrix.any(axis=0)))
        return matrix[:, self._places]

    def matrix(self, given: Any) -> np.ndarray:
        """A row for each restriction, and a column for each of the `places`."""
        items: list[Any] = [given] if isinstance(given, str | Mapping) or not np.iterable(given) else list(given)
        if items and not hasattr(given, "columns"):
            if all(isinstance(item, str) for item in items):
                return self._of_names(items)
            if all(isinstance(item, Mapping) for item in items):
                return np.array([self._of_combination(item) for item in items])
        return self._of_matrix(given)


def values_of(value: Any, n_restrictions: int, n_targets: int) -> np.ndarray:
    """A row for each restriction, and a column for each target."""
    values, shape = _numbers(value, "value"), (n_restrictions, n_targets)
    if values.shape not in ((), shape[:1], shape):
        raise ValueError(f"value must be a number, or one for each of the {n_restrictions} restrictions")
    return np.broadcast_to(values[:, None] if values.ndim == 1 else values, shape)
