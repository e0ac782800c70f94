"""The functions that learn from the data. Each chunk gives evidence, and all of that gives a state of plain numbers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ...support import checks, memory

_SAMPLED_ROWS = 256
_MOST_DEGREE = 100


class Transform(ABC):
    """Its fields are the arguments that follow x in a formula."""

    is_basis = False  # whether it gives several columns, and so cannot be part of an expression
    width = 1

    @abstractmethod
    def evidence(self, x: np.ndarray) -> Any:
        """What it needs to know of a chunk that has rows."""

    @abstractmethod
    def state(self, chunks: list[Any]) -> list[float]:
        """From the evidence of each chunk."""

    @abstractmethod
    def suits(self, state: list[float]) -> bool:
        """Whether it could have learnt this."""

    @abstractmethod
    def apply(self, state: list[float], x: np.ndarray) -> np.ndarray:
        """A vector, or for a basis a row for each of its columns."""

    def magnification(self, state: list[float]) -> float:
        """By how much it raises the relative rounding of x."""
        return 1.0

    def domain(self, state: list[float]) -> tuple[float, float] | None:
        """The range that x must lie in, if there is one."""
        return None


class _Spread(NamedTuple):
    """The mean is `origin + offset`, which keeps its digits on timestamps."""

    n_rows: int
    origin: float
    offset: float
    deviation: float


def _mean_and_deviation(chunks: list[_Spread]) -> tuple[float, float]:
    counts, origins, offsets, deviations = np.array(chunks).T
    shares, means = counts / counts.sum(), origins - origins[0] + offsets
    mean = shares @ means
    return float(origins[0] + mean), math.hypot(*np.sqrt(shares) * np.hypot(deviations, means - mean))


@dataclass(frozen=True)
class Center(Transform):
    def evidence(self, x: np.ndarray) -> _Spread:
        shifted = x - x[0]
        offset = shifted.mean()
        shifted -= offset
        return _Spread(len(x), x[0], offset, scipy.linalg.norm(shifted, check_finite=False) / math.sqrt(len(x)))

    def state(self, chunks: list[_Spread]) -> list[float]:
        return list(_mean_and_deviation(chunks))

    def suits(self, state: list[float]) -> bool:
        return len(state) == 2 and state[1] >= 0

    def magnification(self, state: list[float]) -> float:
        mean, deviation = state
        return math.hypot(1, mean / deviation) if deviation else 1.0

    def apply(self, state: list[float], x: np.ndarray) -> np.ndarray:
        return x - state[0]


@dataclass(frozen=True)
class Scale(Center):
    """The standard deviation has the divisor N."""

    def state(self, chunks: list[_Spread]) -> list[float]:
        mean, deviation = _mean_and_deviation(chunks)
        if not deviation:
            raise ValueError("its argument is constant")
        return [mean, deviation]

    def suits(self, state: list[float]) -> bool:
        return len(state) == 2 and state[1] > 0

    def apply(self, state: list[float], x: np.ndarray) -> np.ndarray:
        mean, deviation = state
        return (x - mean) / deviation


class _Rule(NamedTuple):
    """Weighted points, measured from an origin."""

    origin: float
    points: np.ndarray
    weights: np.ndarray


def _recurrence(points: np.ndarray, weights: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Lanczos: the a and b of the orthonormal polynomials, for which b[k]·p[k+1] = (x − a[k])·p[k] − b[k−1]·p[k−1]."""
    a, b = np.zeros(degree + 1), np.zeros(degree)
    basis = np.empty((degree + 1, len(points)))
    basis[0] = np.sqrt(weights / weights.sum())
    for k in range(degree + 1):
        following = points * basis[k]
        a[k] = following @ basis[k]
        if k < degree:
            for _ in range(2):  # once leaves them short of orthogonal
                following -= basis[: k + 1] @ following @ basis[: k + 1]
            b[k] = scipy.linalg.norm(following, check_finite=False)
            basis[k + 1] = following / b[k]
    return a, b


@dataclass(frozen=True)
class Poly(Transform):
    """Polynomials that are orthonormal over the rows of the fit. The state is an origin, N, and the recurrence."""

    degree: int = 1
    is_basis = True

    def __post_init__(self) -> None:
        if checks.integer(self.degree, "degree", 1) > _MOST_DEGREE:
            raise ValueError(f"degree must be at most {_MOST_DEGREE}")
        object.__setattr__(self, "width", self.degree)

    def evidence(self, x: np.ndarray) -> _Rule:
        """Gauss's rule: degree + 1 points that have the same moments as x, as far as the polynomials ask."""
        if len(np.unique(x[:_SAMPLED_ROWS])) <= self.degree:
            values, counts = np.unique(x, return_counts=True)
            if len(values) <= self.degree:
                return _Rule(x[0], values - x[0], counts)
        points, vectors = scipy.linalg.eigh_tridiagonal(*_recurrence(x - x[0], np.ones(len(x)), self.degree))
        return _Rule(x[0], points, len(x) * vectors[0] ** 2)

    def state(self, chunks: list[_Rule]) -> list[float]:
        origin = chunks[0].origin
        points = np.concatenate([rule.origin - origin + rule.points for rule in chunks])
        weights = np.concatenate([rule.weights for rule in chunks])
        has_few = all(len(rule.points) <= self.degree for rule in chunks)
        if has_few and len(np.unique(points)) <= self.degree:
            raise ValueError(f"its argument needs more than {self.degree} different values")
        a, b = _recurrence(points, weights, self.degree)
        return np.r_[origin, round(weights.sum()), a[:-1], b].tolist()

    def suits(self, state: list[float]) -> bool:
        return len(state) == 2 + 2 * self.degree and min(state[1], *state[-self.degree :]) > 0

    def apply(self, state: list[float], x: np.ndarray) -> np.ndarray:
        origin, n_rows, *recurrence = state
        a, b = recurrence[: self.degree], recurrence[self.degree :]
        basis, shifted = np.empty((self.degree + 1, len(x))), x - origin
        basis[0] = 1 / math.sqrt(n_rows)
        for k in range(self.degree):
            following = np.subtract(shifted, a[k], out=basis[k + 1])
            following *= basis[k]
            if k:
                following -= b[k - 1] * basis[k - 1]
            following /= b[k]
        return basis[1:]


@dataclass(frozen=True)
class Spline(Transform):
    """B-splines. The state is the lower bound, the inner knots and the upper bound."""

    df: int | None = None
    knots: Sequence[float] | None = None
    degree: int = 3
    include_intercept: bool = False
    lower_bound: float | None = None
    upper_bound: float | None = None
    is_basis = True

    def __post_init__(self) -> None:
        if checks.integer(self.degree, "degree", 0) > _MOST_DEGREE:
            raise ValueError(f"degree must be at most {_MOST_DEGREE}")
        fewest = self.degree + checks.flag(self.include_intercept, "include_intercept")
        if self.knots is not None and not isinstance(self.knots, list | tuple):
            raise ValueError("knots must be a list of numbers")
        bounds = [bound for bound in (self.lower_bound, self.upper_bound) if bound is not None]
        if not all(isinstance(value, int | float) and math.isfinite(value) for value in (*(self.knots or ()), *bounds)):
            raise ValueError("its knots and bounds must be finite numbers")
        if self.knots is None and self.df is None:
            raise ValueError("it needs df or knots")
        width = checks.integer(self.df, "df", max(fewest, 1)) if self.knots is None else fewest + len(self.knots)
        if self.df not in (None, width):
            raise ValueError(f"these knots give df={width}, not {self.df}")
        object.__setattr__(self, "width", width)

    @property
    def _n_inner(self) -> int:
        return self.width - self.degree - self.include_intercept

    def evidence(self, x: np.ndarray) -> np.ndarray:
        """Knots at quantiles need every value, and the bounds only two."""
        return x.copy() if self.knots is None and self._n_inner else np.array([x.min(), x.max()])

    def state(self, chunks: list[np.ndarray]) -> list[float]:
        x = np.concatenate(chunks)
        shares = np.linspace(0, 1, self._n_inner + 2)[1:-1]
        inner = np.quantile(x, shares, overwrite_input=True) if self.knots is None else sorted(self.knots)
        lower = x.min() if self.lower_bound is None else self.lower_bound
        upper = x.max() if self.upper_bound is None else self.upper_bound
        state = [float(knot) for knot in (lower, *inner, upper)]
        if not self.suits(state):
            raise ValueError(f"its bounds, {lower:g} and {upper:g}, must differ and enclose its knots")
        return state

    def suits(self, state: list[float]) -> bool:
        return len(state) == self._n_inner + 2 and state == sorted(state) and state[0] < state[-1]

    def domain(self, state: list[float]) -> tuple[float, float]:
        return state[0], state[-1]

    def apply(self, state: list[float], x: np.ndarray) -> np.ndarray:
        memory.require(len(x) * self.width, f"A spline of {self.width:,} columns", "Lower its df.")
        # A knot on the upper bound adds a spline that is zero everywhere, and would leave that point in no interval.
        below = [knot for knot in state if knot < state[-1]]
        knots = np.r_[[state[0]] * self.degree, below, [state[-1]] * (self.degree + 1)]
        basis = np.zeros((self._n_inner + self.degree + 1, len(x)))
        if len(x):
            values = scipy.interpolate.BSpline.design_matrix(x, knots, self.degree).tocoo()
            basis[values.col, values.row] = values.data
        return basis if self.include_intercept else basis[1:]


TRANSFORMS: dict[str, type[Transform]] = {"center": Center, "scale": Scale, "poly": Poly, "bs": Spline}
