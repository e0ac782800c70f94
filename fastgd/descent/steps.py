"""A span of compiled steps on each kind of design."""

import functools
import time
from abc import ABC, abstractmethod

import numpy as np

from ..kernels.descent import dense_steps
from ..kernels.relay import BATON_LENGTH, CAN_YIELD, STALLED, Runner
from ..kernels.sparse import sparse_steps
from ..kernels.steps import Rule, Span, State
from ..passes.gradient import DenseGradientPass, GradientPass, SparseGradientPass
from ..support.threads import thread_count, together

_CACHE_BYTES = 2**22
_SHUFFLED_SLOWDOWN = 10  # of a row that must come from memory, against one that is read in order
_PAUSE_SECONDS = 0.25


class Steps(ABC):
    @abstractmethod
    def take(self, span: Span, state: State) -> None: ...


class DenseSteps(Steps):
    """Where shuffled rows must come from memory, two threads take the steps in relay."""

    def __init__(self, gradient_pass: DenseGradientPass, y: np.ndarray, rule: Rule) -> None:
        self._rows, self._rule = gradient_pass.rows(y), rule
        self._work_per_row = _SHUFFLED_SLOWDOWN * gradient_pass.work_per_row
        self._stalls, self._alone_until = 0, time.monotonic()

    def _relay_pays(self, span: Span) -> bool:
        if not CAN_YIELD or self._rows.X.nbytes <= _CACHE_BYTES or time.monotonic() < self._alone_until:
            return False
        return thread_count(len(span.order) * self._work_per_row) > 1

    def take(self, span: Span, state: State) -> None:
        baton = np.zeros(BATON_LENGTH, np.int64)
        run = functools.partial(dense_steps, self._rows, self._rule, span, state)
        if not self._relay_pays(span):
            run(Runner(baton, helping=False))
            return
        together([functools.partial(run, Runner(baton, helping)) for helping in (False, True)])
        self._stalls = self._stalls + 1 if baton[STALLED] else 0
        if self._stalls > 1:  # the other cores are busy
            self._alone_until = time.monotonic() + _PAUSE_SECONDS


class SparseSteps(Steps):
    def __init__(self, gradient_pass: SparseGradientPass, y: np.ndarray, rule: Rule) -> None:
        self._rows = gradient_pass.rows(y)
        self._rule = rule._replace(plain=False) if gradient_pass.shift.any() else rule  # a shift fills the rows

    def take(self, span: Span, state: State) -> None:
        errors = np.empty(np.diff(span.edges[:3]).max())  # of two batches, at most one is the short last one
        sparse_steps(self._rows, self._rule, span, state, errors)


_STEPS: dict[type[GradientPass], type] = {DenseGradientPass: DenseSteps, SparseGradientPass: SparseSteps}


def compiled_steps(gradient_pass: GradientPass, y: np.ndarray, rule: Rule) -> Steps:
    return _STEPS[type(gradient_pass)](gradient_pass, y, rule)
