"""The look that all plots share, applied to each axes and never to matplotlib's settings."""

from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from . import notebook

DATA, MODEL, OPTIMUM, GUIDE, INK = "#3b6ea5", "#d1495b", "#f2b134", "#6b7280", "#374151"
BACKDROP = LinearSegmentedColormap.from_list("backdrop", ["#8b929e", "#d5d8de"])  # leaves colour to the runs
LEGEND: dict[str, Any] = {"framealpha": 0.9, "fontsize": "small"}
PANEL_INCHES = 5.5, 4.5


def new_figure(n_panels: int = 1) -> Figure:
    """A figure that pyplot does not hold, so that it is freed with its last reference."""
    figure = Figure(figsize=(PANEL_INCHES[0] * n_panels, PANEL_INCHES[1]), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def figure_to_show(n_panels: int = 1) -> Figure:
    if not notebook.shows_figures():
        return new_figure(n_panels)
    from matplotlib import pyplot  # slow to import; a notebook shows and closes its figures as each cell ends

    return pyplot.figure(figsize=(PANEL_INCHES[0] * n_panels, PANEL_INCHES[1]), dpi=100, layout="constrained")


def axes(ax: Any, x_label: str, y_label: str, projection: str | None = None) -> Any:
    ax = ax or figure_to_show().add_subplot(projection=projection)
    if projection and ax.name != projection:
        raise ValueError('This plot needs 3-D axes: figure.add_subplot(projection="3d")')
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    if not projection:
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def fill_3d(ax: Any) -> None:
    """Draw 3-D axes large, with few ticks and with their labels close by."""
    ax.locator_params(nbins=4)
    ax.tick_params(pad=0, labelsize="small")
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.labelpad = -3
    ax.view_init(elev=32, azim=32)
    ax.set_box_aspect((4, 4, 3.2), zoom=1.08)


def scatter(ax: Any, x: Any, y: Any, label: str | None = None) -> None:
    """Points that thin out as they grow in number."""
    size, alpha = (5.0, 0.75) if len(x) <= 500 else (2.0, 0.35)
    ax.plot(x, y, "o", ms=size, mew=0, alpha=alpha, color=DATA, label=label, rasterized=len(x) > 5000)
