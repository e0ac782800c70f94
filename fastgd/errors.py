"""The exceptions and the warning that fastgd adds."""

from typing import Any


class DivergenceError(ValueError, ArithmeticError):
    """Gradient descent blew up.

    Attributes:
        fit: The `Fit` of the run so far, with a history, so that it can be plotted.
        step: The update at which the run was stopped.
        stable_lr: A stable rate for this batch size; for a full batch, the limit of the stable rates.
    """

    def __init__(self, message: str, fit: Any = None, step: int = 0, stable_lr: float = 0.0) -> None:
        super().__init__(message)
        self.fit, self.step, self.stable_lr = fit, step, stable_lr


class ConvergenceWarning(UserWarning):
    """An iterative method stopped before it reached `tol`."""


class BadRowError(ValueError):
    """A bad value, with its row kept apart, so that a reader of chunks can count from the source's start."""

    def __init__(self, before: str, row: Any, after: str = "") -> None:
        super().__init__(before, int(row), after)
        self.before, self.row, self.after = self.args

    def __str__(self) -> str:
        return f"{self.before}{self.row}{self.after}"


class MissingValuesError(BadRowError):
    """A table's column has nulls or NaN."""

    def __init__(self, column: str, count: int, row: Any) -> None:
        values = "1 missing value, at" if count == 1 else f"{count} missing values, the first at"
        super().__init__(f"Column {column!r} has {values} row ", row, '. Fill them, or pass missing="drop"')
        self.args = self.column, self.count, _ = column, count, self.row


class TooLargeError(ValueError, MemoryError):
    """A request was refused because it cannot fit in memory."""
