"""Momentum in a narrow valley: three runs on one landscape, and the steps needed as the valley narrows."""

import numpy as np
from _study import flags, noisy_line, panels, save

import fastgd

options = flags(__doc__)
x, y = noisy_line()
figure, (paths, costs, counts) = panels(1, 3, inches=(4.6, 3.8))

RUNS = {"SGD": {"batch_size": 1}, "momentum 0.85": {"momentum": 0.85}, "full batch": {}}
runs = {name: fastgd.fit(x, y, method="gd", lr=0.05, n_iter=40, history=True, **more) for name, more in RUNS.items()}
least = fastgd.fit(x, y).cost
print(f"After 40 steps at a rate of 0.05, where the least cost is {least:.4f}:")
for name, run in runs.items():
    print(f"  {name}: cost {run.cost:.4f}")
fastgd.plot.contour(runs, x, y, paths).set_title("40 steps at a rate of 0.05")
costs.axhline(least, color="gray", ls="--", lw=1, label="optimum")
fastgd.plot.cost(runs, costs).set_title("Their costs")
gif = fastgd.plot.animate(runs, x, y, options.out / "momentum_in_a_valley.gif", kind="contour", n_frames=40)
print(f"Wrote {gif}")

# The farther x lies from zero, the more it resembles the column of ones, and the narrower the valley.
shifted = [x + shift for shift in (-2, 0, 3, 8, 18)]
kappas = np.array([np.linalg.cond(np.c_[np.ones_like(x), column]) ** 2 for column in shifted])
print(f"Steps to converge with tol=1e-8, for κ = {', '.join(f'{kappa:,.0f}' for kappa in kappas)}:")
for name, momentum, color in (("no momentum", 0.0, "C2"), ('momentum="auto"', "auto", "C1")):
    descent = {"method": "gd", "lr": "auto", "momentum": momentum, "tol": 1e-8, "n_iter": 10**7}
    steps = [fastgd.fit(column, y, **descent).n_iter for column in shifted]
    exponent = np.polyfit(np.log(kappas), np.log(steps), 1)[0]
    print(f"  {name}: {', '.join(f'{count:,}' for count in steps)}, growing as κ^{exponent:.2f}")
    counts.loglog(kappas, steps, "o-", color=color, label=f"{name}: κ^{exponent:.2f}")
counts.set(xlabel="condition number κ of the Hessian", ylabel="steps to converge", title='Narrower valleys, lr="auto"')
counts.legend(frameon=False)
save(figure, options.out / "momentum_in_a_valley.png")
