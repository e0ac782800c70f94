"""Fits of categorical codes."""

from .fit import coded_summary as coded_summary
from .fit import solve_coded as solve_coded
