"""The first 10 iterations as GIFs: on the RSS surface, as a line through the data, and on the contours."""

from _study import flags, noisy_line

import fastgd

out = flags(__doc__).out
x, y = noisy_line()
fit = fastgd.fit(x, y, method="gd", lr=0.03, n_iter=10, history=True)

for kind in ("surface", "line", "contour", "all"):
    print(f"Wrote {fastgd.plot.animate(fit, x, y, out / f'descent_{kind}.gif', kind=kind)}")

start, least = 2 * len(x) * fit.history.cost[0], fastgd.fit(x, y).rss
print(
    f"Ten steps take the RSS from {start:.0f} to {fit.rss:.1f}; the least is {least:.1f}. "
    f"That closes {(start - fit.rss) / (start - least):.2%} of the gap."
)
