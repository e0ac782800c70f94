"""The files of one command, as a single stream of Arrow batches."""

import argparse
import contextlib
import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from .parquet import ParquetFile
from .text import BLOCK_BYTES, TextFile


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name and the flag that helps into what the libraries raise."""
    try:
        yield
    except (ValueError, OSError, LookupError, csv.Error, pa.ArrowException) as error:
        message = str(error).strip().replace("Row #", "line ")
        if isinstance(error, UnicodeError) or "invalid UTF8" in message:
            message = "it is not text in this encoding. Unpack it, or pass --encoding, such as cp1252 or utf-16"
        elif re.search(r"Expected \d+ (columns|fields)", message):
            message += ". Mend that line, or set --delimiter or --skip"
        raise ValueError(f"{path}: {message}") from None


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
        return len(self.files) == 1 and self.files[0].path.stat().st_size <= BLOCK_BYTES

    def empty(self, names: Sequence[str]) -> pa.Table:
        """A table with the types that these columns will have."""
        schemas = [file.schema(names, self.text_columns) for file in self.files]
        known = {
            name: [schema.field(name).type for schema in schemas if schema.field(name).type != pa.null()]
            for name in names
        }
        return pa.schema({name: (*kinds, pa.null())[0] for name, kinds in known.items()}).empty_table()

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
