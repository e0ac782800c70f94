"""Let two threads take turns at work that must be done in order.

A shuffled descent waits on memory, and its steps cannot be reordered. So the steps are cut into legs: while
one thread runs a leg, the other pulls the rows of the next into its own cache. The arithmetic is that of one
thread. A leg goes to whichever thread asks first, so a thread that never starts holds nobody up.

Measured on two cores, with X 3 to 10 times the cache and batches of 1 or 32, a whole fit is 1.5 times as fast at 4
columns and 1.4 times at 20. At 100 columns and at 500 it is up to 8% slower.

On a busy machine either thread may lose its core while it holds a leg, and the other must wait. That marks
the baton as stalled, and the helper leaves the rest to the caller.

The baton holds the number of legs claimed, the stall mark and, a cache line away, the number finished.
"""

import os
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import OutIndices, helper, intrinsic

BATON_LENGTH = 48  # with margins, so that no other array shares the lines that a waiting thread polls
CAN_YIELD = os.name == "posix"  # a waiting thread must give way, or it could starve the one that it waits for
_CLAIMED, STALLED, _FINISHED = 16, 17, 32
_PATIENCE = 1_000_000  # spins, which take about half a millisecond


class Runner(NamedTuple):
    """One thread's part in a relay. The caller runs to the end; a thread that is `helping` may leave."""

    baton: OutIndices
    helping: bool


def _slot(context: Any, builder: Any, kind: Any, baton: Any, index: int) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, baton).data, [ir.IntType(64)(index)])


def _counter(index: int) -> Any:
    @intrinsic
    def increment(typing: Any, baton: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(
                "add", _slot(context, builder, baton, args[0], index), ir.IntType(64)(1), "acq_rel"
            )

        return types.int64(baton), emit

    return increment


_claim = _counter(_CLAIMED)
finish_leg = _counter(_FINISHED)


@intrinsic
def _finished(typing: Any, baton: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_slot(context, builder, baton, args[0], _FINISHED), "acquire", 8)

    return types.int64(baton), emit


@intrinsic
def _give_way(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if CAN_YIELD:
            kind = ir.FunctionType(ir.IntType(32), [])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return types.void(), emit


@helper
def claim_leg(runner: Runner, n_legs: int) -> int:
    """The number of the runner's next leg, or at least `n_legs` if none is left for it."""
    return n_legs if runner.helping and runner.baton[STALLED] else _claim(runner.baton)


@helper
def await_turn(baton: Any, leg: int) -> None:
    spins = 0
    while _finished(baton) < leg:
        spins += 1
        if spins > _PATIENCE:
            baton[STALLED] = 1
            _give_way()
