"""What descent, the pseudo-inverse and ridge each do when one column (nearly) repeats another."""

import numpy as np
from _study import flags, panels, save

import fastgd

out = flags(__doc__).out
ROUTES = {
    "pseudo-inverse": {},
    "ridge 1": {"ridge": 1.0},
    "descent from zero": {"method": "gd", "lr": 0.1, "n_iter": 500},
    "descent from (3, −3)": {"method": "gd", "lr": 0.1, "n_iter": 500, "theta0": [0, 3, -3]},
}
figure, axes = panels(1, 2)

for ax, (title, gap) in zip(axes, (("x₂ = x₁", 0.0), ("x₂ = x₁ ± 0.01", 0.01)), strict=True):
    generator = np.random.default_rng(0)
    x = generator.normal(size=100)
    X = np.c_[x, x + gap * generator.normal(size=100)]
    Y = X.sum(axis=1)[:, None] + generator.normal(size=(100, 40))  # 40 draws of the noise, fitted at once
    print(f"{title}, true slopes (1, 1), rank {fastgd.fit(X, Y).rank} of 3:")
    spreads = {}
    for (name, options), marker, size in zip(ROUTES.items(), "os+x", (9, 5, 5, 5), strict=True):
        fit = fastgd.fit(X, Y, **options)
        spreads[name], (first, second) = fit.coef[0].std(), fit.coef.mean(axis=1)
        print(f"  {name:21} slopes ({first:5.2f}, {second:5.2f}) ± {spreads[name]:.2f}, MSE {fit.mse.mean():.3f}")
        ax.plot(*fit.coef, marker, ms=size, mfc="none", alpha=0.7, label=name)
    ax.set(xlabel="slope of x₁", ylabel="slope of x₂", title=title)

print(
    "All fit alike, since only the sum of the slopes matters. On exact copies the pseudo-inverse splits it evenly, "
    "and descent keeps whatever difference it started with. On near copies the exact slopes scatter "
    f"{spreads['pseudo-inverse'] / spreads['ridge 1']:.0f} times as widely as ridge's; "
    "stopping descent early acts like ridge."
)
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
save(figure, out / "multicollinearity.png")
