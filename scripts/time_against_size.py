"""The time of gradient descent against that of the normal equation, as N and d grow, and of each engine."""

import functools
import timeit

import numpy as np
from _study import flags, panels, save

import fastgd

options = flags(__doc__)
STEPS, shrink = 100, 16 if options.small else 1
ROUTES = {
    f"descent, {STEPS} steps": {"method": "gd", "engine": "numba", "n_iter": STEPS},
    "normal equation": {"method": "normal"},
}
SWEEPS = {
    "N": [(n // shrink, 20) for n in 1000 * 4 ** np.arange(6)],
    "d": [(8000 // shrink, d // shrink + 1) for d in (15, 31, 63, 127, 255, 511, 1023, 2047, 4095)],
}
THEORY = {"N": ("1", "1"), "d": ("1", "2, rising to 3 as d nears N")}


def seconds(n, d, route):
    generator = np.random.default_rng(0)
    call = functools.partial(fastgd.fit, generator.normal(size=(n, d)), generator.normal(size=n), **route)
    return min(timeit.repeat(call, number=1, repeat=3))


figure, (*axes, engine_ax) = panels(1, 3)
for ax, (axis, shapes) in zip(axes, SWEEPS.items(), strict=True):
    sizes = np.array([shape[axis == "d"] for shape in shapes])
    fixed = f"d = {shapes[0][1]}" if axis == "N" else f"N = {shapes[0][0]}"
    times = np.array([[seconds(*shape, route) for shape in shapes] for route in ROUTES.values()])
    for name, row, theory in zip(ROUTES, times, THEORY[axis], strict=True):
        early, late = (np.polyfit(np.log(sizes[part]), np.log(row[part]), 1)[0] for part in (slice(3), slice(-3, None)))
        print(f"{name}, {fixed}: {axis}^{early:.2f} at first and {axis}^{late:.2f} at the end; theory says {theory}")
        ax.loglog(sizes, row, "o-", ms=4, label=f"{name}: {axis}^{late:.2f}")
    ax.set(xlabel=axis, ylabel="seconds", title=fixed)
    ax.legend(frameon=False, loc="upper left")

# The last sweep is over d. Where the ratio's trend through its last points reaches 1, the two cost the same.
slope, offset = np.polyfit(np.log(sizes[-3:]), np.log(times[1] / times[0])[-3:], 1)
print(f"At d = {sizes[-1]} the normal equation costs as much as {STEPS * times[1, -1] / times[0, -1]:.0f} steps.")
if slope > 0.1:
    crossover = np.exp(-offset / slope)
    print(f"The crossover is near d = {crossover:.0f}{' (extrapolated)' * bool(crossover > sizes[-1])}.")
else:
    print("These sizes are too small to show a crossover.")
print(
    f"Counting operations, 2·N·d a step against N·d²/2, puts it at d = {4 * STEPS}. But a step does two operations "
    "for each number that it reads, so it waits on memory, while the Gram matrix reuses each number d/2 times. "
    "Exponents fall short of theory where fixed costs and reading X dominate, and exceed it where X outgrows the cache."
)

rows = np.array([20, 40, 80] if options.small else [100, 1000, 10_000])
for engine in ("python", "autograd", "numpy", "numba", "gram"):
    row = [seconds(n, 10, {"method": "gd", "engine": engine, "n_iter": STEPS}) for n in rows]
    print(
        f"{STEPS} steps by {engine}, d = 10: "
        + ", ".join(f"{time * 1e3:.2f} ms at N = {n}" for n, time in zip(rows, row, strict=True))
    )
    engine_ax.loglog(rows, row, "o-", ms=4, label=engine)
engine_ax.set(xlabel="N", ylabel="seconds", title=f"{STEPS} steps by each engine, d = 10")
engine_ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
save(figure, options.out / "time_against_size.png")
