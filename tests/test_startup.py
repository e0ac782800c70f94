"""A process imports no more than its job needs."""

import pickle

import pytest
from oracles import finish, start_python

import fastgd


def modules_after(code):
    return set(finish(start_python("-c", f"{code}\nimport sys; print(*sys.modules)")).split())


def test_the_light_modules_need_no_numpy():
    code = "import fastgd.errors; from fastgd.support import choices, files, names, progress; dir(fastgd)"
    assert not {"numpy", "numba", "scipy"} & modules_after(code)


def test_cached_kernels_load_without_the_compiler():
    code = "import fastgd; assert abs(fastgd.fit([1., 2, 3], [3., 5, 7]).predict(4) - 9) < 1e-9"
    modules_after(code)  # fills the cache
    assert not {"numba.np.arraymath", "scipy.linalg"} & modules_after(code)


@pytest.mark.parametrize("name", fastgd.__all__)
def test_public_names(name):
    value = getattr(fastgd, name)
    assert name in dir(fastgd)
    assert value.__name__ == name
    assert pickle.loads(pickle.dumps(value)) is value
