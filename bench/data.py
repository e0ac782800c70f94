"""Seeded problems, and oracles to judge answers by."""

from fractions import Fraction

import numpy as np

import fastgd


def dense(n, d, order="C", dtype=np.float64, targets=None):
    """Independent normal columns, a linear signal with an intercept, and unit noise."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((n, d), dtype=dtype)
    extra = () if targets is None else (targets,)
    y = X @ generator.normal(size=(d, *extra)).astype(dtype) + 3 + generator.standard_normal((n, *extra), dtype=dtype)
    return np.asarray(X, order=order), y


def conditioned(n, d, condition):
    """Columns mixed so that their singular values span `condition`."""
    X, y = dense(n, d)
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(d, d)))[0]
    return X @ (np.geomspace(1, 1 / condition, d)[:, None] * rotation), y


def correlated(n, d, n_true=None):
    """Neighbouring columns have a correlation of 0.9. So many have a slope, all by default, and R² is about 0.8."""
    generator = np.random.default_rng(7)
    columns = generator.standard_normal((d, n))
    for j in range(1, d):
        columns[j] = 0.9 * columns[j - 1] + np.sqrt(1 - 0.9**2) * columns[j]
    X = np.ascontiguousarray(columns.T)
    return X, _noisy_target(generator, X, generator.choice(d, n_true or d, replace=False))


def _noisy_target(generator, X, true):
    slopes = np.zeros(X.shape[1])
    slopes[true] = generator.normal(size=len(true))
    signal = X @ slopes
    return 3 + signal + generator.normal(0, signal.std() / 2, len(signal))


def texts(n, d, n_words=100):
    """TF-IDF of texts whose words follow Zipf's law. A tenth of the commonest hundredth have a slope."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfTransformer

    generator, chance = np.random.default_rng(8), 1 / np.arange(10, d + 10)
    words = generator.choice(d, n * n_words, p=chance / chance.sum()).astype(np.int32)
    counts = csr_array((np.ones(len(words)), (np.arange(len(words), dtype=np.int32) // n_words, words)), (n, d))
    X = csr_array(TfidfTransformer().fit_transform(counts))
    return X, _noisy_target(generator, X, generator.choice(d // 100 + 1, d // 1000 + 1, replace=False))


def weights(n):
    return np.random.default_rng(2).uniform(0.5, 2, n)


def one_hot(n, d, factors=5):
    """Several one-hot factors whose level counts follow Zipf's law."""
    from scipy.sparse import csr_array

    generator = np.random.default_rng(3)
    levels = d // factors
    chance = 1 / np.arange(1, levels + 1)
    columns = generator.choice(levels, (n, factors), p=chance / chance.sum()) + levels * np.arange(factors)
    starts = np.arange(0, n * factors + 1, factors, dtype=np.int32)
    X = csr_array((np.ones(n * factors), columns.ravel().astype(np.int32), starts), shape=(n, d))
    return X, X @ generator.normal(size=d) + 3 + generator.normal(size=n)


def level_codes(n, count, skewed=False, seed=0):
    """Codes with equal chances, or those of Zipf's law. Every level occurs."""
    generator = np.random.default_rng([4, count, seed])
    chance = 1 / np.arange(1, count + 1) if skewed else np.ones(count)
    codes = generator.choice(count, n, p=chance / chance.sum())
    codes[generator.choice(n, count, replace=False)] = np.arange(count)
    return codes


def careers(n_workers, n_firms, years=10):
    """Each year's codes of worker and firm. A tenth move each year: 99% of them up to 10 firms along a ring."""
    generator = np.random.default_rng(5)
    shape = years, n_workers
    near, anywhere = generator.choice(np.r_[-10:0, 1:11], shape), generator.integers(0, n_firms, shape)
    steps = np.where(generator.uniform(size=shape) < 0.99, near, anywhere) * (generator.uniform(size=shape) < 0.1)
    steps[0] = np.arange(n_workers)
    return [np.repeat(np.arange(n_workers), years), (steps.cumsum(axis=0) % n_firms).T.ravel()]


def with_levels(codes):
    """Five numeric columns and a target, all of which depend on the levels."""
    X, y = dense(len(codes[0]), 5)
    generator = np.random.default_rng(6)
    for column in codes:
        effects = generator.normal(size=(column.max() + 1, 6))[column]
        X += effects[:, :5] / 2
        y += effects.sum(axis=1)
    return X, y


def level_table(X, y, codes, form="category"):
    """A pandas frame whose columns c0, c1, … hold the levels as "category", "text" or "integer"."""
    import pandas as pd

    frame = pd.DataFrame(named(X, y))
    for j, column in enumerate(codes):
        levels = pd.Categorical.from_codes(column, [f"level{code:06}" for code in range(column.max() + 1)])
        frame[f"c{j}"] = column if form == "integer" else levels.astype(str) if form == "text" else levels
    return frame


DIAMONDS = "log(price) ~ log(carat) * cut + color + clarity + depth + I(depth**2)"


def diamonds(n):
    """A table with the columns and levels of the well-known one, with its grades as categories."""
    import pandas as pd

    rng = np.random.default_rng(5)
    grades = {
        "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
        "color": list("JIHGFED"),
        "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
    }
    codes = {name: rng.integers(0, len(levels), n) for name, levels in grades.items()}
    carat, depth = rng.lognormal(-0.4, 0.58, n), rng.normal(61.7, 1.4, n)
    worth = (1.8 + 0.02 * codes["cut"]) * np.log(carat) + 0.08 * sum(codes.values()) - 0.003 * (depth - 62) ** 2
    columns = {name: pd.Categorical.from_codes(codes[name], levels) for name, levels in grades.items()}
    return pd.DataFrame({"carat": carat, "depth": depth, **columns, "price": np.exp(rng.normal(7.7 + worth, 0.13))})


def grouped(n, d, n_groups, order="sorted"):
    """Correlated columns, and a label for each row. The groups are "equal", "sorted" or "shuffled"."""
    X, y = conditioned(n, d, 3)
    labels = np.arange(n) * n_groups // n if order == "equal" else level_codes(n, n_groups)
    return X, y + X[:, 0] * (labels % 7), np.sort(labels) if order == "sorted" else labels


def named(X, y):
    """Columns x0, x1, … and y, for a data frame."""
    return {f"x{j}": np.ascontiguousarray(X[:, j]) for j in range(X.shape[1])} | {"y": y}


def write_csv(path, n):
    import pyarrow as pa
    import pyarrow.csv

    pyarrow.csv.write_csv(pa.table(named(*dense(n, 10))), path)


def stream(X, y, rows):
    accumulator = fastgd.Accumulator()
    for start in range(0, len(X), rows):
        accumulator.update(X[start : start + rows], y[start : start + rows])
    return accumulator.fit()


def with_ones(X):
    """[1 | X] in X's memory order."""
    A = np.ones((len(X), X.shape[1] + 1), X.dtype, order="F" if np.isfortran(X) else "C")
    A[:, 1:] = X
    return A


def optimum(X, y, w=None):
    """θ from LAPACK's QR, refined with residuals in long double. It owes nothing to fastgd."""
    from scipy.linalg import cho_solve, qr

    A, w = with_ones(X).astype(np.float64), np.ones(len(X)) if w is None else w
    upper = qr(A * np.sqrt(w)[:, None], mode="raw", overwrite_a=True)[1]
    theta = np.zeros(A.shape[1], np.longdouble)
    for _ in range(4):
        gradient = np.zeros_like(theta)
        for start in range(0, len(A), 4096):
            block, rows = A[start : start + 4096].astype(np.longdouble), slice(start, start + 4096)
            gradient += (w[rows] * (y[rows] - block @ theta)) @ block
        theta += cho_solve((upper, False), gradient.astype(np.float64))
    return theta.astype(np.float64)


def within_optimum(X, y, codes):
    """The numeric slopes and the fitted values of the regression on X and every level's indicator.

    The first column's levels are removed by their means, and the others by SciPy's conjugate gradients, restarted from
    the true residual. It owes nothing to fastgd.
    """
    from scipy.sparse import csr_array, diags_array, hstack
    from scipy.sparse.linalg import cg

    first, *others = (csr_array((np.ones(len(y)), (np.arange(len(y)), column))) for column in codes)
    means = diags_array(1 / first.sum(axis=0)) @ first.T
    left = np.c_[X, y]
    left -= first @ (means @ left)
    if others:
        rest = hstack(others, format="csr")
        # A little damping makes the singular system definite, and the restarts undo it.
        system = rest.T @ rest - (rest.T @ first) @ (means @ rest) + diags_array(1e-10 * rest.sum(axis=0))
        jacobi = diags_array(1 / system.diagonal())
        for _ in range(3):
            effects = np.column_stack([cg(system, sums, rtol=1e-6, M=jacobi)[0] for sums in (rest.T @ left).T])
            left -= rest @ effects
            left -= first @ (means @ left)
    slopes = optimum(left[:, :-1], left[:, -1])[1:]
    return slopes, y - (left[:, -1] - left[:, :-1] @ slopes)


def rational_optimum(X, y):
    """θ of the stored numbers, by Gauss–Jordan elimination in fractions."""
    table = np.vectorize(Fraction)(np.c_[with_ones(X), y])
    system = table[:, :-1].T @ table
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system = system - np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(np.float64)


def relative_error(value, truth):
    value, truth = np.asarray(value, np.float64).ravel(), np.ravel(truth)
    return float(np.linalg.norm(value - truth) / np.linalg.norm(truth))
