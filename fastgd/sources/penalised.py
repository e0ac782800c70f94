"""Penalised fits and cross-validation, from any source."""

from typing import Protocol

import numpy as np

from ..core.problem import Problem
from ..core.solution import Model
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder
from ..passes.pieces import Pieces
from ..results.record import Record
from ..solvers.penalised.fit import fit_pieces, fit_problem
from ..solvers.penalised.search import Path, Search


class Learner(Protocol):
    """What is known of a source once it has been read."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def audit(self) -> Audit: ...


def fit_penalised(
    rows: Problem | Pieces, source: Learner, model: Model, search: Search | None
) -> tuple[Record, Path | None]:
    def is_numeric(n_features: int) -> np.ndarray:
        return source.encoder.is_numeric(n_features)

    if isinstance(rows, Problem):
        model, solution, validation, path = fit_problem(rows, is_numeric, model, search)
    else:
        model, solution, validation, path = fit_pieces(rows, is_numeric, model, search)
    return Record.of(solution, model, source.encoder, source.audit)._replace(validation=validation), path
