"""`fastgd fit` and `fastgd predict`."""

import argparse
import contextlib
import itertools
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import BadRowError, MissingValuesError
from ..features import Polynomial
from ..files import replacing
from ..fitting import DESCENT_OPTIONS, can_stream, fit
from ..frames import Frame
from ..inputs import new_schema
from ..progress import progress_bar
from ..result import Fit, load
from ..sources.accumulator import Accumulator
from ..sources.survey import all_levels, needs_survey, survey
from .layout import is_short_number
from .source import Source

_PLOT_ROWS = 20_000
_MOST_STREAMED_LEVELS = 2000  # beyond this, a sparse fit in memory costs less than a dense factor


def _each_chunk(source: Source, names: Sequence[str], use: Callable[[pa.Table], Any]) -> Iterator[Any]:
    """Map over the chunks. An error's row is counted from the start of its file, and from 1."""
    chunks = source.chunks(names)
    with progress_bar(None, None, "row") as report:
        for path, done, batch in chunks:
            try:
                yield use(pa.table(batch))
            except BadRowError as error:
                if isinstance(error, MissingValuesError):
                    later = sum(int(Frame(pa.table(rest)).incomplete([error.column]).sum()) for _, _, rest in chunks)
                    error = MissingValuesError(error.column, error.count + later, error.row)
                raise ValueError(f"{path}: {error.before}{done + error.row + 1} of the data{error.after}") from None
            report(len(batch))


def _listed(source: Source, items: list[str]) -> list[str]:
    names = [name for item in items for name in ([item] if item in source.names else item.split(","))]
    source.require(names)
    return names


def _choose_columns(source: Source, flags: argparse.Namespace) -> tuple[list[str], str]:
    """All the columns to read, and the target among them."""
    chosen, dropped = _listed(source, flags.columns), _listed(source, flags.drop)
    others = [name for name in source.names if name not in dropped and name != flags.weights]
    if not others:
        raise ValueError("--drop leaves no columns")
    target = flags.target or others[-1]
    beside = [target] + [flags.weights] * bool(flags.weights)
    source.require(beside)
    if not flags.target and target in source.text_columns:
        raise ValueError(
            f"The last column, {target!r}, is not plain numbers. Name the target with --target, or pass --decimal ,"
        )
    inputs = [name for name in chosen or others if name not in beside + dropped]
    for name in set(inputs) & set(source.unnamed) - set(chosen):
        raise ValueError(
            f"{name} has no name in the header, so it may be a row index. Pass --drop {name}, or list it in --columns"
        )
    return list(dict.fromkeys(inputs + beside)), target


def _find_levels(source: Source, names: list[str], target: str, flags: argparse.Namespace) -> dict[str, list[Any]]:
    declared = _listed(source, flags.categorical)
    numeric = [name for name in declared if name not in source.text_columns]
    source.text_columns |= set(declared)  # as numbers, long codes would be rounded together
    if not needs_survey(source.empty(names), target, flags.weights, declared):
        return {}
    schema = new_schema(None, flags.missing)

    def levels() -> dict[str, list[Any]]:
        return all_levels(
            _each_chunk(source, names, lambda table: survey(schema, table, target, flags.weights, declared))
        )

    found = levels()
    short = {name for name in numeric if _are_plain_numbers(found.get(name, []))}
    source.text_columns -= short
    return levels() if short else found


def _are_plain_numbers(levels: list[Any]) -> bool:
    """Whether levels can be read as numbers, and so be ordered as such, without any two merging."""
    texts = [level for level in levels if isinstance(level, str)]
    return all(map(is_short_number, texts)) and len(set(map(float, texts))) == len(texts)


def _fit(source: Source, names: list[str], target: str, flags: argparse.Namespace) -> Fit:
    descent: dict[str, Any] = {name: getattr(flags, name, None) for name in (*DESCENT_OPTIONS, "tol")} | {
        "history": bool(flags.gif)
    }
    reading: dict[str, Any] = {
        "features": None if flags.degree is None else Polynomial(flags.degree),
        "categorical": (levels := _find_levels(source, names, target, flags)),
        "missing": flags.missing,
        "method": flags.method,
    }
    model = {"ridge": flags.ridge, "fit_intercept": flags.fit_intercept}

    if source.is_small or not can_stream(reading | descent) or sum(map(len, levels.values())) > _MOST_STREAMED_LEVELS:
        try:  # in memory, where a fit can be refined
            return fit(_rows(source, names), target, sample_weight=flags.weights, **reading, **model, **descent)
        except BadRowError as error:
            place = "the data" if len(source.files) == 1 else "all the files together"
            raise ValueError(f"{error.before}{error.row + 1} of {place}{error.after}") from None
    accumulator = Accumulator(**reading)
    for _ in _each_chunk(source, names, lambda table: accumulator.update(table, target, flags.weights)):
        pass
    return accumulator.fit(**model)


def _rows(source: Source, names: list[str], share: float = 1.0) -> pa.Table:
    """All the rows, or a random share of them."""
    generator = np.random.default_rng(0)
    parts = _each_chunk(
        source, names, lambda table: table if share >= 1 else table.filter(generator.random(len(table)) < share)
    )
    return pa.concat_tables([source.empty(names), *parts], promote_options="permissive")


def _refuse_to_overwrite(outputs: Sequence[Path | None], inputs: Sequence[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ValueError(f"{path} is also an input or another output, and would be overwritten")
        taken.add(path.resolve())


def run_fit(flags: argparse.Namespace) -> None:
    if flags.gif and flags.method != "gd":
        raise ValueError("--gif animates a descent. Add --method gd")
    source = Source(flags)
    outputs = flags.save, flags.plot, flags.gif
    _refuse_to_overwrite(outputs, [file.path for file in source.files])
    names, target = _choose_columns(source, flags)
    with contextlib.ExitStack() as stack:  # no output is replaced unless all succeed
        model, picture, gif = (path and stack.enter_context(replacing(path)) for path in outputs)
        result = _fit(source, names, target, flags)
        if model:
            result.save(model)
        if picture or gif:
            from .. import plot
        if picture:
            draw = plot.line if len(result.input_names or ()) == 1 and not result.levels else plot.predicted
            ax = draw(result, _rows(source, names, _PLOT_ROWS / result.n_rows), target)
            ax.figure.savefig(picture, dpi=150, format=picture.suffix[1:] or "png")
        if gif:
            plot.animate(result, _rows(source, names), target, gif, sample_weight=flags.weights)
    print(json.dumps(result.to_dict(), indent=2) if flags.json else result.summary())


def run_predict(flags: argparse.Namespace) -> None:
    model, source = load(flags.model), Source(flags)
    _refuse_to_overwrite([flags.output], [flags.model, *(file.path for file in source.files)])
    wanted = list(model.input_names or source.names)
    names = source.names if not source.has_header and len(source.names) == len(wanted) else wanted
    source.require(names)
    text = {name for name, levels in model.levels.items() if any(isinstance(level, str) for level in levels)}
    source.text_columns = {name for name, meant in zip(names, wanted, strict=True) if meant in text}
    # The prefix also keeps a spreadsheet from reading a name as a formula.
    schema = pa.schema([(f"predicted_{name}", pa.float64()) for name in model.target_names])

    def predict(table: pa.Table) -> pa.Table:
        values = model.predict(table.rename_columns(wanted)).reshape(len(table), -1)
        return pa.Table.from_arrays(list(values.T), schema=schema)

    tables = _each_chunk(source, names, predict)
    first = list(itertools.islice(tables, 1))  # most errors come before anything is written
    with contextlib.ExitStack() as stack:
        sink = str(stack.enter_context(replacing(flags.output))) if flags.output else sys.stdout.buffer
        writer = stack.enter_context(pyarrow.csv.CSVWriter(sink, schema))
        for table in itertools.chain(first, tables):
            writer.write_table(table)
