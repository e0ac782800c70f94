"""Which rows belong to each fit."""

from typing import Any, NamedTuple

import numpy as np

from ..columns import Columns
from ..jit import AnyVector, Indices, inlined_helper

int64: Any = np.int64  # one type for all positions, or Numba would compile each helper again for a literal or an int32


class Rows(NamedTuple):
    """`columns` describes [X | y | w]. Position p stands for row order[p], or for row p if `order` is empty."""

    columns: Columns
    order: AnyVector
    first: Indices  # for each packed product, its two columns of [1 | X | y]
    second: Indices


class Ranges(NamedTuple):
    """Positions that never fall, and where each result goes. `places` is empty for 0, 1, 2, …"""

    starts: AnyVector
    stops: AnyVector
    places: AnyVector


@inlined_helper
def ordered(order: np.ndarray, position: int) -> int:
    return int64(order[np.uint64(position)]) if len(order) else position
