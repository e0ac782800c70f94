"""Once a file is refused: find every column at fault, and the flags that would settle them all."""

import contextlib
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from ..errors import BadRowError, DivergenceError
from ..inputs.categories import read_text
from ..inputs.table import Table
from ..inputs.text import Text, looks_numeric
from .reading.cells import decimal_marks, is_number
from .reading.chunk import Chunk, Types
from .reading.source import Source

_MOST_MARKS = 3  # more different words than this do not stand for missing values
_MOST_SAMPLES = 1000
_MOST_LEVELS = 2000
_ROWS_A_LEVEL = 10  # for text of many values to be advised as categories
_MOST_CODES = 10  # different numbers, in a column that is advised as categories for its words
_LEAST_SHARE_OF_WORDS = 0.05
_MOST_FAULTS_SHOWN = 30


class Job(NamedTuple):
    """What a command reads. The `optional` inputs may be dropped, and the `declared` ones are categorical."""

    source: Source
    types: Types
    drops_missing: bool
    optional: Collection[str] = ()
    declared: Collection[str] = ()
    doubtful: Collection[str] = ()  # inputs without a name, for which the caller has not vouched
    keep_empty_rows: bool = False


class Fault(NamedTuple):
    """`flags` are pairs of a flag and its value. Without any, the file itself must be mended."""

    problem: str
    flags: tuple[tuple[str, str], ...] = ()


_DROP_MISSING = "--missing", "drop"


@dataclass
class _Cells:
    """Some cells of a column: how many, where the first stands, and a sample of them."""

    count: int = 0
    place: str = ""
    sample: dict[str, None] = field(default_factory=dict)

    def add(self, source: Source, chunk: Chunk, rows: pl.Series, cells: pl.Series | None = None) -> None:
        if len(rows):
            self.place = self.place or source.place_in(chunk, rows[0])
            self.count += len(rows)
        if cells is not None and len(self.sample) < _MOST_SAMPLES:
            self.sample |= dict.fromkeys(cells.str.strip_chars().unique(maintain_order=True).head(_MOST_SAMPLES))


class _Column:
    """The evidence against one column."""

    def __init__(self, job: Job, name: str) -> None:
        self._job, self.name, self._dtype = job, name, job.types[name]
        self._n_rows, self._gaps, self._unread = 0, _Cells(), _Cells()
        self._text, self._values, self._codes = Text({}, 0, 0), set[str](), set[float]()
        self._is_optional = name in job.optional

    def add(self, chunk: Chunk) -> None:
        source, values = self._job.source, chunk.table[self.name]
        absent = values.is_null() | values.is_nan() if self._dtype.is_float() else values.is_null()
        if (unread := chunk.unread.get(self.name)) is not None:
            self._unread.add(source, chunk, unread["row"], unread["cell"])
            absent = absent.scatter(unread["row"], False)
        if self._dtype.is_float() and len(rows := values.is_infinite().arg_true()):
            self._unread.add(source, chunk, rows, values.gather(rows).cast(pl.String))
        self._gaps.add(source, chunk, absent.arg_true())
        if self._dtype == pl.String and self._is_optional and self.name not in self._job.declared:
            if not self._text.has_too_many_levels:
                self._text = self._text.merge(read_text(Table(values)[self.name]))
            if len(self._values) <= _MOST_LEVELS:
                self._values.update(values.drop_nulls().unique().head(_MOST_LEVELS + 1))
        if self._dtype.is_float() and len(self._codes) <= _MOST_CODES:
            self._codes.update(values.drop_nulls().unique().head(_MOST_CODES + 1))
        self._n_rows += len(values)

    def _dropped(self, problem: str) -> Fault:
        return Fault(problem, (("--drop", self.name),) if self._is_optional else ())

    def _spelling_fault(self, problem: str, cells: list[str]) -> Fault:
        """For numbers whose commas or points the first lines did not explain."""
        source = self._job.source
        shown = source.decimal_marks(self._job.types)
        marks = shown | decimal_marks(cells)
        if len(marks) > 1:
            return self._dropped(f"{problem}, but the numbers have both decimal commas and decimal points")
        if shown == {","}:
            doubt = "but other numbers have decimal commas (pass --decimal , if its point separates thousands)"
            return Fault(f"{problem}, {doubt}")
        if marks == {","}:
            return Fault(f"{problem}, with a decimal comma", (("--decimal", ","),))
        if marks:
            return Fault(f"{problem}, where the comma may separate thousands", (("--thousands", ","),))
        fraction, whole = cells[0].replace(",", "."), cells[0].replace(",", "")
        likelier = "--thousands" if source.is_comma_separated else "--decimal"
        return Fault(
            f"{problem}, which is {fraction} with --decimal , and {whole} with --thousands ,", ((likelier, ","),)
        )

    def _has_levels(self) -> bool:
        """Whether the cells that are not numbers are levels among a few, as in 1, 2 and 3+."""
        words = self._unread.sample
        are_words = all(any(map(str.isalnum, word)) and not is_number(word) for word in words)
        are_few = 0 < len(self._codes) <= _MOST_CODES and 2 * (len(self._codes) + len(words)) <= self._n_rows
        are_common = self._unread.count >= max(2 * len(words), _LEAST_SHARE_OF_WORDS * self._n_rows)
        return self._is_optional and are_words and are_few and are_common

    def _unread_fault(self) -> Fault:
        cells = list(self._unread.sample)
        problem = f"has {cells[0]!r:.60} at {self._unread.place}"
        are_numbers = all(is_number(cell) and ("," in cell or "." in cell) for cell in cells)
        if are_numbers and self._dtype.is_float() and not self._job.source.dialect.decimal:
            return self._spelling_fault(problem, cells)
        if self._has_levels():
            return self._declared(f"{problem}, among a few values that repeat")
        if any(map(looks_numeric, cells)):
            return self._dropped(f"{problem}, which is not a plain number")
        problem += ", which is not " + ("true or false" if self._dtype == pl.Boolean else "a number")
        has_values = self._unread.count + self._gaps.count < self._n_rows
        if len(cells) <= _MOST_MARKS and has_values:
            return Fault(problem, (*(("--na", cell) for cell in cells), _DROP_MISSING))
        return self._dropped(problem) if has_values or not self._is_optional else self._declared(problem)

    def _declared(self, problem: str) -> Fault:
        return Fault(problem, (("--categorical", self.name),))

    def _text_fault(self) -> Fault | None:
        try:
            self._text.require_categories(self.name)
        except BadRowError as error:
            problem = error.before.removeprefix(f"Column {self.name!r} ").removesuffix(" at row ")
            repeats = len(self._values) <= min(_MOST_LEVELS, self._n_rows / _ROWS_A_LEVEL)
            are_labels = repeats and 2 * sum(map(looks_numeric, self._values)) < len(self._values)
            return self._declared(problem) if are_labels else self._dropped(problem)
        except ValueError as error:
            problem, _remedy = error.args[0].parts
            return self._declared(problem.removeprefix(f"Column {self.name!r} ").removesuffix(". "))
        return None

    def _gap_fault(self) -> Fault:
        count = self._gaps.count
        problem = "has 1 missing value, at" if count == 1 else f"has {count} missing values, the first at"
        problem += f" {self._gaps.place}"
        return (
            self._dropped(problem)
            if self._is_optional and 2 * count > self._n_rows
            else Fault(problem, (_DROP_MISSING,))
        )

    def faults(self) -> list[Fault]:
        dtype, found = self._dtype, []
        if self.name in self._job.doubtful:
            return [self._dropped("has no name in the header, so it may be a row index (else list it in --columns)")]
        if dtype.is_temporal() and self.name not in self._job.declared:
            return [self._dropped("holds dates or durations")]
        if dtype.is_nested() or dtype == pl.Binary:
            return [self._dropped(f"holds values of type {dtype}")]
        if self._unread.count:
            found.append(self._unread_fault())
        if fault := self._text_fault():
            found.append(fault)
        is_dropped = any(("--drop", self.name) in fault.flags for fault in found)
        is_empty = self._gaps.count == self._n_rows and self._is_optional
        if self._gaps.count and not is_dropped and (is_empty or not self._job.drops_missing):
            found.append(self._gap_fault())
        return found


def _marks_in_use(job: Job) -> list[str]:
    """--na replaces the usual marks, so those that the files use must be given again."""
    marks, used = job.source.dialect.missing, set[str]()
    for chunk in job.source.chunks({}, list(job.types)):
        for cells in chunk.cells.select(pl.col(pl.String).str.strip_chars()):
            used.update(cells.filter(cells.is_in(marks)).unique())
    return [mark for mark in marks if mark in used]


def _as_typed(flags: list[tuple[str, str]]) -> str:
    """Lists of columns come last and once. A value that starts with a dash is joined to its flag."""
    words, lists = [], dict[str, list[str]]()
    for flag, value in dict.fromkeys(flags):
        if value.startswith("-"):
            words.append(f"{flag}={value}")
        elif flag in ("--drop", "--categorical"):
            lists.setdefault(flag, []).append(value)
        else:
            words += [flag, value]
    return shlex.join(words + [word for flag, values in lists.items() for word in (flag, *values)])


def refusal(job: Job, known: dict[str, Fault]) -> ValueError | None:
    """One error for all the faults, if there are any. `known` has those that the caller has found, by column."""
    columns = [_Column(job, name) for name in job.types]
    where, n_rows = f"{job.source.files[0].path}: " if len(job.source.files) == 1 else "", 0
    for chunk in job.source.chunks(job.types, keep_empty_rows=job.keep_empty_rows):
        n_rows += len(chunk.numbers)
        for column in columns:
            column.add(chunk)
    if not n_rows:
        return ValueError(f"{where}there are no rows below the names of the columns")
    faults = [*known.items(), *((column.name, fault) for column in columns for fault in column.faults())]
    if not faults:
        return None
    problems = [f"column {name!r} {fault.problem}" for name, fault in faults[:_MOST_FAULTS_SHOWN]]
    if len(faults) > _MOST_FAULTS_SHOWN:
        problems.append(f"and {len(faults) - _MOST_FAULTS_SHOWN} more")
    flags = [flag for _, fault in faults for flag in fault.flags if flag != _DROP_MISSING or not job.drops_missing]
    if any(flag == "--na" for flag, _ in flags):
        flags += [("--na", mark) for mark in _marks_in_use(job)]
    remedies = [f"Mend {name!r} in the file" for name, fault in faults if not fault.flags][:_MOST_FAULTS_SHOWN]
    remedies += [f"To go on, add: {_as_typed(flags)}"] if flags else []
    return ValueError(f"{where}{'; '.join(problems)}. {'. '.join(remedies)}")


@contextlib.contextmanager
def listing_all_faults(job: Job) -> Iterator[None]:
    """Replace an error about the first fault with one about all of them."""
    try:
        yield
    except DivergenceError:
        raise
    except (ValueError, TypeError) as error:
        raise refusal(job, {}) or error from None
