"""Lay the rows out for groups or for windows, in O(rows) integers."""

import numpy as np

from ..core.layout import Groups, Layout, index_type
from ..inputs.times import Duration, Times, Window
from ..kernels.many.order import count_codes, rises_in_groups, sort_by_code, starts_by_rows, starts_by_time


def _by_group(groups: Groups | None, n_rows: int, within: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The rows by group, and in the order `within`; and the position where each group starts and the last one ends."""
    index = index_type(n_rows)
    within = np.empty(0, index) if within is None else within.astype(index)
    if groups is None:
        return within, np.array([0, n_rows], index)
    edges: np.ndarray = np.zeros(groups.n_groups + 1, index)
    is_sorted = count_codes(groups.codes, edges[1:])
    np.cumsum(edges, out=edges)
    if is_sorted and not len(within):
        return within, edges
    order: np.ndarray = np.empty(n_rows, index)
    sort_by_code(groups.codes, within, edges.copy(), order)
    return order, edges


def layout_of_groups(groups: Groups) -> Layout:
    order, edges = _by_group(groups, len(groups.codes))
    return Layout(order, edges[:-1], edges[1:], order[:0], groups.n_groups, overlaps=False, codes=groups.codes)


def layout_of_windows(n_rows: int, window: Window, groups: Groups | None, times: Times | None) -> Layout:
    """Rows with the same time keep their order."""
    order, edges = _by_group(groups, n_rows)
    if times and not rises_in_groups(times.values, order, edges):
        order, edges = _by_group(groups, n_rows, np.argsort(times.values, kind="stable"))
    starts = np.empty(n_rows, edges.dtype)
    if isinstance(window, Duration):
        assert times
        starts_by_time(times.ticks_in(window), times.values, order, edges, starts)
    else:
        starts_by_rows(min(window or n_rows, n_rows), edges, starts)
    return Layout(order, starts, np.arange(1, n_rows + 1, dtype=edges.dtype), order, n_rows, overlaps=True)
