"""Correct digits of the worst coefficient on the NIST sets: `python -m bench.digits FOLDER`."""

import json
import sys
from pathlib import Path

import numpy as np

import fastgd

from . import data


def _digits(values, certified):
    certified = np.array(certified, float)
    error = np.max(np.abs(values - certified) / np.where(certified, np.abs(certified), 1))
    return f"{np.clip(-np.log10(max(error, 1e-15)), 0, 15) + 0:.1f}"


def main(folder):
    print("| Set | `lstsq` | fastgd | fastgd, rounded powers | fastgd's standard errors |\n|---|--:|--:|--:|--:|")
    for name, case in json.loads((folder / "certified.json").read_text()).items():
        table = np.loadtxt(folder / case["file"], delimiter=",", skiprows=1)
        x, y, degree, intercept = table[:, 1:], table[:, 0], case["degree"], case["intercept"]
        X = x ** np.arange(1, degree + 1) if degree else x
        fit = fastgd.fit(x, y, fit_intercept=intercept, features=degree and fastgd.Polynomial(degree))
        thetas = np.linalg.lstsq(data.with_ones(X) if intercept else X, y)[0], fit.theta
        cells = [_digits(theta, case["coefficients"]) for theta in thetas]
        cells += [_digits(fastgd.fit(X, y).theta, case["coefficients"]) if degree else ""]
        print(f"| {name} | {' | '.join(cells)} | {_digits(fit.stderr, case['coefficient_sd'])} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
