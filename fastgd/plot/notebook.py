"""Whether pictures should appear by themselves, as they do in Jupyter."""

import sys
from typing import Any

import matplotlib
from matplotlib.backends import BackendFilter, backend_registry


def shell() -> Any:
    """The IPython shell of the notebook that runs this code, or None outside a notebook."""
    ipython = sys.modules.get("IPython")  # a notebook has imported it already
    running = ipython.get_ipython() if ipython else None
    return running if hasattr(running, "kernel") else None


def shows_figures() -> bool:
    """True in a notebook, unless its user chose a backend that only writes files."""
    if shell() is None:
        return False
    return matplotlib.get_backend().lower() not in backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
