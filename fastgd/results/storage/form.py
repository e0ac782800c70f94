"""The fields of a saved fit, which stay put however the classes in memory change.

msgspec enforces the types, and `require_consistent` the sizes, which kernels trust.
"""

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


class _Fields(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Model(_Fields):
    intercept: bool
    ridge: NonNegative


class Polynomial(_Fields, tag_field="kind", tag="Polynomial"):
    degree: Annotated[int, Meta(ge=1, le=10**6)]
    include_bias: bool


class GaussianBasis(_Fields, tag_field="kind", tag="GaussianBasis"):
    centers: Annotated[list[list[Finite]], Meta(min_length=1)]
    variance: Positive
    height: Positive | None


class Schema(_Fields):
    n_inputs: PositiveCount
    flat: bool
    features: Polynomial | GaussianBasis | None
    drop_missing: bool
    columns: list[str] | None
    levels: dict[str, Annotated[list[str | bool | int | float], Meta(min_length=1)]] | None
    targets: list[str] | None
    no_baseline: str | None
    booleans: list[str] | None


class Moments(_Fields):
    weight: Positive
    n_rows: PositiveCount
    mean: list[Number]
    centred: list[Norm]
    uncentred: list[Norm]
    noise: list[Number]


class Summary(_Fields):
    origin: list[Finite]
    factor: list[list[Finite]]
    residual: list[NonNegative]
    weight: Positive
    n_rows: PositiveCount
    precision: list[Finite]
    depth: Count
    gram_error: NonNegative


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


class Fit(_Fields):
    model: Model
    schema: Schema
    solution: Solution
    n_dropped: Count


def _require(condition: object, field: str, expected: str) -> None:
    if not condition:
        raise msgspec.ValidationError(f"Expected {expected} - at `$.{field}`")


def _has_shape(values: list[Any], shape: Sequence[int]) -> bool:
    return len(values) == shape[0] and (len(shape) == 1 or all(_has_shape(row, shape[1:]) for row in values))


def _require_shape(values: list[Any], field: str, *shape: int) -> None:
    _require(_has_shape(values, shape), field, f"shape {shape}")


def _require_distinct(values: list[Any], field: str) -> None:
    _require(len(set(values)) == len(values), field, "each value once")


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
    numeric = set(columns) - levels.keys() if columns else {f"x{j}" for j in range(schema.n_inputs) if booleans}
    _require(set(booleans) <= numeric, "schema.booleans", "columns that have no levels")

    n_indicators = sum(len(values) - (name != schema.no_baseline) for name, values in levels.items())
    n_mapped = schema.n_inputs - len(levels) - len(booleans)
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
    if solution.summary:
        _check_summary(solution.summary, size, k, solution.moments.n_rows)
    if history := solution.history:
        _require(len(history.step) == len(history.theta), "solution.history.step", "a step for each theta")
        _require_shape(history.theta, "solution.history.theta", len(history.step), size, k)
        _require_shape(history.cost, "solution.history.cost", len(history.step), k)
