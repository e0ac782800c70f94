"""A fit from JSON values in the current format."""

from typing import Any

import msgspec
import numpy as np

from ...core.solution import Absorbed, Eliminated, History, Links, Model, Solution, Validation
from ...core.summary import Moments, Sizes, Summary
from ...inputs.encoder import Encoder
from ...inputs.features import FeatureMap, GaussianBasis, Polynomial
from ..record import Record, Sandwich
from . import form
from .formulas import with_formula


def _floats(values: list[Any]) -> np.ndarray:
    return np.array(values, np.float64)


def _indices(values: list[int]) -> np.ndarray:
    return np.array(values, np.int64)


def _features(fields: form.Polynomial | form.GaussianBasis) -> FeatureMap:
    if isinstance(fields, form.Polynomial):
        return Polynomial(fields.degree, fields.include_bias)
    return GaussianBasis(_floats(fields.centers), fields.variance, fields.height)


def _schema(fields: form.Schema) -> Encoder:
    schema = Encoder(
        n_inputs=fields.n_inputs,
        flat=fields.flat,
        features=_features(fields.features) if fields.features else None,
        drop_missing=fields.drop_missing,
        columns=fields.columns,
        levels=fields.levels,
        targets=fields.targets,
        no_baseline=fields.no_baseline,
        booleans=fields.booleans,
        absorbed={entry.column: entry.levels for entry in fields.absorbed} or None,
    )
    return with_formula(schema, fields.formula) if fields.formula else schema


def _moments(fields: form.Moments) -> Moments:
    return Moments(
        weight=fields.weight,
        n_rows=fields.n_rows,
        mean=_floats(fields.mean),
        centred=_floats(fields.centred),
        uncentred=_floats(fields.uncentred),
        noise=_floats(fields.noise),
    )


def _summary(fields: form.Summary) -> Summary:
    return Summary(
        origin=_floats(fields.origin),
        factor=_floats(fields.factor),
        residual=_floats(fields.residual),
        weight=fields.weight,
        n_rows=fields.n_rows,
        precision=_floats(fields.precision),
        depth=fields.depth,
        gram_error=fields.gram_error,
        sizes=Sizes(_floats(fields.sizes.centred), _floats(fields.sizes.uncentred)) if fields.sizes else None,
    )


def _links(fields: form.Links) -> Links:
    return Links(fields.first, fields.second, _indices(fields.first_sets), _indices(fields.second_sets))


def _absorbed(fields: form.Absorbed) -> Absorbed:
    return Absorbed(
        effects=[_floats(effects) for effects in fields.effects],
        weights=[_floats(weights) for weights in fields.weights],
        links=[_links(links) for links in fields.links],
        spread=_floats(fields.spread),
    )


def _eliminated(fields: form.Eliminated) -> Eliminated:
    return Eliminated(
        rank=fields.rank,
        covered=_indices(fields.covered),
        open=_indices(fields.open),
        absorbed=_absorbed(fields.absorbed) if fields.absorbed else None,
    )


def _history(fields: form.History) -> History:
    return History(theta=_floats(fields.theta), cost=_floats(fields.cost), step=np.array(fields.step))


def _solution(fields: form.Solution) -> Solution:
    return Solution(
        theta=_floats(fields.theta),
        residual=_floats(fields.residual),
        moments=_moments(fields.moments),
        method=fields.method,
        summary=_summary(fields.summary) if fields.summary else None,
        rank=fields.rank,
        converged=fields.converged,
        engine=fields.engine,
        n_iter=fields.n_iter,
        history=_history(fields.history) if fields.history else None,
        spans_constant=fields.spans_constant,
        eliminated=_eliminated(fields.eliminated) if fields.eliminated else None,
        units=None if fields.units is None else _floats(fields.units),
    )


def _sandwich(fields: form.Sandwich) -> Sandwich:
    return Sandwich(fields.name, fields.dof, _floats(fields.roots), _floats(fields.signs))


def _model(fields: form.Model) -> Model:
    return Model(fields.intercept, fields.ridge, fields.lasso, fields.nonnegative, fields.standardize)


def _validation(fields: form.Validation) -> Validation:
    return Validation(fields.chosen, fields.n_folds, _floats(fields.residual))


def decode(fields: Any) -> Record:
    """Raises `msgspec.ValidationError` for a field of the wrong type or size."""
    fit = msgspec.convert(fields, form.Fit)
    form.require_consistent(fit)
    return Record(
        _solution(fit.solution),
        _model(fit.model),
        _schema(fit.schema),
        fit.n_dropped,
        _sandwich(fit.sandwich) if fit.sandwich else None,
        float(fit.log_weights),
        fit.library,
        _validation(fit.validation) if fit.validation else None,
    )
