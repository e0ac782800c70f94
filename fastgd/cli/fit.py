"""`fastgd fit`: choose the columns, start reading them, and write what was asked for."""

import argparse
import contextlib
import json
import sys

import polars as pl

from ..support.files import replacing
from .arguments import dialect_of
from .output import refuse_to_overwrite, show, show_left_out
from .passes import Passes
from .reading.source import Source
from .roles import Roles, label_columns, names_in


def _roles(source: Source, flags: argparse.Namespace) -> Roles:
    if flags.formula is not None:
        from .formulas import formula_roles  # and Numba

        return formula_roles(source, flags)
    chosen, dropped = source.listed(flags.columns), source.listed(flags.drop)
    weights = source.find([flags.weights])[0] if flags.weights else None
    absorbed = source.listed(flags.absorb)
    categorical, labels = source.listed(flags.categorical), label_columns(source, flags)
    dropped += [name for name in names_in(labels) if name not in categorical + absorbed]
    others = [name for name in source.columns if name not in (weights, *dropped, *absorbed)]
    if not others:
        raise ValueError("--drop leaves no columns")
    target = source.find([flags.target])[0] if flags.target else others[-1]
    inputs = [name for name in dict.fromkeys((chosen or others) + absorbed) if name not in (target, weights, *dropped)]
    if not inputs:
        unused = [f"; {name!r} is {why}, unless --columns {name} lists it" for name, why in source.not_inputs.items()]
        raise ValueError(f"No column is left as an input beside the target {target!r}{''.join(unused)}")
    return Roles(inputs, target, weights, categorical, absorbed, labels)


def _types(source: Source, roles: Roles) -> dict[str, pl.DataType]:
    types = {name: source.types[name] for name in roles.columns}
    sets = [name for name in roles.labelling if name not in roles.labels.get("on", ())]
    for name in roles.coded + sets:
        if source.is_text and types.get(name) in (pl.Float64, pl.Int128):
            types[name] = pl.String()  # as numbers, long codes would be rounded together
    for name in filter(None, (roles.target, roles.weights, *roles.as_numbers)):
        if source.is_text and types[name] == pl.String:
            types[name] = pl.Float64()  # so that the error shows a cell
    return types


def run_fit(flags: argparse.Namespace) -> None:
    if flags.gif and flags.method != "gd":
        raise ValueError("--gif animates a descent. Add --method gd")
    source = Source(flags.files, dialect_of(flags))
    outputs = flags.save, flags.plot, flags.gif
    refuse_to_overwrite([*outputs, flags.output], [file.path for file in source.files])
    roles = _roles(source, flags)
    passes = Passes(source, _types(source, roles))
    from . import fitting, many  # Numba is imported while the first blocks are parsed

    if flags.by or flags.window is not None:
        many.fit_many(source, passes, roles, flags)
        for note in source.left_out(roles.columns):
            print(f"fastgd: left out {note}", file=sys.stderr)
        return
    with contextlib.ExitStack() as stack:  # no output is replaced unless all succeed
        model, picture, gif = (path and stack.enter_context(replacing(path)) for path in outputs)
        result, passes = fitting.fit_files(source, passes, roles, flags)
        if model:
            result.save(model)
        if picture:
            fitting.draw(result, passes, roles, picture)
        if gif:
            fitting.animate(result, passes, roles, gif)
    left_out = source.left_out(roles.columns)
    if flags.json:
        show(json.dumps(result.to_dict() | {"left_out": left_out}, indent=2))
    else:
        show(result.summary())
        show_left_out(left_out)
