"""Progress bars."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def shows_bar(wanted: bool | None) -> bool:
    return bool(wanted or (wanted is None and sys.stderr is not None and sys.stderr.isatty()))


@contextlib.contextmanager
def progress_bar(wanted: bool | None, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar. By default it shows on a terminal, after a second of work."""
    if shows_bar(wanted):
        from tqdm import tqdm

        with tqdm(total=total, unit=unit, unit_scale=True, delay=0 if wanted else 1, leave=bool(wanted)) as bar:
            yield bar.update
    else:
        yield lambda count: None
