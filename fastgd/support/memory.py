"""Refuse at once what cannot fit in memory."""

from ..errors import Message, TooLargeError
from . import cgroups

_ALWAYS_FITS = 2**26  # bytes; asking the system costs more than a small fit


def _allowed() -> float:
    import psutil

    return min(psutil.virtual_memory().total, cgroups.memory_limit())


def _in_gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.{2 if n_bytes < 1e10 else 0}f} GB"


def fits(n_floats: float) -> bool:
    return 8 * n_floats <= _ALWAYS_FITS or 8 * n_floats <= _allowed()


def require(n_floats: float, what: str, remedy: str) -> None:
    if not fits(n_floats):
        needed, allowed = _in_gigabytes(8 * n_floats), _in_gigabytes(_allowed())
        raise TooLargeError(Message(f"{what} needs {needed}, and this process may use {allowed}. ", remedy))
