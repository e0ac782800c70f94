"""Checks too large for CI: `python -m bench.huge dask | elements | files`."""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fastgd

from . import data

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def _peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT / 1e9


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


def _command_peak_gb(*arguments):
    """The child is started by a small process, since its peak counts the memory of the one that forked it."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, sys.executable, "-m", "fastgd", *arguments]
    return int(subprocess.run(command, check=True, capture_output=True).stdout) * _RSS_UNIT / 1e9


def files():
    """The command's peak memory on 2 and 20 million rows, in each kind of file."""
    import polars as pl

    with tempfile.TemporaryDirectory() as folder:
        table, model = pl.DataFrame(data.named(*data.dense(200_000, 10))), Path(folder, "model.json")
        header, body = table.head(0).write_csv().encode(), table.write_csv(include_header=False).encode()
        for suffix, pack in (("csv", bytes), ("csv.gz", gzip.compress), ("parquet", None)):
            path, packed = Path(folder, f"table.{suffix}"), pack and pack(body)
            for copies in (10, 100):
                if pack:
                    with path.open("wb") as file:
                        file.writelines([pack(header), *[packed] * copies])
                else:
                    pl.concat([table.lazy()] * copies).sink_parquet(path)
                for arguments in (("fit", path, "--save", model), ("predict", model, path)):
                    start, peak = time.perf_counter(), _command_peak_gb(*arguments)
                    seconds = time.perf_counter() - start
                    print(
                        f"{arguments[0]}, {suffix}, {len(table) * copies:,} rows: {seconds:.1f} s, peak {peak:.2f} GB"
                    )
            path.unlink()


if __name__ == "__main__":
    checks = {check.__name__: check for check in (dask, elements, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    checks[parser.parse_args().check]()
