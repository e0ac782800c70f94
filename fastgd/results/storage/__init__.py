"""Save and load a fit as JSON with a format version and a checksum. docs/reference.md describes the format."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import msgspec

from ...support.files import replacing
from ..record import Record
from . import version1
from .decode import decode
from .encode import encode

FORMAT = "fastgd-fit"
VERSION = 2
_DECODERS = {1: version1.migrate, VERSION: decode}


def _checksum(fit: Any) -> str:
    return hashlib.sha256(json.dumps(fit, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def write(path: str | os.PathLike[str], record: Record) -> None:
    fit = encode(record)
    with replacing(path) as draft:
        checksum = _checksum(fit)
        # msgspec writes numbers ten times as fast, but not every name or level that json does.
        fit["schema"] = msgspec.Raw(json.dumps(fit["schema"]))
        document = {"format": FORMAT, "version": VERSION, "sha256": checksum, "fit": fit}
        draft.write_bytes(msgspec.json.encode(document) + b"\n")


def _verified_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a saved fit: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved fastgd fit. Fit.save and --save write one")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: its version is {version!r:.60}")
    if version > VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}; this fastgd reads up to {VERSION}. Upgrade fastgd"
        )
    if document.get("sha256") != _checksum(document.get("fit")):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    return document


def read(path: str | os.PathLike[str]) -> Record:
    document = _verified_document(path)
    try:
        return _DECODERS[document["version"]](document.get("fit"))
    except msgspec.ValidationError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
