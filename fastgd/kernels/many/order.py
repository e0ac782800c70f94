"""Put rows in order of their groups, and find the bounds of their windows."""

import numpy as np

from ..jit import AnyVector, Indices, OutAnyVector, kernel
from ..levels import Codes
from .rows import int64, ordered


@kernel
def sort_by_code(codes: Codes, within: AnyVector, starts: OutAnyVector, order: OutAnyVector) -> None:
    """A stable counting sort of the rows `within`, or of all if that is empty. Each start moves on to the next."""
    for position in range(len(order)):
        i = np.uint64(ordered(within, position))
        code = np.uint64(codes[i])
        order[np.uint64(starts[code])] = i
        starts[code] += 1


@kernel
def count_codes(codes: Codes, counts: OutAnyVector) -> bool:
    """Returns whether the codes are sorted. If they are, only the ends of their runs are written to."""
    n_falls = 0
    for i in range(1, len(codes)):
        n_falls += codes[i] < codes[i - 1]
    if n_falls:
        for code in codes:
            counts[np.uint64(code)] += 1
        return False
    for i in range(len(codes)):
        counts[np.uint64(codes[i])] = i + 1
    end = 0
    for code in range(len(counts)):
        end, counts[code] = max(end, counts[code]), max(counts[code] - end, 0)
    return True


@kernel
def rises_in_groups(times: AnyVector, order: AnyVector, edges: AnyVector) -> bool:
    for group in range(len(edges) - 1):
        for position in range(edges[group] + 1, edges[group + 1]):
            if times[ordered(order, position)] < times[ordered(order, position - 1)]:
                return False
    return True


@kernel
def starts_by_rows(length: int, edges: AnyVector, starts: OutAnyVector) -> None:
    for group in range(len(edges) - 1):
        first = edges[group]
        for position in range(first, edges[group + 1]):
            starts[np.uint64(position)] = max(first, position + 1 - length)


@kernel
def starts_by_time(length: int, times: Indices, order: AnyVector, edges: AnyVector, starts: OutAnyVector) -> None:
    """A window holds the times after its own less `length`. Differences are unsigned, so that none overflows."""
    for group in range(len(edges) - 1):
        start = int64(edges[group])
        for position in range(start, edges[group + 1]):
            now = times[ordered(order, position)]
            while np.uint64(now - times[ordered(order, start)]) >= np.uint64(length):
                start += 1
            starts[position] = start
