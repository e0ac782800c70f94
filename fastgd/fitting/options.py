"""The options of a fit, checked before any data is read."""

from typing import Any, NamedTuple

from ..core.solution import Model
from ..descent.options import DescentOptions, descent_options
from ..errors import Message, Option, OptionName
from ..inputs.recipe import Recipe
from ..support import checks
from ..support.choices import EXACT_METHODS, METHODS


class Options(NamedTuple):
    recipe: Recipe
    model: Model
    method: str
    tol: float | None
    descent: DescentOptions | None
    progress: bool | None

    @property
    def can_stream(self) -> bool:
        """Whether they ask for no more than a summary can give."""
        return self.method in EXACT_METHODS


def _checked_tol(tol: Any, method: str) -> float:
    if method in EXACT_METHODS:
        conflict = Message(OptionName("tol"), " stops an iteration, but ", Option("method", method), " is exact")
        raise ValueError(Message(conflict, ". Add ", Option("method", "gd"), " or ", Option("method", "cg")))
    return checks.number(tol, "tol")


def checked_options(
    *,
    method: Any = "auto",
    fit_intercept: Any = True,
    ridge: Any = 0.0,
    features: Any = None,
    tol: Any = None,
    progress: Any = None,
    categorical: Any = None,
    missing: Any = "raise",
    history: Any = False,
    **descent: Any,
) -> Options:
    """The options of `fit` that are not data. One of descent that is None has its default."""
    checks.choice(method, "method", METHODS)
    model = Model.checked(fit_intercept, ridge)
    recipe = Recipe.checked(features, missing, categorical).for_model(model.intercept)
    progress = None if progress is None else checks.flag(progress, "progress")
    tol = None if tol is None else _checked_tol(tol, method)
    given = {name: value for name, value in descent.items() if value is not None}
    if history is not False and history is not None:
        given["history"] = history
    if given and method != "gd":
        names = Message.joined(", ", map(OptionName, given))
        raise ValueError(Message(names, ": only gradient descent takes this. Add ", Option("method", "gd")))
    return Options(recipe, model, method, tol, descent_options(tol, **given) if method == "gd" else None, progress)
