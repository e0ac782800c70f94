"""The flags."""

import argparse
import re
import shlex
from datetime import timedelta
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..errors import Option
from ..support.choices import COVARIANCES, ENGINES, METHODS, MISSING, SCALES, SCHEDULES, UNSEEN
from .reading.dialect import MISSING_MARKS, WHITESPACE, Dialect

_FLAGS_NAMED_OTHERWISE = {
    "sample_weight": "--weights",
    "features": "--degree",
    "shuffle": "--no-shuffle",
    "fit_intercept": "--no-intercept",
}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", " ": WHITESPACE, "space": WHITESPACE, WHITESPACE: WHITESPACE}
_TIME_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_FOR_WINDOWS = "on", "min_rows"
_FOR_MANY = "stderr", "output"
_FOR_ANY_FIT = (
    "command",
    "files",
    "target",
    "formula",
    "columns",
    "drop",
    "weights",
    "missing",
    "ridge",
    "fit_intercept",
)
_READING = "delimiter", "decimal", "thousands", "na", "encoding", "skip", "header"
_LISTS = "columns", "drop", "categorical", "absorb", "cluster", "groups", "by", "keep", "target"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastgd: error: {message}. See {self.prog} --help\n")


def as_flag(option: Option) -> str:
    """An option of the library or of a dialect, as it is typed."""
    name = option.name.replace("_", "-")
    flag = _FLAGS_NAMED_OTHERWISE.get(option.name, f"--no-{name}" if option.value is False else f"--{name}")
    if option.value is None or isinstance(option.value, bool):
        return flag
    return f"{flag} {option.value:g}" if isinstance(option.value, float) else f"{flag} {shlex.quote(str(option.value))}"


def dialect_of(flags: argparse.Namespace) -> Dialect:
    decimal = flags.decimal or {",": ".", ".": ","}.get(flags.thousands)
    missing = MISSING_MARKS if flags.na is None else tuple(flags.na)
    return Dialect(flags.delimiter, decimal, missing, flags.encoding, flags.skip, flags.header)


def delimiter(text: str) -> str:
    if text in _DELIMITER_NAMES or (len(text) == 1 and text not in '"\r\n'):
        return _DELIMITER_NAMES.get(text, text)
    raise argparse.ArgumentTypeError(f"must be one character, 'tab' or 'whitespace', not {text!r}")


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)


def rate(text: str) -> float | str:
    return text if text == "auto" else float(text)


def window(text: str) -> int | timedelta | str:
    if text == "all" or text.isdecimal():
        return text if text == "all" else int(text)
    if length := re.fullmatch(rf"(\d{{1,8}})({'|'.join(_TIME_UNITS)})", text):
        return timedelta(**{_TIME_UNITS[length[2]]: int(length[1])})
    raise argparse.ArgumentTypeError(
        f"must be rows (252), a time in {', '.join(_TIME_UNITS)} (30d), or all, not {text!r}"
    )


def numbers(text: str) -> list[float]:
    return [float(item) for item in text.split(",")]


def penalty(text: str) -> float | str | list[float]:
    """A comma may be a decimal mark, so a list has spaces."""
    if len(text.split()) > 1:
        return [float(item) for item in text.split()]
    return text if text == "cv" else float(text)


def _add_file_flags(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="text, gzip or Parquet files, or a folder"
    )
    files.required = False  # see _require_files
    group = parser.add_argument_group("reading text files")
    add, add_mark = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--delimiter", type=delimiter, help="one character, 'tab' or 'whitespace' (default: detected)")
    add_mark("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or , (default: detected)")
    add_mark("--thousands", choices=[".", ","], metavar="MARK", help="the mark between thousands, as in 1,234")
    add(
        "--na",
        action="append",
        metavar="TEXT",
        help=f"marks a missing value, instead of {' '.join(MISSING_MARKS)}; may be repeated",
    )
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--skip", type=count, metavar="N", help="lines above the table (default: detected)")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns; if not, they are column0, column1, ...",
    )


def _add_fit_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns (lists take spaces or commas)").add_argument
    add("--target", metavar="COL", help="the column to predict (default: the last)")
    add("--formula", metavar="TEXT", help="the target and the terms, as in 'log(y) ~ x * group | firm'")
    for name, meaning in (
        ("columns", "use only these inputs"),
        ("drop", "leave these out"),
        ("categorical", "one-hot encode these"),
        ("absorb", "fit the levels of these without listing them"),
    ):
        add(f"--{name}", nargs="+", action="extend", default=[], metavar="COL", help=meaning)
    add("--weights", metavar="COL", help="the column of row weights")
    add(
        "--missing",
        choices=MISSING,
        default="raise",
        help="what to do with incomplete rows (default: raise)",
    )

    add = parser.add_argument_group("model").add_argument
    # "sgd" gets through, for the library to say how it is spelt.
    add("--method", choices=[*METHODS, "sgd"], metavar=f"{{{','.join(METHODS)}}}", default="auto")
    add("--degree", type=int, help="fit powers of the numeric columns up to this one")
    add("--no-intercept", dest="fit_intercept", action="store_false")
    add("--tol", type=float, help="the stop rule of gd and cg")

    add = parser.add_argument_group(
        "penalties (a number; or cv, or a list such as '0.1 1 10', to choose on held-out rows)"
    ).add_argument
    add("--ridge", type=penalty, default=0.0, help="on the squared slopes")
    add("--lasso", type=penalty, default=0.0, help="on their absolute values")
    add("--standardize", action=argparse.BooleanOptionalAction, help="per standard deviation (default: with cv)")
    add("--nonnegative", action="store_true", help="no slope below zero")
    add("--folds", type=int, metavar="N", help="score on so many folds (default with cv: 5)")
    add("--groups", nargs="+", action="extend", metavar="COL", help="keep rows that share these in one fold")

    add = parser.add_argument_group("standard errors").add_argument
    add("--cov", choices=COVARIANCES, default="classical")
    add("--lags", type=count, metavar="N", help="for --cov HAC")
    add("--cluster", nargs="+", action="extend", metavar="COL", help="cluster by one or two columns")

    add = parser.add_argument_group("many fits, written as CSV").add_argument
    add("--by", nargs="+", action="extend", metavar="COL", help="a fit for each group")
    add("--window", type=window, metavar="N", help="a fit for each row, of N rows, a time such as 30d, or all so far")
    add("--on", nargs=1, metavar="COL", help="the numbers or dates that order the rows of windows")
    add("--min-rows", type=int, metavar="N", help="a window of fewer rows gives nan")
    add("--stderr", action="store_true", help="add standard errors")
    add("-o", "--output", type=Path, metavar="CSV", help="default: standard output")

    add = parser.add_argument_group("descent (with --method gd)").add_argument
    add("--engine", choices=ENGINES)
    add("--lr", type=rate, help="a rate (default: 0.01), or auto")
    add("--momentum", type=rate, help="from 0 (default) to below 1, or auto")
    add("--schedule", choices=SCHEDULES)
    add("--n-iter", type=int, help="updates (default: 100)")
    add("--epochs", type=int, help="passes over the data")
    add("--batch-size", type=int, help="rows in each update (default: all)")
    add("--no-shuffle", dest="shuffle", action="store_const", const=False)
    add("--seed", type=int)
    add("--scale", choices=SCALES)
    add("--theta0", type=numbers, metavar="A,B,...", help="the start, intercept first")

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of the summary")
    add("--save", type=Path, metavar="MODEL", help="save the fit for fastgd predict")
    add("--plot", type=Path, metavar="PNG", help="draw the fitted curve, or predicted against actual")
    add("--gif", type=Path, metavar="GIF", help="animate a descent on one input column")


def _add_model_flags(parser: argparse.ArgumentParser, weights: str) -> None:
    _add_file_flags(parser)
    parser.add_argument("--weights", metavar="COL", help=weights)
    parser.add_argument("--missing", choices=MISSING, help="what to do with incomplete rows (default: as in the fit)")


def _require_files(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    """A list of columns takes all the words after it, so it may have swallowed the files."""
    if flags.files:
        return
    for name in _LISTS:
        items = getattr(flags, name, None)
        if isinstance(items, list) and len(items) > 1:
            parser.error(f"--{name} took {items[-1]} for a column. Put FILE before --{name}")
    parser.error("the following arguments are required: FILE")


def _require_one_kind(parser: argparse.ArgumentParser, flags: argparse.Namespace) -> None:
    """Of fit: one, or one for each group, or one for each window."""
    for name, value in vars(flags).items():
        if value == parser.get_default(name) or name in (*_FOR_ANY_FIT, *_READING, "by", "window"):
            continue
        flag, is_many = as_flag(Option(name)), flags.by or flags.window is not None
        if name in _FOR_WINDOWS and flags.window is None:
            parser.error(f"{flag} goes with --window")
        if name in _FOR_MANY and not is_many:
            parser.error(f"{flag} goes with --by or --window")
        if name not in _FOR_WINDOWS + _FOR_MANY and is_many:
            parser.error(f"{flag} is not built for --by and --window")


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="fastgd", description="Linear least squares on tables.")
    parser.add_argument("--version", action="version", version=f"fastgd {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    fit = commands.add_parser("fit", help="fit a table and print the summary")
    _add_file_flags(fit)
    _add_fit_flags(fit)

    predict = commands.add_parser("predict", help="write a saved fit's predictions as CSV")
    score = commands.add_parser("score", help="print a saved fit's R-squared and error on other rows")
    summary = commands.add_parser("summary", help="print a saved fit's summary")
    for command in (predict, score, summary):
        command.add_argument("model", type=Path, metavar="MODEL", help="a file from fastgd fit --save or Fit.save")
    for command in (score, summary):
        command.add_argument("--json", action="store_true", help="print JSON")

    _add_model_flags(predict, "the column of the new rows' weights, for --interval prediction")
    add = predict.add_argument
    add("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    add("--keep", nargs="+", action="extend", default=[], metavar="COL", help="copy these columns to the output")
    add("--interval", choices=["confidence", "prediction"], help="add bounds for the mean, or for a new observation")
    add("--unseen", choices=UNSEEN, default="raise", help="for a level that the fit has not seen (default: raise)")
    add("--alpha", type=float, default=0.05, help="the bounds have confidence 1 - ALPHA (default: 0.05)")

    _add_model_flags(score, "the column of row weights")
    score.add_argument("--target", nargs="+", default=[], metavar="COL", help="default: the model's")

    flags = parser.parse_args(argv)
    if flags.command != "summary":
        _require_files(commands.choices[flags.command], flags)
    if flags.command == "fit":
        _require_one_kind(fit, flags)
    return flags
