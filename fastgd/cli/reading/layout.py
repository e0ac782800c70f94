"""Settle how a text file is laid out, from its first lines.

A line is passed over only if it cannot be data. Anything in doubt is an error that names the option to settle it.
"""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import Message, Option
from .cells import is_number
from .dialect import WHITESPACE, Dialect
from .records import Record, records

_HEAD_LINES, _HEAD_CHARACTERS = 1000, 2**19
_FEWEST_HEAD_LINES = 20
_SNIFFED_LINES = 50
_FEWEST_PROSE_LINES = 3
_DELIMITERS = "\t", ";", ",", "|", WHITESPACE  # the first wins a tie


class Layout(NamedTuple):
    """`columns` holds the first cells of each column, without the gaps. A name is empty where the file has none."""

    delimiter: str
    is_padded: bool
    names: list[str]
    columns: list[list[str]]
    has_header: bool
    has_row_names: bool  # the header is one cell short, as R writes it
    n_title_lines: int
    n_lines_above_data: int


def _head(lines: Iterator[str]) -> tuple[list[str], list[str]]:
    """The comments that open the file, however many, and the first lines below them."""
    comments, head, size, n_quotes = list[str](), list[str](), 0, 0
    for line in lines:
        if "\0" in line:
            raise UnicodeError
        if not head and (line.startswith("#") or line.isspace()):
            comments.append(line)
            continue
        head.append(line)
        size += len(line)
        n_quotes += line.count('"')
        enough_lines = _FEWEST_HEAD_LINES if size > _HEAD_CHARACTERS else _HEAD_LINES
        if len(head) >= enough_lines and (n_quotes % 2 == 0 or size > _HEAD_CHARACTERS):  # not within a cell
            break
    return comments, head


def _rows(lines: list[str], first_line: int, delimiter: str, is_padded: bool = True) -> list[Record]:
    """The rows that are not empty, trimmed. They end at an unclosed quote, which may close below these lines."""
    rows = []
    with contextlib.suppress(ValueError):
        for row in records(lines, first_line, delimiter, is_padded):
            if not row.is_empty:
                rows.append(row._replace(cells=[cell.strip() for cell in row.cells]))
    return rows


def _width(rows: list[Record]) -> int:
    """Judged from the lower half, which lies below any title."""
    lower = [row for row in rows[len(rows) // 2 :] if not row.cells[0].startswith("#")] or rows
    return Counter(len(row.cells) for row in reversed(lower)).most_common(1)[0][0]


def _sniff_delimiter(lines: list[str], decimal: str | None) -> str:
    """The one that gives most lines the same number of cells, and then the greatest share of numbers."""
    scores = {}
    for delimiter in _DELIMITERS:
        rows = _rows(lines, 1, delimiter)
        if rows and (width := _width(rows[-2 * _SNIFFED_LINES :])) > 1:
            whole = [row.cells for row in rows if len(row.cells) == width]
            sample = [cell for cells in whole[-_SNIFFED_LINES:] for cell in cells[:_SNIFFED_LINES]]
            numbers = sum(map(is_number, sample)) / len(sample)
            is_decimal = delimiter == decimal and '"' not in "".join(lines)
            if not is_decimal and (numbers or delimiter != WHITESPACE):
                scores[delimiter] = len(whole), numbers
    for_one_column = ";" if decimal == "," else ","
    return max(scores, key=scores.__getitem__, default=for_one_column)


def _is_mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells[:_SNIFFED_LINES])) >= len(cells[:_SNIFFED_LINES]) > 0


def _columns(rows: list[Record], width: int, gaps: list[str]) -> list[list[str]]:
    whole = [row.cells for row in rows if len(row.cells) == width]
    return [[cells[j] for cells in whole if cells[j] not in gaps] for j in range(width)]


def _title_length(rows: list[Record], width: int) -> int:
    """How many rows lie above the table: they have another shape, and do not look like data."""
    for count, cells in enumerate(row.cells for row in rows):
        fills_table = len(cells) == width and any(cells[1:] or cells)
        is_comment = cells[0].startswith("#") and len(cells) != width
        if not is_comment and (fills_table or is_number(cells[0]) or 2 * sum(map(is_number, cells)) > len(cells)):
            return count
    return 0


def _require_no_prose(rows: list[Record], width: int, gaps: list[str]) -> None:
    """Prose has stray numbers, and lines of any width, so where it ends is for the caller to confirm."""
    numeric = [_is_mostly_numbers(cells) for cells in _columns(rows[-_SNIFFED_LINES:], width, gaps)]

    def numeric_cells(row: Record) -> list[str]:
        return list(itertools.compress(row.cells, numeric))

    counts = Counter(cell for row in rows if len(row.cells) == width for cell in numeric_cells(row))

    def is_mark(cell: str) -> bool:
        return cell in gaps or counts[cell] > 1 or not any(map(str.isalpha, cell))

    def is_data(row: Record) -> bool:
        cells = numeric_cells(row)
        return len(row.cells) == width and (any(map(is_number, cells)) or all(map(is_mark, cells)))

    odd = [i for i, row in enumerate(rows) if not is_data(row) and not row.cells[0].startswith("#")]
    if not odd or odd[-1] + 1 == len(rows):
        return
    last = rows[odd[-1]]
    skip = Option("skip", last.line - 1 if len(last.cells) == width else last.last_line)
    has_names = len(last.cells) == width and sum(not is_mark(cell) for cell in numeric_cells(last)) > 1
    if len(odd) >= _FEWEST_PROSE_LINES and 2 * len(odd) > odd[-1]:
        raise ValueError(Message("the table seems to start further down. Pass ", skip))
    if odd[-1] == 1 and has_names and not all(map(is_number, rows[0].cells)):
        problem = f"line {last.line} is the header below a title, or else a row of units, which must be removed. "
        raise ValueError(Message(problem, "If it is the header, pass ", skip))


def _are_labels(cells: list[str], columns: list[list[str]], follows_index: bool) -> bool:
    """Whether numbers look like names: pandas' 0, 1, 2, … or a run of years. A short run must also stand out."""
    above_fractions = all("." in cell for column in columns for cell in column[:_FEWEST_HEAD_LINES])
    stands_out = len(cells) > 2 or follows_index or above_fractions
    if not (cells and stands_out and cells[0].isdecimal()):
        return False
    first = int(cells[0])
    return (first == 0 or 1800 < first < 2200) and cells == [str(first + i) for i in range(len(cells))]


def _is_header(row: Record, columns: list[list[str]], gaps: list[str]) -> bool:
    """A header has words above the columns of numbers."""
    numeric, alone = list(map(_is_mostly_numbers, columns)), not any(columns)
    above = [cell for cell, numbers in zip(row.cells, numeric, strict=False) if (numbers or alone) and cell not in gaps]
    words = [cell for cell in above if not is_number(cell)]
    if (0 < len(words) < len(above) and not alone) or _are_labels(above, columns, follows_index=not row.cells[0]):
        problem = f"line {row.line} could be a header or data (see its cell {(words or above)[0]!r}). Pass "
        raise ValueError(Message(problem, Option("header", True), " or ", Option("header", False)))
    return bool(words) if above else not (any(numeric) and any(map(is_number, row.cells)))


def _may_have_split_numbers(columns: list[list[str]], delimiter: str) -> bool:
    """Whether two columns could be the halves of numbers with an unquoted decimal comma."""
    are_whole = [all(cell.removeprefix("-").isdecimal() for cell in cells) for cells in columns]
    return delimiter == "," and (True, True) in itertools.pairwise(are_whole)


def _has_row_names(columns: list[list[str]], first: Record, delimiter: str) -> bool:
    """Whether the first column clearly holds the row names of R or pandas: they are quoted, are text, or count."""
    labels = columns[0]
    if len(set(labels)) < len(labels):
        return False
    if first.text.startswith('"') and not first.text.rstrip().endswith('"'):
        return True
    counts = any(labels == [str(start + i) for i in range(len(labels))] for start in (0, 1))
    are_names = counts or not any(map(is_number, labels))
    has_no_other_reading = first.text.startswith('"') or (
        len(columns) > 2 and not _may_have_split_numbers(columns, delimiter)
    )
    return are_names and has_no_other_reading


def _with_header_mended(rows: list[Record], width: int, gaps: list[str], delimiter: str) -> list[Record]:
    """The rows, in which the last above the table is fitted to its width if there is a known reason for its own."""
    top = next(i for i, row in enumerate(rows) if len(row.cells) == width)
    if not top or not any(map(is_number, rows[top].cells)) or any(map(is_number, rows[top - 1].cells)):
        return rows
    header, columns = rows[top - 1], _columns(rows, width, gaps)
    if not any(header.cells[width:]) and not any(columns[len(header.cells) :]):  # either ends in delimiters
        names = (header.cells + [""] * width)[:width]
    elif len(header.cells) == width - 1 and _has_row_names(columns, rows[top], delimiter):
        names = ["", *header.cells]
    else:
        return rows
    return [*rows[: top - 1], header._replace(cells=names), *rows[top:]]


def _misfit_header(above: Record, first: Record, columns: list[list[str]], delimiter: str) -> ValueError:
    problem = f"line {above.line} cannot be the header, as the rows below it have a width of {len(columns)}. "
    skip = Message(Option("skip", first.line - 1), " if the table starts below it")
    if len(above.cells) > len(columns) or not _may_have_split_numbers(columns, delimiter):
        return ValueError(Message(problem, "Mend it, check ", Option("delimiter"), ", or pass ", skip))
    if len(above.cells) == 1 and len(columns) == 2:
        return ValueError(Message(problem, "Pass ", Option("decimal", ","), " if they are one number, or ", skip))
    return ValueError(Message(problem, "Put any numbers with decimal commas in quotes, or pass ", skip))


def _below_comments(comments: list[str], head: list[str], delimiter: str, dialect: Dialect) -> list[str]:
    """The lines that can be the table's. A line may start with # and yet be its header, or one of its rows."""
    rows = _rows(head[:_FEWEST_HEAD_LINES], 1, delimiter)
    if not rows:
        return comments
    width, first = _width(rows), rows[0].cells
    has_words = len(first) == width and any(first) and not any(map(is_number, first))
    if has_words and any(map(is_number, rows[-1].cells)):  # the header is there
        return head
    remark = _rows([line[1:] for line in comments[-1:] if line.startswith("# ")], 1, delimiter)
    if remark and any(map(is_number, remark[0].cells)) and not dialect.header:  # it is no header
        return head
    if delimiter == WHITESPACE and comments and (len(comments) == 1 or dialect.header):  # as numpy.savetxt writes it
        comments = [*comments[:-1], comments[-1].removeprefix("# ")]
    kept: list[str] = []
    for line in reversed(comments):
        is_prose = line.startswith(("# ", "#\t")) and (delimiter == WHITESPACE or any(map(str.strip, kept)))
        if is_prose or any(len(row.cells) != width for row in _rows([line], 1, delimiter)):
            break
        kept.append(line)
    return kept[::-1] + head


def find_layout(text: Iterator[str], dialect: Dialect) -> Layout:
    """`text` is all the lines of the file."""
    comments, head = _head(itertools.islice(text, dialect.skip or 0, None))
    if not "".join(comments + head).strip():
        raise ValueError("it has no rows")
    declared = head and re.fullmatch(r'"?sep=(.)"?\1*\s*', head[0])  # Excel's hint
    delimiter = dialect.delimiter or (declared and declared[1]) or _sniff_delimiter(head or comments, dialect.decimal)
    lines = head[1:] if declared else _below_comments(comments, head, delimiter, dialect)
    first_line = (dialect.skip or 0) + len(comments) + len(head) - len(lines) + 1
    is_padded = delimiter != WHITESPACE and bool(re.search(f'{re.escape(delimiter)} +"', "".join(lines)))

    rows = _rows(lines, first_line, delimiter, is_padded)
    if not rows:
        list(records(lines, first_line, delimiter, is_padded))  # an unclosed quote is the likelier cause
        raise ValueError("it has no rows")
    width = _width(rows)
    as_written = rows
    if dialect.header is not False:
        rows = _with_header_mended(rows, width, dialect.gaps, delimiter)
    top = _title_length(rows, width) if dialect.skip is None else 0
    first, width = rows[top], len(rows[top].cells) if dialect.skip is None or dialect.header else width
    if dialect.skip is None:
        _require_no_prose(rows[top:], _width(rows), dialect.gaps)

    columns = _columns(rows[top + 1 :], width, dialect.gaps)
    has_header = _is_header(first, columns, dialect.gaps) if dialect.header is None else dialect.header
    if top and dialect.header is None and not has_header:
        raise _misfit_header(rows[top - 1], first, columns, delimiter)
    if not has_header:
        columns = _columns(rows[top:], width, dialect.gaps)
    names = first.cells if has_header else [f"column{j}" if cells else "" for j, cells in enumerate(columns)]
    n_title_lines = rows[top - 1].last_line if top else first_line - 1
    n_above = first.last_line if has_header else n_title_lines
    has_row_names = has_header and names[1:] == as_written[top].cells
    return Layout(delimiter, is_padded, names, columns, has_header, has_row_names, n_title_lines, n_above)
