"""Turn arguments into arrays of real numbers, or say what is wrong with them."""

import math
import numbers
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..errors import BadRowError, Message, MissingValuesError, Option, OptionName
from ..kernels.columns import DTYPE_CODES


def _place(index: Sequence[Any]) -> str:
    return " at " + ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False)) if index else ""


def _from_objects(values: np.ndarray, name: str) -> np.ndarray:
    """Convert Python objects. NumPy would parse text, and drop imaginary parts."""
    kinds = set(map(type, values.flat))
    bad = {kind for kind in kinds if kind is not type(None) and not hasattr(kind, "__float__")}
    bad |= {kind for kind in kinds if issubclass(kind, str | bytes | np.complexfloating | np.ndarray)}
    bad |= kinds & {np.datetime64, np.timedelta64}
    if bad:
        index, value = next(item for item in np.ndenumerate(values) if type(item[1]) in bad)
        kind = "text" if isinstance(value, str | bytes) else f"a {type(value).__name__} value"
        raise ValueError(f"{name} must hold real numbers, but has {kind}{_place(index)}: {value!r:.60}")
    try:
        return values.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64") from None


def _has_masked_values(value: Any) -> bool:
    is_masked_array = hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray)
    return is_masked_array and not value.dtype.names and np.ma.is_masked(value)


def _zeros_and_ones(booleans: np.ndarray) -> np.ndarray:
    """Any byte but 0 is true, and Pillow stores 255."""
    stored = booleans.view(np.uint8)
    return stored if stored.max(initial=0) <= 1 else np.minimum(stored, 1)


def real_array(value: Any, name: str) -> np.ndarray:
    """An array that the kernels can read, without a copy where possible. NaN is found later, in passing."""
    if type(value) is np.ndarray and value.dtype in DTYPE_CODES and value.flags.aligned:
        return value
    if value is None:
        raise TypeError(f"{name} is None; it must be an array of numbers")
    if isinstance(value, np.ndarray) and value.dtype.names:
        raise TypeError(f"{name} is a structured array. Convert it to a table, which is matched by name")
    if _has_masked_values(value):
        index = np.argwhere(np.ma.getmaskarray(value))[0].tolist()
        raise ValueError(f"{name} has a masked value{_place(index)}. Drop or fill the masked rows")
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} is ragged: its rows differ in length") from None
    if array.dtype.kind == "c" and array.size:
        index = np.unravel_index(np.argmax(array.imag != 0), array.shape)
        raise ValueError(f"{name} must hold real numbers, but is complex{_place(index)}: {array[index]}")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers, such as days from a start")
    if array.dtype.kind not in "biuf":
        return _from_objects(np.asarray(value, dtype=object), name)
    if array.dtype.kind == "b":
        return _zeros_and_ones(array)
    if array.dtype in DTYPE_CODES and array.flags.aligned:
        return array
    return array.astype(np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64)


def masked_as_nan(value: Any, name: str) -> Any:
    """A masked array's gaps as those of any other array. Other values pass unchanged."""
    if not _has_masked_values(value):
        return value
    return np.where(value.mask, np.nan, real_array(value.filled(0), name))


def real_matrix(value: Any, name: str) -> np.ndarray:
    """`real_array` with rows and columns; a vector is one column."""
    array = real_array(value, name)
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {array.shape}")
    return array


def require_finite(values: np.ndarray, name: str | Option, first_row: int = 0) -> None:
    """Name the first NaN or infinity."""
    if not np.isfinite(values).all():
        row, *rest = np.argwhere(~np.isfinite(values))[0].tolist()
        kind = "NaN" if np.isnan(values[(row, *rest)]) else "infinity"
        raise BadRowError(Message(name, f" has {kind} at row "), first_row + row, f", column {rest[0]}" if rest else "")


def require_complete(column: np.ndarray, label: str, *, allow_missing: bool = False) -> np.ndarray:
    """Check a table's column, in which NaN stands for a missing value. Returns the rows that miss one."""
    bad = np.flatnonzero(~np.isfinite(column))
    for row in bad[np.isinf(column[bad])][:1]:
        raise BadRowError(f"Column {label!r} has infinity at row ", row)
    if len(bad) and not allow_missing:
        raise MissingValuesError(label, len(bad), bad[0])
    return bad


def must_be(name: str, requirement: str, value: Any) -> Message:
    """The complaint about an option's value. `name` is the option's, or a message that stands for it."""
    subject = name if isinstance(name, Message) else OptionName(name)
    return Message(subject, f" must be {requirement}, not {value!r}")


def number(value: Any, name: str, *, zero: bool = False, below: float = math.inf) -> float:
    """A finite option that is positive, or also zero."""
    is_real = type(value) is float or (isinstance(value, numbers.Real) and not isinstance(value, bool))
    if not (is_real and (value >= 0 if zero else value > 0) and value < below):
        kind = "a finite number, zero or more" if zero else "a finite positive number"
        limit = f" and below {below:g}" if below < math.inf else ""
        raise (ValueError if is_real else TypeError)(must_be(name, kind + limit, value))
    return float(value)


def integer(value: Any, name: str, least: int) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and value >= least):
        raise (ValueError if is_whole else TypeError)(must_be(name, f"an integer, {least} or more", value))
    return int(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(must_be(name, "True or False", value))
    return bool(value)


def choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(must_be(name, f"one of {', '.join(map(repr, choices))}", value))
    return value


def positive_weights(value: Any, n_rows: int) -> np.ndarray:
    """One positive weight for each row, from None, a number or a vector. NaN passes, as a weight left unknown."""
    weights = real_array(1.0 if value is None else value, "sample_weight").astype(np.float64)
    if weights.shape not in ((), (n_rows,)) or np.any(weights <= 0):
        raise ValueError(f"sample_weight must be a positive number, or one for each of the {n_rows} rows")
    return np.broadcast_to(weights, n_rows)


def gaps(*arrays: np.ndarray | None) -> np.ndarray:
    """The rows in which any of these arrays has NaN."""
    present = [array for array in arrays if array is not None]
    return np.any([np.isnan(array).any(axis=tuple(range(1, array.ndim))) for array in present], axis=0)
