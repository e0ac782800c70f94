"""A finished animation, which plays in a notebook and can be saved."""

import base64
import io
import os
from pathlib import Path

import numpy as np
from PIL import Image

from ..support.files import replacing
from . import notebook

_FRAME_MS, _LAST_FRAME_MS = 500, 1500


def _encode(frames: list[np.ndarray]) -> bytes:
    # With one palette for the whole strip, the file holds only what changes from frame to frame.
    # An octree finds it many times faster than the median cut that the GIF writer would use.
    strip = Image.fromarray(np.vstack(frames)).quantize(method=Image.Quantize.FASTOCTREE)
    height, width, _ = frames[0].shape
    first, *rest = (strip.crop((0, top, width, top + height)) for top in range(0, strip.height, height))
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


class Gif:
    """A looping GIF in memory. `data` holds the bytes of its file."""

    def __init__(self, frames: list[np.ndarray]) -> None:
        self.data = _encode(frames)
        self._n_frames = len(frames)
        self._played_in_cell: int | None = None

    def __repr__(self) -> str:
        return f"<Gif of {self._n_frames} frames>"

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the GIF to a file, and return its path."""
        with replacing(path) as draft:
            Path(draft).write_bytes(self.data)
        return Path(path)

    def _ipython_display_(self) -> None:
        """Play in the current cell, but only once: `animate` plays its result, which may also end the cell."""
        shell = notebook.shell()
        if shell is None:
            print(self)
        elif shell.execution_count != self._played_in_cell:
            self._played_in_cell = shell.execution_count
            # As HTML, because exported notebooks drop outputs of the type image/gif.
            image = f'<img alt="A descent" src="data:image/gif;base64,{base64.b64encode(self.data).decode()}">'
            shell.display_pub.publish({"text/html": image, "text/plain": repr(self)})
