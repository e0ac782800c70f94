"""Deal rows into folds."""

import numpy as np

from .codes import OutCodes
from .jit import OutIndices, inlined_helper, kernel


@inlined_helper
def _mixed(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def deal(key: int, first: int, hand: OutIndices, folds: OutCodes) -> None:
    """The folds of the rows from `first` on. Each run of len(hand) rows takes all the folds, in a random order.

    That order depends on the key and the run's place alone, so chunks need only know where they start.
    """
    count = len(hand)
    for start in range(first - first % count, first + len(folds), count):
        for i in range(count):
            draw = _mixed(np.uint64(key) + np.uint64(start + i) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
            other = (draw * np.uint64(i + 1)) >> np.uint64(32)
            hand[i] = hand[other]
            hand[other] = i
        for row in range(max(start, first), min(start + count, first + len(folds))):
            folds[np.uint64(row - first)] = hand[np.uint64(row - start)]
