"""How many cores this process may use."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from typing import Any

import numba

from . import cgroups


@functools.cache
def _blas_libraries() -> list[Any]:
    """Finding them takes milliseconds, and asking one for its limit a microsecond."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _limits() -> Iterator[float]:
    yield os.process_cpu_count() or 1
    yield cgroups.cpu_limit()
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        value = os.environ.get(name, "").split(",")[0].strip()
        if value.isdigit() and int(value) > 0:
            yield int(value)
    for library in _blas_libraries():  # where `threadpool_limits` leaves its mark
        yield library.num_threads or math.inf
    with contextlib.suppress(ValueError):
        numba.threading_layer()  # raises unless Numba's threads have started, as `get_num_threads` would start them
        yield numba.get_num_threads()


def usable_cores() -> int:
    return math.ceil(min(_limits()))
