"""Figures as the caller gets them: read-only arrays, or a data frame of the caller's library."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

_LIBRARIES = "pandas", "polars", "pyarrow"


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


def frame_of(columns: dict[str, Any], library: str = "") -> Any:
    """A table of this library, or if it is none of those known, of the first that is installed."""
    import narwhals as nw  # which a fit of arrays should not wait for

    for name in sorted(_LIBRARIES, key=lambda name: name != library):
        if find_spec(name):
            return nw.from_dict(columns, backend=import_module(name)).to_native()
    raise ImportError("to_frame needs pandas, Polars or PyArrow: pip install pandas")
