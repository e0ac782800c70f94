"""Checks too large for CI: `python -m bench.huge dask | elements | csv`."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fastgd


def _peak_gb(who=resource.RUSAGE_SELF):
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _report(X, y, truth, **options):
    start = time.perf_counter()
    fit = fastgd.fit(X, y, **options)
    error = np.abs(fit.coef - truth).max()
    print(f"{X.shape} {options}: {time.perf_counter() - start:.1f} s, error {error:.0e}, peak {_peak_gb():.2f} GB")


def dask():
    """40 GB of generated chunks."""
    import dask.array as da

    X, truth = da.random.default_rng(0).random((250_000_000, 20), chunks=(250_000, 20)), np.arange(20.0)
    _report(X, X.map_blocks(lambda block: np.einsum("ij,j", block, truth), drop_axis=1), truth)


def elements():
    """An X of more than 2³¹ elements, in 9 GB of float32."""
    generator, truth = np.random.default_rng(0), np.arange(20.0)
    X, y = np.empty((110_000_000, 20), np.float32), np.empty(110_000_000)
    for start in range(0, len(X), 10**6):
        rows = slice(start, start + 10**6)
        X[rows] = generator.random((10**6, 20), np.float32) - 0.5
        y[rows] = X[rows] @ truth
    _report(X, y, truth)
    _report(X, y, truth, method="gd", batch_size=32, epochs=1, lr=0.1)


def csv():
    """The command's peak memory on 2 and 20 million rows."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        subprocess.run(
            [sys.executable, "-c", f"from bench import data; data.write_csv({str(path)!r}, 200_000)"], check=True
        )
        header, _, body = path.read_bytes().partition(b"\n")
        for copies in (10, 100):
            with path.open("wb") as file:
                file.writelines([header, b"\n", *[body] * copies])
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "fastgd", "fit", path], check=True, capture_output=True)
            print(
                f"{200_000 * copies:,} rows: {time.perf_counter() - start:.1f} s, "
                f"peak so far {_peak_gb(resource.RUSAGE_CHILDREN):.2f} GB"
            )


if __name__ == "__main__":
    checks = {check.__name__: check for check in (dask, elements, csv)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    checks[parser.parse_args().check]()
