"""Learning rates too small, right and too large; and what scaling the features does."""

import numpy as np
from _study import flags, noisy_line, panels, save

import fastgd

out = flags(__doc__).out
figure, (rates, scales) = panels(1, 2)

x, y = noisy_line()
runs = {}
for lr in (0.001, 0.1, 0.17):
    try:
        runs[f"lr = {lr}"] = fit = fastgd.fit(x, y, method="gd", lr=lr, history=True)
        print(f"lr = {lr}: cost {fit.cost:.4f} after {fit.n_iter} steps; the least is {fastgd.fit(x, y).cost:.4f}")
    except fastgd.DivergenceError as error:
        runs[f"lr = {lr}"] = error.fit
        print(f"lr = {lr}: diverged, since the largest stable rate is {error.stable_lr:.5f}")
fastgd.plot.cost(runs, rates).set_title("Three rates on the noisy line")

generator = np.random.default_rng(0)
area = generator.uniform(40, 300, 200)
houses = np.c_[area, np.round(area / 60 + generator.uniform(0, 2, 200))]
price = houses @ [2.5, 15] + 50 + generator.normal(0, 20, 200)
runs, steps = {}, {}
for name, scale in (("unscaled", None), ("mean normalised", "range"), ("standardised", "standard")):
    options = {"method": "gd", "lr": "auto", "scale": scale}
    runs[name] = fastgd.fit(houses, price, history=True, **options)
    steps[name] = fastgd.fit(houses, price, tol=1e-3, n_iter=10**7, **options).n_iter
    print(f"{name}: {steps[name]} steps at the best rate bring the fit within 0.1% of the optimum")
fastgd.plot.cost(runs, scales).set_title('Floor area and rooms, lr="auto"')

print(f"Standardising needs {steps['unscaled'] / steps['standardised']:,.0f} times fewer steps than no scaling.")
save(figure, out / "learning_rates_and_scaling.png")
