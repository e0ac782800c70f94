"""Read columns where they lie, whatever their dtype and stride.

Each column is described by a record of where it lies. So one compiled kernel reads C and Fortran arrays, views,
memory maps and the separate columns of a data frame, all without a copy. The caller keeps the described arrays alive.
"""

from typing import Annotated, Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import AnyStrided, Spec, config, helper, intrinsic, trusting_kernel
from .simd import INT32, LANES, Register, address

DTYPE_CODES = {np.dtype(name): code for code, name in enumerate(["f8", "f4", "i8", "i4", "u1"])}
COLUMN = np.dtype([("address", "i8"), ("stride", "i8"), ("dtype_code", "i8"), ("length", "i8")], align=True)

Columns = Annotated[np.ndarray, Spec(numba.from_dtype(COLUMN), 1)]
OutColumns = Annotated[np.ndarray, Spec(numba.from_dtype(COLUMN), 1, readonly=False)]


@trusting_kernel
def describe(array: AnyStrided, dtype_code: int, columns: OutColumns, first: int) -> None:
    """Enter the columns of an array among `columns`, from `first` on."""
    for j in range(array.shape[1]):
        entry = columns[first + j]
        entry.address = address(array) + j * array.strides[1]
        entry.stride = array.strides[0]
        entry.dtype_code = dtype_code
        entry.length = array.shape[0]


@helper
def column(columns: np.ndarray, j: int) -> tuple[int, int, int, int]:
    """A column as `gather` and `cell` take it. Unlike its record, this stays in registers while a loop stores."""
    entry = columns[j]
    return entry.address, entry.stride, entry.dtype_code, entry.length


def _emit_values(context: Any, builder: Any, dtype: np.dtype, start: Any, stride: Any, count: int) -> Any:
    """Load `count` values of one dtype as float64: in one piece if they touch, else one by one."""
    kind = ir.VectorType(context.get_data_type(numba.from_dtype(dtype)), count)
    slot = cgutils.alloca_once(builder, kind)
    with builder.if_else(builder.icmp_signed("==", stride, stride.type(dtype.itemsize))) as (touching, apart):
        with touching:
            builder.store(builder.load(builder.inttoptr(start, kind.as_pointer()), align=1), slot)
        with apart:
            values = kind(ir.Undefined)
            for i in range(count):
                place = builder.add(start, builder.mul(stride, stride.type(i)))
                value = builder.load(builder.inttoptr(place, kind.element.as_pointer()), align=1)
                values = builder.insert_element(values, value, INT32(i))
            builder.store(values, slot)
    convert = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[dtype.kind]
    return convert(builder.load(slot), ir.VectorType(ir.DoubleType(), count))


def _emit_read(context: Any, builder: Any, entry: Any, row: Any, count: int) -> Any:
    base, stride, code, length = cgutils.unpack_tuple(builder, entry)
    if config.BOUNDSCHECK:
        cgutils.do_boundscheck(context, builder, builder.add(row, row.type(count - 1)), length)
    start = builder.add(base, builder.mul(row, stride))
    result = cgutils.alloca_once(builder, ir.VectorType(ir.DoubleType(), count))
    done = builder.append_basic_block()
    for dtype, candidate in DTYPE_CODES.items():
        with builder.if_then(builder.icmp_signed("==", code, code.type(candidate))):
            builder.store(_emit_values(context, builder, dtype, start, stride, count), result)
            builder.branch(done)
    builder.unreachable()
    builder.position_at_end(done)
    return builder.load(result)


@intrinsic
def gather(typing: Any, entry: Any, row: Any) -> Any:
    """A float64 register of a column's values from `row` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _emit_read(context, builder, args[0], args[1], LANES)

    return Register(types.float64)(entry, types.int64), emit


@intrinsic
def cell(typing: Any, entry: Any, row: Any) -> Any:
    """One value of a column, as float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_emit_read(context, builder, args[0], args[1], 1), INT32(0))

    return types.float64(entry, types.int64), emit
