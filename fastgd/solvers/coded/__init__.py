"""Fits of categorical codes."""

from .fit import solve_coded as solve_coded
