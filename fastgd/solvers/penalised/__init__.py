"""Lasso, non-negative and standardised fits, and the choice of a penalty on held-out rows."""
