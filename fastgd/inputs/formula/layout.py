"""Which columns a formula makes. A categorical loses its baseline just where earlier terms span it, as in patsy."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...support import memory
from ..levels import UNSEEN, LevelList
from .expressions import Categorical, Expression, Learnt
from .parsing import Product

if TYPE_CHECKING:
    from .model import Formula

_OTHER_CELLS = "(baseline)"
_FLOATS_A_NAME = 32

Coding = dict[Expression, bool]  # for each categorical factor, whether it keeps all its levels


class Block(NamedTuple):
    """The products of each column of the `numeric` factors with each indicator of a cell of the `coding`."""

    label: str
    numeric: Product
    coding: Coding
    names: list[str]

    @property
    def has_baseline(self) -> bool:
        return not all(self.coding.values())

    @property
    def is_interaction(self) -> bool:
        return len(self.numeric) + len(self.coding) > 1


class Layout(NamedTuple):
    """`levels` has those of each categorical factor, baseline first. A block without numbers stays as codes.

    `columns`, `listed`, `absorbed` and `no_baseline` describe the result as an encoder would a table.
    """

    blocks: list[Block]
    levels: dict[Expression, LevelList]
    columns: list[str]
    listed: dict[str, list[Any]]
    absorbed: dict[str, list[Any]]
    no_baseline: str | None

    def is_crossed(self, name: str) -> bool:
        """Whether this listed column is an interaction, whose levels are the names of its features."""
        return any(block.label == name and block.is_interaction for block in self.blocks)


def _joined(codings: list[Coding]) -> bool:
    """Join one pair, if any: a coding, and the same with one more factor, which then keeps all its levels."""
    for (i, short), (j, long) in itertools.combinations(enumerate(codings), 2):
        if len(long) == len(short) + 1 and short.items() <= long.items():
            codings[j] = {factor: short.get(factor, True) for factor in long}
            del codings[i]
            return True
    return False


def _codings(factors: list[Expression], spanned: set[frozenset[Expression]]) -> list[Coding]:
    """What an interaction adds to the subsets of factors that are `spanned`, which it joins."""
    subsets = [subset for size in range(len(factors) + 1) for subset in itertools.combinations(factors, size)]
    codings = [dict.fromkeys(subset, False) for subset in subsets if frozenset(subset) not in spanned]
    spanned.update(map(frozenset, subsets))
    while _joined(codings):
        pass
    return codings


def _baseline_first(formula: Formula, factor: Expression) -> LevelList:
    levels = LevelList.of(formula.levels_of(factor) or ())
    if not isinstance(factor, Categorical) or factor.baseline is None:
        return levels
    (place,) = levels.codes_of([factor.baseline])
    if place == UNSEEN:
        raise ValueError(f"The baseline of {factor.text} is not among its levels, which are {list(levels)!r:.200}")
    return LevelList([levels[place], *levels[:place], *levels[place + 1 :]])


def _numeric_names(factor: Expression) -> list[str]:
    if isinstance(factor, Learnt) and factor.transform.is_basis:
        return [f"{factor.text}[{j}]" for j in range(1, factor.transform.width + 1)]
    return [factor.text]


def _block(formula: Formula, term: Product, coding: Coding, levels: dict[Expression, LevelList]) -> Block:
    """The columns go through the cells for each product of numbers, and the last factor changes fastest."""
    numeric = tuple(factor for factor in term if not formula.is_categorical(factor))
    written = tuple(factor for factor in term if factor in numeric or factor in coding)
    label = formula.label(written)
    if len(written) == 1 and coding:  # the encoder names these when it is asked
        return Block(label, numeric, coding, [])
    pieces = {factor: _numeric_names(factor) for factor in numeric}
    for factor, keeps_all in coding.items():
        pieces[factor] = [f"{formula.label((factor,))}={level}" for level in levels[factor][not keeps_all :]]
    count = math.prod(map(len, pieces.values()))
    memory.require(_FLOATS_A_NAME * count, f"The {count:,} columns of {label}", "Absorb it, or use fewer levels.")
    chosen = (dict(zip(pieces, names, strict=True)) for names in itertools.product(*pieces.values()))
    return Block(label, numeric, coding, [":".join(names[factor] for factor in written) for names in chosen])


def _blocks(formula: Formula, levels: dict[Expression, LevelList]) -> Iterator[Block]:
    spanned: dict[frozenset[Expression], set[frozenset[Expression]]] = defaultdict(set)  # by the numeric factors
    if formula.parsed.intercept or formula.parsed.absorbed:
        spanned[frozenset()].add(frozenset())
    for term in formula.parsed.terms:
        categorical = list(filter(formula.is_categorical, term))
        for coding in _codings(categorical, spanned[frozenset(term).difference(categorical)]):
            yield _block(formula, term, coding, levels)


def _absorbed_levels(formula: Formula, term: Product, levels: dict[Expression, LevelList]) -> LevelList:
    if len(term) == 1:
        return levels[term[0]]

    def spelt(factor: Expression) -> np.ndarray:
        return np.array([repr(level) if ":" in str(level) else str(level) for level in levels[factor]], object)

    codes = np.unravel_index(formula.cells[formula.label(term)], [len(levels[factor]) for factor in term])
    parts = [spelt(factor)[own] for factor, own in zip(term, codes, strict=True)]
    return LevelList(map(":".join, zip(*parts, strict=True)))


def layout_of(formula: Formula) -> Layout:
    levels = {factor: _baseline_first(formula, factor) for factor in formula.coded_factors}
    blocks = list(_blocks(formula, levels))
    columns: list[str] = []
    listed: dict[str, list[Any]] = {}
    for block in blocks:
        columns += block.names if block.numeric else [block.label]
        if not block.numeric:
            cells = LevelList([_OTHER_CELLS] * block.has_baseline + block.names)
            listed[block.label] = cells if block.is_interaction else levels[next(iter(block.coding))]
    unordered = {factor: LevelList.of(formula.levels_of(factor) or ()) for factor in formula.absorbed_factors}
    absorbed: dict[str, list[Any]] = {
        formula.label(term): _absorbed_levels(formula, term, unordered) for term in formula.parsed.absorbed
    }
    columns += absorbed
    for name, count in Counter(columns).items():
        if count > 1:
            raise ValueError(f"The formula makes {name!r} twice. A column cannot be both listed and absorbed")
    no_baseline = next((block.label for block in blocks if not (block.numeric or block.has_baseline)), None)
    return Layout(blocks, levels, columns, listed, absorbed, no_baseline)
