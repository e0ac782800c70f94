"""`fit_groups` and `fit_rolling`."""

import functools
from typing import Any

import numpy as np

from ..core.design import library_of
from ..core.layout import Groups, Layout
from ..errors import Message, Option, OptionName
from ..inputs.reading import Data, Encoded, read_all
from ..inputs.times import Times, Window, checked_window
from ..passes.layouts import layout_of_groups, layout_of_windows
from ..results.fits import Fits, source_of
from ..solvers.many import Request, solve_many, weightless
from ..sources.grouped import groups_of_collection, require_numeric
from ..support import checks
from .forms import options_and_data
from .options import Options


def fit_groups(
    X: Any,
    y: Any = None,
    *,
    by: Any,
    data: Any = None,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    stderr: bool = False,
) -> Fits:
    """A fit for each group of rows, in the order of the sorted keys.

    >>> fit_groups([1, 2, 1, 2], [3, 5, 0, 1], by=["a", "a", "b", "b"]).theta
    array([[ 1.,  2.],
           [-1.,  1.]])

    Args:
        by: One or more column names, or a label of any type for each row.
        stderr: Whether to give standard errors too.

    The others are those of `fit`. All inputs must be numeric.
    """
    if by is None:
        raise TypeError(Message(OptionName("by"), " must name columns, or have a label for each row"))
    options, given = options_and_data(locals(), labels=("by",))
    return groups_with(options, given, request_of(options, stderr))


def fit_rolling(
    X: Any,
    y: Any = None,
    *,
    window: Any,
    data: Any = None,
    by: Any = None,
    on: Any = None,
    min_rows: int | None = None,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    stderr: bool = False,
) -> Fits:
    """A fit for each row, of the window that ends there. They come in the order of the input's rows.

    >>> fit_rolling([1, 2, 3], [3, 5, 6], window=2).coef[:, 0]
    array([nan,  2.,  1.])

    Args:
        window: A number of rows; a `timedelta`, for the times after the row's own less that; or None for all so far.
        by: Columns or labels of groups, each of which has windows of its own.
        on: The column, or a vector, of numbers or dates that orders the rows. Ties keep the input's order.
        min_rows: A fit of fewer rows is NaN. By default a window of rows must have all its places, and any other needs
            as many rows as there are parameters.
        stderr: Whether to give standard errors too.

    The others are those of `fit`. All inputs must be numeric. A row that is dropped or has no weight keeps its place.
    """
    options, given = options_and_data(locals(), labels=("by", "on"))
    return windows_with(options, given, request_of(options, stderr), checked_window(window, on), min_rows)


def request_of(options: Options, stderr: Any) -> Request:
    if options.search:
        raise ValueError(Message("Groups and windows cannot choose their ", OptionName("ridge"), ". Give a number"))
    if checks.flag(stderr, "stderr") and options.model.ridge:
        raise ValueError(Message(Option("stderr", True), " does not go with ", OptionName("ridge"), ", which biases θ"))
    return Request(options.model, bool(stderr))


def _read(options: Options, data: Data) -> Encoded:
    encoded = read_all(options.recipe, data)
    require_numeric(encoded.encoder)
    return encoded


def groups_with(options: Options, data: Data, request: Request) -> Fits:
    if library_of(data.X) == "dask":
        return groups_of_collection(options.recipe, data, request)
    encoder, problem, *_ = _read(options, data)
    weightless(problem)  # refuses negative weights; rows with labels and none are left out already
    groups = Groups.of(problem.labels["by"])
    figures = solve_many(problem, layout_of_groups(groups), request)
    return Fits(figures, encoder, request.model.intercept, groups.ways, source_of(data.X, keeps_rows=False))


def _windows(encoded: Encoded, window: Window) -> Layout:
    """Over the caller's rows. One that was dropped for want of a group or a time has no place, and no window."""
    by, on = encoded.label_columns.get("by", []), encoded.label_columns.get("on", [])
    if len(on) > 1:
        raise ValueError(Message(OptionName("on"), f" takes one column, not {len(on)}"))
    n_rows, ways, unplaced = encoded.problem.n_rows, encoded.problem.labels.get("by"), None
    if encoded.skipped is not None:
        if encoded.encoder.drop_missing and (by or on):
            unplaced = functools.reduce(np.logical_or, (column.incomplete() for column in by + on))
        n_rows = len(encoded.skipped) - (0 if unplaced is None else int(np.count_nonzero(unplaced)))
        ways = [column.labels(unplaced) for column in by]
    times = Times.read(on[0], unplaced) if on else None
    layout = layout_of_windows(n_rows, window, Groups.of(ways) if ways else None, times)
    if unplaced is None:
        return layout
    order = layout.of_fits(np.flatnonzero(~unplaced)).astype(layout.starts.dtype)
    return layout._replace(order=order, places=order, n_fits=len(unplaced))


def _without_unused(layout: Layout, encoded: Encoded) -> Layout:
    unused, skipped = weightless(encoded.problem), encoded.skipped
    if skipped is not None:
        unused, among_kept = skipped.copy(), unused
        unused[~skipped] = False if among_kept is None else among_kept
    return layout if unused is None else layout.without(unused, skipped)


def windows_with(options: Options, data: Data, request: Request, window: Window, min_rows: Any) -> Fits:
    if library_of(data.X) == "dask":
        raise TypeError("Windows need the rows in their order, which Dask does not keep. compute() them")
    if min_rows is not None:
        min_rows = checks.integer(min_rows, "min_rows", 1)
        if isinstance(window, int) and min_rows > window:
            raise ValueError(checks.must_be("min_rows", f"at most the window, {window}", min_rows))
    encoded = _read(options, data)
    places = _windows(encoded, window)
    layout = _without_unused(places, encoded)
    if min_rows is None and isinstance(window, int):
        figures = solve_many(encoded.problem, layout, request)
        figures.blank(places.only(np.flatnonzero(places.stops - places.starts < window)).places)
    else:
        least = min_rows or encoded.problem.n_features + request.model.intercept
        figures = solve_many(encoded.problem, layout, request._replace(min_rows=least))
    return Fits(figures, encoded.encoder, request.model.intercept, None, source_of(data.X, keeps_rows=True))
