"""Limits on threads and memory."""

import math

import numpy as np
import pytest
from oracles import finish, start_python
from threadpoolctl import threadpool_limits

import fastgd
from fastgd.support import cgroups
from fastgd.support.threads import thread_count

LARGE_FIT = """
import threading, numba, numpy as np, threadpoolctl, fastgd
X = np.random.rand(400_000, 8)
{}
fastgd.fit(X, X.sum(1))
"""
MUCH_WORK = 1e12


def threads_after(setup="", **environment):
    return int(finish(start_python("-c", LARGE_FIT.format(setup) + "print(threading.active_count())", **environment)))


@pytest.fixture
def several_cores():
    if thread_count(MUCH_WORK) == 1:
        pytest.skip("needs two cores")


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_limits_in_the_environment(several_cores, variable):
    assert threads_after(**{variable: "1"}) == 1


@pytest.mark.parametrize("call", ["threadpoolctl.threadpool_limits(1)", "numba.set_num_threads(1)"])
def test_limits_set_by_the_program(several_cores, call):
    assert threads_after(call) == 1


def test_a_limit_ends_with_its_block(several_cores):
    before = thread_count(MUCH_WORK)
    with threadpool_limits(1):
        assert thread_count(MUCH_WORK) == 1
    assert thread_count(MUCH_WORK) == before


def test_without_limits_a_fit_uses_threads_but_not_those_of_numba(several_cores):
    process = start_python("-c", LARGE_FIT.format("") + "print(threading.active_count()); numba.threading_layer()")
    output, errors = process.communicate(timeout=280)
    assert int(output) > 1
    assert "Threading layer is not initialized" in errors


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Put mock cgroup files in the place of the system's."""

    def forget():
        cgroups.cpu_limit.cache_clear()
        cgroups.memory_limit.cache_clear()

    def enter(membership, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        if membership:
            (tmp_path / "membership").write_text(membership)
        monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
        monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
        forget()

    yield enter
    forget()


V1 = "4:memory:/docker/a\n3:cpuset:/\n2:cpu,cpuacct:/docker/a\n0::/\n"
CONTAINERS = {
    "v2": ("0::/\n", {"cpu.max": "150000 100000", "memory.max": 10**9}, 1.5, 1e9),
    "v2, no limits": ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, math.inf, math.inf),
    "v2, a tighter parent": (
        "0::/pod/job\n",
        {"pod/job/cpu.max": "max 100000", "pod/cpu.max": "2 1", "pod/job/memory.max": 9, "pod/memory.max": 5},
        2,
        5,
    ),
    "v1, mounted at its own group": (
        V1,
        {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 10**9},
        0.5,
        1e9,
    ),
    "v1, seen from the host": (
        V1,
        {
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
            "cpu/docker/a/cpu.cfs_quota_us": 300000,
            "cpu/docker/a/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 9223372036854771712,
            "memory/docker/a/memory.limit_in_bytes": 7,
        },
        3,
        7,
    ),
    "no cgroups": (None, {}, math.inf, math.inf),
}


@pytest.mark.parametrize(("membership", "files", "cpu", "memory"), CONTAINERS.values(), ids=CONTAINERS)
def test_cgroup_files(container, membership, files, cpu, memory):
    container(membership, files)
    assert (cgroups.cpu_limit(), cgroups.memory_limit()) == (cpu, memory)


@pytest.mark.parametrize(("quota", "threads"), [(50_000, 1), (100_000, 1), (150_000, 2)])
def test_a_cpu_limit_is_honoured(several_cores, container, quota, threads):
    container("0::/\n", {"cpu.max": f"{quota} 100000"})
    assert thread_count(MUCH_WORK) == threads


def test_a_memory_limit_is_honoured(container):
    container("0::/\n", {"memory.max": 250_000_000})
    with pytest.raises(ValueError, match=r"needs 0\.80 GB, and this process may use 0\.25 GB"):
        fastgd.Polynomial(1000).transform(np.ones((100_000, 1)))
