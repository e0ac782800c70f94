"""Price a generated table of gems: a formula, clustered errors, a test and diagnostics."""

import numpy as np
from _study import flags, panels, save

import fastgd
from fastgd import plot

try:
    import pandas as pd
except ImportError:
    raise SystemExit("This study builds a data frame: pip install pandas") from None

options = flags(__doc__)
N_DEALERS, N_MISTYPED, ELASTICITY = 60, 3, 1.8
n = 600 if options.small else 3000
generator = np.random.default_rng(0)

# Each dealer has a usual size of stone and a mark-up of their own, so the errors of their rows move together.
dealer = generator.integers(N_DEALERS, size=n)
usual_size, markup = generator.normal(0, [[0.4], [0.1]], (2, N_DEALERS))
log_carat = usual_size[dealer] + generator.normal(-0.3, 0.25, n)
cut, colour = generator.integers(3, size=n), generator.integers(4, size=n)
log_price = 8 + ELASTICITY * log_carat + 0.12 * cut - 0.06 * colour + markup[dealer] + generator.normal(0, 0.12, n)
mistyped = generator.choice(n, N_MISTYPED, replace=False)
log_price[mistyped] += np.log(10)
gems = pd.DataFrame(
    {
        "price": np.exp(log_price),
        "carat": np.exp(log_carat),
        "cut": np.array(["fair", "good", "ideal"])[cut],
        "colour": np.array(list("DEFG"))[colour],
        "dealer": dealer,
    }
)

FORMULA = "log(price) ~ log(carat) + cut + colour"
first = fastgd.fit(FORMULA, gems)
outliers = np.flatnonzero(np.abs(first.diagnose(gems).studentized) > 5)
are_mistyped = set(outliers) == set(mistyped)
verdict = f"They are the {N_MISTYPED} mistyped prices." if are_mistyped else "They are not just the mistyped prices."
print(f"Rows {', '.join(map(str, outliers))} lie over 5 deviations from the first fit. {verdict}\n")

clean = gems.drop(index=outliers)
classical, clustered = fastgd.fit(FORMULA, clean), fastgd.fit(FORMULA, clean, cluster="dealer")
print(clustered.summary(), "\n")
place = clustered.theta_names.index("log(carat)")
for name, fit in (("classical", classical), ("clustered", clustered)):
    lower, upper = fit.conf_int()[place]
    holds = "holds" if lower <= ELASTICITY <= upper else "misses"
    print(f"The {name} interval of the elasticity, {lower:.3f} to {upper:.3f}, {holds} the true {ELASTICITY}.")
print(f"Clustering makes its standard error {clustered.stderr[place] / classical.stderr[place]:.1f} times as large.")
test = clustered.test("colour")
print(f"Colour {'matters' if test.pvalue < 0.05 else 'may not matter'}: F{test.dof} = {test.statistic:.1f}.")

figure, axes = panels(2, 2, inches=(4.8, 3.6))
plot.diagnostics(first, gems, axes=axes[:3])
plot.coefficients(clustered, [name for name in clustered.feature_names if name != "log(carat)"], ax=axes[3])
save(figure, options.out / "pricing_a_table.png")
