"""Spread serial kernels over Python threads.

Numba's `parallel=True` aborts under concurrent callers or after a fork; kernels that release the GIL do not.
Rows are split the same way on every call, so sums are reproducible to the bit.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any

from .cores import usable_cores
from .progress import is_demanded, progress_bar, showing

# Work is counted in rough nanoseconds.
_WORTH_A_THREAD = 150e3
_ROUND = 200e6  # a signal is seen between rounds
_ROWS_PER_STATE = 2**20  # longer running sums would gather rounding error


class _Local(threading.local):
    alone = False


_local = _Local()


@functools.cache
def _pool() -> Executor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fastgd")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextlib.contextmanager
def single_thread() -> Iterator[None]:
    """Keep work on the calling thread, where a scheduler already fills the cores."""
    before, _local.alone = _local.alone, True
    try:
        yield
    finally:
        _local.alone = before


def thread_count(work: float) -> int:
    """How many threads the work deserves, of those that this process may use."""
    if work < 2 * _WORTH_A_THREAD or _local.alone:
        return 1
    return min(usable_cores(), int(work / _WORTH_A_THREAD))


def _submit_all(tasks: Sequence[Callable[[], Any]]) -> list[Future[Any]]:
    """Futures for as many of the tasks as the pool takes. It takes none once the main thread has ended."""
    futures = []
    try:
        for task in tasks:
            futures.append(_pool().submit(task))
    except RuntimeError as error:
        if "shutdown" not in str(error):  # any other failure leaves the task queued, so it must not be run again
            wait(futures)
            raise
    return futures


def together(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
    """Run the tasks at once, the first on the calling thread, and return their results."""
    others = _submit_all(tasks[1:])
    left_over = tasks[1 + len(others) :]
    try:
        return [tasks[0](), *(future.result() for future in others), *(task() for task in left_over)]
    except BaseException:
        wait(others)  # they read memory that the caller is about to release
        raise


def shared_out(tasks: Sequence[Callable[[], Any]], work_each: float) -> list[Any]:
    """The results of tasks of like size, on as many threads as they deserve."""
    count = min(thread_count(work_each * len(tasks)), len(tasks))
    if count < 2:
        return [task() for task in tasks]

    def share(first: int) -> list[Any]:
        with single_thread():
            return [task() for task in tasks[first::count]]

    shares = together([functools.partial(share, first) for first in range(count)])
    return [shares[i % count][i // count] for i in range(len(tasks))]


def sweep[State](
    n_rows: int,
    work_per_row: float,
    new_state: Callable[[], State],
    advance: Callable[[State, int, int], object],
    reports: bool = False,
) -> list[State]:
    """Call `advance(state, start, stop)` on ranges that cover the rows. No two threads share a state.

    Only a sweep that `reports` may show a progress bar.
    """
    work = n_rows * work_per_row
    if work < 2 * _WORTH_A_THREAD and not (reports and is_demanded()):
        state = new_state()
        advance(state, 0, n_rows)
        return [state]
    count = max(1, min(thread_count(work), n_rows))
    most = min(max(int(_ROUND / work_per_row), 256), _ROWS_PER_STATE)
    n_rounds = -(-n_rows // (most * count))
    states: list[State] = []
    is_quiet = not reports or (n_rounds == 1 and not is_demanded())
    with showing(False) if is_quiet else contextlib.nullcontext(), progress_bar(n_rows, "row") as report:
        for turn in range(n_rounds):
            if turn % (_ROWS_PER_STATE // most) == 0:
                states += [new_state() for _ in range(count)]
            edges = [n_rows * (turn * count + i) // (n_rounds * count) for i in range(count + 1)]
            ranges = zip(states[-count:], edges, edges[1:], strict=False)
            together([functools.partial(advance, *arguments) for arguments in ranges])
            report(edges[-1] - edges[0])
    return states
