"""The running total of a source that is read in chunks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.solution import Model
from ..core.summary import Summary
from ..descent.scaling import column_extent, widest
from ..errors import Message, Option
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder
from ..inputs.reading import Data, Encoded, encode, learn_and_encode
from ..inputs.recipe import Recipe
from ..passes.gram import NoWeightError
from ..passes.summarise import HOUSEHOLDER_ONLY, STREAM_LIMIT
from ..solvers.direct import standalone_summary
from .baseline import with_baseline
from .waiting import ROWS_PER_COLUMN, Waiting

NO_ROWS = "There are no rows to fit: none was given, or none is complete and has positive weight"
_WAITING_ROWS = 256


def require_alike(first: Encoder, later: Encoder) -> None:
    for field in ("n_inputs", "columns", "levels", "absorbed", "features", "targets", "booleans"):
        ours, theirs = getattr(first, field), getattr(later, field)
        if (ours or None) != (theirs or None):
            raise ValueError(
                f"These chunks cannot be combined: their {field} differ ({ours!r:.100} and {theirs!r:.100})"
            )


def require_same_rows(first: Audit, later: Audit) -> None:
    for what, before, now in (
        ("rows", first.n_rows, later.n_rows),
        ("incomplete rows", first.n_dropped, later.n_dropped),
    ):
        if before != now:
            raise ValueError(f"The data changed during the fit: {before:,} {what} were read first, then {now:,}")


class Total(NamedTuple):
    """What some chunks add up to. Small summaries wait in `parts`, as merging many costs little more than two."""

    encoder: Encoder | None = None  # learnt from the first chunk that has rows
    parts: tuple[Summary, ...] = ()
    audit: Audit = Audit()
    extent: np.ndarray | None = None
    waiting: Waiting | None = None
    limit: float = STREAM_LIMIT  # for the summary of those rows

    @property
    def n_rows(self) -> int:
        return sum(part.n_rows for part in self.parts) + (self.waiting.n_rows if self.waiting else 0)

    @property
    def _n_targets(self) -> int:
        return self.waiting.n_targets if self.waiting else len(self.parts[0].residual)

    def settled(self) -> Total:
        """With no rows waiting."""
        return self._replace(parts=self.waiting.after(self.parts, self.limit), waiting=None) if self.waiting else self

    def merge(self, other: Total) -> Total:
        audit = self.audit.merge(other.audit)
        if not (self.encoder and other.encoder):
            return (other if other.encoder else self)._replace(audit=audit)
        require_alike(self.encoder, other.encoder)
        if self._n_targets != other._n_targets:
            raise ValueError(f"y has {other._n_targets} columns, but earlier chunks had {self._n_targets}")
        extent = None if self.extent is None or other.extent is None else widest(self.extent, other.extent)
        waiting = self.waiting.merge(other.waiting) if self.waiting and other.waiting else self.waiting or other.waiting
        total = Total(self.encoder, self.parts + other.parts, audit, extent, waiting, min(self.limit, other.limit))
        total = total.settled() if waiting and waiting.is_enough else total
        if len(total.parts) > 1 and len(total.parts) * total.parts[0].size > _WAITING_ROWS:
            return total._replace(parts=(Summary.merge(*total.parts),))
        return total

    def for_model(self, model: Model) -> tuple[Encoder, Summary, np.ndarray | None]:
        """Judge the rows as a whole. Returns their encoder, summary and extent, with the columns this model needs."""
        self.audit.require_fit_to_learn_from()
        if not self.encoder:
            raise ValueError(NO_ROWS)
        encoder, summary, extent = self.encoder, Summary.merge(*self.settled().parts), self.extent
        if model.intercept:
            if encoder.features and encoder.features.include_bias:
                encoder = encoder._replace(features=encoder.features.beside_intercept())
                summary, extent = summary.without_first_feature(), None if extent is None else extent[:, 1:]
        elif encoder.no_baseline is None and (complete := encoder.without_intercept()).no_baseline is not None:
            others = encoder.indicators_of(complete.no_baseline)
            encoder, summary = complete, with_baseline(summary, others)
            extent = None if extent is None else np.insert(extent, others.start, [0.0, 1.0], axis=1)
        return encoder, summary, extent


def stream_limit(method: str) -> float:
    """The Gram error that a chunk's summary may have."""
    return HOUSEHOLDER_ONLY if method in ("qr", "svd") else STREAM_LIMIT


def require_declared_levels(encoder: Encoder, declared: Mapping[str, Any]) -> None:
    for name in () if encoder.formula else encoder.coded_levels():  # a formula has learnt its own
        if not declared.get(name):
            problem = f"Column {name!r} is categorical, and a stream cannot look ahead for its levels. "
            raise ValueError(Message(problem, "Give them: ", Option("categorical"), f"{{{name!r}: [...]}}"))


def read_chunk(recipe: Recipe, encoder: Encoder | None, chunk: Data) -> Encoded:
    """With the encoder of earlier chunks, if there were any."""
    return encode(encoder, chunk) if encoder else learn_and_encode(recipe, chunk)


def total_of(chunk: Encoded, method: str, extent: bool = False) -> Total:
    """Summarise one chunk, with the accuracy of Householder QR. A short one waits for more."""
    if chunk.problem.n_rows == 0:
        return Total(audit=chunk.audit)
    problem = chunk.problem.expanded().trusting_whole_numbers()  # one chunk cannot tell whether rank will be in doubt
    total = Total(chunk.encoder, audit=chunk.audit, limit=stream_limit(method))
    try:
        if problem.n_rows < ROWS_PER_COLUMN * problem.width:
            total = total._replace(waiting=Waiting.of(problem))
        else:
            total = total._replace(parts=(standalone_summary(problem, total.limit),))
    except NoWeightError:
        return Total(audit=chunk.audit)
    return total._replace(extent=column_extent(problem)) if extent else total
