"""The normal equation of the centred, scaled columns, as products that never form it."""

import math

import numpy as np

from ..core.problem import Problem
from ..core.solution import Model
from ..core.summary import Moments
from ..passes.gradient import Point, gradient_pass


def dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("i,i", a, b))  # BLAS would wake threads that then compete with ours


def length(vector: np.ndarray) -> float:
    return math.sqrt(dot(vector, vector))


class Scaled:
    """The problem in unknowns u = θ / scale, whose Hessian has a unit diagonal.

    The columns marked `alike` share one scale, so among them the least norm of u is the least norm of θ.
    Columns that are constant to within their noise have a scale of zero.
    """

    def __init__(self, problem: Problem, model: Model, moments: Moments, alike: np.ndarray | None = None) -> None:
        size = 1 + problem.n_features
        self.problem, self.model, self.moments = problem, model, moments
        self.shift = moments.mean[1:size] * model.intercept
        self._pass = gradient_pass(problem, self.shift)
        self.norms = (moments.centred if model.intercept else moments.uncentred)[:size].copy()
        self.norms[0] = math.sqrt(moments.weight) * model.intercept
        self.penalty = np.r_[0.0, np.full(size - 1, model.ridge)]
        active = self.norms > moments.noise[:size]
        lengths = np.hypot(self.norms, np.sqrt(self.penalty))
        if alike is not None:
            lengths[alike] = lengths[alike].max()
        self.scale = np.divide(1, lengths, out=np.zeros(size), where=active)
        self._scaled_penalty = (np.sqrt(self.penalty) * self.scale) ** 2
        self.noise = moments.noise[:size] * self.scale

    def gradients(self, points: list[Point]) -> np.ndarray:
        """The gradient at one point or two, in one pass."""
        gradients = self._pass.scaled_gradients(points, self.scale)
        if self.model.ridge:
            gradients += self._scaled_penalty * [point.u for point in points]
        return gradients

    def plain_gradient(self, point: Point) -> np.ndarray:
        """The gradient in θ, without the penalty."""
        return self._pass.scaled_gradients([point], np.ones(len(self.scale)))[0]
