"""Petal width from Gaussian bells on Iris: a classroom setting that fits badly, beside one that fits well."""

import sys

import numpy as np
from _study import flags, panels, save

import fastgd

try:
    from sklearn.datasets import load_iris
except ModuleNotFoundError:
    sys.exit("The Iris data come with scikit-learn: pip install scikit-learn")

out = flags(__doc__).out
table = load_iris().data
X, y = table[:, :3], table[:, 3]
wide = fastgd.GaussianBasis(np.linspace([1.4, 1.4, 1.3], [5.1, 4.9, 4.7], 10), variance=10)
validation = fastgd.cross_validate(X, y, features=fastgd.GaussianBasis.from_data(X, 30), ridge="cv")
fits = {
    "classroom": fastgd.fit(X, y, features=wide, ridge=0.001, fit_intercept=False),
    "from_data": validation.best,
}

figure, axes = panels(3, 2, inches=(4.6, 3.4))
for (name, fit), left, right in zip(fits.items(), axes[:4:2], axes[1:4:2], strict=True):
    print(f"{name}: MSE {fit.mse:.6f}, R² {fit.score(X, y):.6f}")
    fastgd.plot.basis(fit, X[X[:, 2].argsort()], left).set(
        title=f"{name}: the {len(fit.coef)} bells", xlabel="flowers, by petal length"
    )
    fastgd.plot.predicted(fit, X, y, right).set(
        title=f"{name}: MSE {fit.mse:.3f}", xlabel="petal width, cm", ylabel="predicted"
    )
fastgd.plot.path(validation, axes[4:])

miss = np.linalg.norm(wide.centers[:, None] - X, axis=2).min(axis=1).mean()
strongest = np.linalg.norm(wide.transform(X), 2) ** 2
unpenalised = fastgd.fit(X, y, features=wide, fit_intercept=False)
print(
    f"Predicting the mean has MSE {y.var():.6f}. The classroom densities are so small that the largest eigenvalue of "
    f"ΦᵀΦ is {strongest:.4f}, against a ridge of 0.001; without the ridge the MSE is {unpenalised.mse:.6f}. "
    f"Its centres also miss the data: the nearest flower lies {miss:.1f} cm from a centre, on average, "
    "because they were spread over the ranges of the first three rows instead of the columns."
)
print(
    f"Five folds choose a ridge of {validation.best.ridge:g} for from_data, whose held-out MSE is {validation.mse:.4f} "
    f"and R² {validation.r2:.3f}. Without a ridge that MSE is {validation.path.mse[-1]:.4f}."
)
save(figure, out / "gaussian_basis_on_iris.png")
