"""Pictures of fits and of descents.

Each function draws on `ax`, or on a new figure that pyplot does not know of, and returns the axes. So they
need no display: save with `ax.figure.savefig(path)`, or pass axes from `pyplot.subplots()` to show them.
"""

from .animation import animate
from .charts import basis, cost, line, predicted, residuals
from .terrain import contour, surface

__all__ = ["animate", "basis", "contour", "cost", "line", "predicted", "residuals", "surface"]
