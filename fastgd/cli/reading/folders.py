"""The files in a folder, and the columns that a partitioned data set keeps in its folders' names."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from .cells import are_plain_numbers, is_number
from .chunk import File

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Key(NamedTuple):
    """A column with one text for each file. It `is_partial` if some lie outside such folders."""

    texts: pl.Series
    dtype: pl.DataType
    is_partial: bool


def files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.rglob("*")) if file.is_file() and file.stat().st_size]
    files = [file for file in files if not any(map(_is_hidden, file.relative_to(path).parts))]
    if not files:
        raise ValueError(f"{path}: the folder has no files with data")
    return files


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _keys_of(file: File) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in file.path.parent.parts if "=" in part[1:])
    return {key: None if text in ("", _NO_VALUE) else text for key, text in pairs if key not in file.types}


def _type_of(texts: set[str]) -> pl.DataType:
    if are_plain_numbers(texts):
        return pl.Float64()
    return pl.Categorical() if all(map(is_number, texts)) else pl.String()  # g=01 beside g=1 are labels


def partition_keys(files: Sequence[File]) -> dict[str, Key]:
    found = list(map(_keys_of, files))
    columns = {}
    for name in dict.fromkeys(name for keys in found for name in keys):
        texts = pl.Series(name, [keys.get(name) for keys in found], pl.String)
        columns[name] = Key(texts, _type_of(set(texts.drop_nulls())), any(name not in keys for keys in found))
    return columns
