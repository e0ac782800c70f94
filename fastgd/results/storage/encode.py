"""A fit as JSON values, in the current format."""

import json
from typing import Any

import msgspec
import numpy as np

from ...core.solution import Absorbed, Eliminated, Links, Solution
from ...core.summary import Moments, Summary
from ...inputs.encoder import Encoder
from ...inputs.features import FeatureMap, GaussianBasis, Polynomial
from ..record import Record
from .formulas import formula_fields


def _plain(value: np.ndarray | np.generic) -> Any:
    """Nested lists. JSON has no infinity, so such values are spelt out."""
    array = np.asarray(value)
    if np.isfinite(array).all():
        return array.tolist()
    values = array.astype(object)
    values[~np.isfinite(array)] = array[~np.isfinite(array)].astype(str).tolist()
    return values.tolist()


def _features(features: FeatureMap) -> dict[str, Any]:
    if isinstance(features, Polynomial):
        return {"kind": "Polynomial", "degree": features.degree, "include_bias": features.include_bias}
    if isinstance(features, GaussianBasis):
        return {
            "kind": "GaussianBasis",
            "centers": features.centers,
            "variance": features.variance,
            "height": features.height,
        }
    raise TypeError(f"Only a Polynomial or a GaussianBasis can be saved, not {features!r:.60}")


def _schema(schema: Encoder) -> dict[str, Any]:
    return {
        "n_inputs": schema.n_inputs,
        "flat": schema.flat,
        "features": schema.features and _features(schema.features),
        "drop_missing": schema.drop_missing,
        "columns": schema.columns,
        "levels": schema.levels,
        "targets": schema.targets,
        "no_baseline": schema.no_baseline,
        "booleans": schema.booleans,
        "absorbed": [{"column": name, "levels": levels} for name, levels in (schema.absorbed or {}).items()],
        "formula": schema.formula and formula_fields(schema.formula),
    }


def _moments(moments: Moments) -> dict[str, Any]:
    return {
        "weight": moments.weight,
        "n_rows": moments.n_rows,
        "mean": moments.mean,
        "centred": moments.centred,
        "uncentred": moments.uncentred,
        "noise": moments.noise,
    }


def _summary(summary: Summary) -> dict[str, Any]:
    return {
        "origin": summary.origin,
        "factor": summary.factor,
        "residual": summary.residual,
        "weight": summary.weight,
        "n_rows": summary.n_rows,
        "precision": summary.precision,
        "depth": summary.depth,
        "gram_error": summary.gram_error,
        "sizes": summary.sizes and {"centred": summary.sizes.centred, "uncentred": summary.sizes.uncentred},
    }


def _links(links: Links) -> dict[str, Any]:
    return {
        "first": links.first,
        "second": links.second,
        "first_sets": links.first_sets,
        "second_sets": links.second_sets,
    }


def _absorbed(absorbed: Absorbed) -> dict[str, Any]:
    return {
        "effects": absorbed.effects,
        "weights": absorbed.weights,
        "links": [_links(links) for links in absorbed.links],
        "spread": absorbed.spread,
    }


def _eliminated(eliminated: Eliminated) -> dict[str, Any]:
    return {
        "rank": eliminated.rank,
        "covered": eliminated.covered,
        "open": eliminated.open,
        "absorbed": eliminated.absorbed and _absorbed(eliminated.absorbed),
    }


def _solution(solution: Solution) -> dict[str, Any]:
    history = solution.history
    return {
        "theta": solution.theta,
        "residual": solution.residual,
        "moments": _moments(solution.moments),
        "method": solution.method,
        "summary": solution.summary and _summary(solution.summary),
        "rank": solution.rank,
        "converged": solution.converged,
        "engine": solution.engine,
        "n_iter": solution.n_iter,
        "history": history and {"theta": history.theta, "cost": history.cost, "step": history.step},
        "spans_constant": solution.spans_constant,
        "eliminated": solution.eliminated and _eliminated(solution.eliminated),
        "units": solution.units,
    }


def encode(record: Record) -> dict[str, Any]:
    solution, model, schema, n_dropped, sandwich, log_weights, library, validation = record
    fields = {
        "model": {
            "intercept": model.intercept,
            "ridge": model.ridge,
            "lasso": model.lasso,
            "nonnegative": model.nonnegative,
            "standardize": model.standardize,
        },
        "schema": json.loads(json.dumps(_schema(schema), default=_plain)),  # levels may subclass str or float
        "solution": _solution(solution),
        "n_dropped": n_dropped,
        "log_weights": np.array(log_weights),
        "library": library,
        "validation": validation
        and {"chosen": validation.chosen, "n_folds": validation.n_folds, "residual": validation.residual},
        "sandwich": sandwich
        and {"name": sandwich.name, "dof": sandwich.dof, "roots": sandwich.roots, "signs": sandwich.signs},
    }
    return msgspec.to_builtins(fields, enc_hook=_plain)
