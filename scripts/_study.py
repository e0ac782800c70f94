"""What the studies share: their flags, their figures and the noisy line."""

import argparse
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def flags(description, extra=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, default=Path("figures"), help="the folder for pictures (default: figures)")
    parser.add_argument("--small", action="store_true", help="use less data, for a quick look")
    if extra:
        extra(parser)
    parsed = parser.parse_args()
    parsed.out.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(errors="replace")  # not every console has θ
    return parsed


def panels(rows, columns, inches=(4.2, 3.4), **options):
    """A figure and its axes, in a flat list. Each panel has the given width and height."""
    width, height = inches
    figure = Figure(figsize=(max(width * columns, 6.4), height * rows + 0.2), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def in_3d(ax):
    """Replace a panel with 3-D axes."""
    figure, place = ax.figure, ax.get_subplotspec()
    ax.remove()
    return figure.add_subplot(place, projection="3d")


def save(figure, path):
    figure.savefig(path, dpi=100)
    print(f"Wrote {path}")


def noisy_line(n=60, seed=10):
    """y = 4x + 7 with noise of 3, at n even steps from 60° towards 300°, in radians."""
    x = np.radians(np.linspace(60, 300, n, endpoint=False))
    return x, 4 * x + 7 + np.random.RandomState(seed).normal(0, 3, n)
