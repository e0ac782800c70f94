"""The fields of a saved fit, which stay put however the classes in memory change.

msgspec enforces the types, and `require_consistent` the sizes, which kernels trust.
"""

import itertools
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

_MOST_COUNT = 2**63 - 1
_MOST_FLOAT = float(np.finfo(float).max)

Count = Annotated[int, Meta(ge=0, le=_MOST_COUNT)]
PositiveCount = Annotated[int, Meta(ge=1, le=_MOST_COUNT)]
Finite = Annotated[float, Meta(ge=-_MOST_FLOAT, le=_MOST_FLOAT)]
NonNegative = Annotated[float, Meta(ge=0, le=_MOST_FLOAT)]
Positive = Annotated[float, Meta(gt=0, le=_MOST_FLOAT)]
Number = float | Literal["inf", "-inf", "nan"]  # JSON has no such numbers, and a diverged run does
Norm = NonNegative | Literal["inf", "nan"]
Levels = Annotated[list[str | bool | int | float], Meta(min_length=1)]


class _Fields(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Model(_Fields):
    intercept: bool
    ridge: NonNegative
    lasso: NonNegative
    nonnegative: bool
    standardize: bool


class Polynomial(_Fields, tag_field="kind", tag="Polynomial"):
    degree: Annotated[int, Meta(ge=1, le=10**6)]
    include_bias: bool


class GaussianBasis(_Fields, tag_field="kind", tag="GaussianBasis"):
    centers: Annotated[list[list[Finite]], Meta(min_length=1)]
    variance: Positive
    height: Positive | None


class AbsorbedColumn(_Fields):
    column: str
    levels: Levels


class Formula(_Fields):
    text: str
    absorb: list[str]
    dotted: list[str]
    categorical: list[str]
    levels: dict[str, Levels]
    states: dict[str, list[Finite]]
    cells: dict[str, Annotated[list[Count], Meta(min_length=1)]]


class Schema(_Fields):
    n_inputs: PositiveCount
    flat: bool
    features: Polynomial | GaussianBasis | None
    drop_missing: bool
    columns: list[str] | None
    levels: dict[str, Levels] | None
    targets: list[str] | None
    no_baseline: str | None
    booleans: list[str] | None
    absorbed: list[AbsorbedColumn]  # in the order of their effects
    formula: Formula | None


class Moments(_Fields):
    weight: Positive
    n_rows: PositiveCount
    mean: list[Number]
    centred: list[Norm]
    uncentred: list[Norm]
    noise: list[Number]


class Sizes(_Fields):
    centred: list[NonNegative]
    uncentred: list[NonNegative]


class Summary(_Fields):
    origin: list[Finite]
    factor: list[list[Finite]]
    residual: list[NonNegative]
    weight: Positive
    n_rows: PositiveCount
    precision: list[Finite]
    depth: Count
    gram_error: NonNegative
    sizes: Sizes | None


class Links(_Fields):
    first: Count
    second: Count
    first_sets: list[Count]
    second_sets: list[Count]


class Absorbed(_Fields):
    effects: list[list[list[Finite]]]
    weights: list[list[NonNegative]]
    links: list[Links]
    spread: list[NonNegative]


class Eliminated(_Fields):
    rank: PositiveCount
    covered: list[Count]
    open: list[Count]
    absorbed: Absorbed | None


class History(_Fields):
    theta: list[list[list[Number]]]
    cost: list[list[Norm]]
    step: Annotated[list[Count], Meta(min_length=1)]


class Solution(_Fields):
    theta: list[list[Number]]
    residual: Annotated[list[Norm], Meta(min_length=1)]
    moments: Moments
    method: str
    summary: Summary | None
    rank: Count | None
    converged: bool | None
    engine: str | None
    n_iter: Count | None
    history: History | None
    spans_constant: bool
    eliminated: Eliminated | None
    units: list[Positive] | None


class Validation(_Fields):
    chosen: Literal["ridge", "lasso"] | None
    n_folds: PositiveCount
    residual: list[Norm]


class Sandwich(_Fields):
    name: str
    dof: PositiveCount
    roots: list[list[list[Number]]]
    signs: Annotated[list[list[Number]], Meta(min_length=1)]


class Fit(_Fields):
    model: Model
    schema: Schema
    solution: Solution
    n_dropped: Count
    sandwich: Sandwich | None
    log_weights: Number
    library: str
    validation: Validation | None


def _require(condition: object, field: str, expected: str) -> None:
    if not condition:
        raise msgspec.ValidationError(f"Expected {expected} - at `$.{field}`")


def _has_shape(values: list[Any], shape: Sequence[int]) -> bool:
    lists = [values]
    for length in shape[:-1]:
        if set(map(len, lists)) - {length}:
            return False
        lists = list(itertools.chain.from_iterable(lists))
    return set(map(len, lists)) <= {shape[-1]}


def _require_shape(values: list[Any], field: str, *shape: int) -> None:
    _require(_has_shape(values, shape), field, f"shape {shape}")


def _require_distinct(values: list[Any], field: str) -> None:
    _require(len(set(values)) == len(values), field, "each value once")


def _require_places(places: list[int], field: str, count: int) -> None:
    increasing = all(a < b for a, b in itertools.pairwise([*places, count]))
    _require(increasing, field, f"increasing values below {count}")


def _checked_absorbed_names(schema: Schema) -> list[str]:
    names = [entry.column for entry in schema.absorbed]
    unlisted = set(schema.columns or ()) - set(schema.levels or ())
    _require(set(names) <= unlisted, "schema.absorbed", "columns that are not listed")
    _require_distinct(names, "schema.absorbed")
    for entry in schema.absorbed:
        _require_distinct(entry.levels, "schema.absorbed.levels")
    return names


def _checked_feature_count(schema: Schema) -> int:
    """How many slopes the schema calls for."""
    columns, levels, booleans = schema.columns or [], schema.levels or {}, schema.booleans or []
    if schema.columns is not None:
        _require(len(columns) == schema.n_inputs, "schema.columns", f"n_inputs = {schema.n_inputs} names")
        _require_distinct(columns, "schema.columns")
    _require(levels.keys() <= set(columns), "schema.levels", "keys that are among the columns")
    for name, values in levels.items():
        _require_distinct(values, f"schema.levels.{name}")
    _require(schema.no_baseline in (None, *levels), "schema.no_baseline", "a column that has levels")
    _require_distinct(booleans, "schema.booleans")
    coded = {*levels, *_checked_absorbed_names(schema)}
    numeric = set(columns) - coded if columns else {f"x{j}" for j in range(schema.n_inputs) if booleans}
    _require(set(booleans) <= numeric, "schema.booleans", "columns that have no levels")

    n_indicators = sum(len(values) - (name != schema.no_baseline) for name, values in levels.items())
    n_mapped = schema.n_inputs - len(coded) - len(booleans)
    match schema.features:
        case Polynomial(degree, include_bias):
            n_mapped = include_bias + degree * n_mapped
        case GaussianBasis(centers):
            _require(_has_shape(centers, (len(centers), n_mapped)), "schema.features.centers", f"{n_mapped} columns")
            n_mapped = len(centers)
    return n_mapped + len(booleans) + n_indicators


def _check_moments(moments: Moments, size: int, k: int) -> None:
    width = len(moments.mean)
    _require(width in (1 + k, size + k), "solution.moments.mean", f"{1 + k} or {size + k} values")
    _require_shape(moments.centred, "solution.moments.centred", width)
    _require_shape(moments.uncentred, "solution.moments.uncentred", width)
    _require_shape(moments.noise, "solution.moments.noise", width)


def _check_summary(summary: Summary, size: int, k: int, n_rows: int) -> None:
    _require_shape(summary.origin, "solution.summary.origin", size + k)
    _require_shape(summary.factor, "solution.summary.factor", size, size + k)
    _require_shape(summary.residual, "solution.summary.residual", k)
    _require_shape(summary.precision, "solution.summary.precision", size - 1)
    _require(summary.n_rows == n_rows, "solution.summary.n_rows", f"the moments' n_rows, {n_rows}")
    if summary.sizes:
        _require_shape(summary.sizes.centred, "solution.summary.sizes.centred", size - 1 + k)
        _require_shape(summary.sizes.uncentred, "solution.summary.sizes.uncentred", size - 1 + k)


def _check_absorbed(absorbed: Absorbed, counts: list[int], k: int) -> None:
    """`counts` has the number of levels of each absorbed column."""
    field = "solution.eliminated.absorbed"
    _require_shape(absorbed.effects, f"{field}.effects", len(counts))
    _require_shape(absorbed.weights, f"{field}.weights", len(counts))
    _require_shape(absorbed.spread, f"{field}.spread", k)
    for effects, weights, count in zip(absorbed.effects, absorbed.weights, counts, strict=True):
        _require(_has_shape(effects, (count, k)), f"{field}.effects", f"{k} for each of the {count} levels")
        _require(len(weights) == count and any(weights), f"{field}.weights", f"{count} values, not all zero")
    _require_distinct([(links.first, links.second) for links in absorbed.links], f"{field}.links")
    for links in absorbed.links:
        _require(links.first < links.second < len(counts), f"{field}.links", f"first < second < {len(counts)}")
        first, second = counts[links.first], counts[links.second]
        _require_shape(links.first_sets, f"{field}.links.first_sets", first)
        _require_shape(links.second_sets, f"{field}.links.second_sets", second)
        _require(max(links.first_sets + links.second_sets) < first + second, f"{field}.links", "fewer sets than levels")


def _check_eliminated(fit: Fit, n_features: int, k: int) -> None:
    eliminated, counts = fit.solution.eliminated, [len(entry.levels) for entry in fit.schema.absorbed]
    has_effects = eliminated is not None and eliminated.absorbed is not None
    _require(has_effects == bool(counts), "solution.eliminated.absorbed", "effects just where the schema absorbs")
    _require(not (counts and fit.model.intercept), "model.intercept", "false, beside absorbed columns")
    if eliminated is None:
        return
    _require(fit.solution.summary, "solution.summary", "a summary, beside eliminated terms")
    _require_places(eliminated.covered, "solution.eliminated.covered", n_features)
    _require_places(eliminated.open, "solution.eliminated.open", n_features)
    most = 1 + n_features - len(eliminated.covered) + sum(counts)
    _require(eliminated.rank <= most, "solution.eliminated.rank", f"at most {most}")
    if eliminated.absorbed:
        _check_absorbed(eliminated.absorbed, counts, k)


def require_consistent(fit: Fit) -> None:
    """Raise a `msgspec.ValidationError` that names the first field that disagrees with the others."""
    schema, solution = fit.schema, fit.solution
    size, k = 1 + _checked_feature_count(schema), len(solution.residual)
    _require(
        _has_shape(solution.theta, (size, k)),
        "solution.theta",
        f"shape {size, k}: a row for the intercept and for each feature of the schema (its n_inputs, levels, "
        "no_baseline, booleans and features), and a column for each residual",
    )
    if solution.converged:
        _require(np.isfinite(np.array(solution.theta, float)).all(), "solution.theta", "finite values")
        _require(fit.model.intercept or not any(solution.theta[0]), "solution.theta", "zeros, for no intercept")
    _require(k == 1 or not schema.flat, "schema.flat", f"false, for {k} targets")
    if schema.targets is not None:
        _require_shape(schema.targets, "schema.targets", k)
    _require((solution.rank or 0) <= size, "solution.rank", f"at most {size}")
    _check_moments(solution.moments, size, k)
    _check_eliminated(fit, size - 1, k)
    if solution.summary:
        covered = 1 + len(solution.eliminated.covered) if solution.eliminated else size
        _require(
            len(solution.summary.factor) == covered,
            "solution.summary.factor",
            f"{covered} rows, for the constant and the covered features",
        )
        _check_summary(solution.summary, covered, k, solution.moments.n_rows)
    if solution.units is not None:
        _require_shape(solution.units, "solution.units", size - 1)
    if fit.validation:
        _require_shape(fit.validation.residual, "validation.residual", k)
    if sandwich := fit.sandwich:
        _require(solution.summary, "solution.summary", "a summary, beside a sandwich")
        _require_shape(sandwich.signs, "sandwich.signs", k, len(sandwich.signs[0]))
        _require_shape(sandwich.roots, "sandwich.roots", k, covered, len(sandwich.signs[0]))
    if history := solution.history:
        _require(len(history.step) == len(history.theta), "solution.history.step", "a step for each theta")
        _require_shape(history.theta, "solution.history.theta", len(history.step), size, k)
        _require_shape(history.cost, "solution.history.cost", len(history.step), k)
