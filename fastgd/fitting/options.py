"""The options of a fit, checked before any data is read."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from ..core.solution import Model
from ..descent.options import DescentOptions, descent_options
from ..errors import Message, Option, OptionName
from ..inputs.recipe import Recipe
from ..results.robust import Robust, robust_errors
from ..solvers.penalised.search import Search
from ..support import checks
from ..support.choices import EXACT_METHODS, METHODS
from .penalties import checked_penalties

_DESCENT = "engine", "lr", "schedule", "n_iter", "epochs", "batch_size", "shuffle", "seed", "scale", "theta0"


class Options(NamedTuple):
    recipe: Recipe
    model: Model
    method: str
    tol: float | None
    descent: DescentOptions | None
    progress: bool | None
    robust: Robust | None = None
    search: Search | None = None

    @property
    def is_plain(self) -> bool:
        return self.search is None and self.model.is_plain

    @property
    def can_stream(self) -> bool:
        """Whether they ask for no more than a summary can give."""
        return self.method in EXACT_METHODS


def _checked_method(method: Any) -> str:
    if isinstance(method, str) and method == "sgd":
        remedy = Message("use ", Option("method", "gd"), " with ", Option("batch_size", 1))
        raise ValueError(Message("There is no ", Option("method", "sgd"), ". For stochastic descent, ", remedy))
    return checks.choice(method, "method", METHODS)


def _checked_tol(tol: Any, method: str) -> float:
    if method in EXACT_METHODS:
        conflict = Message(OptionName("tol"), " stops an iteration, but ", Option("method", method), " is exact")
        raise ValueError(Message(conflict, ". Add ", Option("method", "gd"), " or ", Option("method", "cg")))
    return checks.number(tol, "tol")


def _require_exact(method: str, name: str) -> None:
    if method not in EXACT_METHODS:
        raise ValueError(
            Message(
                OptionName(name), " is not built for ", Option("method", method), ". Use ", Option("method", "auto")
            )
        )


def _special(model: Model, search: Search | None) -> str | Option:
    """What makes a fit more than plain."""
    if search:
        return "Cross-validation"
    return OptionName("lasso" if model.lasso else "nonnegative" if model.nonnegative else "standardize")


def _require_built(given: Mapping[str, Any], method: str, model: Model, search: Search | None) -> None:
    special = _special(model, search)
    if method != "auto":
        raise ValueError(Message(special, " has a route of its own, so leave out ", Option("method", method)))
    if given.get("cov", "classical") != "classical" or given.get("cluster") is not None:
        raise ValueError(
            Message(
                special, " gives no standard errors, so leave out ", OptionName("cov"), " and ", OptionName("cluster")
            )
        )


def _is_no_momentum(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and value == 0)


def _checked_descent(given: Mapping[str, Any], method: str, tol: float | None) -> DescentOptions | None:
    chosen = {}
    for name in _DESCENT:
        if given.get(name) is not None:
            chosen[name] = given[name]
    if (history := given.get("history")) is not False and history is not None:
        chosen["history"] = history
    if not _is_no_momentum(momentum := given.get("momentum")):
        chosen["momentum"] = momentum
    if method == "gd":
        return descent_options(tol, **chosen)
    if chosen:
        names = Message.joined(", ", map(OptionName, chosen))
        raise ValueError(Message(names, ": only gradient descent takes this. Add ", Option("method", "gd")))
    return None


def _checked_robust(given: Mapping[str, Any], model: Model) -> Robust | None:
    cov, lags, cluster = given.get("cov", "classical"), given.get("lags"), given.get("cluster")
    if cov == "classical" and lags is None and cluster is None:
        return None
    robust = robust_errors(cov, lags, cluster)
    if model.ridge:
        option = OptionName("cov" if cluster is None else "cluster")
        raise ValueError(
            Message(option, " sets the standard errors, but a fit with ", OptionName("ridge"), " has none")
        )
    return robust


def _with_formula(recipe: Recipe, model: Model, text: str) -> tuple[Recipe, Model]:
    recipe = recipe.with_formula(text)
    assert recipe.formula
    intercept = recipe.formula.parsed.intercept
    if intercept and not model.intercept:
        remedy = " conflicts with the formula, which has an intercept. Start its right side with 0 + instead"
        raise ValueError(Message(Option("fit_intercept", False), remedy))
    return recipe, model._replace(intercept=intercept)


def checked_options(given: Mapping[str, Any], formula: str | None = None) -> Options:
    """From the arguments of `fit`, by name. One that is absent has its default, and other names are passed over."""
    get = given.get
    method = _checked_method(get("method", "auto"))
    model, search = checked_penalties(given)
    if search or not model.is_plain:
        given = {**given, "seed": None} if search else given
        _require_built(given, method, model, search)
    recipe = Recipe.checked(get("features"), get("missing", "raise"), get("categorical"), get("absorb"))
    if formula is not None:
        recipe, model = _with_formula(recipe, model, formula)
    if recipe.absorbs:
        if search or not model.is_plain:
            raise ValueError(
                Message(
                    _special(model, search), " is not built for absorbed columns. List them in ", Option("categorical")
                )
            )
        _require_exact(method, "absorb")
        recipe, model = recipe.for_model(True), model._replace(intercept=False)  # the effects hold the constant
    else:
        recipe = recipe.for_model(model.intercept)
    progress = None if get("progress") is None else checks.flag(given["progress"], "progress")
    tol = None if get("tol") is None else _checked_tol(given["tol"], method)
    return Options(
        recipe,
        model,
        method,
        tol,
        _checked_descent(given, method, tol),
        progress,
        _checked_robust(given, model),
        search,
    )
