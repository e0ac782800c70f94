"""How a text file is written."""

from typing import NamedTuple

WHITESPACE = "whitespace"
MISSING_MARKS = "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"


class Dialect(NamedTuple):
    """What is None is detected. `decimal` stays None if no number shows which mark it is.

    A `doubtful_mark` is not trusted to separate thousands, except in a number that has the decimal mark too.
    """

    delimiter: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = MISSING_MARKS
    encoding: str = "utf-8"
    skip: int | None = None
    header: bool | None = None
    doubtful_mark: str | None = None

    @property
    def gaps(self) -> list[str]:
        """The cells that stand for no value."""
        return ["", *self.missing]

    def with_detected_decimal(self, decimal: str, delimiter: str) -> Dialect:
        """Decimal commas go with semicolons, and points with the other delimiters. Else 1.125 may be either number."""
        is_customary = (decimal == ",") == (delimiter == ";")
        other_mark = "." if decimal == "," else ","
        return self._replace(decimal=decimal, doubtful_mark=None if is_customary else other_mark)
