"""The iteration of conjugate gradients, written so that several runs can share each pass over X."""

import math
from collections.abc import Callable, Generator

import numpy as np
import scipy  # its submodules load on first use

from ..kernels.conjugate import conjugate_step, curvatures
from ..kernels.triangular import EPS
from ..passes.gradient import Point
from .scaled import Scaled, dot, length

# Work that yields each point at which it needs the gradient, and is sent that gradient.
Work = Generator[Point, np.ndarray]


class Run:
    """An iterate u on its way to the minimum for a target y, or for none.

    Attributes:
        sigma: The least singular value that the iteration has met.
        only_noise: Whether all that is left to descend along is the rounding of X.
    """

    def __init__(self, system: Scaled, start: Point, budget: int) -> None:
        self.system, self.budget = system, budget
        self.u, self.y = start
        self.steps, self.sigma, self.only_noise = 0, 1.0, False
        self.residual, self.size = np.zeros_like(self.u), 0.0

    @property
    def can_go_on(self) -> bool:
        return self.steps < self.budget and not self.only_noise

    def measure(self) -> Work:
        """Replace the residual that the steps have carried along by the true one."""
        self.residual = -(yield Point(self.u, self.y))
        self.size = length(self.residual)

    def iterate(self, goal: float) -> Work:
        """Step from the measured residual until it is below `goal`, and measure again."""
        u, residual, direction, squares = self.u, self.residual, self.residual.copy(), self.size**2
        lengths: list[float] = []
        ratios: list[float] = []
        best, least = u.copy(), squares
        while math.sqrt(squares) > goal and self.steps < self.budget:
            product = yield Point(direction)
            curvature, blur, extent = curvatures(direction, product, self.system.noise)
            if curvature <= blur + 4 * EPS * extent:
                if curvature <= blur:  # the last steps were already fitting the rounding of X
                    u[:], self.only_noise = best, True
                break
            lengths.append(squares / curvature)
            previous, squares = squares, conjugate_step(product, lengths[-1], squares, u, residual, direction)
            ratios.append(squares / previous)
            if squares < least:
                best[:], least = u, squares
            self.steps += 1
        if lengths:
            self.sigma = min(self.sigma, math.sqrt(max(_least_ritz_value(lengths, ratios), EPS)))
        yield from self.measure()

    def image(self) -> float:
        """The norm of the scaled columns times u, once measured, for a run without a target."""
        return math.sqrt(max(-dot(self.u, self.residual), 0.0))


def _least_ritz_value(lengths: list[float], ratios: list[float]) -> float:
    """The least eigenvalue of the Lanczos matrix that the steps so far have built."""
    alpha, beta = np.array(lengths), np.array(ratios[:-1])
    diagonal = 1 / alpha + np.r_[0.0, beta / alpha[:-1]]
    beside = np.sqrt(beta) / alpha[:-1]
    return scipy.linalg.eigvalsh_tridiagonal(diagonal, beside, select="i", select_range=(0, 0))[0]


def side_by_side(system: Scaled, works: list[Work], report: Callable[[int], object]) -> None:
    """Do all the work, two at a time: a pass for two points costs little more than for one."""
    waiting = iter(works)
    running: dict[Work, Point] = {}
    while True:
        while len(running) < 2 and (work := next(waiting, None)):
            if point := next(work, None):
                running[work] = point
        if not running:
            return
        for work, gradient in zip(list(running), system.gradients(list(running.values())), strict=True):
            try:
                running[work] = work.send(gradient)
            except StopIteration:
                del running[work]
        report(1)
