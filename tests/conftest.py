import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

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
