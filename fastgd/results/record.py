"""All that a fit consists of."""

from typing import NamedTuple

from ..core.solution import Model, Solution
from ..inputs.encoder import Encoder


class Record(NamedTuple):
    """What is saved, and what every figure of a `Fit` is derived from."""

    solution: Solution
    model: Model
    encoder: Encoder
    n_dropped: int = 0
