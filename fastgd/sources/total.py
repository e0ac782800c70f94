"""The running total of a source that is read in chunks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.solution import Model
from ..core.summary import Summary
from ..descent.scaling import column_extent, widest
from ..errors import Message, Option
from ..inputs.audit import Audit
from ..inputs.encoder import Schema
from ..inputs.reading import read_chunk
from ..passes.summarise import STREAM_LIMIT, NoWeightError
from ..solvers.direct import standalone_summary
from .baseline import with_baseline

NO_ROWS = "There are no rows to fit: none was given, or none is complete and has positive weight"
_WAITING_ROWS = 256


class Total(NamedTuple):
    """What some chunks add up to. Small summaries wait in `parts`, as merging many costs little more than two."""

    schema: Schema
    parts: tuple[Summary, ...] = ()
    audit: Audit = Audit()
    extent: np.ndarray | None = None

    def merge(self, other: "Total") -> "Total":
        audit = self.audit.merge(other.audit)
        if not (self.parts and other.parts):
            return (other if other.parts else self)._replace(audit=audit)
        for field in ("n_inputs", "columns", "levels", "features", "targets", "booleans"):
            ours, theirs = getattr(self.schema, field), getattr(other.schema, field)
            if (ours or None) != (theirs or None):
                raise ValueError(
                    f"These chunks cannot be combined: their {field} differ ({ours!r:.100} and {theirs!r:.100})"
                )
        if len(self.parts[0].residual) != len(other.parts[0].residual):
            raise ValueError(
                f"y has {len(other.parts[0].residual)} columns, but earlier chunks had {len(self.parts[0].residual)}"
            )
        extent = None if self.extent is None or other.extent is None else widest(self.extent, other.extent)
        parts = self.parts + other.parts
        if len(parts) * parts[0].size > _WAITING_ROWS:
            parts = (Summary.merge(*parts),)
        return Total(self.schema, parts, audit, extent)

    def for_model(self, model: Model) -> tuple[Schema, Summary, np.ndarray | None]:
        """Judge the rows as a whole. Returns their schema, summary and extent, with the columns this model needs."""
        self.audit.require_fit_to_learn_from()
        if not self.parts:
            raise ValueError(NO_ROWS)
        schema, summary, extent = self.schema, Summary.merge(*self.parts), self.extent
        if model.intercept:
            if schema.features and schema.features.include_bias:
                schema = schema._replace(features=schema.features.beside_intercept())
                summary, extent = summary.without_first_feature(), None if extent is None else extent[:, 1:]
        elif (complete := schema.without_intercept()).no_baseline is not None:
            others = schema.indicators_of(complete.no_baseline)
            schema, summary = complete, with_baseline(summary, others)
            extent = None if extent is None else np.insert(extent, others.start, [0.0, 1.0], axis=1)
        return schema, summary, extent


def stream_limit(method: str) -> float:
    """The Gram error that a chunk's summary may have."""
    return 0.0 if method in ("qr", "svd") else STREAM_LIMIT


def require_declared_levels(schema: Schema, declared: Mapping[str, Any]) -> None:
    for name in schema.levels or ():
        if not declared.get(name):
            problem = f"Column {name!r} is categorical, and a stream cannot look ahead for its levels. "
            raise ValueError(Message(problem, "Give them: ", Option("categorical"), f"{{{name!r}: [...]}}"))


def total_of(
    schema: Schema, X: Any, y: Any, weights: Any, categorical: Any, method: str, extent: bool = False
) -> Total:
    """Summarise one chunk, with the accuracy of Householder QR."""
    learnt, problem, audit = read_chunk(schema, X, y, weights, categorical)
    if problem.n_rows == 0:
        return Total(schema, audit=audit)
    problem = problem.trusting_whole_numbers()  # one chunk cannot tell whether rank will be in doubt
    try:
        summary = standalone_summary(problem, stream_limit(method))
    except NoWeightError:
        return Total(schema, audit=audit)
    return Total(learnt, (summary,), audit, column_extent(problem) if extent else None)
