"""The look that all plots share, applied to each axes and never to matplotlib's settings."""

from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

DATA, MODEL, OPTIMUM, GUIDE = "#3b6ea5", "#d1495b", "#f2b134", "#6b7280"
PANEL_INCHES = 5.5, 4.5


def new_figure(n_panels: int = 1) -> Figure:
    figure = Figure(figsize=(PANEL_INCHES[0] * n_panels, PANEL_INCHES[1]), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def axes(ax: Any, x_label: str, y_label: str, projection: str | None = None) -> Any:
    ax = ax or new_figure().add_subplot(projection=projection)
    if projection and ax.name != projection:
        raise ValueError('This plot needs 3-D axes: figure.add_subplot(projection="3d")')
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    if not projection:
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def scatter(ax: Any, x: Any, y: Any, label: str | None = None) -> None:
    """Points that thin out as they grow in number."""
    size, alpha = (5.0, 0.75) if len(x) <= 500 else (2.0, 0.35)
    ax.plot(x, y, "o", ms=size, mew=0, alpha=alpha, color=DATA, label=label, rasterized=len(x) > 5000)
