"""What a fit remembers of its input, so that new input is read the same way."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.design import Design, Term
from .features import FeatureMap, Mapped
from .levels import LevelList

if TYPE_CHECKING:
    from .formula.model import Formula

Levels = dict[str, list[Any]]


def unique_names(names: list[str], reserved: Iterable[str] = ("(intercept)",)) -> list[str]:
    """The names, with a number after each repeat."""
    used = set(reserved)
    taken, result = used.union(names), []
    for name in names:
        if name in used:
            name = next(numbered for k in itertools.count(2) if (numbered := f"{name} ({k})") not in taken)
            taken.add(name)
        used.add(name)
        result.append(name)
    return result


class Encoder(NamedTuple):
    """`columns` names a table's inputs, and `levels` lists the values of those that are one-hot encoded.

    The `absorbed` columns are inputs too, but have no features.
    `flat` says that y was a vector, so that results have no axis for targets.
    With a `formula`, the columns are those that it makes of the table's.
    """

    n_inputs: int
    flat: bool
    features: FeatureMap | None = None
    drop_missing: bool = False
    columns: list[str] | None = None
    levels: Levels | None = None
    targets: list[str] | None = None
    no_baseline: str | None = None  # the categorical column that keeps all its levels, in place of an intercept
    booleans: list[str] | None = None  # the inputs that a feature map passes through
    absorbed: Levels | None = None
    formula: Formula | None = None

    def table_columns(self) -> list[str] | None:
        """Those that a prediction reads."""
        return self.formula.inputs if self.formula else self.columns

    def input_names(self) -> list[str]:
        return self.columns or [f"x{j}" for j in range(self.n_inputs)]

    def coded_levels(self) -> Levels:
        """The levels of the listed columns, and then of the absorbed ones."""
        return (self.levels or {}) | (self.absorbed or {})

    def coded_columns(self) -> list[str]:
        """The columns that have codes, in the order of the design's terms."""
        return [*(name for name in self.input_names() if name in (self.levels or ())), *(self.absorbed or ())]

    def with_lookups(self) -> Encoder:
        """With levels that keep their lookup tables from one reading to the next."""

        def kept(levels: Levels | None) -> Levels | None:
            return levels and {name: LevelList.of(values) for name, values in levels.items()}

        return self._replace(levels=kept(self.levels), absorbed=kept(self.absorbed)) if self.coded_levels() else self

    def _unmapped(self) -> set[str]:
        return {*(self.levels or ()), *(self.booleans or ())}

    def ordered_columns(self) -> list[str]:
        """The inputs in the order of the design. Those that a feature map takes lead."""
        names = [name for name in self.input_names() if name not in (self.absorbed or ())]
        return sorted(names, key=self._unmapped().__contains__) if self.features else names

    def indicated(self, column: str) -> list[Any]:
        """The levels of a categorical column that have a slope."""
        levels = (self.levels or {})[column]
        return levels if column == self.no_baseline else levels[1:]

    def _width(self, column: str) -> int:
        levels = self.levels or {}
        return max(len(levels[column]) - (column != self.no_baseline), 0) if column in levels else 1

    def n_indicators(self) -> int:
        return sum(map(self._width, self.levels or ()))

    def terms(self, n_features: int) -> list[Term]:
        """Those of a design of this width. A feature map widens only what lies before the first of them."""
        levels, columns, terms = self.levels or {}, self.ordered_columns(), []
        first = n_features - sum(map(self._width, columns))
        for name in columns:
            if name in levels:
                terms.append(Term(len(levels[name]), first, has_baseline=name != self.no_baseline))
            first += self._width(name)
        return terms + [Term(len(values), None) for values in (self.absorbed or {}).values()]

    def is_numeric(self, n_features: int) -> np.ndarray:
        """Which features are no indicators of levels."""
        is_numeric = np.ones(n_features, bool)
        for term in self.terms(n_features) if self.levels else ():
            is_numeric[term.features.start : term.features.stop] = False
        return is_numeric

    def _names_of(self, columns: list[str]) -> list[str]:
        levels = self.levels or {}
        names = []
        for column in columns:
            if column not in levels:
                names.append(column)
            elif self.formula and self.formula.layout.is_crossed(column):
                names += self.indicated(column)
            else:
                names += [f"{column}={level}" for level in self.indicated(column)]
        return names

    def _n_plain(self) -> int:
        """How many of the last columns of the design a feature map passes through."""
        return self.n_indicators() + len(self.booleans or ())

    def feature_names(self) -> list[str]:
        names = self._names_of(self.ordered_columns())
        n_mapped = len(names) - self._n_plain()
        return unique_names(self.features.names(names[:n_mapped]) + names[n_mapped:] if self.features else names)

    def indicators_of(self, column: str) -> range:
        """Where a categorical column's slopes stand among the features."""
        columns = self.ordered_columns()
        first = len(self.feature_names()) - len(self._names_of(columns[columns.index(column) :]))
        return range(first, first + len(self.indicated(column)))

    def require_no_levels(self) -> None:
        if self.formula:
            names = ", ".join(map(repr, self.formula.inputs))
            raise ValueError(f"The fit has a formula, so X must be a table with {names}")
        if self.levels or self.absorbed:
            names = ", ".join(map(repr, self.coded_levels()))
            raise ValueError(f"The fit has categorical columns, so X must be a table with {names}")

    def by_position(self, design: Any) -> Design:
        """Columns that came without names, in the order that the feature map needs."""
        self.require_no_levels()
        if design.shape[1] != self.n_inputs:
            raise ValueError(f"X has {design.shape[1]} columns, but the fit was made with {self.n_inputs}")
        if not self.booleans or self.ordered_columns() == self.input_names():
            return design
        places = {name: j for j, name in enumerate(self.input_names())}
        return design.reordered([places[name] for name in self.ordered_columns()])

    def renamed(self, names: list[str]) -> Encoder:
        """For an array that was made from a table with these columns."""
        new_names = dict(zip(self.input_names(), names, strict=True))
        return self._replace(columns=names, booleans=self.booleans and [new_names[name] for name in self.booleans])

    def mapped(self, design: Design) -> Design:
        return Mapped(design, self.features, self._n_plain()) if self.features else design

    def with_booleans(self, names: list[str]) -> Encoder:
        """Powers of 0 and 1 add nothing, so these inputs skip the feature map, unless it was made to take them."""
        n_numeric = self.n_inputs - len(self.coded_levels())
        passes = names and self.features and self.features.n_inputs != n_numeric
        return self._replace(booleans=names) if passes else self

    def without_intercept(self) -> Encoder:
        """The first categorical column keeps all its levels, unless something else brings a constant."""
        if not self.levels or self.absorbed or (self.features and self.features.include_bias):
            return self
        return self._replace(no_baseline=next(iter(self.levels)))
