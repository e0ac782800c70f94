"""What a fit remembers of its input, so that new input is read the same way."""

from typing import Any, NamedTuple

from .design import Design
from .features import FeatureMap, Mapped

Levels = dict[str, list[Any]]


class Schema(NamedTuple):
    """`columns` names a table's inputs, and `levels` lists the values of those that are one-hot encoded.

    `flat` says that y was a vector, so that results have no axis for targets.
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

    @property
    def is_new(self) -> bool:
        """Whether it has seen no data yet."""
        return self.n_inputs < 0

    def ordered_columns(self) -> list[str]:
        """The inputs in the order of the design. A feature map takes the numeric ones, which then lead."""
        levels = self.levels or {}
        columns = self.columns or [f"x{j}" for j in range(self.n_inputs)]
        return sorted(columns, key=levels.__contains__) if self.features else columns

    def n_indicators(self) -> int:
        return sum(max(len(values) - 1, 0) for values in (self.levels or {}).values())

    def feature_names(self) -> list[str]:
        levels = self.levels or {}
        names = []
        for column in self.ordered_columns():
            names += [f"{column}={level}" for level in levels[column][1:]] if column in levels else [column]
        n_numeric = len(names) - self.n_indicators()
        return self.features.names(names[:n_numeric]) + names[n_numeric:] if self.features else names

    def mapped(self, design: Design) -> Design:
        return Mapped(design, self.features, self.n_indicators()) if self.features else design
