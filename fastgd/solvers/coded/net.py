"""The rows of a fit, net of its eliminated terms, for passes that follow it."""

import numpy as np

from ...core.design import Coded, Term
from ...core.problem import Problem
from ...core.solution import Model
from ...passes.levels import Effects, coded_part, within_problem
from ...passes.pieces import Pieces
from ...passes.summarise import GRAM_LIMIT
from .levelled import Levelled
from .partialling import partial_out


def eliminated_terms(design: Coded, covered: np.ndarray) -> list[int]:
    return [
        t for t, term in enumerate(design.terms) if term.first is None or not np.isin(term.features[:1], covered).all()
    ]


def _with_all_absorbed(problem: Problem, covered: np.ndarray) -> Problem:
    """The covered features are the numeric columns, and the other terms are absorbed."""
    design = coded_part(problem)
    eliminated = eliminated_terms(design, covered)
    inner = design.numeric
    if factored := [t for t in range(len(design.terms)) if t not in eliminated]:
        firsts = np.searchsorted(covered, [design.terms[t].features.start for t in factored]).tolist()
        terms = [design.terms[t]._replace(first=first) for t, first in zip(factored, firsts, strict=True)]
        inner = Coded(inner, design.codes[factored], terms)
    codes = design.codes[eliminated] if factored else design.codes
    return problem.with_design(Coded(inner, codes, [Term(design.terms[t].n_levels, None) for t in eliminated]))


class Net:
    """It takes two passes to find the effects of the eliminated terms on the covered features and the targets."""

    def __init__(self, rows: Pieces, covered: np.ndarray) -> None:
        self._covered = covered
        absorbed = rows.mapped(lambda problem: _with_all_absorbed(problem, covered))
        fit = Levelled(absorbed, Model(False, 0.0))
        effects = partial_out(absorbed, fit.system, fit.columns, GRAM_LIMIT).effects
        self._effects = Effects(fit.columns.origin, effects, fit.crossings.sizes[0])
        self.n_terms, self._level_weights = len(fit.design.terms), fit.crossings.weights

    def problem(self, piece: Problem) -> Problem:
        within = within_problem(_with_all_absorbed(piece, self._covered), self._effects, exact=False)
        return Problem(within.design, within.y, piece.weights, piece.labels)

    def leverage(self, piece: Problem) -> np.ndarray:
        """What a single eliminated term adds to that of a row of weight 1."""
        design = coded_part(piece)
        (term,) = eliminated_terms(design, self._covered)
        return 1 / self._level_weights[design.codes[term]]
