"""Which rows each step takes, and at what rate."""

from typing import NamedTuple

import numpy as np

from ..kernels.shuffle import deal
from ..kernels.steps import IN_ORDER
from .options import DescentOptions

_DEFAULT_STEPS = 100
_CAP_STEPS, _CAP_EPOCHS = 1_000_000, 1000  # with `tol`: for a full batch, and for mini-batches


class Pace(NamedTuple):
    """The rate and the momentum of a run, with "auto" worked out."""

    lr: float
    momentum: float


class Plan:
    """The length of a run and the size of its batches."""

    def __init__(self, options: DescentOptions, n_rows: int) -> None:
        self.n_rows = n_rows
        self.batch_size = min(options.batch_size or n_rows, n_rows)
        self.steps_per_epoch = -(-n_rows // self.batch_size)
        self.full_batch = self.steps_per_epoch == 1
        self.shuffled = options.shuffle and not self.full_batch
        self.last_batch_size = n_rows - (self.steps_per_epoch - 1) * self.batch_size
        if options.epochs is not None:
            self.n_steps = options.epochs * self.steps_per_epoch
        elif options.n_iter is not None:
            self.n_steps = options.n_iter
        elif options.tol is not None:
            self.n_steps = _CAP_STEPS if self.full_batch else _CAP_EPOCHS * self.steps_per_epoch
        else:
            self.n_steps = _DEFAULT_STEPS


class Dealer:
    """Hands out the batches of a run in order. They do not depend on how the run is cut into spans."""

    def __init__(self, plan: Plan, seed: int) -> None:
        self._plan = plan
        if plan.shuffled:
            self._deck = np.arange(plan.n_rows, dtype=np.int32 if plan.n_rows < 2**31 else np.int64)
            self._seed = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] >> np.uint64(1))

    def batches(self, done: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The order and the edges of the `count` steps after the first `done`."""
        plan = self._plan
        epoch, first = divmod(done, plan.steps_per_epoch)
        edges = np.arange(first * plan.batch_size, (first + count + 1) * plan.batch_size, plan.batch_size)
        if plan.last_batch_size < plan.batch_size:
            edges -= edges // (plan.steps_per_epoch * plan.batch_size) * (plan.batch_size - plan.last_batch_size)
        if not plan.shuffled:
            return IN_ORDER, edges
        order = np.empty(edges[-1] - edges[0], np.int64)
        deal(self._deck, self._seed, epoch * plan.n_rows + int(edges[0]), order)
        edges -= edges[0]
        return order, edges
