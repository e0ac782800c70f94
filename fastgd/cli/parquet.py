"""Read a Parquet file as a stream of Arrow batches."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from .layout import is_short_number
from .text import BLOCK_BYTES, CHUNK_CELLS


def _partition_keys(path: Path) -> dict[str, float | str | None]:
    """The columns that a partitioned data set keeps in its folders' names, as key=value."""
    matches = filter(None, (re.fullmatch(r"([\w% ]+)=(.*)", part) for part in path.parent.parts))
    texts = {unquote(match[1]): unquote(match[2]) for match in matches}
    return {
        key: None if text == "__HIVE_DEFAULT_PARTITION__" else float(text) if is_short_number(text) else text
        for key, text in texts.items()
    }


class ParquetFile:
    has_header = True
    unnamed: Sequence[str] = ()
    text_columns: Collection[str] = ()

    def __init__(self, path: Path) -> None:
        self.path, self._schema = path, parquet.read_schema(path)
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in self._schema.names if name not in index]
        self._keys = {key: value for key, value in _partition_keys(path).items() if key not in stored}
        self.names = [*self._keys, *stored]

    def schema(self, names: Sequence[str], as_text: Collection[str]) -> pa.Schema:
        keys = {key: pa.scalar(value).type for key, value in self._keys.items()}
        return pa.schema({name: keys[name] if name in keys else self._schema.field(name).type for name in names})

    def batches(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[pa.RecordBatch]:
        stored = [name for name in names if name not in self._keys]
        with parquet.ParquetFile(self.path, buffer_size=BLOCK_BYTES, pre_buffer=False) as file:
            for batch in file.iter_batches(CHUNK_CELLS // len(names) + 1, columns=stored):
                for key, value in self._keys.items():
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
                yield batch.select(list(names))
