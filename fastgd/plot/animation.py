"""GIFs of descents. What stands still is drawn once, and each frame adds only what moves."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, overload

import imageio.v3 as iio
import numpy as np

from ..support import checks
from . import notebook, style
from .charts import scatter_for_curve
from .gif import Gif
from .runs import Runs, labelled, require_history
from .terrain import Terrain, Track

_PANELS = {
    "surface": ["surface"],
    "line": ["line"],
    "contour": ["contour"],
    "all": ["surface", "line", "contour"],
}

FilePath = str | os.PathLike[str]
Mover = Callable[[int], Any]  # sets an artist to a frame, and returns it


def _line_panel(terrain: Terrain, X: Any, y: Any, ax: Any) -> list[Mover]:
    fit = terrain.model
    ax, grid = scatter_for_curve(fit, X, y, ax)
    columns = fit.features.transform(grid[:, None]) if fit.features else grid[:, None]
    if fit.fit_intercept:
        columns = np.column_stack([np.ones_like(grid), columns])
    ax.plot(grid, columns @ terrain.optimum, color=style.GUIDE, ls="--", lw=1.2, label="optimum")

    def move(track: Track, line: Any, frame: int) -> Any:
        line.set_ydata(columns @ track.theta[track.n_shown[frame] - 1])
        return line

    movers: list[Mover] = []
    for track in terrain.tracks:
        curves = track.theta @ columns.T
        (line,) = ax.plot(grid, curves[0], color=track.color, lw=2.2, label=track.label)
        ax.update_datalim([(grid[0], curves.min()), (grid[0], curves.max())])
        movers.append(partial(move, track, line))
    ax.autoscale_view()
    ax.legend(loc="upper left", **style.LEGEND)
    return movers


def _surface_panel(terrain: Terrain, ax: Any) -> list[Mover]:
    def move(track: Track, line: Any, frame: int) -> Any:
        line.set_data_3d(*terrain.heights(track)[:, : track.n_shown[frame]])
        return line

    _, lines = terrain.draw_surface(ax)
    return [partial(move, track, line) for track, line in zip(terrain.tracks, lines, strict=True)]


def _contour_panel(terrain: Terrain, ax: Any) -> list[Mover]:
    def move(track: Track, line: Any, frame: int) -> Any:
        line.set_data(*track.theta[: track.n_shown[frame]].T)
        return line

    _, lines = terrain.draw_contour(ax)
    return [partial(move, track, line) for track, line in zip(terrain.tracks, lines, strict=True)]


def _caption(terrain: Terrain, title: Any, frame: int) -> Any:
    text = f"iteration {terrain.steps[frame]}"
    if len(terrain.tracks) == 1:
        (track,) = terrain.tracks
        first, second = track.theta[frame]
        text += f"    θ = ({first:.4g}, {second:.4g})    RSS = {track.rss[frame]:.5g}"
    title.set_text(text)
    return title


def build_scene(
    fit: Runs, X: Any, y: Any, kind: str, n_frames: int, sample_weight: Any
) -> tuple[Any, list[Mover], int]:
    """The figure, what moves in it, and the number of frames."""
    names = _PANELS[checks.choice(kind, "kind", _PANELS)]
    runs = labelled(fit)
    for run in runs.values():
        require_history(run)
    terrain = Terrain(runs, X, y, sample_weight, checks.integer(n_frames, "n_frames", 1) + 1)
    figure = style.new_figure(len(names))
    movers = []
    for number, name in enumerate(names, 1):
        place = 1, len(names), number
        if name == "surface":
            movers += _surface_panel(terrain, figure.add_subplot(*place, projection="3d"))
        elif name == "line":
            movers += _line_panel(terrain, X, y, figure.add_subplot(*place))
        else:
            movers += _contour_panel(terrain, figure.add_subplot(*place))
    movers.append(partial(_caption, terrain, figure.suptitle("", fontsize=11)))
    return figure, movers, len(terrain.steps)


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


@overload
def animate(
    fit: Runs,
    X: Any,
    y: Any,
    path: None = None,
    kind: str = ...,
    n_frames: int = ...,
    *,
    frames_dir: FilePath | None = ...,
    sample_weight: Any = ...,
) -> Gif: ...


@overload
def animate(
    fit: Runs,
    X: Any,
    y: Any,
    path: FilePath,
    kind: str = ...,
    n_frames: int = ...,
    *,
    frames_dir: FilePath | None = ...,
    sample_weight: Any = ...,
) -> Path: ...


def animate(
    fit: Runs,
    X: Any,
    y: Any,
    path: FilePath | None = None,
    kind: str = "all",
    n_frames: int = 10,
    *,
    frames_dir: FilePath | None = None,
    sample_weight: Any = None,
) -> Gif | Path:
    """A looping GIF of the start and the first `n_frames` updates in a fit's history. It plays in a notebook.

    Args:
        fit: One run, a list of runs, or a mapping from labels to runs of one model. They advance together,
            iteration by iteration, and a run that has ended stands still.
        path: The file to write, which is then returned. Without one the result is a `Gif`, which has `save(path)`.
        kind: "surface", "line", "contour", or "all" for the three side by side.
        frames_dir: A folder in which to keep each frame as a PNG.
        sample_weight: The weights of the fit, if it had any.
    """
    frames = list(_frames(*build_scene(fit, X, y, kind, n_frames, sample_weight)))
    gif = Gif(frames)
    result = gif if path is None else gif.save(path)
    if frames_dir is not None:
        stem = "descent" if path is None else Path(path).stem
        Path(frames_dir).mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(frames):
            iio.imwrite(Path(frames_dir) / f"{stem}_{number:03d}.png", frame)
    if notebook.shell() is not None:
        gif._ipython_display_()
    return result
