"""Join chunks that have few rows for their width, since a factor and its merge cost O(d³) however few they are."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.problem import Problem
from ..passes.summarise import summarise
from ..support import memory
from .waiting import ROWS_PER_COLUMN


def _joined(problems: list[Problem]) -> Problem:
    design = problems[0].design.stacked_on([problem.design for problem in problems[1:]])
    y = np.concatenate([problem.y for problem in problems])
    weights = None if problems[0].weights is None else np.concatenate([problem.weight_vector() for problem in problems])
    return Problem(design, y, weights)


def batched(problems: Iterable[Problem]) -> Iterator[Problem]:
    """The same rows, with short problems joined. A bad value is raised before the next problem is drawn."""
    waiting: list[Problem] = []
    n_rows = n_entries = 0
    for problem in problems:
        enough = ROWS_PER_COLUMN * problem.width
        if problem.n_rows >= enough:
            yield problem
            continue
        summarise(problem, size=1)  # meets bad values as a fit would, at O(N·d)
        waiting.append(problem)
        n_rows, n_entries = n_rows + problem.n_rows, n_entries + problem.design.n_entries
        what = f"An exact fit of {problem.n_features:,} columns and {n_rows:,} rows or more"
        memory.require(3 * n_entries, what, "Use fewer columns.")  # joining holds three copies
        if n_rows >= enough:
            batch, waiting, n_rows, n_entries = _joined(waiting), [], 0, 0
            yield batch
    if waiting:
        batch, waiting = _joined(waiting), []
        yield batch
