"""GIFs of a descent. What stands still is drawn once, and each frame adds only what moves."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
from PIL import Image

from ..results.fit import Fit
from ..support import checks
from ..support.files import replacing
from . import style
from .charts import require_history, scatter_for_curve
from .terrain import Terrain

_PANELS = {
    "surface": ["surface"],
    "line": ["line"],
    "contour": ["contour"],
    "all": ["surface", "line", "contour"],
}
_FRAME_MS, _LAST_FRAME_MS = 500, 1500

Mover = Callable[[int], Any]  # sets an artist to a frame, and returns it


def _line_panel(fit: Fit, X: Any, y: Any, terrain: Terrain, ax: Any) -> Mover:
    ax, grid = scatter_for_curve(fit, X, y, ax)
    columns = fit.features.transform(grid[:, None]) if fit.features else grid[:, None]
    if fit.fit_intercept:
        columns = np.column_stack([np.ones_like(grid), columns])
    curves = terrain.path @ columns.T
    ax.plot(grid, columns @ terrain.optimum, color=style.GUIDE, ls="--", lw=1.2, label="optimum")
    (curve,) = ax.plot(grid, curves[0], color=style.MODEL, lw=2.2, label="descent")
    ax.update_datalim([(grid[0], curves.min()), (grid[0], curves.max())])
    ax.autoscale_view()
    ax.legend(loc="upper left", framealpha=0.9)
    return lambda frame: curve.set_ydata(curves[frame]) or curve


def _panel(name: str, fit: Fit, X: Any, y: Any, terrain: Terrain, ax: Any) -> Mover:
    if name == "line":
        return _line_panel(fit, X, y, terrain, ax)
    if name == "surface":
        _, path = terrain.draw_surface(ax)
        return lambda frame: path.set_data_3d(*terrain.heights()[:, : frame + 1]) or path
    _, path = terrain.draw_contour(ax)
    return lambda frame: path.set_data(*terrain.path[: frame + 1].T) or path


def build_scene(fit: Fit, X: Any, y: Any, kind: str, n_frames: int, sample_weight: Any) -> tuple[Any, list[Mover], int]:
    """The figure, what moves in it, and the number of frames."""
    names = _PANELS[checks.choice(kind, "kind", _PANELS)]
    steps = require_history(fit).step
    terrain = Terrain(fit, X, y, sample_weight, checks.integer(n_frames, "n_frames", 1) + 1)
    figure = style.new_figure(len(names))
    movers = [
        _panel(
            name,
            fit,
            X,
            y,
            terrain,
            figure.add_subplot(1, len(names), place, projection="3d" if name == "surface" else None),
        )
        for place, name in enumerate(names, 1)
    ]
    title = figure.suptitle("", fontsize=11)

    def caption(frame: int) -> Any:
        first, second = terrain.path[frame]
        title.set_text(
            f"iteration {steps[frame]}    θ = ({first:.4g}, {second:.4g})    RSS = {terrain.path_rss[frame]:.5g}"
        )
        return title

    return figure, [*movers, caption], len(terrain.path)


def _frames(figure: Any, movers: list[Mover], count: int) -> Iterator[np.ndarray]:
    for move in movers:
        move(0).set_animated(True)
    figure.canvas.draw()
    background = figure.canvas.copy_from_bbox(figure.bbox)
    for frame in range(count):
        figure.canvas.restore_region(background)
        for move in movers:
            figure.draw_artist(move(frame))
        yield np.array(figure.canvas.buffer_rgba())[..., :3]


def animate(
    fit: Fit,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    kind: str = "all",
    n_frames: int = 10,
    *,
    frames_dir: str | os.PathLike[str] | None = None,
    sample_weight: Any = None,
) -> Path:
    """Write a looping GIF of the start and the first `n_frames` updates in a fit's history. Returns its path.

    Args:
        kind: "surface", "line", "contour", or "all" for the three side by side.
        frames_dir: A folder in which to keep each frame as a PNG.
        sample_weight: The weights of the fit, if it had any.
    """
    with replacing(path) as draft:
        frames = list(_frames(*build_scene(fit, X, y, kind, n_frames, sample_weight)))
        # An octree finds the palette many times faster than the median cut that the GIF writer would use.
        reduced = [
            np.asarray(Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE).convert("RGB"))
            for frame in frames
        ]
        durations = [_FRAME_MS] * (len(frames) - 1) + [_LAST_FRAME_MS]
        iio.imwrite(draft, reduced, extension=".gif", duration=durations if len(frames) > 1 else _LAST_FRAME_MS, loop=0)
    if frames_dir is not None:
        Path(frames_dir).mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(frames):
            iio.imwrite(Path(frames_dir) / f"{Path(path).stem}_{number:03d}.png", frame)
    return Path(path)
