"""Loops whose work is hoisted, lifted or reordered still give TensorFlow's results."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal


def repeat(steps, body, state):
    step = lambda t, state: (t + 1, body(t, state))  # noqa: E731
    return tf.while_loop(lambda t, _: t < steps, step, (0, state))[1]


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(("steps", "batch"), [(7, 1), (131, 1), (50, 5), (3, 40)])
def test_projection_of_each_step(check, steps, batch, joined):
    """All the steps at once, in chunks that do and do not divide them, or none."""
    inputs, units = 9, 83
    weights = normal(inputs + units, units) / 10

    def function(x, first):
        def body(t, h):
            if joined:
                return tf.tanh(tf.concat([x[t], h], 1) @ weights)
            return tf.tanh(x[t] @ weights[:inputs] + h @ weights[inputs:])

        return repeat(tf.shape(x)[0], body, first)

    check(
        function,
        normal(steps, batch, inputs),
        normal(batch, units),
        more_calls=[(normal(n, 2, inputs), normal(2, units)) for n in (0, 1, 129)],
        dynamic=[[None, None, inputs], [None, units]],
        tolerance=1e-4,
    )


def test_weights_that_are_inputs_and_steps_read_backwards(check, cpu):
    def function(x, w, u, steps):
        def body(t, h):
            row = 2 * x[steps - 1 - t]
            return tf.tanh(w @ tf.transpose(row) + tf.transpose(tf.transpose(h) @ u))

        return repeat(steps, body, tf.zeros([150, 1]))

    arrays = normal(20, 1, 6), normal(150, 6), normal(150, 150) / 20
    check(
        function,
        *arrays,
        20,
        more_calls=[(*arrays, 0), (*arrays, 5)],
        dynamic=False,
        tolerance=1e-4,
        flags=["--cpu", cpu],
    )


@pytest.mark.parametrize("steps", [9, 2**31 - 1])
def test_step_past_the_end_fails_in_its_turn(refused, steps):
    weights = normal(6, 80)

    def function(x):
        return repeat(steps, lambda t, h: h + x[t] @ weights, tf.zeros([1, 80]))

    refused(function, normal(5, 1, 6), mentions=["StridedSlice", "5"], when="run")


def gather_in_loop(table, rows, steps):
    return repeat(steps, lambda _, x: x * 0.5 + tf.gather(table, rows), table[:70])


def test_invariant_failure_needs_an_iteration(check, refused):
    table, inside, outside = normal(80, 3), integers(0, 80, 70), np.full(70, 80, "i")
    check(gather_in_loop, table, inside, 3, more_calls=[(table, outside, 0)])
    refused(gather_in_loop, table, outside, 1, mentions="Gather", when="run")


def test_failure_leaves_nested_loops_and_branches(refused):
    def function(x, n):
        def inner(t, total):
            return tf.cond(t > 1, lambda: total + x[t * n], lambda: total)

        return repeat(n, lambda _, total: repeat(n, inner, total), 0.0)

    refused(function, normal(9), 4, mentions=["StridedSlice", "12"], when="run")
