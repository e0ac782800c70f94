"""What the commands write."""

import contextlib
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import spelled
from ..support.files import replacing
from .arguments import as_flag
from .reading.cells import number_pattern
from .reading.text import OPENERS

_FORMULA = r"^(?:\s*[=+\-@]\s*\S|[\t\r])"
_NUMBER = rf"^\s*(?:{number_pattern('.').pattern}|{number_pattern(',').pattern})\s*$"


def show(text: str) -> None:
    """Print, also on a console that lacks some of the characters."""
    encoding = sys.stdout.encoding or "utf-8"
    text = spelled(text, as_flag)
    if not "²".encode(encoding, "ignore"):
        text = text.replace("²", "^2")
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_left_out(notes: list[str]) -> None:
    if notes:
        show(f"\nLeft out: {'; '.join(notes)}.")


def refuse_to_overwrite(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ValueError(f"{path} is also an input or another output, and would be overwritten")
        taken.add(path.resolve())


def as_spreadsheet_text(cells: pl.Series) -> pl.Series:
    """The cells, with an apostrophe before any text that a spreadsheet would run as a formula."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        raise ValueError(f"Column {cells.name!r} holds values of type {cells.dtype}, which CSV cannot")
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String).replace("", None)  # or it would be written in quotes
    is_formula = (text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text).alias(cells.name) if is_formula.any() else text


def number_column(name: str, values: np.ndarray) -> pl.Series:
    column = pl.Series(name, values)
    return column.cast(pl.String).replace("NaN", "nan") if np.isnan(values).any() else column


def write_csv(names: list[str], tables: Iterable[pl.DataFrame], path: Path | None) -> None:
    """To standard output, or to a file that is compressed as its suffix says."""
    header = as_spreadsheet_text(pl.Series(names)).to_frame().transpose()
    with contextlib.ExitStack() as stack:
        sink = sys.stdout.buffer
        if path:
            draft = stack.enter_context(replacing(path))
            sink = stack.enter_context(OPENERS.get(path.suffix.lower(), open)(draft, "wb"))
        sink.write(header.write_csv(include_header=False).encode())
        for table in tables:
            sink.write(table.write_csv(include_header=False).encode())
