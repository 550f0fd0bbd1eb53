"""Matrix products whose terms are paired where the processor gains by it.

Pairing adds inputs to weights, so these look for sizes at which that loses digits.
Each error is measured against its own row and column, not the whole result.
"""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import runnable_cpus
from harness import normal

ROWS, DEPTH, COLUMNS = 50, 200, 176


def powers(*shape, most):
    return (10 ** np.random.uniform(-most, most, shape)).astype(np.float32)


@pytest.fixture
def multiply(check):
    """Compares x w, divided by `size`, with TensorFlow's."""

    def run(x, w, size=1, **options):
        size = np.broadcast_to(np.float32(size), (len(x), w.shape[1]))
        return check(lambda x: x @ w / size, x, dynamic=False, **options)

    return run


def test_rows_columns_and_terms_of_very_different_sizes(multiply):
    rows, columns = powers(ROWS, 1, most=14), powers(COLUMNS, most=8)
    terms = powers(DEPTH, most=4)
    x = normal(ROWS, DEPTH) * rows * terms
    w = normal(DEPTH, COLUMNS) * columns / terms[:, None]
    multiply(x, w, rows * columns * DEPTH**0.5)


def test_operands_that_are_all_positive(multiply):
    multiply(100 + normal(ROWS, DEPTH), 3 + normal(DEPTH, COLUMNS))
    multiply(1 + normal(ROWS, DEPTH) / 100, normal(DEPTH, COLUMNS), DEPTH**0.5)


def test_small_integers_and_zero_rows_are_exact(multiply):
    x = np.random.randint(-8, 9, (ROWS, DEPTH)).astype(np.float32)
    x[::7] = 0
    w = np.random.choice(np.float32([-3, -2, -1, 1, 2, 3]), (DEPTH, COLUMNS))
    multiply(x, w, tolerance=0)


def test_sparse_weights_shut_out_large_inputs(multiply):
    x = normal(ROWS, DEPTH)
    x[:, : DEPTH // 2] *= 1e9
    w = normal(DEPTH, COLUMNS) / 10
    w[: DEPTH // 2, ::2] = 0
    multiply(x, w, np.tile([1, 1e9], COLUMNS // 2))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite(multiply, value):
    x, w = normal(ROWS, DEPTH), normal(DEPTH, COLUMNS) / 14
    x[3, 0] = x[20, 70] = x[20, 150] = x[49, 199] = value
    x[30] = 0
    w[5, 100] = value
    multiply(x, w)


def test_both_operands_at_run_time(check):
    check(
        tf.matmul,
        normal(600, 130) / 11,
        normal(130, 300),
        dynamic=[[None, 130], [130, 300]],
        threads=(1, 2),
    )


@pytest.mark.parametrize("cpu", ["native", runnable_cpus()[0]])
def test_few_inputs_that_outweigh_the_rest(check, cpu):
    """Narrow vectors take Strassen's method, which must be as careful."""
    table = np.random.randint(1, 10**6, (512, 512)).astype(np.float32)
    w = normal(512, 512) / 22
    w[0, ::2] = 1e-9
    x = normal(512, 512)
    x[:, 0] = 1e6
    one_hot = np.eye(512, dtype=np.float32)[np.random.randint(0, 512, 512)]
    size = np.tile(np.float32([1, 1e6]), 256)
    check(
        lambda x, one_hot: [x @ w / size, tf.cast(one_hot @ table, tf.int32)],
        x,
        one_hot,
        dynamic=False,
        flags=["--cpu", cpu],
    )
