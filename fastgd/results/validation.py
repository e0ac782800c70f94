"""The result of cross-validation."""

from typing import Any, NamedTuple

import numpy as np

from ..solvers.penalised.search import Path
from .fit import Fit
from .frames import read_only


class CrossValidation(NamedTuple):
    """`best` is the fit of all the rows. `mse` and `r2` are its penalty's, on the held-out rows of all the folds."""

    best: Fit
    mse: Any
    r2: Any
    path: Path

    @classmethod
    def of(cls, best: Fit, path: Path) -> CrossValidation:
        figures = (values[..., 0] if best.record.encoder.flat else values for values in path[1:])
        return cls(best, best.held_out_mse, best.held_out_r2, Path(*map(read_only, (path.penalties, *figures))))

    def __repr__(self) -> str:
        best, r2 = self.best, np.array2string(np.asarray(self.r2), precision=6)
        return f"CrossValidation(ridge={best.ridge:g}, lasso={best.lasso:g}, r2={r2})"
