"""Feature maps: fixed functions of X that a linear model is then fitted to."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ..core.design import Coded, Design, as_design
from ..kernels.features import gaussians, powers
from ..kernels.triangular import DERIVED, EPS
from ..support import checks, memory
from ..support.threads import sweep


class FeatureMap(ABC):
    """A map from the columns of X to the columns that are fitted."""

    has_rounding_errors = False  # whether `fill` writes what rounding its outputs lost to `errors`
    include_bias = False

    @abstractmethod
    def names(self, inputs: Sequence[str]) -> list[str]:
        """The names of the outputs."""

    @abstractmethod
    def precision(self, inputs: np.ndarray) -> np.ndarray:
        """The relative rounding of each output, from that of the inputs. It rejects inputs that do not suit."""

    @abstractmethod
    def fill(self, columns: np.ndarray, out: np.ndarray, errors: np.ndarray) -> None:
        """Map a transposed block of X to a transposed block of outputs."""

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """What rebuilds this map, as plain Python values."""

    @property
    def n_inputs(self) -> int | None:
        """How many columns it takes, if not any number."""
        return None

    def beside_intercept(self) -> FeatureMap:
        """This map without any constant column of its own."""
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.arguments() == other.arguments()

    def transform(self, X: Any) -> np.ndarray:
        """The features of X, as float64. A 1-D array is one sample, and gives a 1-D result."""
        one_sample = np.ndim(X) == 1
        design = Mapped(as_design(checks.real_array(X, "X")[None] if one_sample else X), self)
        n, d = design.shape
        memory.require(n * d, f"A {n:,} × {d:,} matrix of features", "Pass features= to fit, which maps in blocks.")
        result = np.empty((d, n)).T
        finite: list[bool] = []

        def advance(_: None, first: int, last: int) -> None:
            for start, stop in design.ranges(first, last):
                result[start:stop] = block = design.rows(start, stop)
                finite.append(bool(np.isfinite(block).all()))

        sweep(n, 5 * d, lambda: None, advance)
        if not all(finite):
            design.require_finite()
        return result[0] if one_sample else result


@dataclass(frozen=True, eq=False)
class Polynomial(FeatureMap):
    """Powers of each feature up to `degree`, without cross terms.

    >>> Polynomial(2, include_bias=True).transform([2, 3])
    array([1., 2., 3., 4., 9.])

    `transform` reads a 1-D array as one sample, whereas `fit` reads it as one column: to map a column, pass
    `x[:, None]`. Given to `fit` as `features=`, the powers are not rounded to float64.
    """

    degree: int
    include_bias: bool = False
    has_rounding_errors = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", checks.integer(self.degree, "degree", 1))
        object.__setattr__(self, "include_bias", checks.flag(self.include_bias, "include_bias"))

    def names(self, inputs: Sequence[str]) -> list[str]:
        higher = [f"{name}^{power}" for power in range(2, self.degree + 1) for name in inputs]
        return ["1"] * self.include_bias + list(inputs) + higher

    def precision(self, inputs: np.ndarray) -> np.ndarray:
        memory.require(8 * self.degree**2, f"A polynomial of degree {self.degree:,}", "Lower the degree.")
        return np.r_[[EPS] * self.include_bias, inputs, np.full(len(inputs) * (self.degree - 1), DERIVED)]

    def fill(self, columns: np.ndarray, out: np.ndarray, errors: np.ndarray) -> None:
        bias = int(self.include_bias)
        out[:bias], errors[:bias] = 1.0, 0.0
        powers(columns, out[bias:], errors[bias:])

    def arguments(self) -> dict[str, Any]:
        return {"degree": self.degree, "include_bias": self.include_bias}

    def beside_intercept(self) -> Polynomial:
        return Polynomial(self.degree)


@dataclass(frozen=True, eq=False, repr=False)
class GaussianBasis(FeatureMap):
    """A bell at each centre: the normal density with covariance `variance`·I.

    Attributes:
        centers: One centre to a row. A vector gives centres on a line.
        variance: The squared width.
        height: The value at a centre, if not the density's (2π·variance)^(−d/2).
    """

    centers: np.ndarray
    variance: float
    height: float | None = None

    def __post_init__(self) -> None:
        centers = np.array(checks.real_matrix(self.centers, "centers"), dtype=np.float64, order="C")
        checks.require_finite(centers, "centers")
        if not centers.size:
            raise ValueError("centers is empty")
        centers.flags.writeable = False
        object.__setattr__(self, "centers", centers)
        object.__setattr__(self, "variance", checks.number(self.variance, "variance"))
        if self.height is not None:
            object.__setattr__(self, "height", checks.number(self.height, "height"))

    @classmethod
    def from_data(cls, X: Any, n_centers: int, *, seed: int = 0) -> GaussianBasis:
        """Bells of height 1 at k-means centres, wide enough to overlap their neighbours and reach every row."""
        from .centres import place_centres

        X = checks.real_matrix(X, "X")
        checks.require_finite(X, "X")
        n_centers, seed = checks.integer(n_centers, "n_centers", 1), checks.integer(seed, "seed", 0)
        return cls(*place_centres(X, n_centers, seed), height=1.0)

    def __repr__(self) -> str:
        count, d = self.centers.shape
        return f"GaussianBasis({count} centers in {d} dimensions, variance={self.variance:.6g})"

    @property
    def n_inputs(self) -> int:
        return self.centers.shape[1]

    def names(self, inputs: Sequence[str]) -> list[str]:
        return [f"gaussian{i}" for i in range(len(self.centers))]

    def precision(self, inputs: np.ndarray) -> np.ndarray:
        if len(inputs) != self.n_inputs:
            raise ValueError(
                f"X has {len(inputs)} columns, but the centers have {self.n_inputs}. "
                "transform reads a 1-D array as one sample; for one column, pass x[:, None]"
            )
        return np.full(len(self.centers), EPS)

    def fill(self, columns: np.ndarray, out: np.ndarray, errors: np.ndarray) -> None:
        density = -len(columns) / 2 * math.log(2 * math.pi * self.variance)
        gaussians(
            columns,
            self.centers,
            self.variance,
            density if self.height is None else math.log(self.height),
            out,
        )
        out[:, ~np.isfinite(columns).all(axis=0)] = np.nan  # an infinite input would pass as a zero

    def arguments(self) -> dict[str, Any]:
        return {"centers": self.centers.tolist(), "variance": self.variance, "height": self.height}


class Mapped(Design):
    """The features of a design, computed a block at a time. Its last `n_plain` columns pass unchanged."""

    features: FeatureMap

    def __init__(self, source: Design, features: FeatureMap, n_plain: int = 0) -> None:
        self.source, self.features, self.n_plain = source, features, n_plain
        mapped, plain = np.split(source.precision, [source.shape[1] - n_plain])
        self.precision = np.r_[features.precision(mapped), plain]
        self.shape = source.shape[0], len(self.precision)

    def with_rounding_errors(self) -> Any:
        if not self.features.has_rounding_errors:
            return None
        doubled = copy.copy(self)
        doubled.shape = self.shape[0], 2 * self.shape[1]
        return doubled

    def coded(self) -> Coded | None:
        """The categoricals come last, and pass unchanged."""
        if (source := self.source.coded()) is None:
            return None
        numeric = Mapped(source.numeric, self.features, self.n_plain - source.n_indicators)
        shift = self.shape[1] - source.shape[1]
        terms = [term if term.first is None else term._replace(first=term.first + shift) for term in source.terms]
        return Coded(numeric, source.codes, terms, source.named)

    def expanded(self) -> Design:
        return self if self.source.coded() is None else Mapped(self.source.expanded(), self.features, self.n_plain)

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        return coded.times(coef, start, stop) if (coded := self.coded()) else super().times(coef, start, stop)

    def map_inputs(self) -> np.ndarray:
        if coded := self.coded():
            return coded.map_inputs()
        return self.source.dense()[:, : self.source.shape[1] - self.n_plain]

    def take(self, chosen: np.ndarray) -> Design:
        return Mapped(self.source.take(chosen), self.features, self.n_plain)

    def stacked_on(self, others: Sequence[Design]) -> Design:
        sources = [cast(Mapped, other).source for other in others]
        return Mapped(self.source.stacked_on(sources), self.features, self.n_plain)

    def rows(self, start: int, stop: int) -> np.ndarray:
        columns = np.ascontiguousarray(self.source.rows(start, stop).T)
        n_inputs, n_mapped = len(columns) - self.n_plain, len(self.precision) - self.n_plain
        both = np.empty((2 * len(self.precision), stop - start))
        out, errors = both[: len(self.precision)], both[len(self.precision) :]
        self.features.fill(columns[:n_inputs], out[:n_mapped], errors[:n_mapped])
        out[n_mapped:], errors[n_mapped:] = columns[n_inputs:], 0.0
        return both[: self.shape[1]].T

    def require_finite(self) -> None:
        if coded := self.coded():
            coded.require_finite()
            return
        self.source.require_finite()
        for start, stop in self.ranges():
            finite = np.isfinite(self.rows(start, stop)).all(axis=1)
            if not finite.all():
                row = start + finite.argmin()
                raise ValueError(f"{self.features} overflows float64 at row {row}. Rescale X, or map it less")
