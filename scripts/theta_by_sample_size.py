"""The size of θ for degrees 1 to 9 as more points fill the same interval, averaged over seeds."""

import numpy as np
from _study import flags, noisy_line, panels, save

import fastgd

options = flags(__doc__)
counts = np.geomspace(30, 3000 if options.small else 30_000, 7).round().astype(int)
seeds = range(10 if options.small else 100)
figure, (ax,) = panels(1, 1)

for degree in (1, 3, 5, 7, 9):
    features = fastgd.Polynomial(degree)
    sizes = [
        np.mean([np.abs(fastgd.fit(*noisy_line(n, seed), features=features).theta).max() for seed in seeds])
        for n in counts
    ]
    exponent = np.polyfit(np.log(counts), np.log(sizes), 1)[0]
    print(
        f"degree {degree}: max |θ| goes from {sizes[0]:.4g} at N = {counts[0]} "
        f"to {sizes[-1]:.4g} at N = {counts[-1]}, as N^{exponent:.2f}"
    )
    ax.loglog(counts, sizes, "o-", ms=4, label=f"degree {degree}")

print(f"The excess over the true size of 7 is noise, which theory shrinks as N^-0.50; degree 9 shows N^{exponent:.2f}.")
ax.set(xlabel="points N", ylabel=f"max |θ|, mean of {len(seeds)} seeds")
figure.legend(loc="outside right center", frameon=False, reverse=True)
save(figure, options.out / "theta_by_sample_size.png")
