"""How a text file is written."""

from typing import NamedTuple

WHITESPACE = "whitespace"
MISSING_MARKS = "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"


class Dialect(NamedTuple):
    """What is None is detected. `decimal` stays None if no number shows which mark it is."""

    delimiter: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = MISSING_MARKS
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool | None = None

    @property
    def gaps(self) -> list[str]:
        """The cells that stand for no value."""
        return ["", *self.missing]
