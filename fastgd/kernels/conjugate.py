"""The vector arithmetic of conjugate gradients, in few passes over vectors that may outgrow the cache."""

from .jit import Matrix, OutMatrix, OutVector, Vector, kernel, reordering_helper


@reordering_helper
def _curvatures(direction: Vector, product: Vector, noise: Vector) -> tuple[float, float, float]:
    curvature = blur = extent = 0.0
    for j in range(len(direction)):
        curvature += direction[j] * product[j]
        blur += (direction[j] * noise[j]) * (direction[j] * noise[j])
        extent += direction[j] * direction[j]
    return curvature, blur, extent


@kernel
def curvatures(direction: Vector, product: Vector, noise: Vector) -> tuple[float, float, float]:
    """The curvature along a direction, how much of it may be noise, and the direction's squared length."""
    return _curvatures(direction, product, noise)


@reordering_helper
def _subtract(residual: OutVector, step: float, product: Vector) -> float:
    squares = 0.0
    for j in range(len(residual)):
        residual[j] -= step * product[j]
        squares += residual[j] * residual[j]
    return squares


@kernel
def conjugate_step(
    product: Vector, step: float, squares: float, u: OutVector, residual: OutVector, direction: OutVector
) -> float:
    """Move along the direction, and turn it. `squares` is the residual's squared length; returns the new one."""
    after = _subtract(residual, step, product)
    turn = after / squares
    for j in range(len(u)):
        u[j] += step * direction[j]
        direction[j] = residual[j] + turn * direction[j]
    return after


@kernel
def to_pair(first: Vector, second: Vector, scale: Vector, shift: Vector, pair: OutMatrix) -> None:
    """Two θ = u·scale as the columns of `pair`, with the shift of X moved into their intercepts."""
    a, b = first[0] * scale[0], second[0] * scale[0]
    for j in range(1, len(scale)):
        pair[j, 0], pair[j, 1] = first[j] * scale[j], second[j] * scale[j]
        a, b = a - shift[j - 1] * pair[j, 0], b - shift[j - 1] * pair[j, 1]
    pair[0, 0], pair[0, 1] = a, b


@kernel
def from_pair(sums: Matrix, scale: Vector, shift: Vector, gradients: OutMatrix) -> None:
    """The transpose of `to_pair`: the gradients in u, from the sums over X."""
    a, b = sums[0, 0], sums[0, 1]
    gradients[0, 0], gradients[1, 0] = a * scale[0], b * scale[0]
    for j in range(1, len(scale)):
        gradients[0, j] = (sums[j, 0] - a * shift[j - 1]) * scale[j]
        gradients[1, j] = (sums[j, 1] - b * shift[j - 1]) * scale[j]
