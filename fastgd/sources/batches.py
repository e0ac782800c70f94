"""Join chunks that have few rows for their width, since a factor and its merge cost O(d³) however few they are."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.design import Dense, Design, Sparse
from ..core.problem import Problem
from ..inputs.features import Mapped
from ..passes.summarise import summarise
from ..support import memory

_ROWS_PER_COLUMN = 4  # from here the rows' own work outweighs the factor's


def _joined_designs(designs: list[Design]) -> Design:
    first = designs[0]
    if isinstance(first, Mapped):
        sources = [design.source for design in designs if isinstance(design, Mapped)]
        return Mapped(_joined_designs(sources), first.features, first.n_plain)
    joined: Design
    if isinstance(first, Sparse):
        from scipy.sparse import vstack

        joined = Sparse(vstack([design.csr for design in designs if isinstance(design, Sparse)]))
    else:
        rows = np.concatenate([design.rows(0, design.shape[0]) for design in designs])
        joined = Dense([rows], len(rows))
    return joined.with_precision(np.max([design.precision for design in designs], axis=0))


def _joined(problems: list[Problem]) -> Problem:
    design = _joined_designs([problem.design for problem in problems])
    y = np.concatenate([problem.y for problem in problems])
    weights = None if problems[0].weights is None else np.concatenate([problem.weight_vector() for problem in problems])
    return Problem(design, y, weights)


def batched(problems: Iterable[Problem]) -> Iterator[Problem]:
    """The same rows, with short problems joined. A bad value is raised before the next problem is drawn."""
    waiting: list[Problem] = []
    n_rows = n_entries = 0
    for problem in problems:
        enough = _ROWS_PER_COLUMN * problem.width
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
