"""How kernels are compiled.

A kernel's annotations are its signature. Only the dtype of its first argument and the type of one marked `Any`
may vary, so layouts and read-only flags cost no further compile. Kernels are serial and release the GIL;
`fastgd.support.threads` spreads them.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_args

import numba
import numpy as np
from numba import types

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


class Spec(NamedTuple):
    """An array argument. Without a dtype it takes that of the kernel's first argument."""

    dtype: Any
    ndim: int
    layout: str = "C"
    readonly: bool = True


Vector = Annotated[np.ndarray, Spec(types.float64, 1)]
Matrix = Annotated[np.ndarray, Spec(types.float64, 2)]
Cube = Annotated[np.ndarray, Spec(types.float64, 3)]
Indices = Annotated[np.ndarray, Spec(types.int64, 1)]
Table = Annotated[np.ndarray, Spec(types.int64, 2)]
AnyVector = Annotated[np.ndarray, Spec(None, 1)]
AnyMatrix = Annotated[np.ndarray, Spec(None, 2)]
AnyStrided = Annotated[np.ndarray, Spec(None, 2, layout="A")]
OutVector = Annotated[np.ndarray, Spec(types.float64, 1, readonly=False)]
OutMatrix = Annotated[np.ndarray, Spec(types.float64, 2, readonly=False)]
OutCube = Annotated[np.ndarray, Spec(types.float64, 3, readonly=False)]
OutIndices = Annotated[np.ndarray, Spec(types.int64, 1, readonly=False)]
OutTable = Annotated[np.ndarray, Spec(types.int64, 2, readonly=False)]
OutAnyVector = Annotated[np.ndarray, Spec(None, 1, readonly=False)]
OutAnyMatrix = Annotated[np.ndarray, Spec(None, 2, readonly=False)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

# Without Numba's runtime there is no reference counting in the loops.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}

config: Any = numba.config  # filled at run time


def _argument_type(annotation: Any, value: Any, first: np.ndarray) -> types.Type:
    if annotation is Any:
        return numba.typeof(value)
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    spec = get_args(annotation)[1]
    return types.Array(spec.dtype or numba.from_dtype(first.dtype), spec.ndim, spec.layout, spec.readonly)


def _compile(function: Any, hints: list[Any], args: tuple[Any, ...]) -> Callable[..., Any]:
    signature = tuple(_argument_type(hint, value, args[0]) for hint, value in zip(hints, args, strict=True))
    dispatcher = numba.njit(function, **_OPTIONS)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def kernel(function: Function) -> Function:
    """An `@njit` entry point, compiled on first use and cached on disk."""
    variants: dict[Any, Callable[..., Any]] = {}
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    free = hints.index(Any) if Any in hints else 0

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        key = args[0].dtype
        if free:
            key = key, len(args[free]) if type(args[free]) is tuple else type(args[free])
        if key not in variants:
            variants[key] = _compile(function, hints, args)
        return variants[key](*args)

    return cast(Function, call)


def helper(function: Function) -> Function:
    """An `@njit` function for kernels to call. Its arithmetic is done exactly as written."""
    return cast(Function, numba.njit(function, fastmath=False, **_HELPER_OPTIONS))


def reordering_helper(function: Function) -> Function:
    """A helper whose sums may be reordered and fused, so that they vectorise. NaN still propagates."""
    flags = {"reassoc", "contract", "nsz"}
    compiled = numba.njit(function, fastmath=flags, forceinline=True, **_HELPER_OPTIONS)
    return cast(Function, compiled)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`, whose own annotations would make callers pass the typing context."""
    return numba.extending.intrinsic(definition)
