"""Arithmetic that is float64 on floats and double-double on pairs, so that one kernel serves both.

A pair travels as a complex number: its rounded value, and what the rounding lost. Negating one, or adding a float to
a pair of zeros, is exact as it is. Any other arithmetic must go through these functions.
"""

from collections.abc import Callable
from typing import Any

from numba import types

from .double_double import two_product, two_sum
from .jit import by_type, helper
from .simd import fma


@helper
def _pair(high: float, low: float) -> complex:
    total = high + low
    return complex(total, low - (total - high))


def _any_pair(*kinds: Any) -> bool:
    return any(isinstance(kind, types.Complex) for kind in kinds)


@by_type
def plus(a: Any, b: Any) -> Callable[..., Any]:
    def of_pairs(a: Any, b: Any) -> Any:
        high, error = two_sum(a.real, b.real)
        high, error = two_sum(high, error + (a.imag + b.imag))
        return complex(high, error)

    return of_pairs if _any_pair(a, b) else lambda a, b: a + b


@by_type
def times(a: Any, b: Any) -> Callable[..., Any]:
    def of_pairs(a: Any, b: Any) -> Any:
        high, error = two_product(a.real, b.real)
        return _pair(high, fma(a.real, b.imag, fma(a.imag, b.real, error)))

    return of_pairs if _any_pair(a, b) else lambda a, b: a * b


@by_type
def plus_product(total: Any, a: Any, b: Any) -> Callable[..., Any]:
    if _any_pair(total, a, b):
        return lambda total, a, b: plus(total, times(a, b))
    return lambda total, a, b: fma(a, b, total)


@by_type
def reciprocal(a: Any) -> Callable[..., Any]:
    def of_pair(a: Any) -> Any:
        guess = 1.0 / a.real
        return _pair(guess, plus_product(1.0, a, -guess).real * guess)

    return of_pair if _any_pair(a) else lambda a: 1.0 / a


@by_type
def zero_of(array: Any) -> Callable[..., Any]:
    """Zero in the arithmetic of this array."""
    return (lambda array: 0j) if _any_pair(array.dtype) else lambda array: 0.0


@by_type
def holds_pairs(array: Any) -> Callable[..., Any]:
    answer = _any_pair(array.dtype)
    return lambda array: answer
