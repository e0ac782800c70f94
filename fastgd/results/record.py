"""All that a fit consists of."""

import math
from typing import NamedTuple

import numpy as np

from ..core.solution import Model, Solution, Validation
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder


class Sandwich(NamedTuple):
    """A robust covariance, for t on `dof` degrees of freedom.

    Take a linear function `a` of ŷ at the mean and of the slopes that the summary covers. Its variance for target t
    is Σ signs[t]·(a @ roots[t])². A sign is NaN for a direction that rests on a row of leverage 1.
    """

    name: str
    dof: int
    roots: np.ndarray
    signs: np.ndarray


class Record(NamedTuple):
    """What is saved, and what every figure of a `Fit` is derived from."""

    solution: Solution
    model: Model
    encoder: Encoder
    n_dropped: int = 0
    sandwich: Sandwich | None = None
    log_weights: float = math.nan  # Σ log w, which files of version 1 lack
    library: str = ""  # that of the fitted table, for `to_frame`
    validation: Validation | None = None

    @classmethod
    def of(cls, solution: Solution, model: Model, encoder: Encoder, audit: Audit) -> Record:
        return cls(solution, model, encoder, audit.n_dropped, log_weights=audit.log_weights)
