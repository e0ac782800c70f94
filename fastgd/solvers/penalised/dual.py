"""An elastic net with more slopes than rows, at the cost of rows × rows."""

import numpy as np

from ...kernels.lasso import Terms

_MOST_STEPS, _MOST_HALVINGS = 50, 40


def by_residual(
    values: np.ndarray, target: np.ndarray, terms: Terms, ridge: np.ndarray, start: np.ndarray, goal: float
) -> np.ndarray | None:
    """The slopes of unit columns, one to a row of `values`; or None if the goal is not met.

    With a ridge each slope follows from the residual, which minimises the convex dual cost. Newton's method seeks it.
    """

    def slopes_at(residual: np.ndarray) -> np.ndarray:
        gradient = values @ residual
        rising = np.maximum(gradient - terms.prices, 0.0)
        return (rising if terms.nonnegative else rising + np.minimum(gradient + terms.prices, 0.0)) / ridge

    def mismatch(residual: np.ndarray) -> np.ndarray:
        """The gradient of the dual cost."""
        return target - slopes_at(residual) @ values - residual

    residual = target - start @ values
    for _ in range(_MOST_STEPS):
        slopes, error = slopes_at(residual), mismatch(residual)
        if np.linalg.norm(error) <= goal:
            return slopes
        used = values[slopes != 0] / np.sqrt(ridge[slopes != 0, None])
        step = np.linalg.solve(used.T @ used + np.eye(len(target)), error)
        for _ in range(_MOST_HALVINGS):
            if mismatch(residual + step) @ step >= -(error @ step) / 4:  # not far past the least cost on this line
                break
            step /= 2
        residual = residual + step
    return None
