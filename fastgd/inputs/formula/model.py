"""A formula, with all that it has learnt from the data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..levels import LevelList
from .expressions import Categorical, Column, Expression, Learnt, Matches, column, is_boolean
from .parsing import Parsed, Product, parse

if TYPE_CHECKING:
    from .layout import Layout

BOOLEANS = LevelList([False, True])


def subject_of(factor: Expression) -> Expression:
    """What a categorical factor takes its values from."""
    return factor.operands[0] if isinstance(factor, Categorical) else factor


def _columns_of(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for expression in expressions for name in expression.columns()))


@dataclass(frozen=True)
class Formula:
    """Every field is plain data, so a saved one is parsed and checked like a new one.

    Attributes:
        text: As the caller wrote it.
        absorb: Columns to absorb, if the text has none.
        dotted: The columns for which a full stop stands.
        categorical: The columns that are categorical without `C()`, or None until a table has been seen.
        levels: Those of each categorical factor's subject, by its text.
        states: What each of `center`, `scale`, `poly` and `bs` has learnt, by its text.
        cells: For each absorbed interaction, the flat indices of those combinations of levels that occur.
    """

    text: str
    absorb: tuple[str, ...] = ()
    dotted: tuple[str, ...] = ()
    categorical: tuple[str, ...] | None = None
    levels: Mapping[str, list[Any]] = field(default_factory=dict)
    states: Mapping[str, list[float]] = field(default_factory=dict)
    cells: Mapping[str, list[int]] = field(default_factory=dict)

    @cached_property
    def parsed(self) -> Parsed:
        parsed = parse(self.text, self.dotted)
        return parsed._replace(absorbed=parsed.absorbed + tuple((column(name),) for name in self.absorb))

    @cached_property
    def layout(self) -> Layout:
        """The columns that it makes, once all is learnt."""
        from .layout import layout_of  # which needs this module

        return layout_of(self)

    @cached_property
    def factors(self) -> list[Expression]:
        """Those of the terms on the right."""
        return list(dict.fromkeys(factor for term in self.parsed.terms for factor in term))

    @cached_property
    def absorbed_factors(self) -> list[Expression]:
        return list(dict.fromkeys(factor for term in self.parsed.absorbed for factor in term))

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that a prediction reads."""
        return _columns_of(self.factors + self.absorbed_factors)

    @cached_property
    def outputs(self) -> list[str]:
        """The columns that the left side reads."""
        return _columns_of(self.parsed.targets)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.inputs + self.outputs))

    @property
    def target_names(self) -> list[str]:
        return [target.text for target in self.parsed.targets]

    @property
    def transforms_targets(self) -> bool:
        return not all(isinstance(target, Column) for target in self.parsed.targets)

    def is_categorical(self, factor: Expression) -> bool:
        """Booleans are, as in patsy."""
        if isinstance(factor, Column):
            return factor.name in (self.categorical or ())
        return isinstance(factor, Categorical) or is_boolean(factor)

    @cached_property
    def coded_factors(self) -> list[Expression]:
        return list(dict.fromkeys([*filter(self.is_categorical, self.factors), *self.absorbed_factors]))

    def _parts(self) -> list[Expression]:
        expressions = *self.parsed.targets, *self.factors, *self.absorbed_factors
        return list(dict.fromkeys(part for expression in expressions for part in expression.walk()))

    @cached_property
    def learners(self) -> list[Learnt]:
        return [part for part in self._parts() if isinstance(part, Learnt)]

    @cached_property
    def numeric_columns(self) -> list[str]:
        """Those that are read as numbers somewhere."""
        numeric = [*self.parsed.targets, *(factor for factor in self.factors if not self.is_categorical(factor))]
        computed = [subject for subject in map(subject_of, self.coded_factors) if not isinstance(subject, Column)]
        parts = (part for expression in numeric + computed for part in expression.walk())
        return list(dict.fromkeys(part.name for part in parts if isinstance(part, Column)))

    def known_values(self) -> dict[str, list[Any]]:
        """For each column that is not read as numbers, some of its values."""
        compared = {part.name: [part.level] for part in self._parts() if isinstance(part, Matches)}
        coded = [(subject_of(factor), self.levels_of(factor)) for factor in self.coded_factors]
        return compared | {subject.name: levels or [] for subject, levels in coded if isinstance(subject, Column)}

    def levels_of(self, factor: Expression) -> list[Any] | None:
        """As they are declared or learnt, whatever the baseline. None if they are yet to be learnt."""
        if isinstance(factor, Categorical) and factor.levels:
            return list(factor.levels)
        subject = subject_of(factor)
        return BOOLEANS if is_boolean(subject) else self.levels.get(subject.text)

    @cached_property
    def _labels(self) -> dict[Expression, str]:
        factors = list(dict.fromkeys(self.factors + self.absorbed_factors))
        uses = Counter(subject_of(factor).text for factor in factors)
        return {each: subject_of(each).text if uses[subject_of(each).text] == 1 else each.text for each in factors}

    def label(self, term: Product) -> str:
        """`C(cut)` goes by `cut`, unless another factor does."""
        return ":".join(self._labels[factor] for factor in term)
