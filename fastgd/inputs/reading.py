"""Read the caller's X, y and weights: as a problem to fit, or as rows to predict."""

from typing import Any

import numpy as np

from ..core.design import Dense, Design, as_design, library_of, original_cells
from ..core.problem import Problem
from ..errors import BadRowError
from ..support.checks import choice, gaps, masked_as_nan, real_array, require_finite
from ..support.choices import MISSING
from .audit import Audit
from .encoder import Schema
from .evidence import Beside, Rows, audit_array
from .features import FeatureMap
from .foreign import as_native


def _is_table(value: Any) -> bool:
    if type(value) is np.ndarray or library_of(value) not in ("pandas", "polars", "pyarrow"):
        return False
    from .frames import is_table

    return is_table(value)


def _checked_shapes(n_rows: int, y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """y as a matrix and the weights as a vector."""
    if y.ndim not in (1, 2) or y.shape[1:] == (0,):
        raise ValueError(f"y must be a vector, or a matrix with a column for each target, but has shape {y.shape}")
    if len(y) != n_rows:
        hint = ". If X came from transform(x), which reads a 1-D array as one sample, use transform(x[:, None])"
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}{hint if n_rows % max(len(y), 1) < 2 else ''}")
    if weights is not None:
        if weights.shape not in ((), (n_rows,), (n_rows, 1)):
            raise ValueError(
                f"sample_weight must have one value for each of the {n_rows} rows, not shape {weights.shape}"
            )
        weights = np.broadcast_to(weights.reshape(-1), n_rows)
    return y[:, None] if y.ndim == 1 else y, weights


def _incomplete(design: Design, *others: np.ndarray | None) -> np.ndarray:
    if not isinstance(design, Dense):
        raise ValueError('missing="drop" needs a table or a dense array, but X is sparse')
    return gaps(*design.parts, *others)


def _without(design: Any, skipped: np.ndarray | None) -> Design:
    return as_design(design.parts[0][~skipped]) if skipped is not None and skipped.any() else design


def _require_width(schema: Schema, design: Design, is_table: bool) -> None:
    if schema.levels and not is_table:
        raise ValueError(
            f"The fit has categorical columns, so X must be a table with {', '.join(map(repr, schema.levels))}"
        )
    if not schema.levels and design.shape[1] != schema.n_inputs:
        raise ValueError(f"X has {design.shape[1]} columns, but the fit was made with {schema.n_inputs}")


def _boolean_columns(X: Any, n_columns: int) -> list[str]:
    """The names of an array-like's columns of booleans."""
    dtype = getattr(X, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return [f"x{j}" for j in range(n_columns)] if dtype.kind == "b" else []
    columns = enumerate(original_cells(X).T)
    return [f"x{j}" for j, cells in columns if all(isinstance(cell, bool | np.bool_ | None) for cell in cells)]


def _booleans_last(schema: Schema, design: Any) -> Design:
    """Columns that came by position, in the order that the feature map needs."""
    if not schema.booleans or schema.ordered_columns() == schema.input_names():
        return design
    places = {name: j for j, name in enumerate(schema.input_names())}
    return design.reordered([places[name] for name in schema.ordered_columns()])


def new_schema(features: Any, missing: Any) -> Schema:
    """A schema that has seen no data yet."""
    if features is not None and not isinstance(features, FeatureMap):
        raise TypeError(f"features must be a Polynomial or a GaussianBasis, not {features!r:.60}")
    return Schema(-1, True, features, missing != "raise" and choice(missing, "missing", MISSING) == "drop")


def _computed(*values: Any) -> tuple[Any, ...]:
    """Bring Dask collections into memory together, where a caller has no chunked route."""
    if any(library_of(value) == "dask" for value in values):
        from .lazy import computed_together

        return computed_together(*values)
    return values


def _frame_of(X: Any, expected: list[str] | None = None) -> Any:
    if not _is_table(X):
        return None
    from .frames import Frame

    return Frame(X, expected=expected)


def _read_beside(
    schema: Schema, X: Any, frame: Any, value: Any, argument: str, expected: list[str] | None = None
) -> Beside:
    if frame or _is_table(value):
        from . import tables

        if _is_table(value) or tables.named_columns(value):
            return Beside(*tables.read_beside(X, frame, value, argument, expected))
    if isinstance(value, str):
        raise TypeError(f"{argument} is the column name {value!r:.60}, but X is not a data frame")
    return Beside(real_array(masked_as_nan(value, argument) if schema.drop_missing else value, argument), None, value)


def _read_table(
    schema: Schema, frame: Any, target: Beside, weight: Beside | None, categorical: Any, intercept: bool
) -> tuple[Schema, Design, Rows, Audit]:
    from . import tables

    taken = [name for beside in (target, weight) if beside and beside.source is frame for name in beside.names or ()]
    columns = schema.columns or tables.input_columns(frame, taken, None)
    for name in set(target.names or ()) & set(columns) if target.source is frame else ():
        raise ValueError(f"{name!r} is an input of this fit, so it cannot be the target")
    y, weights = _checked_shapes(frame.n_rows, target.values, weight.values if weight else None)
    rows = tables.rows_to_fit(schema, frame, columns, y, weights, categorical)
    texts: dict[str, Any] = {}
    if schema.is_new:
        schema = schema._replace(flat=target.values.ndim == 1, targets=target.names)
        schema, texts = tables.learn_columns(schema, frame, columns, rows.skipped, categorical)
        schema = schema if intercept else schema.without_intercept()
    design = frame.design(schema, schema.ordered_columns() if schema.columns else columns, rows.skipped)
    _require_width(schema, design, is_table=True)
    audit = tables.audit_table(schema, frame, columns, target, weight, rows)._replace(texts=texts)
    return schema, design if schema.columns else _booleans_last(schema, design), rows, audit


def _read_array(schema: Schema, X: Any, target: Beside, weight: Beside | None) -> tuple[Schema, Design, Rows, Audit]:
    design = as_design(masked_as_nan(X, "X") if schema.drop_missing else X)
    y, weights = _checked_shapes(design.shape[0], target.values, weight.values if weight else None)
    rows = Rows(y, weights)
    if schema.drop_missing:
        skipped = _incomplete(design, y, weights)
        rows = Rows(y, weights, skipped, int(skipped.sum()))
    if schema.is_new:
        width = design.shape[1]
        schema = Schema(width, target.values.ndim == 1, schema.features, schema.drop_missing, targets=target.names)
        schema = schema.with_booleans(_boolean_columns(X, width)) if schema.features else schema
    else:
        _require_width(schema, design, is_table=False)
    audit = audit_array(X, design, target, weight, rows)
    return schema, _booleans_last(schema, _without(design, rows.skipped)), rows, audit


def read_chunk(
    schema: Schema,
    X: Any,
    y: Any,
    weights: Any,
    categorical: Any = None,
    intercept: bool = True,
) -> tuple[Schema, Problem, Audit]:
    """The schema, learnt from the data if it is new; the problem, which may be empty; and what is yet to be judged."""
    frame = None
    if not (type(X) is np.ndarray and type(y) is np.ndarray and (weights is None or type(weights) is np.ndarray)):
        X, y, weights = map(as_native, _computed(X, y, weights), ("X", "y", "sample_weight"))
        frame = _frame_of(X, schema.columns)
    target = _read_beside(schema, X, frame, y, "y", schema.targets)
    weight = None if weights is None else _read_beside(schema, X, frame, weights, "sample_weight")
    if target.names and weight and weight.names:
        from .tables import require_same_index

        require_same_index(y, "y", weights, "sample_weight")

    if frame:
        schema, design, rows, audit = _read_table(schema, frame, target, weight, categorical, intercept)
    elif categorical is not None and schema.is_new:
        raise ValueError("categorical= names columns, so X must be a data frame")
    else:
        schema, design, rows, audit = _read_array(schema, X, target, weight)
    if schema.n_inputs == 0:
        raise ValueError("X has no columns")

    y, weights = rows.y, rows.weights
    if rows.skipped is not None and design.shape[0] < len(y):
        y, weights = y[~rows.skipped], None if weights is None else weights[~rows.skipped]
    if target.names:
        design.named = [*design.named, *zip(target.names, y.T, strict=True)]
    if weight and weight.names:
        design.named = [*design.named, (weight.names[0], weights)]
    return schema, Problem(schema.mapped(design), y, weights), audit


def _is_floats(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind == "f" and value.size > 0


def read_problem(
    schema: Schema,
    X: Any,
    y: Any,
    weights: Any,
    categorical: Any = None,
    intercept: bool = True,
) -> tuple[Schema, Problem, int]:
    """`read_chunk` for all of the data, which is judged at once. The last result counts the dropped rows."""
    has_options = schema.features or schema.drop_missing or weights is not None or categorical is not None
    if schema.is_new and not has_options and _is_floats(X) and _is_floats(y):  # nothing to learn or to judge
        design = as_design(X)
        targets, _ = _checked_shapes(design.shape[0], real_array(y, "y"), None)
        return Schema(design.shape[1], flat=y.ndim == 1), Problem(design, targets, None), 0
    learnt, problem, audit = read_chunk(schema, X, y, weights, categorical, intercept)
    if schema.is_new:
        audit.require_fit_to_learn_from()
    else:
        audit.require_complete_rows()
    return learnt, problem, audit.n_dropped


def _as_rows(schema: Schema, X: Any) -> tuple[Any, bool]:
    """X, turned if it is a series that stands for one row; and whether it is."""
    X = as_native(X, "X")
    if _is_table(X):
        from .tables import is_one_row

        if is_one_row(schema, X):
            return X.to_frame().T.infer_objects() if library_of(X) == "pandas" else np.asarray(X)[None], True
    return X, False


def read_rows(schema: Schema, X: Any) -> tuple[Design, np.ndarray | None, bool]:
    """The design of rows to predict; which rows it leaves out as incomplete; and whether X was a single row."""
    X, single = _as_rows(schema, X)
    skipped = None
    if is_table := _is_table(X):
        from .tables import prediction_design

        design, skipped = prediction_design(schema, X)
    elif schema.levels:
        design = Dense([], 0)
    else:
        X = X if library_of(X) == "scipy" else real_array(masked_as_nan(X, "X") if schema.drop_missing else X, "X")
        single = single or X.ndim == 0 or (X.ndim == 1 and schema.n_inputs > 1)
        design = as_design(X.reshape((1, -1)) if single else X)
        skipped = _incomplete(design) if schema.drop_missing else None
        design = _without(design, skipped)
    _require_width(schema, design, is_table)
    if not (is_table and schema.columns):
        design = _booleans_last(schema, design)
    return schema.mapped(design), skipped if schema.drop_missing else None, single


def prediction_weights(schema: Schema, X: Any, sample_weight: Any) -> np.ndarray | None:
    """The weights of rows to predict, by the rules of a fit. With missing="drop", a missing one is NaN."""
    if sample_weight is None:
        return None
    X, _ = _as_rows(schema, X)
    value = as_native(_computed(sample_weight)[0], "sample_weight")
    weights = _read_beside(schema, X, _frame_of(X), value, "sample_weight").values
    if not schema.drop_missing:
        require_finite(np.atleast_1d(weights), "sample_weight")
    return weights[:, 0] if weights.shape[1:] == (1,) else weights


def require_finite_result(result: np.ndarray, design: Design) -> None:
    """Bad input shows in the product, so X is searched only then."""
    if not np.isfinite(result).all():
        design.require_finite()
        raise BadRowError("The prediction overflows float64 at row ", np.argwhere(~np.isfinite(result))[0, 0])
