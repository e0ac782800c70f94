"""Read the arguments of a fit in three steps: gather them, learn an encoder if there is none yet, and encode."""

import functools
import itertools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.design import as_design, library_of
from ..core.problem import Problem
from ..support.checks import gaps, real_array
from .audit import Audit
from .beside import Beside, as_matrix, as_vector, read_beside, require_same_index
from .encoder import Encoder
from .foreign import as_native, is_table
from .from_array import ArrayInputs
from .log_weights import sum_of_logs
from .recipe import Recipe
from .rows import Rows

if TYPE_CHECKING:
    from .formula.inputs import FormulaInputs
    from .formula.learning import Evidence
    from .formula.model import Formula
    from .from_table import TableInputs
    from .table import Table
    from .text import Text

type Inputs = ArrayInputs | TableInputs
type AnyInputs = Inputs | FormulaInputs
_NOTHING_TO_JUDGE = Audit()


class Data(NamedTuple):
    """The arguments as the caller gave them: all of the rows, or a chunk. `labels` go by their option's name."""

    X: Any
    y: Any
    weights: Any = None
    labels: Mapping[str, Any] = {}


class Encoded(NamedTuple):
    """A problem, which may be empty; which of the caller's rows it leaves out; and what is yet to be judged.

    `label_columns` are those of each option, with the skipped rows too.
    """

    encoder: Encoder
    problem: Problem
    skipped: np.ndarray | None
    audit: Audit
    label_columns: Mapping[str, list[Any]] = {}


def in_memory(*values: Any) -> tuple[Any, ...]:
    """Compute any Dask collections, together, where a caller has no chunked route."""
    if any(library_of(value) == "dask" for value in values):
        from .lazy import computed_together

        return computed_together(*values)
    return values


def table_of(X: Any, expected: list[str] | None, unnamed: str = "x0") -> Table | None:
    if not is_table(X):
        return None
    from .table import Table

    return Table(X, unnamed, expected)


def table_inputs(table: Table, columns: list[str] | None, taken: Collection[str] = ()) -> Inputs:
    from .from_table import TableInputs, input_columns

    return TableInputs(table, columns or input_columns(table, taken))


def _label_columns(X: Any, table: Table | None, labels: Mapping[str, Any], n_rows: int) -> dict[str, list[Any]]:
    if not labels:
        return {}
    from .labels import label_columns

    return {option: label_columns(X, table, option, value, n_rows) for option, value in labels.items()}


def _with_skipped(rows: Rows, inputs: AnyInputs, drop_missing: bool, categorical: Collection[str]) -> Rows:
    skipped = inputs.incomplete() | gaps(rows.y, rows.weights) if drop_missing else None
    if skipped is not None:
        for column in itertools.chain(*rows.labels.values()):
            skipped |= column.incomplete()
    n_dropped = 0 if skipped is None else int(np.count_nonzero(skipped))
    # Weightless rows must not bring levels.
    if rows.weights is not None and (rows.labels or inputs.has_levels(categorical)):
        skipped = rows.weights == 0 if skipped is None else skipped | (rows.weights == 0)
    return rows._replace(skipped=skipped, n_dropped=n_dropped) if skipped is not None and skipped.any() else rows


def _gather(
    data: Data,
    drop_missing: bool,
    categorical: Collection[str],
    columns: list[str] | None = None,
    targets: list[str] | None = None,
) -> tuple[Inputs, Rows]:
    """`columns` and `targets` are the names to look for, where those are known."""
    X, y, weights, _ = data
    if not (type(X) is np.ndarray and type(y) is np.ndarray and (weights is None or type(weights) is np.ndarray)):
        X, y, weights = map(as_native, in_memory(X, y, weights), ("X", "y", "sample_weight"), strict=True)
        require_same_index(y, "y", weights, "sample_weight")
    table = table_of(X, columns)
    target = read_beside(X, table, y, "y", drop_missing, targets)
    weight = None if weights is None else read_beside(X, table, weights, "sample_weight", drop_missing)

    inputs: Inputs
    if table:
        taken = [name for beside in (target, weight) if beside and beside.table is table for name in beside.names or ()]
        if columns and target.table is table and (both := set(target.names or ()) & set(columns)):
            raise ValueError(f"{both.pop()!r} is an input of this fit, so it cannot be the target")
        labels = _label_columns(X, table, data.labels, table.n_rows)
        labelling = (column.name for column in itertools.chain(*labels.values()) if column.source is table)
        inputs = table_inputs(table, columns, taken + [name for name in labelling if name not in categorical])
    else:
        inputs = ArrayInputs(X, drop_missing)
        labels = _label_columns(X, None, data.labels, inputs.n_rows) if data.labels else {}
    n_rows = inputs.n_rows
    rows = Rows(target, weight, as_matrix(target.values, n_rows), as_vector(weight.values, n_rows) if weight else None)
    return inputs, _with_skipped(rows._replace(labels=labels) if labels else rows, inputs, drop_missing, categorical)


def _gather_for_formula(recipe: Recipe, data: Data) -> tuple[FormulaInputs, Rows]:
    """Unless y is given, the rows have no targets yet, since the left side may have to learn from them first."""
    from .formula.inputs import FormulaInputs
    from .formula.learning import bound

    assert recipe.formula
    X, y, weights = map(
        as_native, in_memory(data.X, data.y, data.weights), ("The table", "y", "sample_weight"), strict=True
    )
    if not (table := table_of(X, recipe.formula.columns)):
        raise TypeError(f"A formula needs a pandas, Polars, Arrow or Dask table, not {type(X).__name__}")
    weight = None if weights is None else read_beside(X, table, weights, "sample_weight", recipe.drop_missing)
    labels = _label_columns(X, table, data.labels, table.n_rows)
    taken = [column.name for column in itertools.chain(*labels.values()) if column.source is table]
    taken += weight.names or [] if weight and weight.table is table else []
    inputs = FormulaInputs(table, bound(recipe, table, taken), recipe.drop_missing, reads_targets=y is None)
    if y is None:
        matrix = np.empty((table.n_rows, 0))
        target = Beside(matrix, matrix)
    else:
        target = read_beside(X, table, y, "y", recipe.drop_missing, inputs.formula.target_names)
        matrix = as_matrix(target.values, table.n_rows)
        inputs.require_scale_of_targets(matrix)
    rows = Rows(target, weight, matrix, as_vector(weight.values, table.n_rows) if weight else None, labels=labels)
    return inputs, _with_skipped(rows, inputs, recipe.drop_missing, ())


def bound_formula(recipe: Recipe, sample: Data) -> Formula:
    """The recipe's formula, knowing the columns and dtypes of a table that comes in chunks."""
    return _gather_for_formula(recipe, sample)[0].formula


def formula_evidence(recipe: Recipe, chunk: Data) -> Evidence:
    """What a chunk tells of all that the recipe's formula can learn next."""
    inputs, rows = _gather_for_formula(recipe, chunk)
    return inputs.evidence(recipe, inputs.formula, rows)


def _encode(encoder: Encoder, inputs: AnyInputs, rows: Rows, texts: Mapping[str, Text]) -> Encoded:
    design = encoder.mapped(inputs.design(encoder, rows.skipped, rows.named()))
    if (row := rows.first_used()) is not None:
        audit = Audit(inputs.n_rows, rows.n_dropped, inputs.suspects(encoder, rows, row), texts=texts)
    else:
        audit = rows.audit_of_none(inputs.gap_counts()) if rows.n_dropped else Audit(inputs.n_rows)
    sorting = {option: columns for option, columns in rows.labels.items() if option != "on"}  # which only orders rows
    labels = {option: [column.labels(rows.skipped) for column in columns] for option, columns in sorting.items()}
    problem = Problem(design, rows.kept(rows.y), None if rows.weights is None else rows.kept(rows.weights), labels)
    return Encoded(
        encoder, problem, rows.skipped, audit._replace(log_weights=sum_of_logs(problem.weights)), rows.labels
    )


def encode(encoder: Encoder, data: Data) -> Encoded:
    """Read the data as those were read from which the encoder was learnt."""
    if encoder.formula:
        made, rows = _gather_for_formula(Recipe(drop_missing=encoder.drop_missing, formula=encoder.formula), data)
        return _encode(encoder, made, made.with_targets(rows) if data.y is None else rows, {})
    if data.y is None:
        raise TypeError("y is missing. Only the fit of a formula can find it in X")
    inputs, rows = _gather(data, encoder.drop_missing, encoder.coded_levels(), encoder.columns, encoder.targets)
    return _encode(encoder, inputs, rows, {})


def learn_and_encode(recipe: Recipe, data: Data) -> Encoded:
    """For a first chunk. Its audit is to be judged together with those of the others."""
    if recipe.formula:
        made, rows = _gather_for_formula(recipe, data)
        return _encode(made.learn_from(recipe, rows), made, made.with_targets(rows), {})
    inputs, rows = _gather(data, recipe.drop_missing, recipe.declared)
    encoder, texts = inputs.learn(recipe, rows.skipped)
    if not encoder.n_inputs:
        raise ValueError("X has no columns")
    encoder = encoder._replace(flat=rows.target.values.ndim == 1, targets=rows.target.names)
    return _encode(encoder, inputs, rows, texts)


@functools.lru_cache(maxsize=64)
def _plain_encoder(n_inputs: int, flat: bool) -> Encoder:
    return Encoder(n_inputs, flat)


def _is_floats(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind == "f" and value.size > 0


def read_all(recipe: Recipe, data: Data) -> Encoded:
    """`learn_and_encode` for all of the rows, which are judged at once."""
    X, y, weights, labels = data
    has_options = labels or recipe.features or recipe.drop_missing or recipe.categorical or recipe.absorb
    if not has_options and weights is None and _is_floats(X) and _is_floats(y):  # nothing to learn or to judge
        design = as_design(X)
        problem = Problem(design, as_matrix(real_array(y, "y"), design.shape[0]), None)
        return Encoded(_plain_encoder(design.shape[1], y.ndim == 1), problem, None, _NOTHING_TO_JUDGE)
    encoded = learn_and_encode(recipe, data)
    encoded.audit.require_fit_to_learn_from()
    encoded.problem.require_rows()
    return encoded
