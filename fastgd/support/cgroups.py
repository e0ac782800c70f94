"""The limits of a Linux container, which CPU affinity and psutil do not show.

joblib and Dask read these too, but take far longer to import than a large fit takes to run.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups and their ancestors, in cgroup v1 and v2."""
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIP.read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            is_v2 = not controllers
            if is_v2 or controller in controllers.split(","):
                mount, group = _MOUNT if is_v2 else _MOUNT / controller, Path(path.lstrip("/"))
                yield from (mount / folder for folder in (group, *group.parents))


def _least(controller: str, *readers: Callable[[Path], float]) -> float:
    limits = [math.inf]
    for group in _groups(controller):
        for read in readers:
            with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
                limits.append(read(group))
    return min(limit for limit in limits if limit > 0)  # v1 says -1 for no limit


def _cpu_v1(group: Path) -> float:
    return int((group / "cpu.cfs_quota_us").read_text()) / int((group / "cpu.cfs_period_us").read_text())


def _cpu_v2(group: Path) -> float:
    quota, period = (group / "cpu.max").read_text().split()
    return int(quota) / int(period)


def _memory_v1(group: Path) -> float:
    return int((group / "memory.limit_in_bytes").read_text())


def _memory_v2(group: Path) -> float:
    return int((group / "memory.max").read_text())


@functools.cache
def cpu_limit() -> float:
    """In cores, which may be a fraction. Infinite if there is none."""
    return _least("cpu", _cpu_v1, _cpu_v2)


@functools.cache
def memory_limit() -> float:
    """In bytes. Infinite if there is none."""
    return _least("memory", _memory_v1, _memory_v2)
