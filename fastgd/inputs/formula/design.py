"""The design of a formula. Categoricals and their interactions stay as codes, and products are made in blocks."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.design import Coded, Dense, Design
from ...errors import BadRowError
from ..encoder import Encoder
from ..levels import UNSEEN
from ..named import UnseenLevelError, for_each_column
from .expressions import Column, Expression
from .layout import Block, Layout
from .learning import cell_indices
from .model import Formula, subject_of
from .parsing import Product
from .values import Values


class _Run(NamedTuple):
    """Neighbouring columns: a product of vectors, times the indicator of each of `n_cells` if it has `cells`."""

    label: str
    vectors: Sequence[np.ndarray]
    precision: float
    cells: np.ndarray | None = None
    n_cells: int = 1

    def fill(self, start: int, stop: int, out: np.ndarray) -> None:
        product = self.vectors[0][start:stop]
        for vector in self.vectors[1:]:
            product = np.multiply(product, vector[start:stop], dtype=np.float64)
        if self.cells is None:
            out[0] = product
        else:
            np.multiply(self.cells[start:stop] == np.arange(self.n_cells, dtype=np.int32)[:, None], product, out=out)


class Products(Design):
    """Columns that are computed a block at a time, so that a slope for each level stores no more than its codes."""

    def __init__(self, runs: list[_Run], n_rows: int) -> None:
        self._runs = runs
        self.precision = np.repeat([run.precision for run in runs], [run.n_cells for run in runs])
        self.shape = n_rows, len(self.precision)

    @np.errstate(over="ignore", invalid="ignore")
    def rows(self, start: int, stop: int) -> np.ndarray:
        columns, first = np.empty((self.shape[1], stop - start)), 0
        for run in self._runs:
            run.fill(start, stop, columns[first : first + run.n_cells])
            first += run.n_cells
        return columns.T

    def require_finite(self) -> None:
        """The factors are finite, but their product may not be."""
        labels = [run.label for run in self._runs for _ in range(run.n_cells)]
        for start, stop in self.ranges():
            for row, place in np.argwhere(~np.isfinite(self.rows(start, stop)))[:1]:
                raise BadRowError(f"{labels[place]} overflows float64 at row ", start + row)
        super().require_finite()


def encoder_of(formula: Formula, drop_missing: bool) -> Encoder:
    layout, targets = formula.layout, formula.target_names
    if not layout.columns:
        raise ValueError(f"The formula {formula.text!r} has no input on its right")
    return Encoder(
        n_inputs=len(layout.columns),
        flat=len(targets) == 1,
        drop_missing=drop_missing,
        columns=layout.columns,
        levels=layout.listed,
        targets=targets,
        no_baseline=layout.no_baseline,
        absorbed=layout.absorbed or None,
        formula=formula,
    )


def _cells(block: Block, layout: Layout, codes: dict[Expression, np.ndarray]) -> tuple[np.ndarray, int]:
    """Each row's place among the block's indicators, or −1 if it has none; and how many there are."""
    own = [codes[factor] - np.int32(not keeps_all) for factor, keeps_all in block.coding.items()]
    sizes = [len(layout.levels[factor]) - (not keeps_all) for factor, keeps_all in block.coding.items()]
    cells, count = own[0], sizes[0]
    for places, size in zip(own[1:], sizes[1:], strict=True):
        cells, count = np.where((cells < 0) | (places < 0), np.int32(-1), cells * size + places), count * size
    return cells, count


def _numeric(layout: Layout, values: Values, codes: dict[Expression, np.ndarray]) -> Design:
    runs = []
    for block in layout.blocks:
        if block.numeric:
            precision = max(map(values.precision, block.numeric))
            cells, count = _cells(block, layout, codes) if block.coding else (None, 1)
            bases = [np.atleast_2d(values.stored(factor)) for factor in block.numeric]
            runs += [_Run(block.label, vectors, precision, cells, count) for vectors in itertools.product(*bases)]
    runs = [run for run in runs if run.n_cells]
    if all(run.cells is None and len(run.vectors) == 1 for run in runs):
        dense = Dense([run.vectors[0][:, None] for run in runs], values.n_rows)
        if dense.precision.tolist() == [run.precision for run in runs]:
            return dense
    return Products(runs, values.n_rows)


def _absorbed_codes(formula: Formula, term: Product, values: Values, allow_unseen: bool) -> np.ndarray:
    label = formula.label(term)
    if len(term) == 1:
        return values.codes(subject_of(term[0]), formula.layout.absorbed[label], allow_unseen)
    known, indices = np.array(formula.cells[label]), cell_indices(formula, term, values, allow_unseen)
    codes = np.searchsorted(known[:-1], indices.data)
    is_unseen = (known[codes] != indices.data) | indices.mask
    if is_unseen.any() and not allow_unseen:
        raise UnseenLevelError(f"{label} has an unseen combination at row ", values.in_table(int(is_unseen.argmax())))
    return np.where(is_unseen, UNSEEN, codes)


def _factor_codes(formula: Formula, values: Values, allow_unseen: bool) -> dict[Expression, np.ndarray]:
    layout, factors = formula.layout, list(filter(formula.is_categorical, formula.factors))
    names = [subject.name for subject in map(subject_of, formula.coded_factors) if isinstance(subject, Column)]
    for_each_column(lambda name: values.table.distinct(name, values.skipped), list(dict.fromkeys(names)), values.n_rows)
    crossed = {factor for block in layout.blocks if block.is_interaction for factor in block.coding}
    return {
        factor: values.codes(subject_of(factor), layout.levels[factor], allow_unseen and factor not in crossed)
        for factor in factors
    }


def unseen_in_interactions(formula: Formula, values: Values) -> np.ndarray:
    """Which of the table's rows have an unseen level in an interaction, for which no effect can stand in."""
    layout, unseen = formula.layout, np.zeros(values.n_rows, bool)
    values.states = formula.states
    for factor in {factor for block in layout.blocks if block.is_interaction for factor in block.coding}:
        unseen |= values.codes(subject_of(factor), layout.levels[factor], allow_unseen=True) == UNSEEN
    return values.spread(unseen)


def design_of(encoder: Encoder, values: Values, allow_unseen: bool = False) -> Design:
    """With `allow_unseen`, the codes of factors that are in no interaction may be `UNSEEN`."""
    formula = encoder.formula
    assert formula
    layout, values.states = formula.layout, formula.states
    codes = _factor_codes(formula, values, allow_unseen)
    numeric, terms = _numeric(layout, values, codes), []
    for block in layout.blocks:
        if not block.numeric and block.is_interaction:
            terms.append(_cells(block, layout, codes)[0] + np.int32(block.has_baseline))
        elif not block.numeric:
            terms.append(codes[next(iter(block.coding))])
    terms += [_absorbed_codes(formula, term, values, allow_unseen) for term in formula.parsed.absorbed]
    if not terms:
        return numeric
    return Coded(numeric, np.array(terms, np.int32), encoder.terms(numeric.shape[1] + encoder.n_indicators()))
