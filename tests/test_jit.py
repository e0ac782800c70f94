"""Named tuples as the arguments of kernels, and kernels that call kernels."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import lstsq

from fastgd.core.summary import Summary
from fastgd.kernels.jit import AnyVector, OutCube, OutMatrix, OutVector, Vector, kernel
from fastgd.kernels.refinement import Estimate, back_substitute
from fastgd.kernels.triangular import Moments, cholesky, inspect, unscale


class Line(NamedTuple):
    slopes: Vector
    offset: float


class Job(NamedTuple):
    values: AnyVector
    line: Line
    extra: Any
    out: OutVector


@kernel
def evaluate(job: Job, i: int) -> None:
    job.out[i] = job.line.offset + job.line.slopes[i] * job.values[i] + job.extra[0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("extra", [(100,), (100.0, 1.0)])
def test_fields_take_their_declared_types(dtype, extra):
    out = np.zeros(2)
    read_only = np.frombuffer(np.array([2.0, 3.0]).tobytes())
    evaluate(Job(np.array([5, 7], dtype), Line(read_only, 1), extra, out), 0)
    evaluate(Job(np.array([5, 7], dtype), Line(read_only.copy(), 0.5), extra, out), 1)
    assert out.tolist() == [111, 121.5]


@pytest.mark.parametrize("slopes", [np.ones(4)[::2], np.ones(2, np.float32), np.ones((2, 1))])
def test_a_field_of_another_type_is_refused(slopes):
    evaluate(Job(np.ones(2), Line(np.ones(2), 0.0), (0,), np.zeros(2)), 0)
    with pytest.raises(TypeError, match=r"Line\.slopes must be"):
        evaluate(Job(np.ones(2), Line(slopes, 0.0), (0,), np.zeros(2)), 0)


@kernel
def solve_stacked(grams: OutCube, thetas: OutCube, factor: OutMatrix, moments: Moments, room: Any) -> None:
    origin, scale, precision, residual, work, high, low = room
    size, width = factor.shape
    for fit in range(len(grams)):
        cholesky(grams[fit], size, width)
        unscale(grams[fit], scale, factor, residual)
        inspect(factor, origin, residual, precision, 0.0, moments, work)
        back_substitute(factor, origin, moments.centred, moments.uncentred, Estimate(high, low, thetas[fit]))


def test_a_kernel_over_many_fits_calls_those_of_a_single_fit():
    rows = np.random.default_rng(0).normal(size=(5, 20, 4))
    rows[..., 0] = 1
    thetas, moments = np.zeros((5, 3, 1)), Moments(20.0, 20, *np.zeros((4, 4)))
    room = np.zeros(4), np.ones(4), np.zeros(2), np.zeros(1), *np.zeros((3, 1, 3))
    solve_stacked(rows.transpose(0, 2, 1) @ rows, thetas, np.zeros((3, 4)), moments, room)
    assert_allclose(thetas[..., 0], [lstsq(fit[:, 1:3], fit[:, 3]) for fit in rows], atol=1e-13)
    assert_allclose(moments.mean[1:], rows[-1, :, 1:].mean(axis=0))


def test_a_summary_gives_the_trusting_kernels_the_layout_that_they_expect():
    factor = np.triu(np.arange(1.0, 13).reshape(3, 4))
    plain = Summary(np.zeros(4), factor, np.ones(1), 1.0, 5, np.zeros(2))
    odd = Summary(np.zeros(8, int)[::2], np.asfortranarray(factor), np.ones(1, np.float32), 1.0, 5, np.zeros(2))
    for summary in (plain, odd):
        assert_allclose(summary.moments.centred, [0, 6, np.hypot(7, 11), np.linalg.norm([8, 12, 1])])
