"""The size of θ against polynomial degree on the noisy line, for several N: the exact fit, and scaled descent."""

import numpy as np
from _study import flags, noisy_line, panels, save

import fastgd

out = flags(__doc__).out
DEGREES, COUNTS = (1, 3, 5, 7, 9), (15, 60, 600, 6000)
ROUTES = {
    "exact fit": {},
    "scaled descent, 1000 steps": {"method": "gd", "scale": "standard", "lr": "auto", "n_iter": 1000},
}
figure, (*size_axes, curves) = panels(1, 3)
size_axes[1].sharey(size_axes[0])
x, y = noisy_line()
grid = np.linspace(x.min(), x.max(), 300)
curves.plot(x, y, "o", ms=3, color="gray", label="data")
highest = []

for ax, (name, options), color in zip(size_axes, ROUTES.items(), ("black", "C4"), strict=True):
    print(f"max |θ| at degrees {DEGREES}, {name}:")
    for n in COUNTS:
        fits = [fastgd.fit(*noisy_line(n), features=fastgd.Polynomial(degree), **options) for degree in DEGREES]
        largest = [np.abs(fit.theta).max() for fit in fits]
        print(f"  N = {n}: {', '.join(f'{size:.6g}' for size in largest)}")
        ax.semilogy(DEGREES, largest, "o-", label=f"N = {n}")
    ax.set(xlabel="degree", xticks=DEGREES, ylabel="max |θ|", title=name)
    ax.legend(frameon=False, loc="upper left")
    highest.append(fastgd.fit(x, y, features=fastgd.Polynomial(DEGREES[-1]), **options))
    curves.plot(grid, highest[-1].predict(grid), color=color, label=name)

exact, stopped = highest
print(
    f"At degree 9 and N = {len(x)} the exact θ is {np.abs(exact.theta).max() / np.abs(stopped.theta).max():.0f} times "
    f"descent's, for a cost only {1 - exact.cost / stopped.cost:.0%} lower. The condition number is "
    f"{exact.condition:.0e}: descent barely moves along the flat directions in which the exact fit follows the noise."
)
curves.set(xlabel="x", ylabel="y", title=f"the two fits of degree 9, N = {len(x)}")
curves.legend(frameon=False, fontsize="small")
save(figure, out / "theta_by_degree.png")
