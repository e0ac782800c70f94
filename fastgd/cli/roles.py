"""What the columns of the files stand for in a fit."""

import argparse
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .reading.source import Source

if TYPE_CHECKING:
    from ..inputs.formula.model import Formula

LABELLING = "cluster", "groups", "by", "on"


def label_columns(source: Source, flags: argparse.Namespace) -> dict[str, list[str]]:
    return {option: source.listed(items) for option in LABELLING if (items := getattr(flags, option))}


def names_in(labels: Mapping[str, list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in labels.values() for name in names))


class Roles(NamedTuple):
    """A `formula` has no `target`: all that it reads are `inputs`, some only as levels and some as numbers."""

    inputs: list[str]
    target: str | None
    weights: str | None
    categorical: list[str]
    absorbed: list[str]
    labels: Mapping[str, list[str]]  # the columns of each option that labels rows
    formula: Formula | None = None
    as_levels: Sequence[str] = ()
    as_numbers: Sequence[str] = ()

    @property
    def coded(self) -> list[str]:
        return [*self.categorical, *self.absorbed, *self.as_levels]

    @property
    def labelling(self) -> list[str]:
        return names_in(self.labels)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.inputs, *filter(None, [self.target, self.weights]), *self.labelling]))
