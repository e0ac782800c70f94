"""What the columns of the files stand for in a fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..inputs.formula.model import Formula


class Roles(NamedTuple):
    """A `formula` has no `target`: all that it reads are `inputs`, some only as levels and some as numbers."""

    inputs: list[str]
    target: str | None
    weights: str | None
    categorical: list[str]
    absorbed: list[str]
    clusters: list[str]
    formula: "Formula | None" = None
    as_levels: Sequence[str] = ()
    as_numbers: Sequence[str] = ()

    @property
    def coded(self) -> list[str]:
        return [*self.categorical, *self.absorbed, *self.as_levels]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.inputs, *filter(None, [self.target, self.weights]), *self.clusters]))
