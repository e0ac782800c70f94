"""`fastgd predict`, `score` and `summary`: use a saved model."""

import argparse
import itertools
import json
import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ..errors import BadRowError
from ..inputs.reading import Data
from ..results.fit import Fit, load, with_encoder
from ..support.names import matching
from .arguments import dialect_of
from .faults import Job, listing_all_faults
from .output import as_spreadsheet_text, number_column, refuse_to_overwrite, show, show_left_out, write_csv
from .passes import Passes, at_place, require_read
from .reading.chunk import Chunk
from .reading.source import Source

_EXACT_UP_TO = 2**53


def _model(flags: argparse.Namespace) -> Fit:
    model = load(flags.model)
    encoder = model.record.encoder._replace(drop_missing=flags.missing == "drop")
    return with_encoder(model, encoder) if flags.missing else model


def _matched(source: Source, model: Fit, targets: list[str], others: list[str]) -> dict[str, str]:
    """The file's column for each of the model's inputs and for `targets`. `others` have another use."""
    if model.input_names is None:  # a fit of arrays takes the columns in their order
        named = source.find(targets) if len(matching(targets, source.columns)) == len(targets) else []
        columns = [name for name in source.columns if name not in others + named]
        if len(columns) != model.record.encoder.n_inputs + len(targets) - len(
            named
        ):  # then the kept columns are inputs too
            columns = [name for name in source.columns if name not in named]
        split = len(columns) - len(targets) + len(named)
        return {name: name for name in columns[:split]} | dict(zip(targets, named or columns[split:], strict=True))
    wanted = [*model.input_names, *targets]
    lacks_names = not targets or len(matching(wanted, source.columns)) < len(wanted)
    if not source.has_header and len(source.columns) == len(wanted) and lacks_names:
        return dict(zip(wanted, source.columns, strict=True))
    return dict(zip(wanted, source.find(wanted), strict=True))


def _type_for(levels: Sequence[object], found: pl.DataType, source: Source) -> pl.DataType:
    """A column is read as the model knows it, whatever its first cells look like."""
    if any(isinstance(level, str) for level in levels):
        return pl.String() if source.is_text or found.is_numeric() else found
    if any(isinstance(level, int) and abs(level) > _EXACT_UP_TO for level in levels):
        return pl.Int128()
    return pl.Float64() if source.is_text and found != pl.Boolean else found


def _types(source: Source, model: Fit, columns: dict[str, str], weights: list[str]) -> dict[str, pl.DataType]:
    encoder = model.record.encoder
    levels = encoder.formula.known_values() if encoder.formula else encoder.coded_levels()
    inputs = {found: _type_for(levels.get(name, ()), source.types[found], source) for name, found in columns.items()}
    return dict.fromkeys(weights, pl.Float64()) | inputs


def _renamed(table: pl.DataFrame, columns: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({name: table[found] for name, found in columns.items()})


def run_predict(flags: argparse.Namespace) -> None:
    model, source = _model(flags), Source(flags.files, dialect_of(flags))
    refuse_to_overwrite([flags.output], [flags.model, *(file.path for file in source.files)])
    if flags.interval and model.no_inference:
        raise ValueError(f"This fit has no intervals: {model.no_inference}")
    kept = list(dict.fromkeys(source.listed(flags.keep)))
    weights = source.find([flags.weights]) if flags.weights else []
    columns = _matched(source, model, [], kept + weights)
    types = _types(source, model, columns, weights)
    # The prefixes also keep a spreadsheet from reading a name as a formula.
    prefixes = ("predicted", "lower", "upper") if flags.interval else ("predicted",)
    names = [f"{prefix}_{target}" for prefix in prefixes for target in model.target_names]
    if taken := set(kept) & set(names):
        raise ValueError(f"--keep {taken.pop()} would give the output two columns of that name")

    def predicted(chunk: Chunk) -> pl.DataFrame:
        try:
            table = require_read(chunk)
            options = {"interval": flags.interval, "alpha": flags.alpha, "unseen": flags.unseen}
            result = model.predict(
                _renamed(table, columns), sample_weight=table[weights[0]] if weights else None, **options
            )
        except BadRowError as error:
            raise at_place(error, source.place_in(chunk, error.row)) from None
        values = np.column_stack(result if flags.interval else [result])
        return pl.DataFrame([*map(as_spreadsheet_text, chunk.cells), *map(number_column, names, values.T, strict=True)])

    job = Job(source, types, model.record.encoder.drop_missing, keep_empty_rows=True)
    with listing_all_faults(job):
        tables = map(predicted, source.chunks(types, kept, keep_empty_rows=True))
        first = list(itertools.islice(tables, 1))  # most errors come before anything is written
        write_csv(kept + names, itertools.chain(first, tables), flags.output)
    for file in source.text_files:
        if file.left_out:
            print(f"fastgd: {file.path}: left out {' and '.join(file.left_out)}", file=sys.stderr)


def _scored_columns(
    source: Source, model: Fit, renamed: list[str], weights: list[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The file's column for each input, and for each target, which --target may have `renamed`."""
    formula = model.record.encoder.formula
    own = [name for name in formula.outputs if name not in formula.inputs] if formula else list(model.target_names)
    targets = renamed or own
    if len(targets) != len(own):
        raise ValueError(f"The model has {len(own)} targets, but --target names {len(targets)}")
    source.find(renamed)
    columns = _matched(source, model, targets, weights)
    inputs = {name: found for name, found in columns.items() if name not in targets}
    return inputs, dict(zip(own, (columns[name] for name in targets), strict=True))


def run_score(flags: argparse.Namespace) -> None:
    model, source = _model(flags), Source(flags.files, dialect_of(flags))
    weights = source.find([flags.weights]) if flags.weights else []
    inputs, outputs = _scored_columns(source, model, flags.target, weights)
    targets = list(model.target_names) if model.formula else flags.target or list(model.target_names)
    passes = Passes(source, _types(source, model, inputs, weights) | _types(source, model, outputs, []))

    def chunks() -> Iterator[Data]:
        for table in passes:
            row_weights = table[weights[0]] if weights else None
            if model.formula:
                yield Data(_renamed(table, inputs | outputs), None, row_weights)
            else:
                yield Data(_renamed(table, inputs), _renamed(table, outputs), row_weights)

    with listing_all_faults(Job(source, passes.types, model.record.encoder.drop_missing)), passes.locating_errors():
        score = model.predictor.score(chunks())
    left_out = source.left_out(list(passes.types))
    if flags.json:
        figures = {"r2": score.r2, "mse": score.mse, "rmse": np.sqrt(score.mse)}
        by_name = {name: values.tolist() if len(targets) > 1 else values.item() for name, values in figures.items()}
        counts = {"n_rows": score.n_rows, "n_dropped": score.n_dropped, "left_out": left_out}
        show(json.dumps({"targets": targets, **by_name, **counts}, indent=2))
        return
    dropped = f" ({score.n_dropped} more dropped for missing values)" if score.n_dropped else ""
    for target, r2, mse in zip(targets, score.r2, score.mse, strict=True):
        show(
            f"Score of {target} on {score.n_rows} rows{dropped}: R² {r2:.6f}, MSE {mse:.6g}, RMSE {math.sqrt(mse):.6g}"
        )
    show_left_out(left_out)


def run_summary(flags: argparse.Namespace) -> None:
    model = load(flags.model)
    show(json.dumps(model.to_dict(), indent=2) if flags.json else model.summary())
