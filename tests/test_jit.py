"""Named tuples as the arguments of kernels."""

from typing import Any, NamedTuple

import numpy as np
import pytest

from fastgd.kernels.jit import AnyVector, OutVector, Vector, kernel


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
