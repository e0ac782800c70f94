"""Keep compiled kernels on disk.

Numba's own cache lives in the package folder, where it outlasts an uninstall. It also misses edits to helpers in
other files, and trusts files that racing processes may have torn. Here each variant of a kernel is one checksummed
file, and whatever cannot be read or written is compiled instead.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from stat import S_IWOTH
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir  # Numba has loaded it, whereas platformdirs would delay every start

_MOST_BUILDS = 32  # a build is a folder of the kernels for one source, CPU and set of versions
_NAME_LENGTH = 32
_CHECKSUM_LENGTH = hashlib.sha256().digest_size

config: Any = numba.config  # filled at run time

# Read on import: by the first compile, an upgrade may have put other code in these files.
_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_NAME_LENGTH]


@functools.cache
def _build_folder(cpu: tuple[str, ...]) -> Path:
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    root = Path(config.CACHE_DIR, "fastgd") if config.CACHE_DIR else Path(user_cache_dir("fastgd", appauthor=False))
    folder = root.absolute() / _digest(hashlib.sha256(_SOURCE).digest(), cpu, versions, bool(config.BOUNDSCHECK))
    with contextlib.suppress(OSError):
        os.utime(folder)  # marks it as in use
    return folder


def _remove_stale_builds(root: Path) -> None:
    builds = sorted(root.glob("[0-9a-f]" * _NAME_LENGTH), key=os.path.getmtime, reverse=True)
    for folder in builds[_MOST_BUILDS:]:
        shutil.rmtree(folder, ignore_errors=True)


def _require_trusted(status: os.stat_result) -> None:
    """A cached kernel is code, so it must not come from just anyone."""
    if sys.platform != "win32" and (status.st_uid not in (0, os.geteuid()) or status.st_mode & S_IWOTH):
        raise PermissionError("Other users can write here")


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so that a file cannot stand in for another."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + payload).digest()


def _read(path: Path) -> bytes:
    _require_trusted(path.parent.stat())
    with path.open("rb") as file:
        _require_trusted(os.fstat(file.fileno()))
        checksum, payload = file.read(_CHECKSUM_LENGTH), file.read()
    if checksum != _checksum(path, payload):
        raise OSError(f"{path} is damaged")
    return payload


def _write(path: Path, payload: bytes) -> None:
    folder = path.parent
    is_new_build = not folder.exists()
    folder.mkdir(0o755, parents=True, exist_ok=True)
    _require_trusted(folder.stat())
    draft = folder / os.urandom(16).hex()
    try:
        draft.touch(0o644, exist_ok=False)
        draft.write_bytes(_checksum(path, payload) + payload)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if is_new_build:
        _remove_stale_builds(folder.parent)


def _named_tuples(kinds: Iterable[Any]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """The home and the fields of each, which may lie outside this folder and which a signature's text omits."""
    for kind in kinds:
        if named := getattr(kind, "instance_class", None):
            yield named.__module__, named.__qualname__, getattr(named, "_fields", ())
        yield from _named_tuples(getattr(kind, "types", ()))


class KernelCache(caching.NullCache):
    """What a dispatcher asks for a variant before it compiles one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__name__

    def _path(self, signature: Any, context: Any) -> Path:
        folder = _build_folder(context.codegen().magic_tuple())
        return folder / f"{self._name}-{_digest(self._module, str(signature), *_named_tuples(signature))}.kernel"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        try:
            payload = _read(self._path(signature, context))
        except OSError:
            return None
        # Not `context.refresh()`, as in Numba's own cache: that imports all of the compiler, and SciPy with it.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        # A frozen program has no source by which to tell its releases apart.
        if _SOURCE and not result.library.has_dynamic_globals:
            with contextlib.suppress(OSError):
                _write(self._path(signature, result.target_context), serialize.dumps(result._reduce()))
