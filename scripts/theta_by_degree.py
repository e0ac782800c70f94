"""The size of θ against polynomial degree on the noisy line: the exact fit, and scaled descent."""

import numpy as np
from _study import flags, noisy_line, panels, save

import fastgd

out = flags(__doc__).out
x, y = noisy_line()
degrees, steps = range(1, 10), 1000
descent = {"method": "gd", "scale": "standard", "lr": "auto", "n_iter": steps}
routes = {"exact fit": {}, f"scaled descent, {steps} steps": descent}
figure, (sizes, curves) = panels(1, 2)
curves.plot(x, y, "o", ms=3, color="gray")
grid, last = np.linspace(x.min(), x.max(), 300), []

for name, options in routes.items():
    fits = [fastgd.fit(x, y, features=fastgd.Polynomial(degree), **options) for degree in degrees]
    largest = [np.abs(fit.theta).max() for fit in fits]
    print(f"max |θ|, {name}: {', '.join(f'{size:.6g}' for size in largest)}")
    sizes.semilogy(degrees, largest, "o-", label=name)
    curves.plot(grid, fits[-1].predict(grid))
    last.append((largest[-1], fits[-1]))

(exact_size, exact), (descent_size, stopped) = last
print(
    f"At degree 9 the exact θ is {exact_size / descent_size:.0f} times descent's, for a cost only "
    f"{1 - exact.cost / stopped.cost:.0%} lower. The condition number is {exact.condition:.0e}: descent barely moves "
    "along the flat directions in which the exact fit follows the noise."
)
sizes.set(xlabel="degree", ylabel="max |θ|", title="Size of θ")
sizes.legend(frameon=False)
curves.set(xlabel="x", ylabel="y", title="The two fits of degree 9")
save(figure, out / "theta_by_degree.png")
