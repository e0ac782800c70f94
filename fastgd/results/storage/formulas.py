"""A formula in a saved fit: its text and plain numbers. Loading parses and checks it as if it were new."""

from typing import TYPE_CHECKING, Any

import msgspec

from ...inputs.encoder import Encoder
from ...inputs.levels import LevelList
from . import form

if TYPE_CHECKING:
    from ...inputs.formula.model import Formula


def formula_fields(formula: Formula) -> dict[str, Any]:
    return {
        "text": formula.text,
        "absorb": formula.absorb,
        "dotted": formula.dotted,
        "categorical": formula.categorical,
        "levels": formula.levels,
        "states": formula.states,
        "cells": formula.cells,
    }


def _encoder(fields: form.Formula, drop_missing: bool) -> Encoder:
    from ...inputs.formula.design import encoder_of  # and narwhals
    from ...inputs.formula.learning import is_learnt
    from ...inputs.formula.model import Formula

    levels = {name: LevelList(values) for name, values in fields.levels.items()}
    names = tuple(fields.absorb), tuple(fields.dotted), tuple(fields.categorical)
    formula = Formula(fields.text, *names, levels, fields.states, fields.cells)
    if not is_learnt(formula) or not all(part.transform.suits(fields.states[part.text]) for part in formula.learners):
        raise ValueError("Expected the levels and states that the formula needs")
    if any(len(set(values)) < len(values) for values in levels.values()):
        raise ValueError("Expected each level once")
    if any(cells != sorted(set(cells)) for cells in fields.cells.values()):
        raise ValueError("Expected increasing cells")
    return encoder_of(formula, drop_missing)


def with_formula(schema: Encoder, fields: form.Formula) -> Encoder:
    """The schema's sizes have been checked against θ, so the formula must make just those columns."""
    try:
        encoder = _encoder(fields, schema.drop_missing)
        if encoder._replace(formula=None) != schema:
            raise ValueError("Expected a formula that makes the columns of the schema")
    except ValueError as error:
        raise msgspec.ValidationError(f"{error} - at `$.schema.formula`") from None
    return encoder
