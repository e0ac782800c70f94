"""`fastgd fit --by` and `--window`: a fit for each group or for each row, as CSV."""

import argparse

import polars as pl

from ..fitting.many import groups_with, request_of, windows_with
from ..inputs.encoder import unique_names
from ..inputs.times import checked_window
from ..results.fits import Fits
from ..sources.grouped import groups_of_chunks
from . import fitting
from .faults import listing_all_faults
from .fitting import as_data, checked_job, chunks_of, options_of
from .output import as_spreadsheet_text, number_column, write_csv
from .passes import Passes
from .reading.source import Source
from .roles import Roles

_ROWS_WRITTEN = 2**16  # at a time


def _as_key(cells: pl.Series) -> pl.Series:
    """Whole numbers that were read as floats lose their decimal point again."""
    is_whole = cells.dtype.is_float() and (cells == cells.cast(pl.Int64, strict=False)).fill_null(cells.is_null()).all()
    return cells.cast(pl.Int64) if is_whole else as_spreadsheet_text(cells)


def _figures(fits: Fits) -> list[pl.Series]:
    return [number_column(name, values) for name, values in fits.figure_columns().items()]


def _groups(fits: Fits, source: Source) -> pl.DataFrame:
    """Numeric labels are read as text, so that long ones stay apart, but they are sorted as numbers."""
    keys = [pl.Series(name, values) for name, values in fits.key_columns().items()]
    ranks = [key.cast(pl.Float64, strict=False) if source.types[key.name].is_numeric() else key for key in keys]
    order = pl.DataFrame(ranks).select(pl.arg_sort_by([key.name for key in keys], maintain_order=True)).to_series()
    return _beside(keys, fits)[order]


def _beside(keys: list[pl.Series], fits: Fits) -> pl.DataFrame:
    """Columns go by their place, as a key may have the name of a figure."""
    columns = [*map(_as_key, keys), *_figures(fits)]
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)})


def fit_many(source: Source, passes: Passes, roles: Roles, flags: argparse.Namespace) -> None:
    options, job = options_of(roles, flags), checked_job(source, passes, roles, flags)
    options = options._replace(recipe=options.recipe._replace(formula=roles.formula))
    request = request_of(options, flags.stderr)
    with listing_all_faults(job), passes.locating_errors():
        if flags.window is not None:
            window = checked_window(None if flags.window == "all" else flags.window, flags.on)
            rows = passes.table()
            fits = windows_with(options, as_data(rows, roles), request, window, flags.min_rows)
            table = _beside([rows[name] for name in roles.labelling], fits)
        elif passes.hold(fitting.HELD_BYTES):
            table = _groups(fits := groups_with(options, as_data(passes.table(), roles), request), source)
        else:
            table = _groups(fits := groups_of_chunks(lambda: chunks_of(passes, roles), options.recipe, request), source)
    write_csv(
        unique_names([*roles.labelling, *fits.figure_columns()], ()), table.iter_slices(_ROWS_WRITTEN), flags.output
    )
