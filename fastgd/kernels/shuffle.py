"""A Fisher–Yates shuffle that can stop anywhere and go on, so that no epoch's order is ever built ahead."""

import numpy as np

from .jit import OutAnyVector, OutIndices, helper, kernel
from .simd import address, prefetch

_AHEAD = 32


@helper
def _uniform(seed: int, position: int) -> float:
    """The SplitMix64 output at a position, in [0, 1). It needs no state."""
    z = np.uint64(seed) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(z >> np.uint64(11))) * 2.0**-53


@kernel
def deal(deck: OutAnyVector, seed: int, start: int, order: OutIndices) -> None:
    """Fill `order` with the rows at positions `start` onward; each epoch deals the whole deck once."""
    n = len(deck)
    i = start % n
    for p in range(len(order)):
        order[p] = i + np.int64(_uniform(seed, start + p) * (n - i))
        i = i + 1 if i + 1 < n else 0
    i = start % n
    for p in range(len(order)):
        prefetch(address(deck) + order[min(p + _AHEAD, len(order) - 1)] * deck.itemsize)
        j = order[p]
        order[p] = deck[j]
        deck[j] = deck[i]
        deck[i] = order[p]
        i = i + 1 if i + 1 < n else 0
