"""Results as Markdown tables and a chart."""

import os
import platform
import re
import statistics
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from .race import ROUNDS

HEADER = "| Work | fastgd | Error | Peer | Its time | Its error | Ratio | Target |\n|---|--:|--:|---|--:|--:|--:|--:|"


def _time(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def row(result):
    ours, theirs = ("" if error is None else f"{error:.0e}" for error in (result.error, result.peer_error))
    target = "" if result.target is None else f"{round(result.target, 2):g}×" + " **missed**" * result.missed
    times = _time(result.seconds), ours, result.peer, _time(result.peer_seconds), theirs
    return f"| {' | '.join([result.name, *times, f'{result.ratio:.2f}×', target])} |"


def _preamble():
    info = Path("/proc/cpuinfo")
    cpu = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    vectors = cpu and ("AVX-512" if "avx512f" in cpu.string else "AVX2" if "avx2" in cpu.string else "")
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "scikit-learn", "jax", "dask")
    )
    return (
        "# Results\n\n"
        f"Written by `python -m bench.peers --write` on {os.cpu_count()} cores of "
        f"{cpu[1] if cpu else platform.machine()}"
        f"{f' ({vectors})' if vectors else ''}, with Python {platform.python_version()}, {packages}.\n"
        f"Times are the best of up to {ROUNDS} alternating rounds. "
        "A ratio is the peer's time over fastgd's, so below 1 "
        "is a loss. [Benchmarks](benchmarks.md) gives the method.\n\n"
        "![Time of the default fit and its peers against the number of columns](img/scaling.png)\n"
    )


def _means(results):
    """Geometric means over the shapes, for each variant of the work and each target's kind of peer."""
    ratios = defaultdict(list)
    for result in results:
        if result.peer in ("NumPy loop", "JAX", "jax.lax.scan", "SGDRegressor"):
            ratios[result.name.partition(", ")[2]].append(result.ratio)
    means = [f"{statistics.geometric_mean(values):.1f}×" + f" ({kind})" * bool(kind) for kind, values in ratios.items()]
    return f"\nGeometric mean: {', '.join(means)}.\n" if means else ""


def write_table(path, title, results, titles):
    """Replace one section of the page, and keep the others."""
    parts = path.read_text(encoding="utf-8").split("\n## ")[1:] if path.exists() else []
    sections = {part.partition("\n")[0]: part for part in parts}
    sections[title] = "\n".join([title, "", HEADER, *map(row, results), ""]) + _means(results)
    path.write_text(
        "\n## ".join([_preamble(), *(sections[name] for name in titles if name in sections)]), encoding="utf-8"
    )


def write_chart(path, results):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for ax, order in zip(figure.subplots(1, 2, sharey=True), "CF", strict=True):
        lines = defaultdict(dict)
        for result in results:
            if shape := re.fullmatch(rf".* × (\d+), {order}", result.name):
                peer = result.peer if result.peer in ("lstsq", "normal equation") else "fastest library"
                lines["fastgd"][int(shape[1])] = result.seconds * 1e3
                lines[peer][int(shape[1])] = result.peer_seconds * 1e3
        for (name, times), colour in zip(lines.items(), ("#d1495b", "#3b6ea5", "#2a9d8f", "#6b7280"), strict=True):
            ax.loglog(list(times), list(times.values()), "o-", ms=4, color=colour, label=name)
        ax.set(xlabel="columns, at 160 MB of X", title={"C": "C order", "F": "Fortran order"}[order])
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
    figure.axes[0].set_ylabel("milliseconds")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right center", frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)
