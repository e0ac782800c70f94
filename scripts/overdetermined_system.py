"""Fifteen equations in three unknowns, solved by the pseudo-inverse."""

import numpy as np
from _study import flags, panels, save

import fastgd

out = flags(__doc__).out
x0 = [0.11, 0.01, 0.98, 0.12, 0.98, 0.85, 0.03, 0.55, 0.49, 0.99, 0.02, 0.31, 0.55, 0.87, 0.63]
x1 = [0.09, 0.02, 0.91, 0.21, 0.99, 0.87, 0.14, 0.45, 0.51, 0.01, 0.89, 0.47, 0.29, 0.76, 0.24]
y = [-0.80, -0.97, 0.89, -0.67, 0.97, 0.72, -0.83, 0.00, 0.00, 0.00, -0.09, -0.22, -0.16, 0.63, 0.37]
X, A = np.c_[x0, x1], np.c_[np.ones(15), x0, x1]
fit = fastgd.fit(X, y, method="svd")

print(f"y ≈ {fit.coef[0]:.10f}·x0 + {fit.coef[1]:.10f}·x1 {fit.intercept:+.10f}")
print(f"This differs from pinv(A) @ y by {np.abs(fit.theta - np.linalg.pinv(A) @ y).max():.0e}.")
print(
    f"No θ meets all 15 equations: the least RSS is {fit.rss:.4f} (R² {fit.r2:.4f}). "
    f"What is left is orthogonal to every column, to {np.abs(A.T @ (y - fit.predict(X))).max():.0e}."
)
figure, (left, right) = panels(1, 2)
fastgd.plot.predicted(fit, X, y, left)
fastgd.plot.residuals(fit, X, y, right)
save(figure, out / "overdetermined_system.png")
