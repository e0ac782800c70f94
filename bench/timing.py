"""The base of the timed benchmarks, and a measure of memory."""

import tracemalloc
from abc import ABC, abstractmethod


def peak_megabytes(call):
    """What the call allocates through Python and NumPy, beyond its input."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


class Timed(ABC):
    """Times the call that `prepare` returns, after a first call has compiled and imported what it needs."""

    repeat = (3, 10, 2.0)
    rounds = 2
    timeout = 300

    @abstractmethod
    def prepare(self, *params): ...

    def setup(self, *params):
        self.call = self.prepare(*params)
        self.call()

    def time_call(self, *params):
        self.call()
