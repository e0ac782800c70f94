"""Write a file whole or not at all."""

import contextlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path


def _names_a_descriptor(path: Path) -> bool:
    return path.parent.resolve() in (Path("/dev"), Path("/dev/fd").resolve())


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, with the same suffix. On success it takes the place of `path`."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    if _names_a_descriptor(Path(path)):  # such as /dev/stdout, which the shell may have opened to append
        with tempfile.TemporaryDirectory() as folder, open(path, "ab") as file:
            yield Path(folder, "draft")
            with Path(folder, "draft").open("rb") as written:
                shutil.copyfileobj(written, file)
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist")
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
