"""The lines of a table of coefficients, found without a name for each level of a large categorical."""

from typing import NamedTuple

from ..inputs.encoder import Encoder

_MOST_LEVELS = 20


class Term(NamedTuple):
    """One feature, or the folded indicators of a column, which then gives the `name`."""

    name: str
    features: range
    categorical: str | None = None  # the column that it indicates

    @property
    def is_folded(self) -> bool:
        return len(self.features) > 1


def terms_of(encoder: Encoder) -> list[Term]:
    """All the features in their order, with each long run of levels as one term."""
    levels = encoder.levels or {}
    counts = {column: len(encoder.indicated(column)) for column in levels}
    long = {column for column, count in counts.items() if count > _MOST_LEVELS}
    # In the short encoder, a long column has a single indicator.
    kept = {column: values[: len(values) - counts[column] + 1] for column, values in levels.items() if column in long}
    short = encoder._replace(levels=levels | kept)
    column_at = {place: column for column in levels for place in short.indicators_of(column)}

    terms, start = [], 0
    for place, name in enumerate(short.feature_names()):
        column, width = column_at.get(place), 1
        if column is not None and column in long:
            name, width = column, counts[column]
        terms.append(Term(name, range(start, start + width), column))
        start += width
    return terms
