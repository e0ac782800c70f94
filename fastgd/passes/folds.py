"""Which rows each fold holds out. The folds are the same however the rows are cut into pieces."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.layout import Groups, keys_of
from ..core.problem import Labels, Problem
from ..errors import Message, OptionName
from ..inputs.levels import plain
from ..kernels.folds import deal
from ..support import memory
from .layouts import layout_of_groups
from .pieces import Pieces

HeldRows = Callable[[Problem, int], dict[Any, np.ndarray]]  # of a piece, given how many rows count before it


class Folding(NamedTuple):
    """So many random folds; or, if `n_folds` is None, those of the labels "folds"."""

    n_folds: int | None
    seed: int
    keeps_groups: bool

    @property
    def is_by_turns(self) -> bool:
        """Whether a row's fold depends on how many come before it."""
        return self.n_folds is not None and not self.keeps_groups


def _dealt(folding: Folding, first: int, count: int) -> np.ndarray:
    memory.require(folding.n_folds or 0, f"Dealing {folding.n_folds:,} folds", "Use fewer.")
    folds, key = (
        np.empty(count, np.int32),
        int(np.random.SeedSequence(folding.seed).generate_state(1, np.uint64)[0] >> 1),
    )
    deal(key, first, np.zeros(folding.n_folds or 0, np.int64), folds)
    return folds


def _rows_by(groups: Groups) -> dict[Any, np.ndarray]:
    layout = layout_of_groups(groups)
    order = layout.order if len(layout.order) else np.arange(len(groups.codes))
    return {
        key: rows
        for key, rows in zip(keys_of(groups.ways), np.split(order, layout.starts[1:]), strict=True)
        if len(rows)
    }


def _rows_by_number(folds: np.ndarray) -> dict[Any, np.ndarray]:
    return _rows_by(Groups.of([Labels("", folds, list(range(folds.max() + 1)))]))


def _random(folding: Folding, problem: Problem, first: int) -> dict[Any, np.ndarray]:
    """A row of weight zero is as good as absent, so it takes no turn."""
    if problem.weights is None or problem.weights.min() > 0:
        return _rows_by_number(_dealt(folding, first, problem.n_rows))
    problem.require_valid()
    used = np.flatnonzero(problem.weights)
    return {key: used[rows] for key, rows in _rows_by_number(_dealt(folding, first, len(used))).items()}


def _labelled(problem: Problem, _: int) -> dict[Any, np.ndarray]:
    return _rows_by(Groups.of(problem.labels["folds"]))


def _sizes_of_groups(problem: Problem) -> Counter[Any]:
    groups = Groups.of(problem.labels["groups"])
    return Counter(dict(zip(keys_of(groups.ways), np.bincount(groups.codes).tolist(), strict=True)))


def _added(sizes: Counter[Any], more: Counter[Any]) -> Counter[Any]:
    total = sizes.copy()
    total.update(more)
    return total


def _by_group(fold_of: dict[Any, int], problem: Problem, _: int) -> dict[Any, np.ndarray]:
    groups = Groups.of(problem.labels["groups"])
    return _rows_by_number(np.array([fold_of[key] for key in keys_of(groups.ways)], np.int32)[groups.codes])


def _require_enough(count: int, what: str, folding: Folding) -> None:
    if count < (folding.n_folds or 0):
        raise ValueError(Message(OptionName("folds"), f" is {folding.n_folds:,}, but there are only {count:,} {what}"))


def held_rows(rows: Pieces, folding: Folding) -> HeldRows:
    """Groups cost a pass. They are dealt from the largest down, so that the folds come out alike in size."""
    if folding.n_folds is None:
        return _labelled
    if not folding.keeps_groups:
        return functools.partial(_random, folding)
    sizes = rows.total(_sizes_of_groups, _added)
    _require_enough(len(sizes), "groups", folding)
    keys = sorted(sizes, key=lambda key: [str(plain(label)) for label in key])  # a file's numbers may come as text
    keys = [keys[i] for i in np.random.default_rng(folding.seed).permutation(len(keys))]
    keys.sort(key=sizes.__getitem__, reverse=True)
    return functools.partial(_by_group, dict(zip(keys, _dealt(folding, 0, len(keys)).tolist(), strict=True)))


def require_all_folds(n_found: int, folding: Folding) -> None:
    _require_enough(n_found, "rows", folding)
    if n_found < 2:
        raise ValueError(Message(OptionName("folds"), " has one label, so no row is left to fit"))
