"""Arithmetic on unevaluated sums high + low, which carry about 32 digits. For scalars and registers alike."""

from typing import Any

from .jit import helper
from .simd import fma, negated


@helper
def two_sum(a: Any, b: Any) -> Any:
    """a + b as its rounded value and the exact rounding error."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@helper
def two_product(a: Any, b: Any) -> Any:
    """a·b as its rounded value and the exact rounding error."""
    high = a * b
    return high, fma(a, b, negated(high))


@helper
def add(a: Any, b: Any) -> Any:
    """The sum of two pairs."""
    high, error = two_sum(a[0], b[0])
    return high, a[1] + (error + b[1])


@helper
def times(pair: Any, factor: Any) -> Any:
    """A pair times a plain value."""
    high, error = two_product(pair[0], factor)
    return high, fma(pair[1], factor, error)
