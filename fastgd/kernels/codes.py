"""From the whole-number keys of a column's values to codes. A key's slot is its distance from the `least` key."""

from typing import Annotated

import numpy as np
from numba import types

from .jit import AnyVector, OutIndices, Spec, kernel
from .levels import Codes

OutCodes = Annotated[np.ndarray, Spec(types.int32, 1, readonly=False)]


@kernel
def mark_first_rows(keys: AnyVector, least: int, first_rows: OutIndices) -> None:
    """Going backwards, the first row is written last, so nothing need be compared."""
    for i in range(len(keys) - 1, -1, -1):
        first_rows[np.uint64(keys[np.uint64(i)] - least)] = i


@kernel
def recode(keys: AnyVector, least: int, slot_codes: Codes, out: OutCodes) -> None:
    for i in range(len(keys)):
        out[i] = slot_codes[np.uint64(keys[i] - least)]
