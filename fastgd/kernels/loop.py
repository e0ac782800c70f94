"""One step of gradient descent, not vectorised: a row at a time, and a θⱼ at a time.

`engine="numba"` compiles these functions and `engine="python"` interprets them. The tuning is in `descent.py`.
θ₀ is the intercept, so column j of X goes with `theta[1 + j]`.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from .jit import LOOP_OPTIONS


@njit(**LOOP_OPTIONS)
def row_error(X: np.ndarray, y: np.ndarray, theta: np.ndarray, i: int) -> float:
    """eᵢ = θ₀ + Σⱼ θⱼ·xᵢⱼ − yᵢ"""
    error = theta[0] - y[i]
    for j in range(len(theta) - 1):
        error += theta[1 + j] * X[i, j]
    return error


@njit(**LOOP_OPTIONS)
def add_row_gradient(X: np.ndarray, i: int, error: float, sums: np.ndarray) -> None:
    """sumⱼ ← sumⱼ + eᵢ·xᵢⱼ, where the intercept's x is 1"""
    sums[0] += error
    for j in range(len(sums) - 1):
        sums[1 + j] += error * X[i, j]


@njit(**LOOP_OPTIONS)
def sum_gradient(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, theta: np.ndarray, batch: Sequence[int], sums: np.ndarray
) -> None:
    """sumⱼ = Σᵢ wᵢ·eᵢ·xᵢⱼ, over the rows of the batch"""
    for i in batch:
        weight = weights[i] if len(weights) else 1.0
        add_row_gradient(X, i, weight * row_error(X, y, theta, i), sums)


@njit(**LOOP_OPTIONS)
def update(
    theta: np.ndarray,
    velocity: np.ndarray,
    sums: np.ndarray,
    share: float,
    lr: float,
    momentum: float,
    penalty: np.ndarray,
    gain: np.ndarray,
) -> None:
    """vⱼ ← momentum·vⱼ + ∂J/∂θⱼ, and θⱼ ← θⱼ − lr·vⱼ

    `share` is 1/m for a batch of m rows. `penalty` is 0 without a ridge, and `gain` is 1 for an unscaled column.
    """
    for j in range(len(theta)):
        direction = share * sums[j] + penalty[j] * theta[j]  # ∂J/∂θⱼ
        if momentum:
            direction += momentum * velocity[j]
            velocity[j] = direction
        theta[j] -= lr * gain[j] * direction
        sums[j] = 0.0  # for the next step
