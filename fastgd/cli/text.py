"""Read a text file as a stream of Arrow batches."""

import argparse
import contextlib
import functools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.dataset

from .layout import WHITESPACE, find_layout, is_number, missing_marks, open_text

BLOCK_BYTES = 2**22
CHUNK_CELLS = 2**20


def _bad_value(column: str, cell: str, place: str) -> ValueError:
    return ValueError(
        f"column {column!r} has {cell:.60} at {place}, which is not a number. Pass --na if it marks a missing value, "
        "--decimal , for decimal commas, --skip for lines above the table, or --categorical if the column holds codes"
    )


def _without(column: pa.Array, values: Sequence[Any]) -> pa.Array:
    return pc.if_else(pc.is_in(column, pa.array(values, column.type)), None, column) if values else column


def _all_null(batch: pa.RecordBatch) -> np.ndarray:
    return functools.reduce(pc.and_, map(pc.is_null, batch.columns)).to_numpy(zero_copy_only=False)


class TextFile:
    def __init__(self, path: Path, flags: argparse.Namespace) -> None:
        self.path, self._flags, self._marks = path, flags, missing_marks(flags)
        self._layout = layout = find_layout(path, flags)
        self._all_names = [name or f"column{j}" for j, name in enumerate(layout.names)]
        for name in [name for name, count in Counter(self._all_names).items() if count > 1][:1]:
            raise ValueError(f"two columns are named {name!r}. Rename one, or pass --skip and --no-header")
        self._kinds = dict(zip(self._all_names, layout.kinds, strict=True))
        unnamed = [name for name in self._all_names if name not in layout.names]
        self._padding = [name for name in unnamed if self._kinds[name] == "blank"]  # every line ends in a delimiter
        self.unnamed = [name for name in unnamed if name not in self._padding]
        self.names = [name for name in self._all_names if name not in self._padding]
        self.has_header = layout.has_header
        self.text_columns = {name for name, kind in self._kinds.items() if kind == "text"}

    def _delimited(self, types: dict[str, Any], marks: Sequence[str]) -> Iterator[pa.RecordBatch]:
        flags, delimiter = self._flags, self._layout.delimiter
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=self._layout.skip,
            column_names=self._all_names,
            encoding=flags.encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=pa.string() in types.values(),
            invalid_row_handler=lambda row: "error" if row.text.strip(f" \t\x1a{delimiter}") else "skip",
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[left + mark + right for mark in marks for left in ("", " ") for right in ("", " ")],
            strings_can_be_null=True,
            decimal_point=flags.decimal,
        )
        try:
            dialect = pyarrow.dataset.CsvFileFormat(parsing, convert_options=converting, read_options=reading)
            table = pyarrow.dataset.dataset(str(self.path.resolve()), pa.schema(types), dialect)
            yield from table.to_batches(batch_size=BLOCK_BYTES, batch_readahead=32)
        except pa.ArrowInvalid as vague:
            try:  # only the serial reader knows the line
                for _ in pyarrow.csv.open_csv(str(self.path), reading, parsing, converting):
                    pass
            except pa.ArrowInvalid as error:
                if cell := re.search(
                    r"column #(\d+): Row #(\d+): .* to (?:double|bool): invalid value (.*)", str(error)
                ):
                    raise _bad_value(self._all_names[int(cell[1])], cell[3], f"line {cell[2]}") from None
                if "Empty CSV" in str(error):
                    return
                raise
            raise vague

    def _converted(self, name: str, cells: Any, kind: pa.DataType) -> pa.Array:
        """A pandas column of text as `kind`."""
        column = _without(pa.array(cells, pa.string()), self._marks)
        if kind == pa.float64() and self._flags.decimal == ",":
            column = pc.replace_substring(pc.replace_substring(column, ".", "·"), ",", ".")
        try:
            return column.cast(kind)
        except pa.ArrowInvalid:
            for row, value in zip(cells.index, column, strict=True):
                try:
                    value.cast(kind)
                except pa.ArrowInvalid:
                    raise _bad_value(name, repr(cells[row]), f"row {row + 1} of the data") from None
            raise

    def _spaced(self, types: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        """Arrow cannot split on runs of spaces."""
        import pandas as pd

        options = {"sep": r"\s+", "header": None, "dtype": str, "na_filter": False, "skiprows": self._layout.skip}
        with open_text(self.path, self._flags.encoding) as file, contextlib.suppress(pd.errors.EmptyDataError):
            for chunk in pd.read_csv(file, chunksize=CHUNK_CELLS // len(types) + 1, **options):
                short = chunk.iloc[:, -1].fillna("") == ""  # which value is absent cannot be told
                if chunk.shape[1] != len(types) or short.any():
                    raise ValueError(f"Expected {len(types)} fields in row {short.idxmax() + 1} of the data")
                columns = zip(types.items(), chunk.items(), strict=True)
                yield pa.record_batch(
                    {name: self._converted(name, cells, kind) for (name, kind), (_, cells) in columns}
                )

    @functools.cached_property
    def _empty_rows(self) -> np.ndarray:
        """Which rows hold nothing but delimiters. A row of missing-value marks is not one, so this reads as text."""
        return np.concatenate([*map(_all_null, self._delimited(dict.fromkeys(self._all_names, pa.string()), [""]))])

    def _require_whole_rows(self, batch: pa.RecordBatch, done: int) -> None:
        """An unclosed quote makes one cell of the rows below it, and Arrow does not mind."""
        delimiter = re.escape(self._layout.delimiter)
        cells = (rf"[^{delimiter}\r\n]*" if kind != "number" else r"[-+.,\deE ]+" for kind in self._kinds.values())
        swallowed = rf"[\r\n]{delimiter.join(cells)}(?:[\r\n]|$)"
        for name, column in zip(self._all_names, batch.columns, strict=True):
            if name in self._padding and column.null_count < len(column):
                raise ValueError(f"{name} is empty at first and has no name, but has values further down. Name it")
            if column.type == pa.string() and pc.any(pc.match_substring_regex(column, r"[\r\n]")).as_py():
                row = pc.index(pc.match_substring_regex(column, swallowed), True).as_py()
                if row >= 0:
                    raise ValueError(f"a quote in column {name!r} at row {done + row + 1} of the data is not closed")

    def schema(self, names: Sequence[str], as_text: Collection[str]) -> pa.Schema:
        numeric = {name: pa.bool_() if self._kinds[name] == "flag" else pa.float64() for name in names}
        return pa.schema({name: pa.string() if name in as_text else numeric[name] for name in names})

    def _cleaned(self, column: pa.Array) -> pa.Array:
        """Null the marks that the reader's exact match misses: padded ones, and -999.0 for -999."""
        if column.type == pa.string():
            return _without(pc.utf8_trim_whitespace(column), self._marks)
        numbers = [float(mark.replace(",", ".")) for mark in self._flags.na or () if is_number(mark, ",")]
        return _without(column, numbers) if column.type == pa.float64() else column

    def batches(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[pa.RecordBatch]:
        wanted = self.schema(names, as_text)
        types = dict.fromkeys(self._all_names, pa.string()) | {field.name: field.type for field in wanted}
        spaced, done = self._layout.delimiter == WHITESPACE, 0
        for batch in self._spaced(types) if spaced else self._delimited(types, self._marks):
            rows = slice(done, done := done + len(batch))
            if not spaced:
                self._require_whole_rows(batch, rows.start)
                # To `predict` such a row is one of missing values: dropping it would shift the rest.
                fitting = self._flags.command == "fit"
                if fitting and all(column.null_count for column in batch.columns) and _all_null(batch).any():
                    batch = batch.filter(~self._empty_rows[rows])
            yield pa.RecordBatch.from_arrays([self._cleaned(batch[name]) for name in names], list(names))
