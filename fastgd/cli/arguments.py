"""The flags."""

import argparse
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..descent.options import ENGINES
from ..fitting import METHODS

MISSING_MARKS = "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastgd: error: {message}. See {self.prog} --help\n")


def rate(text: str) -> float | str:
    return text if text == "auto" else float(text)


def numbers(text: str) -> list[float]:
    return [float(item) for item in text.split(",")]


def _add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="text, gzip or Parquet files, or a folder")
    add = parser.add_argument_group("reading text files").add_argument
    add("--delimiter", help="one character, 'tab' or 'whitespace' (default: detected)")
    add(
        "--decimal",
        choices=[".", ","],
        default=".",
        metavar="MARK",
        help="the decimal mark, . (default) or ,",
    )
    add(
        "--na",
        action="append",
        metavar="TEXT",
        help=f"marks a missing value, instead of {' '.join(MISSING_MARKS)}; may be repeated",
    )
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--skip", type=int, metavar="N", help="lines above the table (default: detected)")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a row names the columns; if not, they are column0, column1, ...",
    )


def _add_fit_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("columns (lists take spaces or commas)").add_argument
    add("--target", metavar="COL", help="the column to predict (default: the last)")
    for name, meaning in (
        ("columns", "use only these inputs"),
        ("drop", "leave these out"),
        ("categorical", "one-hot encode these"),
    ):
        add(f"--{name}", nargs="+", action="extend", default=[], metavar="COL", help=meaning)
    add("--weights", metavar="COL", help="the column of row weights")
    add(
        "--missing",
        choices=["raise", "drop"],
        default="raise",
        help="what to do with incomplete rows (default: raise)",
    )

    add = parser.add_argument_group("model").add_argument
    add("--method", choices=METHODS, default="auto")
    add("--degree", type=int, help="fit powers of the numeric columns up to this one")
    add("--ridge", type=float, default=0.0, help="the penalty on the squared slopes")
    add("--no-intercept", dest="fit_intercept", action="store_false")
    add("--tol", type=float, help="the stop rule of gd and cg")

    add = parser.add_argument_group("descent (with --method gd)").add_argument
    add("--engine", choices=ENGINES)
    add("--lr", type=rate, help="a rate (default: 0.01), or auto")
    add("--schedule", choices=["constant", "inverse"])
    add("--n-iter", type=int, help="updates (default: 100)")
    add("--epochs", type=int, help="passes over the data")
    add("--batch-size", type=int, help="rows in each update (default: all)")
    add("--no-shuffle", dest="shuffle", action="store_const", const=False)
    add("--seed", type=int)
    add("--scale", choices=["standard", "range"])
    add("--theta0", type=numbers, metavar="A,B,...", help="the start, intercept first")

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of the summary")
    add("--save", type=Path, metavar="MODEL", help="save the fit for fastgd predict")
    add("--plot", type=Path, metavar="PNG", help="draw the fitted curve, or predicted against actual")
    add("--gif", type=Path, metavar="GIF", help="animate a descent on one input column")


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="fastgd", description="Linear least squares on tables.")
    parser.add_argument("--version", action="version", version=f"fastgd {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    fit = commands.add_parser("fit", help="fit a table and print the summary")
    _add_file_flags(fit)
    _add_fit_flags(fit)

    predict = commands.add_parser("predict", help="write a saved fit's predictions as CSV")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a file from fastgd fit --save, or from Fit.save")
    _add_file_flags(predict)
    predict.add_argument("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    return parser.parse_args(argv)
