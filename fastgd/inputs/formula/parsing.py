"""The terms of a formula, from formulaic's parser. Its evaluation, which runs Python, is never used."""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from .expressions import QUOTED, Expression, Learnt, checked, column, has_many_columns

Product = tuple[Expression, ...]

_CARET_BETWEEN_NAMES = re.compile(rf"({QUOTED})|\^(?!\s*\d)")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


class Parsed(NamedTuple):
    """The `terms` are in order of their number of factors."""

    targets: tuple[Expression, ...]
    terms: tuple[Product, ...]
    intercept: bool
    absorbed: tuple[Product, ...]


def _sides(text: str, dotted: tuple[str, ...]) -> tuple[Any, tuple[Any, ...]]:
    """The terms on the left, and those of each part on the right."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    with_colons = _CARET_BETWEEN_NAMES.sub(lambda match: match[1] or ":", text)  # fixest writes a:b as a^b
    try:
        sides = DefaultFormulaParser().get_terms(with_colons, context={"__formulaic_variables_available__": dotted})
    except (FormulaicError, SyntaxError, RecursionError) as error:
        cause = _COLOURS.sub("", str(error)).replace("\n\n", " ")
        raise ValueError(f"The formula {text!r:.200} cannot be read: {cause:.400}") from None
    left, right = getattr(sides, "lhs", None), getattr(sides, "rhs", None)
    if not left or isinstance(left, tuple):
        raise ValueError(f"The formula {text!r:.200} needs a target on the left of a ~, as in 'y ~ x'")
    return left, right if isinstance(right, tuple) else (right,)


def _factor(factor: Any) -> Expression:
    if factor.eval_method.value == "literal":
        raise ValueError(f"{factor.expr} cannot be a factor of a term. Put arithmetic inside I(), as in I(2 * x)")
    return column(factor.expr) if factor.eval_method.value == "lookup" else checked(factor.expr)


def _is_intercept(term: Any) -> bool:
    return [(factor.expr, factor.eval_method.value) for factor in term.factors] == [("1", "literal")]


def _products(terms: Iterable[Any]) -> tuple[Product, ...]:
    products: dict[frozenset[Expression], Product] = {}
    for term in terms:
        if not _is_intercept(term):
            factors = tuple(dict.fromkeys(map(_factor, term.factors)))
            products.setdefault(frozenset(factors), factors)
    return tuple(products.values())


@functools.lru_cache(maxsize=64)
def parse(text: str, dotted: tuple[str, ...]) -> Parsed:
    """`dotted` are the columns for which a full stop stands."""
    left, (right, *after_bar) = _sides(text, dotted)
    targets, terms = _products(left), tuple(sorted(_products(right), key=len))
    if len(after_bar) > 1:
        raise ValueError("A formula takes one |, which the absorbed columns follow. Instruments are not built")
    if not targets or any(len(target) > 1 for target in targets):
        raise ValueError("The left of a formula lists targets, joined by +. Put arithmetic inside I(), as in I(y / x)")
    for target in targets:
        if has_many_columns(target[0]):
            raise ValueError(f"{target[0].text} gives several columns, so it cannot be a target")
        if any(target[0] in term for term in terms):
            raise ValueError(f"{target[0].text} is the target, so it cannot also stand on the right of the formula")
    absorbed = _products(after_bar[0]) if after_bar else ()
    for factor in itertools.chain(*absorbed):
        if isinstance(factor, Learnt) and factor.transform.is_basis:
            raise ValueError(f"{factor.text} gives several columns, so it cannot be absorbed")
    return Parsed(tuple(target for (target,) in targets), terms, any(map(_is_intercept, right)), absorbed)
