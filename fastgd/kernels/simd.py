"""A SIMD register as a Numba value, for loops that the auto-vectoriser cannot keep in registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import config, intrinsic

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32
LANES = REGISTER_BYTES // 8  # of float64

INT32 = ir.IntType(32)


class Register(types.Type):
    """As many floats as one register holds, or a smaller `count`."""

    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype = dtype
        self.count = count or REGISTER_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Register({dtype} x {self.count})")


@register_model(Register)
class _RegisterModel(models.PrimitiveModel):
    def __init__(self, manager: Any, register: Register) -> None:
        element = manager.lookup(register.dtype).get_value_type()
        super().__init__(manager, register, ir.VectorType(element, register.count))


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def infer(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Register) and a == b else None

    @lower_builtin(operation, Register, Register)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def _call(builder: Any, name: str, args: Any) -> Any:
    """Call an element-wise LLVM intrinsic on scalars or registers."""
    kind = args[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), args)


def _pointer(context: Any, builder: Any, kind: Any, args: Any, count: int) -> Any:
    """Point at `count` neighbouring elements of a matrix row, with a bounds check where those are on."""
    value, row, column = args[:3]
    array = context.make_array(kind)(context, builder, value)
    if config.BOUNDSCHECK:
        last = builder.add(column, column.type(count - 1))
        cgutils.get_item_pointer(context, builder, kind, array, [row, last], boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    return builder.bitcast(first, ir.VectorType(context.get_value_type(kind.dtype), count).as_pointer())


def _loader(count: int | None) -> Any:
    @intrinsic
    def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
        """The register that starts at `matrix[row, column]`."""
        register = Register(matrix.dtype, count)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_pointer(context, builder, matrix, args, register.count), align=1)

        return register(matrix, types.intp, types.intp), emit

    return load


load, load_pair = _loader(None), _loader(2)


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, register: Any) -> Any:
    """Write a register from `matrix[row, column]` on, rounding it to the matrix's dtype."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[3]
        if matrix.dtype != register.dtype:
            value = builder.fptrunc(value, ir.VectorType(ir.FloatType(), register.count))
        builder.store(value, _pointer(context, builder, matrix, args, register.count), align=1)

    return types.void(matrix, types.intp, types.intp, register), emit


def _splatter(count: int | None) -> Any:
    @intrinsic
    def splat(typing: Any, value: Any) -> Any:
        """A register with `value` in every lane."""
        register = Register(value, count)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            empty = context.get_value_type(register)(ir.Undefined)
            first = builder.insert_element(empty, args[0], INT32(0))
            return builder.shuffle_vector(first, empty, ir.VectorType(INT32, register.count)(None))

        return register(value), emit

    return splat


splat, splat_pair = _splatter(None), _splatter(2)


@intrinsic
def zeros(typing: Any, matrix: Any) -> Any:
    """A register of zeros in the matrix's dtype."""
    register = Register(matrix.dtype)
    return register(matrix), lambda context, *_: context.get_value_type(register)(None)


@intrinsic
def lanes(typing: Any, matrix: Any) -> Any:
    """How many of the matrix's elements fill a register, as a compile-time constant."""
    count = Register(matrix.dtype).count
    return types.intp(matrix), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with one rounding, on scalars or registers."""
    return a(a, a, a), lambda context, builder, signature, args: _call(builder, "fma", args)


@intrinsic
def negated(typing: Any, value: Any) -> Any:
    """−value, on scalars or registers."""
    return value(value), lambda context, builder, signature, args: builder.fneg(args[0])


@intrinsic
def sqrt(typing: Any, register: Any) -> Any:
    """The square root of every lane."""
    return register(register), lambda context, builder, signature, args: _call(builder, "sqrt", args)


@intrinsic
def positive(typing: Any, register: Any) -> Any:
    """1 in the lanes above zero, 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        above = builder.fcmp_ordered(">", args[0], kind(None))
        return builder.select(above, kind([1.0] * register.count), kind(None))

    return register(register), emit


@intrinsic
def lane(typing: Any, register: Any, index: Any) -> Any:
    """One element of a register."""
    return register.dtype(register, types.intp), lambda context, builder, _, args: builder.extract_element(*args)


@intrinsic
def total(typing: Any, register: Any) -> Any:
    """The pairwise sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) >= 1:
            masks = (ir.VectorType(INT32, half)(list(range(at, at + half))) for at in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, mask) for mask in masks))
        return builder.extract_element(value, INT32(0))

    return register.dtype(register), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Ask for the cache line at an address. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), INT32(0), INT32(3), INT32(1)])

    return types.void(types.int64), emit


@intrinsic
def touch(typing: Any, address: Any) -> Any:
    """Load a byte and ignore it. Unlike a prefetch, this is never dropped when the queues are full."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.load_atomic(builder.inttoptr(args[0], cgutils.voidptr_t), "monotonic", 1)

    return types.void(types.int64), emit


@intrinsic
def address(typing: Any, array: Any) -> Any:
    """Where an array's first element lies."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, ir.IntType(64))

    return types.int64(array), emit
