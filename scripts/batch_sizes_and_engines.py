"""Batch, mini-batch and stochastic descent on three engines, with both schedules."""

import itertools
import time

import numpy as np
from _study import flags, noisy_line, panels, save

import fastgd

out = flags(__doc__).out
x, y = noisy_line()
least = fastgd.fit(x, y).cost
figure, axes = panels(1, 2, sharey=True)
gaps, finals = [], {}

print(f"{'schedule':9} {'batches':14} {'cost':>9}   ms for 100 steps: numba, numpy, autograd")
for ax, schedule in zip(axes, ("constant", "inverse"), strict=True):
    runs = {}
    for name, size in (("SGD", 1), ("mini-batch 10", 10), ("full batch", None)):
        paths, times = [], []
        for engine in ("numba", "numpy", "autograd"):
            options = {"method": "gd", "engine": engine, "batch_size": size, "schedule": schedule, "history": True}
            fastgd.fit(x, y, **options)  # compile and import before timing
            start = time.perf_counter()
            runs[name] = fastgd.fit(x, y, **options)
            times.append(1e3 * (time.perf_counter() - start))
            paths.append(runs[name].history.theta)
        gaps += [np.abs(a - b).max() for a, b in itertools.combinations(paths, 2)]
        finals[schedule, name] = runs[name].cost
        print(f"{schedule:9} {name:14} {runs[name].cost:9.4f}   {', '.join(f'{ms:.1f}' for ms in times)}")
    ax.axhline(least, color="gray", ls="--", lw=1, label="optimum")
    fastgd.plot.cost(runs, ax).set_title(f"{schedule} rate, from 0.01")

print(f"The engines' iterates differ by at most {max(gaps):.0e}.")
print(
    f"The optimum costs {least:.4f}. A full batch ends at {finals['constant', 'full batch']:.4f} with a constant rate "
    f"and at {finals['inverse', 'full batch']:.4f} with lr / t, whose 100 rates add up to only "
    f"{sum(1 / t for t in range(1, 101)):.1f} constant steps."
)
save(figure, out / "batch_sizes_and_engines.png")
