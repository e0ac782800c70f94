"""A fit as text, as HTML and as JSON values, from its public attributes alone."""

import bisect
import html
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import Message
from .terms import Term, terms_of

_MOST_NUMERIC_TERMS = 1000
_HEADINGS = "coef", "std err", "t", "p", "2.5%", "97.5%"
_COLUMNS = "coef", "stderr", "tvalue", "pvalue", "lower", "upper"
_FORMATS = ".6g", ".4g", ".2f", ".3g", ".5g", ".5g"


class Report(Message):
    """Text that shows as a table: in a terminal, at a prompt and in a notebook."""

    tables: list[tuple[list[str], list[list[str]]]]  # each with the lines above it
    notes: list[str]

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        tables = (f"<p>{'<br>'.join(map(html.escape, lines))}</p>{_as_html(table)}" for lines, table in self.tables)
        return "".join([*tables, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])


def describe_ending(fit: Any) -> str:
    ending = {True: "converged", False: "not converged", None: "convergence not measured"}[fit.converged]
    return f"{fit.n_iter} steps, {ending}"


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _count_of_levels(count: int) -> str:
    return "1 level" if count == 1 else f"{count} levels"


def _design_figures(fit: Any) -> Iterator[str]:
    chosen = fit.record.validation and fit.record.validation.chosen
    for option, value in (("ridge", fit.ridge), ("lasso", fit.lasso)):
        if value or option == chosen:
            yield f"{option} {value:g}" + " per standard deviation" * bool(value and fit.standardize)
    if fit.nonnegative:
        yield "no slope below zero"
    if fit.rank is not None:
        yield f"rank {fit.rank} with the absorbed levels" if fit.effects else f"rank {fit.rank} of {len(fit.theta)}"
    if fit.condition is not None and math.isfinite(fit.condition):
        yield f"condition {fit.condition:.3g}"


def _covariance_name(fit: Any) -> str:
    return fit.record.sandwich.name if fit.record.sandwich else "classical"


def _inference_lines(fit: Any, t: int) -> Iterator[str]:
    if fit.no_inference:
        return
    line = f"Standard errors: {_printable(_covariance_name(fit))}"
    if (test := fit.f_test) and not math.isnan(statistic := np.atleast_1d(test.statistic)[t]):
        line += f". F{test.dof} {statistic:.6g}, p {np.atleast_1d(test.pvalue)[t]:.3g}"
    yield line


def _validation_lines(fit: Any, t: int) -> Iterator[str]:
    if validation := fit.record.validation:
        r2, mse = np.atleast_1d(fit.held_out_r2)[t], np.atleast_1d(fit.held_out_mse)[t]
        choice = f", which chose the {validation.chosen}" if validation.chosen else ""
        yield f"Held-out R² {r2:.6f}, MSE {mse:.6g}, over {validation.n_folds} folds{choice}"


def _headings(fit: Any) -> Iterator[list[str]]:
    """The lines above each target's table."""
    rows = f"{fit.n_rows} rows" + (f" ({fit.n_dropped} more dropped for missing values)" if fit.n_dropped else "")
    steps = [fit.method, fit.engine and f"{fit.engine} engine", None if fit.n_iter is None else describe_ending(fit)]
    route = ", ".join(filter(None, steps))
    absorbed = [f"{_printable(name)} ({_count_of_levels(len(levels))})" for name, levels in fit.effects.items()]
    absorbing = [f"Absorbing {', '.join(absorbed)}"] if absorbed else []
    candidates = [
        ("R²" if fit.r2_is_centred else "R² about zero", fit.r2, ".6f"),
        ("adjusted R²", fit.adjusted_r2, ".6f"),
        ("within R²", fit.within_r2, ".6f"),
        ("MSE", fit.mse, ".6g"),
    ]
    figures = [(name, np.atleast_1d(values), spec) for name, values, spec in candidates if values is not None]
    shared = list(_design_figures(fit))
    for t, target in enumerate(fit.target_names):
        own = [f"{name} {values[t]:{spec}}" for name, values, spec in figures]
        title = f"Fit of {_printable(target)} on {rows}, by {route}"
        yield [title, *absorbing, ", ".join(own + shared), *_validation_lines(fit, t), *_inference_lines(fit, t)]


def _shown(terms: list[Term]) -> list[Term]:
    """Levels do not count towards the limit, so that they never push a numeric column out."""
    numeric = [place for place, term in enumerate(terms) if term.categorical is None]
    return terms[: numeric[_MOST_NUMERIC_TERMS]] if len(numeric) > _MOST_NUMERIC_TERMS else terms


def _cells(values: list[float]) -> list[str]:
    return ["-" if math.isnan(value) else format(value, spec) for value, spec in zip(values, _FORMATS, strict=False)]


def _figures(fit: Any) -> list[np.ndarray]:
    """The columns of the table of coefficients, each laid out as `theta`."""
    if fit.no_inference:
        return [fit.theta]
    return [fit.theta, fit.stderr, fit.tvalues, fit.pvalues, *np.moveaxis(fit.conf_int(), -1, 0)]


def _tables(fit: Any, terms: list[Term]) -> Iterator[list[list[str]]]:
    """One for each target."""
    columns = _figures(fit)
    if fit.fit_intercept:
        terms = [Term("(intercept)", range(-1, 0)), *terms]  # it stands just before the features
    places = [fit.fit_intercept + term.features.start for term in terms]
    shape = len(places), len(fit.target_names)
    for values in np.array([column[places].reshape(shape) for column in columns]).T:
        table = [["", *_HEADINGS[: len(columns)]]]
        for term, row in zip(terms, values.tolist(), strict=True):
            if term.is_folded:
                table.append([f"{_printable(term.name)} ({len(term.features)} slopes)", *["…"] * len(row)])
            else:
                table.append([_printable(term.name), *_cells(row)])
        yield table


def _named(features: list[int], terms: list[Term]) -> Iterator[str]:
    """These features, which are sorted. Those of a folded term are counted."""
    for term in terms:
        count = bisect.bisect_left(features, term.features.stop) - bisect.bisect_left(features, term.features.start)
        if count:
            yield f"{_count_of_levels(count)} of {_printable(term.name)}" if term.is_folded else _printable(term.name)


def _notes(fit: Any, terms: list[Term], shown: list[Term]) -> Iterator[str]:
    if (formula := fit.record.encoder.formula) and formula.transforms_targets:
        yield f"Predictions, residuals and R² are on the scale of {', '.join(map(_printable, fit.target_names))}."
    if len(shown) < len(terms):
        yield f"Only the first {fit.fit_intercept + shown[-1].features.stop} of {len(fit.theta)} terms are shown."
    if fit.geometry and (collinear := fit.geometry.collinear):
        yield f"Collinear or constant, so not determined by the data: {', '.join(_named(collinear, terms))}."
    eliminated = fit.record.solution.eliminated
    if fit.no_inference:
        yield Message("No standard errors: ", fit.no_inference, ".")
    elif eliminated and len(eliminated.covered) < len(fit.coef):
        left_out = np.delete(np.arange(len(fit.coef)), eliminated.covered).tolist()
        constant = "" if fit.effects else ", or for the intercept" if fit.fit_intercept else ", or for a constant term"
        yield f"No standard errors for {', '.join(_named(left_out, terms))}{constant}: there are too many levels."


def _inference_notes(fit: Any, terms: list[Term]) -> Iterator[str]:
    if fit.no_inference:
        return
    for reason, places in fit.inference.lacking().items():
        names = ["the intercept"] * (0 in places) + list(_named((places[places > 0] - 1).tolist(), terms))
        if names:
            yield f"No standard error for {', '.join(names)}: {reason}."
    if fit.f_test and fit.f_test.reason:
        yield f"No overall F: {fit.f_test.reason}."


def _as_text(table: list[list[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *cells in table:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)])


def _as_html(table: list[list[str]]) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(table[0], 'th')}{''.join(row(cells, 'td') for cells in table[1:])}</table>"


def report(fit: Any) -> Report:
    terms = terms_of(fit.record.encoder)
    shown = _shown(terms)
    tables = list(zip(_headings(fit), _tables(fit, shown), strict=True))
    text = ["\n".join(lines) for heading, table in tables for lines in (heading, _as_text(table))]
    notes = [*_notes(fit, terms, shown), *_inference_notes(fit, terms)]
    result = Report.joined("\n\n", text + notes)
    result.tables, result.notes = tables, notes
    return result


def as_columns(fit: Any) -> dict[str, Any]:
    """The table of coefficients, one target after another."""
    names, targets = fit.theta_names, fit.target_names
    columns: dict[str, Any] = {} if fit.theta.ndim == 1 else {"target": [name for name in targets for _ in names]}
    columns["term"] = list(names) * len(targets)
    for name, values in itertools.zip_longest(_COLUMNS, _figures(fit), fillvalue=np.full_like(fit.theta, np.nan)):
        columns[str(name)] = np.transpose(values).flatten()
    return columns


def as_dict(fit: Any) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        value = np.asarray(value).tolist()
        if isinstance(value, list):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    def by_name(values: np.ndarray | None, names: tuple[str, ...]) -> dict[str, Any] | None:
        return None if values is None else dict(zip(names, plain(values), strict=True))

    figures = "intercept r2 adjusted_r2 cost rss mse n_rows n_dropped rank condition method engine n_iter converged"
    return {
        "targets": list(fit.target_names),
        "coef": by_name(fit.coef, fit.feature_names),
        **{name: plain(getattr(fit, name)) for name in figures.split()},
        **{name: plain(getattr(fit, name)) for name in ("within_r2", "rmse", "aic", "bic", "f_statistic", "f_pvalue")},
        **{name: plain(getattr(fit, name)) for name in ("ridge", "lasso", "held_out_r2", "held_out_mse")},
        "cov": None if fit.no_inference else _covariance_name(fit),
        "vif": by_name(fit.vif, fit.feature_names),
        "absorbed": {name: len(levels) for name, levels in fit.effects.items()},
        "stderr": by_name(fit.stderr, fit.theta_names),
        "pvalues": by_name(fit.pvalues, fit.theta_names),
    }
