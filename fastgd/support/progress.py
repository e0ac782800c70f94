"""Progress bars. A public function says once whether it wants them, and the work below it only reports."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_wish: ContextVar[bool | None] = ContextVar("progress", default=None)


class showing:
    """Within it bars are shown, or not. With None, as outside it, they are on a terminal after a second of work."""

    def __init__(self, wish: bool | None) -> None:
        self._wish = wish

    def __enter__(self) -> None:
        self._token = _wish.set(self._wish)

    def __exit__(self, *_: object) -> None:
        _wish.reset(self._token)


def is_demanded() -> bool:
    return bool(_wish.get())


def shows_bar() -> bool:
    return is_demanded() or (_wish.get() is None and sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def progress_bar(total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar. Work within it shows no bar of its own."""
    if not shows_bar():
        yield lambda count: None
        return
    from tqdm import tqdm

    bar = tqdm(total=total, unit=unit, unit_scale=True, delay=0 if is_demanded() else 1, leave=is_demanded())
    with bar, showing(False):
        yield bar.update
