"""Read columns where they lie, whatever their dtype and stride.

A table has a row (address, stride, dtype code, length) for each column. So one compiled kernel reads C and
Fortran arrays, views, memory maps and the separate columns of a data frame, all without a copy. The caller
keeps the described arrays alive.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import AnyStrided, OutTable, config, helper, intrinsic, kernel
from .simd import INT32, LANES, Register, address

DTYPE_CODES = {np.dtype(name): code for code, name in enumerate(["f8", "f4", "i8", "i4", "u1"])}


@kernel
def describe(array: AnyStrided, code: int, table: OutTable, first: int) -> None:
    """Enter the columns of an array in the table, from its row `first` on."""
    for j in range(array.shape[1]):
        table[first + j, 0] = address(array) + j * array.strides[1]
        table[first + j, 1] = array.strides[0]
        table[first + j, 2] = code
        table[first + j, 3] = array.shape[0]


@helper
def column(table: np.ndarray, j: int) -> tuple[int, int, int, int]:
    return table[j, 0], table[j, 1], table[j, 2], table[j, 3]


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
