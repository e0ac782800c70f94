"""Read the caller's X, y and weights: as a problem to fit, or as rows to predict."""

from typing import Any

import numpy as np

from .checks import choice, gaps, real_array
from .design import Dense, Design, as_design, library_of
from .errors import BadRowError
from .features import FeatureMap
from .problem import Problem
from .schema import Schema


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


def _without_gaps(design: Design, *others: np.ndarray | None) -> tuple[Design, np.ndarray]:
    if not isinstance(design, Dense):
        raise ValueError('missing="drop" needs a table or a dense array, but X is sparse')
    skipped = gaps(*design.parts, *others)
    return as_design(design.parts[0][~skipped]) if skipped.any() else design, skipped


def _require_width(schema: Schema, design: Design, is_table: bool) -> None:
    if schema.levels and not is_table:
        raise ValueError(
            f"The fit has categorical columns, so X must be a table with {', '.join(map(repr, schema.levels))}"
        )
    if not schema.levels and design.shape[1] != schema.n_inputs:
        raise ValueError(f"X has {design.shape[1]} columns, but the fit was made with {schema.n_inputs}")


def new_schema(features: Any, missing: Any) -> Schema:
    """A schema that has seen no data yet."""
    if features is not None and not isinstance(features, FeatureMap):
        raise TypeError(f"features must be a Polynomial or a GaussianBasis, not {features!r:.60}")
    return Schema(-1, True, features, missing != "raise" and choice(missing, "missing", ("raise", "drop")) == "drop")


def _computed(*values: Any) -> tuple[Any, ...]:
    """Bring Dask collections into memory together, where a caller has no chunked route."""
    if any(library_of(value) == "dask" for value in values):
        import dask

        return dask.compute(*values, traverse=False)
    return values


def read_problem(
    schema: Schema, X: Any, y: Any, weights: Any, categorical: Any = None, progress: bool | None = False
) -> tuple[Schema, Problem, int]:
    """The schema, learnt from the data if it is new; the problem, which may be empty; and the rows dropped."""
    is_new, frame, targets, weight_names = schema.is_new, None, None, None
    plain = type(X) is np.ndarray and type(y) is np.ndarray and (weights is None or type(weights) is np.ndarray)
    if not plain:
        X, y, weights = _computed(X, y, weights)
    if not plain and any(map(_is_table, (X, y, weights))):
        from . import tables

        frame = tables.Frame(X) if _is_table(X) else None
        columns = frame and (schema.columns or tables.input_columns(frame, y, weights))
        for name in set(tables.named_columns(y)) & set(columns or ()):
            raise ValueError(f"{name!r} is an input of this fit, so it cannot be the target")
        y, targets = tables.read_beside(X, frame, y, "y", schema.targets)
        if weights is not None:
            weights, weight_names = tables.read_beside(X, frame, weights, "sample_weight")
    elif isinstance(y, str):
        raise TypeError(f"y is the column name {y!r:.60}, but X is not a data frame")
    else:
        y, weights = real_array(y, "y"), None if weights is None else real_array(weights, "sample_weight")

    flat, skipped, n_dropped = y.ndim == 1, None, 0
    design: Design
    if frame is not None:
        y, weights = _checked_shapes(frame.n_rows, y, weights)
        schema = schema._replace(flat=flat, targets=targets) if is_new else schema
        schema, design, skipped, n_dropped = tables.training_design(
            schema, frame, columns or [], y, weights, categorical
        )
    else:
        if categorical is not None and is_new:
            raise ValueError("categorical= names columns, so X must be a data frame")
        design = as_design(X)
        y, weights = _checked_shapes(design.shape[0], y, weights)
        if schema.drop_missing:
            design, skipped = _without_gaps(design, y, weights)
            n_dropped = int(skipped.sum())
        if is_new:
            schema = Schema(design.shape[1], flat, schema.features, schema.drop_missing, targets=targets)
    if not is_new:
        _require_width(schema, design, frame is not None)
    if schema.n_inputs == 0:
        raise ValueError("X has no columns")

    if skipped is not None and design.shape[0] < len(y):
        y, weights = y[~skipped], None if weights is None else weights[~skipped]
    if targets or weight_names:
        beside = [*zip(targets or (), y.T, strict=False), *zip(weight_names or (), [weights], strict=False)]
        design.named = [*design.named, *beside]
    return schema, Problem(schema.mapped(design), y, weights, progress), n_dropped


def read_rows(schema: Schema, X: Any) -> tuple[Design, np.ndarray | None, bool]:
    """The design of rows to predict; which rows it leaves out as incomplete; and whether X was a single row."""
    skipped, single = None, False
    if _is_table(X):
        from . import tables

        if single := tables.is_one_row(schema, X):
            X = X.to_frame().T.infer_objects() if library_of(X) == "pandas" else np.asarray(X)[None]
    if is_table := _is_table(X):
        design, skipped = tables.prediction_design(schema, X)
    elif schema.levels:
        design = Dense([], 0)
    else:
        X = X if library_of(X) == "scipy" else real_array(X, "X")
        single = single or X.ndim == 0 or (X.ndim == 1 and schema.n_inputs > 1)
        design = as_design(X.reshape((1, -1)) if single else X)
        if schema.drop_missing:
            design, skipped = _without_gaps(design)
    _require_width(schema, design, is_table)
    return schema.mapped(design), skipped if schema.drop_missing else None, single


def require_finite_result(result: np.ndarray, design: Design) -> None:
    """Bad input shows in the product, so X is searched only then."""
    if not np.isfinite(result).all():
        design.require_finite()
        raise BadRowError("The prediction overflows float64 at row ", np.argwhere(~np.isfinite(result))[0, 0])
