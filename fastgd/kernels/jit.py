"""How kernels are compiled.

A kernel's annotations are its signature, so layouts and read-only flags cost no further compile. Only two things
may vary, each with a variant of the kernel: the dtype of an `Any...` array, and the type of an argument marked `Any`.

An argument may be a `NamedTuple` whose fields are annotated in the same way, named tuples and `Any` included. It
may come in any position, and may be the value of an `Any`. Kernels read its fields by name, but not its methods.
Checking one takes about 0.5 µs a call.
An array given for a plain `Any` must keep its layout and its read-only flag.

Kernels are serial and release the GIL; `fastgd.support.threads` spreads them.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Annotated, Any, NamedTuple, cast, get_args

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target

from .cache import KernelCache


class Spec(NamedTuple):
    """An array argument. Without a dtype it may have any."""

    dtype: Any
    ndim: int
    layout: str = "C"
    readonly: bool = True


Vector = Annotated[np.ndarray, Spec(types.float64, 1)]
Matrix = Annotated[np.ndarray, Spec(types.float64, 2)]
Cube = Annotated[np.ndarray, Spec(types.float64, 3)]
Indices = Annotated[np.ndarray, Spec(types.int64, 1)]
AnyVector = Annotated[np.ndarray, Spec(None, 1)]
AnyMatrix = Annotated[np.ndarray, Spec(None, 2)]
AnyStrided = Annotated[np.ndarray, Spec(None, 2, layout="A")]
OutVector = Annotated[np.ndarray, Spec(types.float64, 1, readonly=False)]
OutMatrix = Annotated[np.ndarray, Spec(types.float64, 2, readonly=False)]
OutCube = Annotated[np.ndarray, Spec(types.float64, 3, readonly=False)]
OutIndices = Annotated[np.ndarray, Spec(types.int64, 1, readonly=False)]
OutAnyVector = Annotated[np.ndarray, Spec(None, 1, readonly=False)]
OutAnyMatrix = Annotated[np.ndarray, Spec(None, 2, readonly=False)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

# Without Numba's runtime there is no reference counting in the loops.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
_REORDERING: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "forceinline": True}
LOOP_OPTIONS: dict[str, Any] = _OPTIONS | _REORDERING  # of a reordering helper that Python can call too

config: Any = numba.config  # filled at run time
_DISPATCHERS: list[Any] = []  # they own the machine code behind their entry points


def _is_named_tuple(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields")


def _hints(owner: Any) -> list[Any]:
    """The annotations of a function's arguments, or of a named tuple's fields."""
    return [hint for name, hint in owner.__annotations__.items() if name != "return"]


def _declared_type(hint: Any, value: Any) -> types.Type:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if hint is Any or _is_named_tuple(hint):
        if _is_named_tuple(type(value)):
            numba.extending.typeof_impl.register(type(value), _named_tuple_type)
        return numba.typeof(value)
    spec = get_args(hint)[1]
    return types.Array(spec.dtype or numba.from_dtype(value.dtype), spec.ndim, spec.layout, spec.readonly)


def _named_tuple_type(value: Any, _context: Any) -> types.Type:
    """Numba converts arguments to their declared types, but not fields. It asks this once for each mix of types."""
    fields = []
    for name, hint, field in zip(value._fields, _hints(type(value)), value, strict=True):
        declared, actual = _declared_type(hint, field), numba.typeof(field)
        if cpu_target.typing_context.can_convert(actual, declared) is None:
            raise TypeError(f"{type(value).__name__}.{name} must be {declared}, not {actual}")
        fields.append(declared)
    return types.BaseTuple.from_types(fields, type(value))


def _varying(hints: Iterable[Any]) -> tuple[int, ...]:
    """The positions whose type the annotations leave open."""

    def varies(hint: Any) -> bool:
        if _is_named_tuple(hint):
            return bool(_varying_fields(hint))
        return hint is Any or (hint not in _SCALARS and get_args(hint)[1].dtype is None)

    return tuple(position for position, hint in enumerate(hints) if varies(hint))


@functools.cache
def _varying_fields(named_tuple: type) -> tuple[int, ...]:
    return _varying(_hints(named_tuple))


def _variant(values: Sequence[Any], positions: Iterable[int]) -> tuple[Any, ...]:
    """A key that tells apart the types of these values, at a fraction of the cost of `numba.typeof`."""
    key: tuple[Any, ...] = ()
    for position in positions:
        value = values[position]
        kind: type = type(value)
        if isinstance(value, np.ndarray):
            key += (value.dtype,)
        elif kind is tuple:
            key += (_variant(value, range(len(value))),)
        elif isinstance(value, tuple):
            key += (kind, _variant(value, _varying_fields(kind)))
        else:
            key += (kind,)
    return key


def _key_function(hints: list[Any]) -> Callable[[Sequence[Any]], Any] | None:
    """What tells a kernel's variants apart, if it has any. Most differ in the dtype of one array alone."""
    match varying := _varying(hints):
        case ():
            return None
        case (position,) if get_args(hints[position]):
            return lambda args: args[position].dtype
    return lambda args: _variant(args, varying)


def _compile(function: Any, args: tuple[Any, ...]) -> Any:
    signature = tuple(_declared_type(hint, value) for hint, value in zip(_hints(function), args, strict=True))
    dispatcher = numba.njit(function, **_OPTIONS)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _entry[Function: Callable[..., Any]](function: Function, *, always_checked: bool) -> Function:
    variants: dict[Any, Callable[..., Any]] = {}
    key_of = _key_function(_hints(function))

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        key = key_of(args) if key_of else ()
        if key in variants:
            return variants[key](*args)
        dispatcher = _compile(function, args)
        (compiled,) = dispatcher.overloads.values()
        _DISPATCHERS.append(dispatcher)
        variants[key] = dispatcher if always_checked or config.BOUNDSCHECK else compiled.entry_point
        return dispatcher(*args)  # which checks the arguments' types

    as_helper: Any = _HELPER_OPTIONS | {"fastmath": False}
    numba.extending.overload(call, jit_options=as_helper, strict=False)(lambda *_: function)
    return cast(Function, call)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """An `@njit` entry point, compiled on first use and cached on disk. Other kernels may call it as a helper."""
    return _entry(function, always_checked=True)


def trusting_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that checks its arguments' types on its first call only, unless bounds checks are on.

    The checks would take a fifth of a small fit. Use it only on that path, and only where the package itself makes
    each array that must be contiguous, since a wrong layout would be misread.
    """
    return _entry(function, always_checked=False)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """An `@njit` function for kernels to call. Its arithmetic is done exactly as written."""
    return cast(Function, numba.njit(function, fastmath=False, **_HELPER_OPTIONS))


def inlined_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that is called for each row or fit. A call would copy every field of its named tuples."""
    return cast(Function, numba.njit(function, fastmath=False, forceinline=True, **_HELPER_OPTIONS))


def reordering_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper whose sums may be reordered and fused, so that they vectorise. NaN still propagates."""
    return cast(Function, numba.njit(function, **_HELPER_OPTIONS, **_REORDERING))


def by_type(choose: Callable[..., Callable[..., Any]]) -> Any:
    """A helper with several bodies. `choose` takes the Numba types of the arguments, and returns one of them."""
    options: Any = _HELPER_OPTIONS | {"fastmath": False, "forceinline": True}
    numba.extending.overload(choose, jit_options=options, strict=False)(choose)
    return choose


def interpreted(module: ModuleType) -> SimpleNamespace:
    """A module's `@njit` functions as plain Python. They call each other in that form too."""
    names = dict(vars(module))
    for name, value in vars(module).items():
        if numba.extending.is_jitted(value):
            names[name] = FunctionType(value.py_func.__code__, names)
    return SimpleNamespace(**names)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`, whose own annotations would make callers pass the typing context."""
    return numba.extending.intrinsic(definition)
