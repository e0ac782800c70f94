"""A fit as text, as HTML and as JSON values, from its public attributes alone."""

import html
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import Message

_MOST_TERMS = 1000
_HEADINGS = "coef", "std err", "t", "p", "2.5%", "97.5%"
_FORMATS = ".6g", ".4g", ".2f", ".3g", ".5g", ".5g"


class Report(Message):
    """Text that shows as a table: in a terminal, at a prompt and in a notebook."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def describe_ending(fit: Any) -> str:
    ending = {True: "converged", False: "not converged", None: "convergence not measured"}[fit.converged]
    return f"{fit.n_iter} steps, {ending}"


def _heading(fit: Any, t: int) -> Iterator[str]:
    rows = f"{fit.n_rows} rows" + (f" ({fit.n_dropped} more dropped for missing values)" if fit.n_dropped else "")
    route = [
        fit.method,
        fit.engine and f"{fit.engine} engine",
        None if fit.n_iter is None else describe_ending(fit),
    ]
    yield f"Fit of {_printable(fit.target_names[t])} on {rows}, by {', '.join(filter(None, route))}"
    figures = {"R²" if fit.r2_is_centred else "R² about zero": fit.r2, "adjusted R²": fit.adjusted_r2, "MSE": fit.mse}
    shown = [
        f"{name} {np.atleast_1d(value)[t]:{'.6g' if name == 'MSE' else '.6f'}}"
        for name, value in figures.items()
        if value is not None
    ]
    shown += [f"ridge {fit.ridge:g}"] * bool(fit.ridge)
    shown += [f"rank {fit.rank} of {len(fit.theta)}"] * (fit.rank is not None)
    shown += [f"condition {fit.condition:.3g}"] if fit.condition is not None and math.isfinite(fit.condition) else []
    yield ", ".join(shown)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _table(fit: Any, t: int) -> list[list[str]]:
    columns = [fit.theta]
    if not fit.no_inference:
        columns += [fit.stderr, fit.tvalues, fit.pvalues, *np.moveaxis(fit.conf_int(), -1, 0)]
    values = np.array([column.reshape(len(column), -1)[:_MOST_TERMS, t] for column in columns]).T
    names = ("(intercept)",) * fit.fit_intercept + fit.feature_names
    rows = [
        [
            _printable(name),
            *("-" if math.isnan(value) else format(value, spec) for value, spec in zip(row, _FORMATS, strict=False)),
        ]
        for name, row in zip(names, values, strict=False)
    ]
    return [["", *_HEADINGS[: len(columns)]], *rows]


def _notes(fit: Any) -> Iterator[str]:
    if len(fit.theta) > _MOST_TERMS:
        yield f"Only the first {_MOST_TERMS} of {len(fit.theta)} terms are shown."
    if fit.collinear:
        yield f"Collinear or constant, so not determined by the data: {', '.join(map(_printable, fit.collinear))}."
    if fit.no_inference:
        yield Message("No standard errors: ", fit.no_inference, ".")


def _as_text(table: list[list[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    for name, *cells in table:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _as_html(table: list[list[str]]) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(table[0], 'th')}{''.join(row(cells, 'td') for cells in table[1:])}</table>"


def report(fit: Any) -> Report:
    text, markup = [], []
    for t in range(len(fit.target_names)):
        heading, table = list(_heading(fit, t)), _table(fit, t)
        text += ["\n".join(heading), "\n".join(_as_text(table))]
        markup += [f"<p>{'<br>'.join(map(html.escape, heading))}</p>", _as_html(table)]
    notes = list(_notes(fit))
    result = Report.joined("\n\n", text + notes)
    result.html = "".join(markup + [f"<p>{html.escape(note)}</p>" for note in notes])
    return result


def as_dict(fit: Any) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        value = np.asarray(value).tolist()
        if isinstance(value, list):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    def by_name(values: np.ndarray | None, names: tuple[str, ...]) -> dict[str, Any] | None:
        return None if values is None else dict(zip(names, plain(values), strict=True))

    terms = ("(intercept)",) * fit.fit_intercept + fit.feature_names
    figures = "intercept r2 adjusted_r2 cost rss mse n_rows n_dropped rank condition method engine n_iter converged"
    return {
        "targets": list(fit.target_names),
        "coef": by_name(fit.coef, fit.feature_names),
        **{name: plain(getattr(fit, name)) for name in figures.split()},
        "stderr": by_name(fit.stderr, terms),
        "pvalues": by_name(fit.pvalues, terms),
    }
