"""Run the kernels over sizes that leave every tile remainder. `test_stress` runs this with bounds checks on."""

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_raises
from oracles import descent, lstsq, problem

import fastgd
from fastgd.kernels.sparse import scatter

rng = np.random.default_rng(0)
shapes = [(d + n, d) for d in range(1, 14) for n in range(3, 20)] + [(n, 3) for n in range(250, 275)]
for n, d in shapes + [(1100, d) for d in range(44, 52)] + [(3301, 97)]:
    X, y = problem(rng, n, d, k=1 if d > 90 else 1 + n % 5)
    w = rng.uniform(0.5, 2, n) if n % 2 else None
    for method in ("auto", "qr"):
        assert_allclose(fastgd.fit(X, y, sample_weight=w, method=method).theta, lstsq(X, y, w), atol=1e-8)
    options = {"batch_size": 1 + n % 9, "n_iter": 12, "lr": 1e-3, "sample_weight": w}
    for form in (X, sp.csr_array(X)) if d in (3, 9) else (X,) if d > 9 else ():
        fit = fastgd.fit(form, y[:, 0], method="gd", shuffle=False, history=True, **options)
        assert_allclose(fit.history.theta, descent(X, y[:, 0], **options), atol=1e-12)
        fastgd.fit(form, y, method="gd", momentum=0.5, **options)
        fastgd.fit(form, y, method="gd", ridge=1, **options)
        fastgd.fit(form, y, method="gd")
        fastgd.fit(form, y, method="cg")
fastgd.fit(X[:, :2], y, features=fastgd.Polynomial(3))
fastgd.fit(X[:, :2], y, features=fastgd.GaussianBasis(X[:5, :2], 1.0))

assert_raises(
    IndexError, scatter, np.int32([5]), np.int32([0, 1]), np.ones(1), 0, np.zeros((1, 2))
)  # the checks are on
print("checked")
