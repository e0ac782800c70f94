import os
from pathlib import Path

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or idle BLAS threads spin on the core of the other test process

import numpy as np
import pytest
from hypothesis import settings

from fastgd.cli import fitting
from fastgd.cli.main import main
from fastgd.cli.reading import parquet, text

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture
def reference():
    """The folder of public data with known answers."""
    if not os.environ.get("FASTGD_REFERENCE_DATA"):
        pytest.skip("FASTGD_REFERENCE_DATA does not name the folder of reference data")
    return Path(os.environ["FASTGD_REFERENCE_DATA"])


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    """Run the command in an empty folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, content=None, name="data.csv", fails=False):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main([str(argument) for argument in arguments])
        output, errors = capfd.readouterr()
        assert status == int(fails), errors
        assert not fails or (len(errors.splitlines()) == 1 and output == "")
        return errors if fails else output

    return run


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 1000)
    monkeypatch.setattr(fitting, "HELD_BYTES", 0)
