"""Pictures of fits and of descents.

Each function draws on `ax`, or on a new figure, and returns the axes. In a notebook the new figure appears by
itself. Elsewhere pyplot does not hold it and no display is needed: save it with `ax.figure.savefig(path)`, or
pass `ax=pyplot.gca()` and call `pyplot.show()`.
"""

from .analysis import coefficients, diagnostics
from .animation import animate
from .charts import basis, cost, line, predicted, residuals
from .gif import Gif
from .penalties import path
from .terrain import contour, surface

__all__ = [
    "Gif",
    "animate",
    "basis",
    "coefficients",
    "contour",
    "cost",
    "diagnostics",
    "line",
    "path",
    "predicted",
    "residuals",
    "surface",
]
