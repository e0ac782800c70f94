"""The cache of compiled kernels."""

import os
import shutil
from typing import NamedTuple

import numba
import numpy as np
import pytest
from oracles import ROOT, finish, start_python

from fastgd.kernels import cache
from fastgd.kernels.jit import Vector, kernel

FIT = "import numpy as np, fastgd; assert np.allclose(fastgd.fit(np.float{}([1, 2, 3]), [3, 5, 7]).theta, [1, 2])"
needs_owners = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def first(values: Vector) -> float:
    return values[0]


def last(values: Vector) -> float:
    return values[-1]


def compiles(function=first, expected=3):
    """Whether a kernel is compiled anew when a fresh process calls it."""
    cache._build_folder.cache_clear()
    with numba.core.event.install_recorder("numba:compile") as recorder:
        assert kernel(function)(np.array([3.0, 4.0])) == expected
    return bool(recorder.buffer)


@pytest.fixture
def root(tmp_path, monkeypatch):
    numba.config.reload_config()  # or the first compile would, and undo the next line
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    yield tmp_path / "fastgd"
    cache._build_folder.cache_clear()


@pytest.fixture
def entry(root):
    assert compiles()
    assert not compiles()
    (path,) = root.glob("*/*")
    return path


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "one bit flipped": lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:],
    "zeros": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_replaced(entry, damage):
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert compiles()
    assert not compiles()


def test_the_file_of_another_kernel_is_not_run(entry):
    assert compiles(last, 4)
    shutil.copy(next(entry.parent.glob("last-*")), entry)
    assert compiles()


def test_the_fields_of_a_named_tuple_are_in_the_key(root, monkeypatch):
    for fields, expected in ((["low", "high"], 3), (["high", "low"], 4)):
        Pair = NamedTuple("Pair", [(name, float) for name in fields])
        monkeypatch.setitem(globals(), "Pair", Pair)  # for pickle to find

        def low(pair: Pair) -> float:
            return pair.low

        assert kernel(low)(Pair(3.0, 4.0)) == expected


def test_a_folder_in_the_place_of_a_file(entry):
    entry.unlink()
    entry.mkdir()
    assert compiles()
    assert list(entry.parent.iterdir()) == [entry]


def test_a_file_in_the_place_of_the_folder(root):
    root.touch()
    assert compiles()
    assert compiles()


def test_a_full_disk(root, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", full_disk)
    assert compiles()
    assert not list(root.glob("*/*"))


@needs_owners
def test_what_anyone_could_have_written_is_not_loaded(entry):
    entry.chmod(0o666)
    assert compiles()
    assert not compiles()
    entry.parent.chmod(0o777)
    assert compiles()
    assert compiles()


@needs_owners
def test_what_another_user_owns_is_not_loaded(entry, monkeypatch):
    if os.geteuid() == 0:
        os.chown(entry, 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert compiles()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fastgd.kernels.cache._SOURCE", b"edited"),
        ("numba.__version__", "0.0"),
        ("llvmlite.__version__", "0.0"),
        ("sys.version", "3.0"),
        ("numba.core.codegen.CPUCodegen._get_host_cpu_name", lambda self: "another"),
    ],
)
def test_each_build_has_its_own_files(root, entry, monkeypatch, name, value):
    with monkeypatch.context() as patch:
        patch.setattr(name, value)
        assert compiles()
    assert not compiles()
    assert len(list(root.iterdir())) == 2


def test_cpu_features_are_in_the_key(root, entry, monkeypatch):
    monkeypatch.setattr(numba.core.registry.cpu_target.target_context.codegen(), "_tm_features", "")
    assert compiles()


def test_the_builds_unused_for_longest_are_removed(root, entry, monkeypatch):
    stale = [root / f"{age:032x}" for age in range(40)]
    for age, folder in enumerate([*stale, root / "not a build", entry.parent]):
        folder.mkdir(exist_ok=True)
        os.utime(folder, (1000 - age, 1000 - age))
    assert not compiles()
    monkeypatch.setattr(cache, "_SOURCE", b"edited")
    assert compiles()
    assert [folder.exists() for folder in stale] == [True] * 30 + [False] * 10
    assert entry.exists()
    assert (root / "not a build").exists()


def test_processes_start_at_once_on_an_empty_cache(tmp_path):
    def fit_in_three_processes():
        for process in [start_python("-c", FIT.format(bits), NUMBA_CACHE_DIR=str(tmp_path)) for bits in (32, 64, 64)]:
            finish(process)
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/*")}

    written = fit_in_three_processes()
    assert written
    assert fit_in_three_processes() == written


@pytest.mark.skipif(os.name != "posix", reason="moves the home folder")
def test_by_default_it_is_in_the_home_folder_and_not_in_the_package(tmp_path):
    shutil.copytree(ROOT / "fastgd", tmp_path / "fastgd", ignore=shutil.ignore_patterns("__pycache__"))
    before = set(tmp_path.glob("fastgd/**/*"))
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    code = FIT.format(64) + "; import numba; print(repr(numba.config.CACHE_DIR), fastgd.__file__)"
    output = finish(start_python("-BPc", code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR="", **homes))
    assert output.startswith(f"'' {tmp_path}")
    assert list(tmp_path.glob("home/**/*.kernel"))
    assert set(tmp_path.glob("fastgd/**/*")) == before
