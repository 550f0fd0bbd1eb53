"""Matrix products that are large enough for Strassen's method on narrow vectors."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import runnable_cpus
from harness import normal

FLAGS = ["--cpu", runnable_cpus()[0]]


def test_rows_of_other_sizes_and_nan_stay_apart(check):
    w = normal(500, 520) / 22
    large, spoilt, zero = (normal(2, 50, 500) for _ in range(3))
    large[0, 3] *= 1e8
    spoilt[1, 7, 9] = np.nan
    zero[1, 4] = 0

    def multiply(x):
        y = tf.einsum("btk,kj->btj", x, w)
        return [y / (1e-30 + tf.reduce_max(tf.abs(x), 2, keepdims=True))]

    check(
        multiply,
        normal(2, 50, 500),
        more_calls=[[large], [spoilt], [zero]],
        dynamic=False,
        flags=FLAGS,
    )


@pytest.mark.parametrize("permutes", [False, True])
def test_weights_at_run_time(check, permutes):
    """A permutation is sparse, and must give exact copies."""
    w = np.eye(600, dtype="f")[::-1] if permutes else normal(600, 600) / 50
    check(
        tf.matmul,
        normal(600, 600),
        w,
        dynamic=False,
        tolerance=0 if permutes else None,
        flags=FLAGS,
        threads=(1, 2),
    )
