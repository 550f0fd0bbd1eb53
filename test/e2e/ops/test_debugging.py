"""Ops that check values, or print them."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

import harness
from commands import execute

ops = tf.raw_ops


def guarded(x, n):
    data = ["n is {} too small", n, x]
    with tf.control_dependencies([ops.Assert(condition=n > 0, data=data)]):
        return tf.check_numerics(x, "100%s {} bad")


def test_checks_that_hold_change_nothing(check):
    check(guarded, harness.normal(99), 1, more_calls=[(harness.normal(0), 2)])


@pytest.mark.parametrize(
    ("last", "n", "mentions"),
    [
        (0, -7, ["Assert", "[n is { } too small] [-7]"]),
        (np.nan, 1, ["CheckNumerics", "100%s { } bad", "NaN"]),
        (-np.inf, 1, ["CheckNumerics", "Inf"]),
    ],
)
def test_checks_that_fail(refused, last, n, mentions):
    refused(guarded, np.float32([*range(98), last]), n, mentions=mentions, when="run")


def test_printing_matches_tensorflow(tmp_path, capfd):
    def model():
        x = tf.reshape(tf.range(24.0) / 7, [2, 3, 4])
        y = ops.Print(input=x, data=[x, tf.range(2), "end"], message="x%: ", first_n=1)
        with tf.control_dependencies([y]):
            printed = tf.print("x is", x, tf.range(9), summarize=1)
        with tf.control_dependencies([printed]):
            return tf.constant(0)

    graph, entries = harness.build_graph(model, [], {"main": False})
    harness.run_tensorflow(graph, [entries[0].call([])] * 2)
    expected = capfd.readouterr().err
    expected = expected[expected.index("x%: ") :]
    executable = harness.compile_graph(tmp_path, graph, entries, [])
    output = f"{entries[0].outputs[0]}={tmp_path / 'y.npy'}"
    assert expected in execute(executable, "--repeat", 2, "--output", output)
