"""The base of the timed benchmarks."""

from abc import ABC, abstractmethod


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
