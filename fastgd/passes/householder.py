"""A summary by Householder QR: slower than a Gram matrix, but accurate at any condition number."""

import numpy as np

from ..core.problem import Problem
from ..core.summary import Summary, fold
from ..kernels.gram import TILE
from ..kernels.householder import add_householder
from ..kernels.panel import Rescaling, fill_panel
from ..support.progress import progress_bar
from .panels import Panels, Tally, scratch
from .rescaling import unscaled_summary

_LAPACK_QR = 250  # from this size on, LAPACK's blocking wins
_LAPACK_ROWS = 2048  # of one fold. Its sums run that long in one piece, so they count towards the depth


def _lapack_householder(panels: Panels, rescaling: Rescaling, size: int) -> Tally:
    """The `add_householder` pass, for wide problems."""
    n_rows, width = panels.problem.n_rows, panels.problem.width
    tally = Tally((size + 1, width))
    panel = scratch.panel(width, _LAPACK_ROWS, np.float64)
    with progress_bar(n_rows, "row") as report:
        for columns, start, stop in panels.blocks(0, n_rows):
            for first in range(start, stop, panel.height):
                rows = min(panel.height, stop - first)
                tally.n_rows += fill_panel(panel, columns, first, rows, rescaling)
                tally.sums[:size], left = fold(tally.sums[:size], panel.values[:width, :rows].T)
                tally.sums[-1, size:] += left**2
                report(rows)
    return tally


def _height(width: int) -> int:
    return 256 if width < 64 else 128


def fold_depth(problem: Problem, size: int) -> int:
    """The folds behind a factor of this size, by which the rank rule judges its rounding."""
    return problem.n_rows // _height(problem.width) + (0 if size < _LAPACK_QR else min(problem.n_rows, _LAPACK_ROWS))


def by_householder(panels: Panels, rescaling: Rescaling, size: int) -> Summary:
    """Each thread's rows are folded apart, and their summaries merged. Some row must have positive weight."""
    problem = panels.problem
    width = problem.width
    if size < _LAPACK_QR:
        tallies = panels.sweep(
            add_householder,
            rescaling,
            size,
            sums_shape=(size + 1, width + TILE),
            work_per_row=width * (1 + size / 5),
            height=_height(width),
        )
    else:
        tallies = [_lapack_householder(panels, rescaling, size)]
    depth = fold_depth(problem, size)
    weighted = (tally for tally in tallies if tally.n_rows)
    parts = (
        unscaled_summary(problem, rescaling, size, tally.sums, tally.n_rows, tally.sums[0, 0] ** 2, depth)
        for tally in weighted
    )
    return Summary.merge(*parts)
