"""The files of one command, as a single stream of chunks."""

import contextlib
import functools
import itertools
import lzma
import zlib
from collections.abc import Iterator, Sequence
from compression import zstd
from pathlib import Path

import polars as pl

from ...errors import Message, Option
from ...support.names import matching
from .ahead import results_ahead
from .cells import column_type, decimal_marks
from .chunk import Chunk, File, Types
from .dialect import Dialect
from .folders import files_in, partition_keys
from .parquet import ParquetFile
from .text import TextFile

_CHUNKS_AHEAD = 16  # about what is parsed while Numba is imported
_PARQUET_SUFFIXES = ".parquet", ".parq", ".pq"
_DAMAGED = EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError
_UNREADABLE = ValueError, OSError, LookupError, *_DAMAGED, pl.exceptions.PolarsError


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        problem = f"{path}: it is not text in this encoding. Unpack it, or pass "
        raise ValueError(Message(problem, Option("encoding"), ", such as cp1252 or utf-16")) from None
    except _UNREADABLE as error:
        cause = error.args[0] if len(error.args) == 1 and isinstance(error.args[0], str) else str(error)
        raise ValueError(Message(f"{path}: ", cause)) from None


def _open(path: Path, dialect: Dialect) -> File:
    with _naming(path):
        if not path.is_file():
            is_pipe = path.exists()
            raise ValueError(
                "it is not a regular file, and input is read more than once" if is_pipe else "no such file"
            )
        return ParquetFile(path) if path.suffix.lower() in _PARQUET_SUFFIXES else TextFile(path, dialect)


def _common_type(dtypes: list[pl.DataType]) -> pl.DataType:
    known = {dtype for dtype in dtypes if dtype != pl.Null}
    if len(known) == 1:
        return known.pop()
    if any(isinstance(dtype, pl.Categorical | pl.Enum) for dtype in known):
        return pl.Categorical()
    if known and all(dtype.is_integer() for dtype in known):
        return pl.Int128()
    return pl.Float64() if all(dtype.is_numeric() or dtype == pl.Boolean for dtype in known) else pl.String()


def _with_keys(chunk: Chunk, keys: dict[str, pl.Series], types: Types, as_written: Sequence[str]) -> Chunk:
    table = [keys[name].cast(dtype) if name in keys else chunk.table[name] for name, dtype in types.items()]
    cells = [keys[name] if name in keys else chunk.cells[name] for name in as_written]
    return chunk._replace(table=pl.DataFrame(table), cells=pl.DataFrame(cells))


class Source:
    """Files with the same columns, read one after another, as often as needed.

    `not_inputs` has the columns that are read only if they are named, each with the reason.
    """

    def __init__(self, paths: Sequence[Path], dialect: Dialect) -> None:
        self.dialect = dialect
        self.files = [_open(file, dialect) for path in paths for file in files_in(path)]
        first = self.files[0]
        self._keys = partition_keys(self.files)
        self.text_files = [file for file in self.files if isinstance(file, TextFile)]
        self.is_text = bool(self.text_files)
        self.is_comma_separated = isinstance(first, TextFile) and first.delimiter == ","
        self.has_header, self.not_inputs = first.has_header, dict[str, str]()
        for name, key in self._keys.items():
            if key.is_partial and not self.is_text:
                raise ValueError(f"The files have different columns: only some lie in a folder that gives {name!r}")
            if key.is_partial:
                self.not_inputs[name] = "a folder's name that some of the files lack"
            elif key.texts.n_unique() == 1 and isinstance(first, TextFile):  # as in runs/lr=0.1/log.csv
                self.not_inputs[name] = "a folder's name that all the files share"
        self.not_inputs |= dict.fromkeys(first.row_indexes, "a row index")
        self.unnamed = [name for name in first.unnamed if name not in self.not_inputs]

        for file in self.files:
            if odd := sorted(set(file.types) ^ set(first.types)):
                raise ValueError(f"{file.path} and {first.path} have different columns: only one has {odd[0]!r}")
        stored = {name: self._type_of(name) for name in first.types}
        self.types: Types = {name: key.dtype for name, key in self._keys.items()} | stored

    def _type_of(self, name: str) -> pl.DataType:
        """A stray word does not make text of a column just because its file is short."""
        dtypes = [file.types[name] for file in self.files]
        if len(self.text_files) == len(self.files) and pl.String in dtypes and pl.Float64 in dtypes:
            return column_type(self.first_cells(name))
        return _common_type(dtypes)

    def first_cells(self, name: str) -> list[str]:
        """Those in the first lines of each text file, without the gaps."""
        return [cell for file in self.text_files for cell in file.head.get(name, [])]

    def decimal_marks(self, types: Types) -> set[str]:
        """Those that the files show in the columns that are read as numbers."""
        numeric = [name for name, dtype in types.items() if dtype.is_numeric()]
        return decimal_marks({cell for name in numeric for cell in self.first_cells(name)})

    @property
    def columns(self) -> list[str]:
        """Those that count unless the caller chooses."""
        return [name for name in self.types if name not in self.not_inputs]

    def left_out(self, used: Sequence[str]) -> list[str]:
        """What the files hold that has not been taken for data, once they have been read."""
        lines = dict.fromkeys(note for file in self.files for note in file.left_out)
        return [*lines, *(f"{name!r}, {reason}" for name, reason in self.not_inputs.items() if name not in used)]

    def _matching(self, names: Sequence[str]) -> dict[str, str]:
        """numpy.savetxt writes "# " before the first name, which is found with or without it."""
        bare = {name.removeprefix("#"): name for name in self.types if name.startswith("# ")}
        without_hash = {name: bare[found] for name, found in matching(names, list(bare)).items()}
        return without_hash | matching(names, list(self.types))

    def find(self, names: Sequence[str]) -> list[str]:
        """The names as the files spell them."""
        found = self._matching(names)
        if absent := [name for name in names if name not in found]:
            lacks = ", ".join(map(repr, absent))
            raise ValueError(f"{self.files[0].path} has no column {lacks:.300}. It has {', '.join(self.types):.300}")
        return [found[name] for name in names]

    def listed(self, items: Sequence[str]) -> list[str]:
        """`find` for a list in which commas separate names, unless they are part of one."""
        whole = self._matching(items)
        return self.find([name for item in items for name in ([item] if item in whole else item.split(","))])

    def chunks(self, types: Types, as_written: Sequence[str] = (), keep_empty_rows: bool = False) -> Iterator[Chunk]:
        """The columns of `types`, read as those. Rows of nothing but delimiters are passed over unless kept."""
        chunks = self._chunks(types, as_written, keep_empty_rows)
        ahead = results_ahead(itertools.repeat(functools.partial(next, chunks, None)), 1, _CHUNKS_AHEAD)
        return iter(ahead.__next__, None)

    def _chunks(self, types: Types, as_written: Sequence[str], keep_empty_rows: bool) -> Iterator[Chunk]:
        stored = {name: dtype for name, dtype in types.items() if name not in self._keys}
        written = [name for name in as_written if name not in self._keys]
        marks = set() if self.dialect.decimal else self.decimal_marks(stored)
        for i, file in enumerate(self.files):
            dialect = self.dialect
            if len(marks) == 1 and isinstance(file, TextFile):
                dialect = dialect.with_detected_decimal(min(marks), file.delimiter)
            with _naming(file.path):
                for chunk in file.chunks(dialect, stored, written, keep_empty_rows):
                    if n_rows := len(chunk.numbers):
                        keys = {name: key.texts.new_from_index(i, n_rows) for name, key in self._keys.items()}
                        yield _with_keys(chunk, keys, types, as_written) if keys else chunk

    def place(self, row: int) -> str:
        """Where a row stands, given its number among those of all the files, from 0."""
        for chunk in self._chunks({}, (), keep_empty_rows=False):
            if row < len(chunk.numbers):
                return self.place_in(chunk, row)
            row -= len(chunk.numbers)
        raise ValueError("The files changed while they were read")

    def place_in(self, chunk: Chunk, row: int) -> str:
        return f"{chunk.unit} {chunk.numbers[row]}" + (f" of {chunk.path}" if len(self.files) > 1 else "")
