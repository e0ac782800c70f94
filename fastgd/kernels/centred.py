"""Products of rows of [1 | columns − origin]. The last of `columns`, the weights, is not read."""

from .columns import Columns, cell, column, gather
from .jit import Matrix, OutMatrix, Vector, kernel
from .levels import TILE_ROWS
from .simd import LANES, fma, load, prefetch, splat, store


@kernel
def centred_product(
    columns: Columns, start: int, stop: int, origin: Vector, matrix: Matrix, out: OutMatrix, at: int
) -> None:
    """Write the transposed product with `matrix` to `out`, from its column `at` on."""
    shift = at - start
    for first in range(start, stop, TILE_ROWS):
        last = min(first + TILE_ROWS, stop)
        whole = first + ((last - first) & -LANES)
        for t in range(len(out)):
            out[t, first + shift : last + shift] = matrix[0, t]
        for j in range(1, len(matrix)):
            source = column(columns, j - 1)
            for i in range(first, whole, LANES):
                prefetch(source[0] + (i + TILE_ROWS) * source[1])
                values = gather(source, i) - splat(origin[j])
                for t in range(len(out)):
                    store(out, t, i + shift, fma(values, splat(matrix[j, t]), load(out, t, i + shift)))
            for i in range(whole, last):
                for t in range(len(out)):
                    out[t, i + shift] += (cell(source, i) - origin[j]) * matrix[j, t]
