"""The forms in which data are given: X and y, a table and names, or a formula and a table."""

from collections.abc import Collection, Mapping
from typing import Any

from ..inputs.reading import Data
from .options import Options, checked_options


def _formula_and_data(X: Any, y: Any, data: Any) -> tuple[str | None, Any, Any]:
    """The formula, if there is one, then X and y."""
    if isinstance(X, str):
        if (y is None) == (data is None):
            raise TypeError("A formula takes one table, after it or as data=, and names the target itself")
        return X, data if y is None else y, None
    if data is not None:
        raise TypeError("data= goes with a formula, as in fit('y ~ x', data=table). Otherwise pass the table as X")
    if y is None:
        raise TypeError("y is missing. Give X and y, a table and the name of its target, or a formula and a table")
    return None, X, y


def options_and_data(given: Mapping[str, Any], labels: Collection[str] = ("cluster",)) -> tuple[Options, Data]:
    """From the arguments of a public function, by name. `labels` are those of its options that label the rows."""
    formula, X, y = _formula_and_data(given["X"], given.get("y"), given.get("data"))
    labelled = {option: given[option] for option in labels if given.get(option) is not None}
    return checked_options(given, formula), Data(X, y, given.get("sample_weight"), labelled)
