"""Threads, forks, signals and bounds."""

import gc
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from oracles import ROOT, finish, problem, start_python
from threadpoolctl import threadpool_info

import fastgd

FIT = "import numpy as np, fastgd; assert np.allclose(fastgd.fit(np.float64([1, 2, 3]), [3, 5, 7]).theta, [1, 2])"
LARGE = "import os, threading, numpy as np, fastgd; X = np.random.rand(400_000, 8); y = X.sum(1); "


def test_eight_threads_get_the_same_bits_and_leave_blas_alone(rng):
    X, y = problem(rng, 60_000, 12)
    jobs = [{}, {"method": "qr"}, {"method": "cg"}, {"method": "gd", "engine": "numba", "n_iter": 5}] * 6
    alone = [fastgd.fit(X, y, **options).theta for options in jobs]
    before = threadpool_info()
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(lambda options: fastgd.fit(X, y, **options).theta, jobs)), alone)
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    code = (
        LARGE
        + "first = fastgd.fit(X, y).theta\nif os.fork() == 0: os._exit(7 * (fastgd.fit(X, y).theta == first).all())\n"
    )
    assert finish(start_python("-c", code + "print(os.waitstatus_to_exitcode(os.wait()[1]))")) == "7\n"


@pytest.mark.parametrize("start", ["threading.Thread(target=late).start()", "import atexit; atexit.register(late)"])
@pytest.mark.parametrize("before", ["", "fastgd.fit(X, y)"], ids=["no pool yet", "pool in use"])
def test_a_large_fit_after_the_main_thread_has_ended(start, before):
    late = """
def late():
    while threading.main_thread().is_alive():
        time.sleep(0.01)
    print(np.allclose(fastgd.fit(X, y).coef, 1), np.allclose(fastgd.fit(X, y, method="qr").coef, 1))
"""
    assert finish(start_python("-c", LARGE + "import time; " + before + late + start)) == "True True\n"


def test_a_small_fit_starts_no_thread_and_imports_nothing_heavy():
    code = FIT + "; import sys, threading; print(threading.active_count(), *sys.modules)"
    threads, *modules = finish(start_python("-c", code)).split()
    assert threads == "1"
    assert not {"matplotlib", "autograd", "sklearn", "pandas", "dask", "narwhals", "threadpoolctl"} & set(modules)


def test_ten_thousand_fits_leak_nothing(rng):
    small, large = problem(rng), problem(rng, 50_000, 8)

    def fits(count):
        for turn in range(count):
            fastgd.fit(*(large if turn % 100 == 0 else small), method="gd" if turn % 10 == 1 else "auto")
        gc.collect()
        # Python's bounded cache of attribute lookups keeps the names by which Numba reads named tuples.
        sys._clear_internal_caches()
        return sys.getallocatedblocks(), threading.active_count()

    blocks, threads = fits(300)
    blocks_after, threads_after = fits(10_000)
    assert blocks_after - blocks < 500
    assert threads_after <= max(threads, os.cpu_count())


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_stops_an_endless_fit():
    code = LARGE + "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += (
        "run = lambda n: fastgd.fit(X, y, method='gd', batch_size=1, n_iter=n); run(1); print(flush=True); run(10**15)"
    )
    process = start_python("-c", code)
    process.stdout.readline()
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_kernels_stay_in_bounds():
    assert finish(start_python(ROOT / "tests/every_remainder.py", NUMBA_BOUNDSCHECK="1")) == "checked\n"
