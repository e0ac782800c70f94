"""Answers that owe nothing to fastgd, data to ask about, and ways to ask."""

import os
import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import scipy.linalg

import fastgd

ROOT = Path(__file__).parents[1]
EXACT = "auto", "normal", "qr", "svd"


def problem(rng, n=60, d=3, k=None):
    X = rng.normal(size=(n, d)) + rng.normal(size=d)
    extra = () if k is None else (k,)
    return X, X @ rng.normal(size=(d, *extra)) + 2 + rng.normal(size=(n, *extra))


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def independent(columns):
    """Columns with the same span. statsmodels' pseudo-inverse may keep a singular value that is only rounding."""
    upper, order = scipy.linalg.qr(columns, mode="r", pivoting=True)
    return columns[:, np.sort(order[: np.sum(np.abs(upper.diagonal()) > 1e-9 * abs(upper[0, 0]))])]


def lstsq(X, y, sample_weight=None, ridge=0.0, fit_intercept=True):
    """θ with the slopes of least norm, by `numpy.linalg.lstsq` on the centred data."""
    X, y = np.asarray(X, float).reshape(len(X), -1), np.asarray(y, float)
    w = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
    x_mean, y_mean = (np.average(a, axis=0, weights=w) * fit_intercept for a in (X, y))
    A, b = (X - x_mean) * np.sqrt(w)[:, None], ((y - y_mean).T * np.sqrt(w)).T
    if ridge:  # within the span of the rows, where a small ridge cannot magnify rounding
        _, singular, span = np.linalg.svd(A, full_matrices=False)
        span = span[singular > 1e-13 * singular[0]].T
        stacked = np.vstack([A @ span, np.sqrt(ridge) * np.eye(span.shape[1])])
        coef = span @ np.linalg.lstsq(stacked, np.concatenate([b, np.zeros((span.shape[1], *y.shape[1:]))]))[0]
    else:
        coef = np.linalg.lstsq(A, b, rcond=1e-11)[0]
    return np.concatenate([[y_mean - x_mean @ coef], coef]) if fit_intercept else coef


def exact(X, y, sample_weight=None, ridge=0.0, degree=1):
    """θ of the stored numbers, at full rank with an intercept, from the normal equation in 120 digits."""
    with mpmath.workdps(120):
        columns = [[mpmath.mpf(float(v)) for v in column] for column in np.reshape(X, (len(y), -1)).T]
        columns = [[1] * len(y)] + [[v**p for v in column] for p in range(1, degree + 1) for column in columns]
        w = np.ones(len(y)) if sample_weight is None else sample_weight
        weighted = [[mpmath.mpf(float(a)) * b for a, b in zip(w, column, strict=True)] for column in columns]
        gram = mpmath.matrix([[mpmath.fdot(a, b) for b in columns] for a in weighted])
        gram += mpmath.diag([0] + [ridge] * (len(columns) - 1))
        scale = mpmath.diag([gram[j, j] ** -0.5 for j in range(len(columns))])
        right = mpmath.matrix([mpmath.fdot(a, map(float, y)) for a in weighted])
        return np.array([float(v) for v in scale * mpmath.lu_solve(scale * gram * scale, scale * right)])


def scaled_error(theta, truth, X):
    """The error in norm, on columns scaled to unit length."""
    A = with_ones(X)
    largest = np.abs(A).max(axis=0)
    norms = np.linalg.norm(A / largest, axis=0) * largest
    norms /= np.abs(truth * norms).max()
    return np.linalg.norm((theta - truth) * norms) / np.linalg.norm(truth * norms)


def conditioned(rng, n, d, condition):
    left, right = np.linalg.qr(rng.normal(size=(n, d)))[0], np.linalg.qr(rng.normal(size=(d, d)))[0]
    return left * np.geomspace(1, 1 / condition, d) @ right * np.sqrt(n)


def descent(
    X,
    y,
    lr,
    n_iter,
    batch_size=None,
    sample_weight=None,
    ridge=0.0,
    scale=None,
    fit_intercept=True,
    inverse=False,
    momentum=0.0,
):
    """The iterates of unshuffled descent, written out from its definition on really scaled columns."""
    n, d = X.shape
    w = np.ones(n) if sample_weight is None else sample_weight
    mean = np.average(X, axis=0, weights=w)
    spread = {
        None: np.ones(d),
        "range": np.ptp(X[w > 0], axis=0),
        "standard": np.average((X - mean) ** 2, 0, w) ** 0.5,
    }[scale]
    mean = mean * (fit_intercept and scale is not None)
    Z, size = (X - mean) / spread, batch_size or n
    batches = [slice(start, start + size) for start in range(0, n, size)]
    bias, slopes, path = 0.0, np.zeros(d), [np.zeros(d + 1)]
    bias_velocity, velocity = 0.0, np.zeros(d)
    for t in range(1, n_iter + 1):
        rows, rate = batches[(t - 1) % len(batches)], lr / t if inverse else lr
        pull = w[rows] * (Z[rows] @ slopes + bias - y[rows]) / (len(y[rows]) * w.mean())
        bias_velocity = momentum * bias_velocity + pull.sum() * fit_intercept
        velocity = momentum * velocity + pull @ Z[rows] + ridge * slopes / spread**2 / w.sum()
        bias, slopes = bias - rate * bias_velocity, slopes - rate * velocity
        path.append(np.r_[bias - mean @ (slopes / spread), slopes / spread])
    return np.array(path)[:, 0 if fit_intercept else 1 :]


def streamed(X, y, sample_weight=None, **options):
    accumulator = fastgd.Accumulator()
    for rows in np.array_split(np.arange(len(y)), 7):
        accumulator.update(X[rows], y[rows], None if sample_weight is None else sample_weight[rows])
    return accumulator.fit(**options)


def noisy_line():
    x = np.radians(np.arange(60, 300, 4))
    return x, 4 * x + 7 + np.random.RandomState(10).normal(0, 3, 60)


def start_python(*arguments, **environment):
    env = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process):
    output, errors = process.communicate(timeout=280)
    assert process.returncode == 0, errors or output
    return output
