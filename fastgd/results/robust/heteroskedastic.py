"""HC0 to HC3. The meat is the summary of the rows under the weights (w·residual)²."""

import functools
from typing import NamedTuple

import numpy as np

from ...core.problem import Problem
from ...core.summary import Summary
from ...errors import Option
from ...passes.gram import NoWeightError
from ...passes.pieces import Pieces
from ...passes.summarise import summarise
from ..influence import ALL_LEVERAGE, PieceInfluence, Whitening
from .meat import Meat, Scores


class _Part(NamedTuple):
    """Of one target. There is no summary while every residual is zero."""

    summaries: list[Summary]
    unmeasured: np.ndarray


def _white_rows(piece: PieceInfluence, whitening: Whitening, chosen: np.ndarray) -> np.ndarray:
    """These rows in white coordinates. Each of leverage 1 takes a dimension, so few are not zero."""
    found = [np.empty((0, whitening.of_rows.shape[1]))]
    if chosen.any():
        roots = 1.0 if piece.problem.weights is None else np.sqrt(piece.problem.weights)
        roots = np.broadcast_to(roots, len(chosen))

        def keep(rows: slice, white: np.ndarray) -> None:
            own = (white[:, chosen[rows]] * roots[rows][chosen[rows]]).T
            found.append(own[np.sum(own**2, axis=1) > 1 - ALL_LEVERAGE])

        piece.rows.each_product(piece.padded(whitening.of_rows), keep, in_order=True)
    return np.vstack(found)


def _weights(scores: Scores, kind: str, piece: PieceInfluence, whitening: Whitening) -> tuple[np.ndarray, np.ndarray]:
    """Those of the meat, for each of the whitening's targets; and which rows have a leverage of 1."""
    targets, own = whitening.targets, piece.problem.weights
    weights, is_fitted = np.empty((len(targets), piece.problem.n_rows)), np.zeros(piece.problem.n_rows, bool)
    matrix, leverage_of = piece.to_residuals[:, targets], None
    if kind in ("HC2", "HC3"):
        matrix, leverage_of = np.hstack([matrix, piece.padded(whitening.of_rows)]), piece.leverage_of_blocks()

    def weigh(rows: slice, product: np.ndarray) -> None:
        factors = scores.to_factors(product[: len(targets)], targets, None if own is None else own[rows])
        if leverage_of:
            leverage = leverage_of(rows, product[len(targets) :])
            is_fitted[rows] = leverage >= ALL_LEVERAGE
            left = np.subtract(1, leverage, out=leverage)
            left[is_fitted[rows]] = np.inf
            factors /= np.sqrt(left) if kind == "HC2" else left
        np.square(factors, out=weights[:, rows])

    piece.rows.each_product(matrix, weigh)
    return weights, is_fitted


def _parts(scores: Scores, kind: str, problem: Problem) -> dict[int, _Part]:
    piece, parts = scores.influence.read(problem), {}
    design, no_target = piece.problem.design.expanded(), np.broadcast_to(0.0, (problem.n_rows, 1))
    for whitening in scores.influence.whitenings:
        weights, is_fitted = _weights(scores, kind, piece, whitening)
        unmeasured = _white_rows(piece, whitening, is_fitted)
        for t, own in zip(whitening.targets.tolist(), weights, strict=True):
            try:
                parts[t] = _Part([summarise(Problem(design, no_target, own))], unmeasured)
            except NoWeightError:
                parts[t] = _Part([], unmeasured)
    return parts


def _merged(first: dict[int, _Part], later: dict[int, _Part]) -> dict[int, _Part]:
    merged = {}
    for t, part in first.items():
        summaries = part.summaries + later[t].summaries
        merged[t] = _Part(summaries and [Summary.merge(*summaries)], np.vstack([part.unmeasured, later[t].unmeasured]))
    return merged


def heteroskedastic(scores: Scores, rows: Pieces, kind: str) -> Meat:
    influence, dof = scores.influence, scores.n_rows - scores.rank
    if kind in ("HC2", "HC3"):
        influence.require_leverage(Option("cov", kind))
    parts, covariances = rows.total(functools.partial(_parts, scores, kind), _merged), {}
    origin = np.append(influence.origin[: influence.size], 0.0)
    for t, whitening in influence.each_target():
        factors = [summary.about(origin)[:, :-1] for summary in parts[t].summaries]
        white = np.vstack([np.empty((0, influence.size)), *factors]) @ whitening.of_rows
        covariances[t] = white.T @ white * (scores.n_rows / dof if kind == "HC1" else 1.0)
    return Meat(kind, dof, covariances, {t: part.unmeasured for t, part in parts.items()})
