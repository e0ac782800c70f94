"""Refuse at once what cannot fit in memory."""

from .errors import TooLargeError

_ALWAYS_FITS = 2**28  # bytes; asking the system costs more than a small fit


def _installed() -> int:
    import psutil

    return psutil.virtual_memory().total


def fits(n_floats: float) -> bool:
    return 8 * n_floats <= _ALWAYS_FITS or 8 * n_floats <= _installed()


def require(n_floats: float, what: str, remedy: str) -> None:
    if not fits(n_floats):
        raise TooLargeError(
            f"{what} needs {8 * n_floats / 1e9:,.0f} GB, and this machine has {_installed() / 1e9:,.0f} GB. {remedy}"
        )
