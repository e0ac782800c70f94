"""The saved form of a fit: JSON with a format version and a checksum. docs/reference.md describes it."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .features import GaussianBasis, Polynomial
from .files import replacing
from .schema import Schema
from .solution import History, Model, Solution
from .summary import Moments, Summary

FORMAT = "fastgd-fit"
VERSION = 1
_FEATURE_MAPS: dict[str, Any] = {"Polynomial": Polynomial, "GaussianBasis": GaussianBasis}


def _plain(array: np.ndarray) -> Any:
    """Nested lists. JSON has no infinity, so such values are spelt out."""
    values = array.astype(object)
    values[~np.isfinite(array)] = array[~np.isfinite(array)].astype(str).tolist()
    return values.tolist()


def _checksum(fit: Any) -> str:
    return hashlib.sha256(json.dumps(fit, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def write(path: str | os.PathLike[str], solution: Solution, model: Model, schema: Schema, n_dropped: int) -> None:
    features = schema.features and {"kind": type(schema.features).__name__, **schema.features.arguments()}
    parts = {
        "moments": solution.moments._asdict(),
        "summary": solution.summary and solution.summary.fields(),
        "history": solution.history and solution.history._asdict(),
    }
    fields = {
        "model": model._asdict(),
        "schema": schema._asdict() | {"features": features},
        "solution": solution._asdict() | parts,
        "n_dropped": n_dropped,
    }
    fit = json.loads(json.dumps(fields, default=_plain))
    with replacing(path) as draft:
        document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(fit), "fit": fit}
        draft.write_text(json.dumps(document) + "\n", encoding="utf-8")


def _arrays(fields: dict[str, Any], **shapes: tuple[int, ...]) -> dict[str, Any]:
    """The fields with the named ones as arrays. Kernels trust their shapes, so those are enforced."""
    return fields | {name: np.array(fields[name], np.float64).reshape(shape) for name, shape in shapes.items()}


def _decode(fit: dict[str, Any]) -> tuple[Solution, Model, Schema, int]:
    features = fit["schema"]["features"]
    schema = Schema(**fit["schema"] | {"features": features and _FEATURE_MAPS[features.pop("kind")](**features)})
    size, k = len(fit["solution"]["theta"]), len(fit["solution"]["residual"])
    fields = _arrays(fit["solution"], theta=(size, k), residual=(k,))
    fields["moments"] = Moments(**_arrays(fields["moments"], table=(4, -1)))
    if summary := fields["summary"]:
        shapes = {
            "origin": (size + k,),
            "factor": (size, size + k),
            "residual": (k,),
            "precision": (size - 1,),
        }
        fields["summary"] = Summary(**_arrays(summary, **shapes))
    if history := fields["history"]:
        fields["history"] = History(
            **_arrays(history, theta=(-1, size, k), cost=(-1, k)) | {"step": np.array(history["step"])}
        )
    return Solution(**fields), Model(**fit["model"]), schema, fit["n_dropped"]


def read(path: str | os.PathLike[str]) -> tuple[Solution, Model, Schema, int]:
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a saved fit: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved fastgd fit. Fit.save and --save write one")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}; this fastgd reads up to {VERSION}. Upgrade fastgd"
        )
    if version != VERSION or document.get("sha256") != _checksum(document.get("fit")):
        raise ValueError(f"{path} is damaged: its contents do not match its version and checksum")
    try:
        return _decode(document["fit"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
