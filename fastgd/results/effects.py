"""The effects of an absorbed column, by level."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np


class Effects(Mapping[Any, Any]):
    """Level → effect, which is an array where there are several targets. The index is built on the first look-up."""

    def __init__(self, levels: Sequence[Any], values: np.ndarray) -> None:
        self._levels, self._values = levels, values

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {level: place for place, level in enumerate(self._levels)}

    def __getitem__(self, level: Any) -> Any:
        value = self._values[self._places[level]]
        return value if value.ndim else float(value)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._levels)

    def __len__(self) -> int:
        return len(self._levels)

    def __repr__(self) -> str:
        return f"<effects of {len(self)} levels>"
