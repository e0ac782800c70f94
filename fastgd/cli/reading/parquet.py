"""Read a Parquet file a slice at a time."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from .cells import without_numeric_marks
from .chunk import Chunk, Types
from .dialect import Dialect

CHUNK_CELLS = 2**20


class ParquetFile:
    has_header = True

    def __init__(self, path: Path) -> None:
        self.path, self.unnamed, self.row_indexes = path, list[str](), list[str]()
        self._scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        index = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("index_columns", [])
        schema = self._scan.collect_schema()
        self.types: Types = {name: dtype for name, dtype in schema.items() if name not in index}
        self.left_out = [f"the pandas index {name!r}" for name in schema if name in index]

    def chunks(
        self, dialect: Dialect, types: Types, as_written: Sequence[str], keep_empty_rows: bool
    ) -> Iterator[Chunk]:
        scan = self._scan.select(pl.selectors.by_name({*types, *as_written}) if types or as_written else pl.first())
        n_rows, step = self._scan.select(pl.len()).collect().item(), CHUNK_CELLS // max(len(types), 1) + 1
        for start in range(0, n_rows, step):
            stored = scan.slice(start, step).collect()
            table = pl.DataFrame(
                [without_numeric_marks(stored[name], dialect).cast(dtype) for name, dtype in types.items()]
            )
            cells = pl.DataFrame([stored[name] for name in as_written])
            yield Chunk(self.path, table, cells, {}, "row", range(start + 1, start + len(stored) + 1))
