"""From the whole-number keys of a column's values to codes. A key's slot is its distance from the `least` key."""

from typing import Annotated, Any

import numpy as np
from numba import types

from .jit import AnyVector, Indices, OutIndices, Spec, inlined_helper, kernel
from .levels import Codes
from .simd import address, prefetch

OutCodes = Annotated[np.ndarray, Spec(types.int32, 1, readonly=False)]
OutSlots = Annotated[np.ndarray, Spec(types.int64, 2, readonly=False)]

_AHEAD = 16  # rows whose slots are fetched before their turn
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


@kernel
def mark_first_rows(keys: AnyVector, least: int, first_rows: OutIndices) -> None:
    """Going backwards, the first row is written last, so nothing need be compared."""
    for i in range(len(keys) - 1, -1, -1):
        first_rows[np.uint64(keys[np.uint64(i)] - least)] = i


@kernel
def recode(keys: AnyVector, least: int, slot_codes: Codes, out: OutCodes) -> None:
    for i in range(len(keys)):
        out[i] = slot_codes[np.uint64(keys[i] - least)]


@inlined_helper
def _slot_of(value: int) -> Any:
    """Every bit counts: round floats differ only in the high ones."""
    mixed = (np.uint64(value) ^ (np.uint64(value) >> np.uint64(32))) * _MIXER
    return mixed ^ (mixed >> np.uint64(32))


@kernel
def number_values(values: Indices, slots: OutSlots, keys: OutCodes, first_rows: OutIndices) -> int:
    """Number the values from 0 as they are met, in a hash table whose length is a power of two.

    A slot holds a value and its number plus 1, or zeros. Returns how many differ, as soon as `first_rows` is full.
    """
    count, mask = 0, np.uint64(len(slots) - 1)
    for i, value in enumerate(values):
        if i and value == values[i - 1]:
            keys[i] = keys[i - 1]
            continue
        prefetch(address(slots) + np.int64(_slot_of(values[min(i + _AHEAD, len(values) - 1)]) & mask) * 16)
        slot = _slot_of(value) & mask
        while slots[slot, 1] and slots[slot, 0] != value:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot, 1]:
            first_rows[count] = i
            count += 1
            if count == len(first_rows):
                break
            slots[slot, 0], slots[slot, 1] = value, count
        keys[i] = slots[slot, 1] - 1
    return count
