"""Judge whether a column of plain text was meant as categories."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..errors import BadRowError, Message, Option

MOST_LEVELS = 50
_FEWEST_NAMES = 3

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽¢]|usd|eur|gbp|chf|kr)"
_UNIT = r"(?:[%‰kmb]|bn|[kcm]?m[23²³]?|[km]?g|lbs?|oz|ft|in|mi|m?[ls]|h|min|°[cf]?|[kmgt]b|k?wh?|hp|mph)"
_NUMBER = (
    rf"[(<>~≈'+\-−\s]*{_CURRENCY}?[+\-−\s]*[.,]?\d[\d.,'’_\s]*(?:[ed][+\-]?\d+|/\d+)?\s*(?:{_CURRENCY}|{_UNIT})?[)\-]?"
)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,?\s"
_DAY = r"\d{1,4}(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:{_WEEKDAY})?(?:\d{{1,4}}[-/.年]\s?\d{{1,2}}[-/.月]\s?\d{{1,4}}|{_DAY}[-/\s]?{_MONTH}|{_MONTH}[-/\s]?{_DAY}).*"
    r"|\d\d?\.?\s[^\W\d]+\.?\s\d{4}"  # a month in any language
    r"|\d{8}T\d+.*|\d{4}[-/]\d\d|\d\d-\d{4}|\d{4}[-\s]?[QW]\d+|Q\d[-\s]\d{4}|\d+:\d\d.*"
)
_NUMBER_OR_DATE = re.compile(rf"\s*(?:{_NUMBER}|{_DATE})\s*", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
_LABEL = re.compile(r"\d[A-JLN-Z]")  # 4G and 2B, but not 4K and 2M


def looks_numeric(value: Any) -> bool:
    """Whether it is a number or a date, in some spelling."""
    return bool(_NUMBER_OR_DATE.fullmatch(str(value))) and not _LABEL.fullmatch(str(value))


def bad_cell(name: str, first_rows: dict[Any, int], problem: str, remedy: str) -> BadRowError:
    """An error that shows the first word, or else the first number in an odd spelling, or else the first cell."""
    words = (value for value in first_rows if not looks_numeric(value))
    spelled = (value for value in first_rows if not _PLAIN_NUMBER.fullmatch(str(value)))
    value = next(words, next(spelled, next(iter(first_rows))))
    return BadRowError(f"Column {name!r} {problem}: {value!r:.60} at row ", first_rows[value], Message(". ", remedy))


def _require_one_spelling(name: str, levels: Iterable[Any]) -> None:
    """Refuse values that differ only in case, spacing, a full stop or Unicode form: they may or may not be one."""
    seen: dict[str, str] = {}
    for level in map(str, levels):
        key = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")
        if seen.setdefault(key, level) != level:
            problem = f"Column {name!r} has both {seen[key]!a} and {level!a}, which may be one value. "
            remedy = Message("Spell them alike, or keep them apart by naming the column in ", Option("categorical"))
            raise ValueError(Message(problem, remedy))


class Text(NamedTuple):
    """A column of text, or a chunk of one: where each value first stands, and how many cells look numeric."""

    first_rows: dict[Any, int]
    n_cells: int
    n_numeric: int

    def merge(self, later: Text) -> Text:
        new = {value: row for value, row in later.first_rows.items() if value not in self.first_rows}
        return Text(self.first_rows | new, self.n_cells + later.n_cells, self.n_numeric + later.n_numeric)

    def moved(self, n_rows: int) -> Text:
        """The same text below so many other rows."""
        return self._replace(first_rows={value: row + n_rows for value, row in self.first_rows.items()})

    @property
    def has_too_many_levels(self) -> bool:
        """The one fault that a chunk proves by itself."""
        return len(self.first_rows) > MOST_LEVELS

    def require_categories(self, name: str) -> None:
        """Refuse text that nobody meant as categories: numbers or dates in some spelling, names, free text."""
        levels = list(self.first_rows)[:1000]
        if levels and (2 * self.n_numeric >= self.n_cells or 2 * sum(map(looks_numeric, levels)) >= len(levels)):
            remedy = Message("Convert it to numbers, drop it, or name it in ", Option("categorical"))
            raise bad_cell(name, self.first_rows, "is text that looks like numbers or dates", remedy)
        remedy = Message("Drop it, or name it in ", Option("categorical"), " to give each value a coefficient")
        if self.has_too_many_levels:
            raise bad_cell(name, self.first_rows, f"is text with more than {MOST_LEVELS} different values", remedy)
        _require_one_spelling(name, levels)
        if len(levels) == self.n_cells >= _FEWEST_NAMES:
            raise bad_cell(name, self.first_rows, "has a different value in every row, like a name", remedy)
