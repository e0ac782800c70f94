"""The exceptions and the warning that fastgd adds."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """An option that a message mentions, with the value that it advises, if any."""

    name: str
    value: str | int | float | None = None

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.name}="
        if isinstance(self.value, str):
            return f'{self.name}="{self.value}"'
        return f"{self.name}={self.value:g}" if isinstance(self.value, float) else f"{self.name}={self.value}"


class OptionName(Option):
    """An option that is a word of the sentence, with no equals sign, as in "lower tol"."""

    def __str__(self) -> str:
        return self.name


class Message(str):
    """Text that keeps the options it mentions apart, so that the command can spell them as flags."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts

    @classmethod
    def joined(cls, separator: str, items: Iterable[str | Option]) -> Self:
        parts = [part for item in items for part in (separator, item)]
        return cls(*parts[1:])


def spelled(text: object, spell: Callable[[Option], str]) -> str:
    """A message, or that of an exception, with its options in another spelling."""
    if isinstance(text, BadRowError):
        text = text.at(str(text.row))
    elif isinstance(text, Exception) and len(text.args) == 1:
        text = text.args[0]
    if isinstance(text, Message):
        return "".join(spelled(part, spell) for part in text.parts)
    return spell(text) if isinstance(text, Option) else str(text)


class DivergenceError(ValueError, ArithmeticError):
    """Gradient descent blew up.

    Attributes:
        fit: The `Fit` of the run so far, with a history, so that it can be plotted.
        step: The update at which the run was stopped.
        stable_lr: A stable rate for this batch size and momentum; for a full batch, the limit of the stable rates.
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
        return str(self.at(str(self.row)))

    def at(self, place: str) -> Message:
        """The message, with the row told another way."""
        return Message(self.before, place, self.after)


class MissingValuesError(BadRowError):
    """A table's column has nulls or NaN."""

    def __init__(self, column: str, count: int, row: Any) -> None:
        values = "1 missing value, at" if count == 1 else f"{count} missing values, the first at"
        remedy = Message(". Fill them, or pass ", Option("missing", "drop"))
        super().__init__(f"Column {column!r} has {values} row ", row, remedy)
        self.args = self.column, self.count, _ = column, count, self.row


class TooLargeError(ValueError, MemoryError):
    """A request was refused because it cannot fit in memory."""
