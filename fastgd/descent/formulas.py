"""The vectorised forms of the loop in `kernels/loop.py`.

θ is the intercept, then the slopes; θ and y have a column for each target. `weights` is 1 for unweighted rows.
"""

import numpy as np


def gradient(theta: np.ndarray, X: np.ndarray, y: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """∇J = [1 X]ᵀ·(w·e) / m, for `engine="numpy"`"""
    errors = weights * (theta[0] + X @ theta[1:] - y)
    return np.concatenate([errors.sum(axis=0, keepdims=True), X.T @ errors]) / len(y)


def cost(theta: np.ndarray, X: np.ndarray, y: np.ndarray, weights: np.ndarray | float) -> float:
    """J = Σᵢ wᵢ·eᵢ² / 2m. For `engine="autograd"`, the gradient is `autograd.grad(cost)`"""
    errors = theta[0] + X @ theta[1:] - y
    return (weights * errors**2).sum() / (2 * len(y))
