"""The options that set the penalties, or have one chosen."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

from ..core.solution import Model
from ..errors import Message, OptionName
from ..passes.folds import Folding
from ..solvers.penalised.search import Search
from ..support import checks

_DEFAULT_FOLDS = 5


def is_open(penalty: Any) -> bool:
    """Whether it is yet to be chosen."""
    return type(penalty) is not float and isinstance(penalty, Iterable) and getattr(penalty, "ndim", 1) > 0


def _candidates(penalty: Any, option: str) -> tuple[float, ...] | None:
    if isinstance(penalty, str):
        if penalty != "cv":
            raise TypeError(checks.must_be(option, 'a number, "cv" or a list of numbers', penalty))
        return None
    if not (values := tuple(checks.number(value, option, zero=True) for value in penalty)):
        raise ValueError(checks.must_be(option, "a list of at least one number", penalty))
    return values


def _folding(given: Mapping[str, Any]) -> Folding:
    folds, has_groups = given.get("folds"), given.get("groups") is not None
    seed = 0 if given.get("seed") is None else checks.integer(given["seed"], "seed", 0)
    if folds is None or isinstance(folds, Number):
        return Folding(_DEFAULT_FOLDS if folds is None else checks.integer(folds, "folds", 2), seed, has_groups)
    if has_groups:
        raise ValueError(
            Message(OptionName("folds"), " labels the folds, which leaves nothing for ", OptionName("groups"), " to do")
        )
    return Folding(None, seed, keeps_groups=False)


def checked_penalties(given: Mapping[str, Any]) -> tuple[Model, Search | None]:
    """A penalty that is to be chosen is zero in the model. With folds but no such penalty, the model is only scored."""
    get = given.get
    ridge, lasso, standardize = get("ridge", 0.0), get("lasso", 0.0), get("standardize")
    search = None
    if is_open(ridge) and is_open(lasso):
        both = Message(OptionName("ridge"), " and ", OptionName("lasso"))
        raise ValueError(Message("Only one of ", both, " can be chosen. Give the other a number"))
    if is_open(ridge):
        search, ridge = Search("ridge", _candidates(ridge, "ridge"), _folding(given)), 0.0
    elif is_open(lasso):
        search, lasso = Search("lasso", _candidates(lasso, "lasso"), _folding(given)), 0.0
    if search and standardize is None:
        standardize = search.penalties is None
    model = Model.checked(get("fit_intercept", True), ridge, lasso, get("nonnegative", False), standardize)
    if not search and (get("folds") is not None or get("groups") is not None):
        option, value = ("lasso", model.lasso) if model.lasso else ("ridge", model.ridge)
        search = Search(option, (value,), _folding(given))
    return model, search
