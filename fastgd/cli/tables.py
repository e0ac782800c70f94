"""Read text and Parquet files as a stream of Arrow tables."""

import argparse
import contextlib
import csv
import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.dataset

from .layout import WHITESPACE, find_layout, missing_marks, open_text

_BLOCK_BYTES = 2**22
_CHUNK_CELLS = 2**20


def _not_a_number(column: str, cell: str, place: str) -> ValueError:
    return ValueError(
        f"column {column!r} has {cell:.60} at {place}, which is not a number. "
        "If it marks a missing value, pass --na; for decimal commas, --decimal ,; else --drop or --categorical"
    )


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name and the flag that helps into what the libraries raise."""
    try:
        yield
    except (ValueError, OSError, LookupError, csv.Error, pa.ArrowException) as error:
        message = str(error).strip().replace("Row #", "line ")
        if isinstance(error, UnicodeError) or "invalid UTF8" in message:
            message = "it is not text in this encoding. Pass --encoding, such as cp1252 or utf-16"
        elif re.search(r"Expected \d+ (columns|fields)", message):
            message += ". Mend that line, or set --delimiter or --skip"
        raise ValueError(f"{path}: {message}") from None


class TextFile:
    def __init__(self, path: Path, flags: argparse.Namespace) -> None:
        self.path, self._flags = path, flags
        self._layout = layout = find_layout(path, flags)
        self._all_names = [name or f"column{j}" for j, name in enumerate(layout.names)]
        for name in [name for name, count in Counter(self._all_names).items() if count > 1][:1]:
            raise ValueError(f"two columns are named {name!r}. Rename one, or pass --skip and --no-header")
        unnamed = [
            (name, blank)
            for name, given, blank in zip(self._all_names, layout.names, layout.blank, strict=True)
            if not given
        ]
        self._padding = [name for name, blank in unnamed if blank]  # from delimiters that end every line
        self.unnamed = [name for name, blank in unnamed if not blank]
        self.names = [name for name in self._all_names if name not in self._padding]
        self.has_header = layout.has_header
        self.text_columns = {name for name, numeric in zip(self._all_names, layout.numeric, strict=True) if not numeric}

    def _delimited(self, types: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        flags, delimiter = self._flags, self._layout.delimiter
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=self._layout.skip,
            column_names=self._all_names,
            encoding=flags.encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=bool(self.text_columns),
            invalid_row_handler=lambda row: "error" if row.text.strip(f" \t\x1a{delimiter}") else "skip",
        )
        marks = [pad + mark for mark in missing_marks(flags) for pad in ("", " ")]
        converting = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=marks, strings_can_be_null=True, decimal_point=flags.decimal
        )
        try:
            dialect = pyarrow.dataset.CsvFileFormat(parsing, convert_options=converting, read_options=reading)
            table = pyarrow.dataset.dataset(str(self.path.resolve()), pa.schema(types), dialect)
            yield from table.to_batches(batch_size=_BLOCK_BYTES, batch_readahead=32)
        except pa.ArrowInvalid:
            self._explain(lambda: pyarrow.csv.open_csv(str(self.path), reading, parsing, converting))

    def _explain(self, open_serially: Callable[[], Iterator[Any]]) -> None:
        """Meet a failure again in the serial reader, which knows the line. A file without rows is no failure."""
        try:
            for _ in open_serially():
                pass
        except pa.ArrowInvalid as error:
            if cell := re.search(r"column #(\d+): (?:Row #(\d+): )?.* to double: invalid value (.*)", str(error)):
                raise _not_a_number(self._all_names[int(cell[1])], cell[3], f"line {cell[2]}") from None
            if "Empty CSV" in str(error):
                return
            raise
        raise ValueError("it could not be read; it may have changed meanwhile")

    def _spaced(self, types: dict[str, Any]) -> Iterator[pa.RecordBatch]:
        """Arrow cannot split on runs of spaces."""
        import pandas as pd

        options = {
            "sep": r"\s+",
            "header": None,
            "dtype": str,
            "keep_default_na": False,
            "skiprows": self._layout.skip,
        }
        with (
            open_text(self.path, self._flags.encoding) as file,
            contextlib.suppress(pd.errors.EmptyDataError),
        ):
            for chunk in pd.read_csv(
                file,
                na_values=missing_marks(self._flags),
                chunksize=_CHUNK_CELLS // len(types) + 1,
                **options,
            ):
                if chunk.shape[1] != len(types):
                    raise ValueError(f"Expected {len(types)} fields in the first row of data, saw {chunk.shape[1]}")
                columns = {}
                for name, (_, cells) in zip(self._all_names, chunk.items(), strict=True):
                    columns[name] = pa.array(cells, pa.string(), from_pandas=True)
                    if types[name] != pa.string():
                        plain = pc.replace_substring(columns[name], self._flags.decimal, ".")
                        try:
                            columns[name] = plain.cast(pa.float64())
                        except pa.ArrowInvalid:
                            row = (
                                pd.to_numeric(plain.to_pandas(), errors="coerce").isna().to_numpy() & cells.notna()
                            ).idxmax()
                            raise _not_a_number(name, repr(cells[row]), f"row {row + 1} of the data") from None
                yield pa.RecordBatch.from_pydict(columns)

    def schema(self, names: Sequence[str], as_text: Collection[str]) -> pa.Schema:
        return pa.schema({name: pa.string() if name in as_text else pa.float64() for name in names})

    def batches(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[pa.RecordBatch]:
        types = {
            name: pa.float64() if name in names and name not in as_text else pa.string() for name in self._all_names
        }
        for batch in (self._spaced if self._layout.delimiter == WHITESPACE else self._delimited)(types):
            for name in self._padding:
                if batch[name].null_count < len(batch):
                    raise ValueError(f"{name} is empty at first and has no name, but has values further down. Name it")
            if all(column.null_count for column in batch.columns):  # rows of nothing but delimiters are empty rows
                batch = batch.filter(functools.reduce(pc.or_, map(pc.is_valid, batch.columns)))
            columns = [pc.utf8_trim_whitespace(batch[name]) if name in as_text else batch[name] for name in names]
            yield pa.RecordBatch.from_arrays(columns, list(names))


class ParquetFile:
    has_header = True
    unnamed: Sequence[str] = ()
    text_columns: Collection[str] = ()

    def __init__(self, path: Path) -> None:
        from pyarrow.parquet import read_schema

        self.path = path
        self._schema = schema = read_schema(path)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        # A partitioned data set keeps some columns in its folders' names, as key=value.
        keys = dict(part.split("=", 1) for part in path.parent.parts if re.fullmatch(r"\w+=.*", part))
        stored = [name for name in schema.names if name not in index]
        self._keys = {key: int(text) if text.isdecimal() else text for key, text in keys.items() if key not in stored}
        self.names = [*self._keys, *stored]

    def schema(self, names: Sequence[str], as_text: Collection[str]) -> pa.Schema:
        keys = {key: pa.scalar(value).type for key, value in self._keys.items()}
        return pa.schema({name: keys.get(name) or self._schema.field(name).type for name in names})

    def batches(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[pa.RecordBatch]:
        from pyarrow import parquet

        stored = [name for name in names if name not in self._keys]
        with parquet.ParquetFile(self.path, buffer_size=_BLOCK_BYTES, pre_buffer=False) as file:
            for batch in file.iter_batches(_CHUNK_CELLS // len(names) + 1, columns=stored):
                for key, value in self._keys.items():
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
                yield batch.select(list(names))


def _open(path: Path, flags: argparse.Namespace) -> TextFile | ParquetFile:
    with _naming(path):
        if not path.is_file():
            raise ValueError(
                "it is not a regular file, and input is read more than once" if path.exists() else "no such file"
            )
        return ParquetFile(path) if path.suffix.lower() in (".parquet", ".parq", ".pq") else TextFile(path, flags)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.rglob("*")) if file.is_file()]
    files = [file for file in files if not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)]
    if not files:
        raise ValueError(f"{path}: the folder has no files")
    return files


class Source:
    """Files with the same columns, read one after another, as often as needed."""

    def __init__(self, flags: argparse.Namespace) -> None:
        self.files = [_open(file, flags) for path in flags.files for file in _files_in(path)]
        first = self.files[0]
        self.names, self.has_header, self.unnamed = first.names, first.has_header, first.unnamed
        self.text_columns = {name for file in self.files for name in file.text_columns}
        for file in self.files:
            if odd := sorted(set(file.names) ^ set(first.names)):
                raise ValueError(f"{file.path} and {first.path} have different columns: only one has {odd[0]!r}")

    @property
    def is_small(self) -> bool:
        return len(self.files) == 1 and self.files[0].path.stat().st_size <= _BLOCK_BYTES

    def empty(self, names: Sequence[str]) -> pa.Table:
        """A table with the types that these columns will have."""
        return self.files[0].schema(names, self.text_columns).empty_table()

    def require(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.names:
                raise ValueError(f"{self.files[0].path} has no column {name!r}. It has {', '.join(self.names):.300}")

    def chunks(self, names: Sequence[str]) -> Iterator[tuple[Path, int, pa.RecordBatch]]:
        """Each chunk of the named columns, with its file and the number of rows before it there."""
        for file in self.files:
            done = 0
            with _naming(file.path):
                for batch in file.batches(names, self.text_columns):
                    if len(batch):
                        yield file.path, done, batch
                    done += len(batch)
