"""Work on other threads, a bounded distance ahead of the consumer."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


def results_ahead[T](calls: Iterator[Callable[[], T]], n_threads: int, distance: int) -> Generator[T]:
    """The results in their order. The first calls start now, not when the first result is asked for."""
    pool = ThreadPoolExecutor(n_threads)
    pending = deque(map(pool.submit, itertools.islice(calls, distance)))

    def results() -> Generator[T]:
        try:
            while pending:
                result = pending.popleft().result()
                pending.extend(map(pool.submit, itertools.islice(calls, 1)))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)

    return results()
