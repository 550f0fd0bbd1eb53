"""Conditional accumulators, dense and sparse, beside TensorFlow's."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal

raw = tf.raw_ops


def add_entries(session, accumulator, apply, inputs, take):
    step = tf.placeholder(tf.int64, ())
    needed = tf.placeholder(tf.int32, ())
    session.entry("apply", [step, *inputs], ops=[apply(step)])
    session.entry("take", [needed], take(needed))
    session.entry("count", outputs=[accumulator.num_accumulated()])
    session.entry("set", [step], ops=[accumulator.set_global_step(step)])


def add_dense(session, dtype=tf.float32, shape=(None, 3), reduction="MEAN"):
    accumulator = tf.ConditionalAccumulator(dtype, shape, reduction_type=reduction)
    gradient = tf.placeholder(dtype, (None, None))
    add_entries(
        session,
        accumulator,
        lambda step: accumulator.apply_grad(gradient, step),
        [gradient],
        lambda needed: [accumulator.take_grad(needed)],
    )


def add_sparse(session, dtype=tf.float32, shape=(9, 2), reduction="MEAN", known=None):
    accumulator = tf.SparseConditionalAccumulator(
        dtype, shape, reduction_type=reduction
    )
    rows, values = tf.placeholder(tf.int64, [None]), tf.placeholder(dtype, [None, None])
    add_entries(
        session,
        accumulator,
        lambda step: accumulator.apply_grad(rows, values, known, step),
        [rows, values],
        lambda needed: list(accumulator.take_grad(needed)),
    )


def apply(step, *arrays):
    return ("apply", np.int64(step), *arrays)


def apply_rows(step, rows, width=2, dtype=np.float32):
    return apply(step, np.int64(rows), normal(len(rows), width, dtype=dtype))


@pytest.mark.parametrize(
    ("dtype", "shape", "reduction"),
    [
        ("float32", (None, 3), "MEAN"),
        ("float64", None, "SUM"),
        ("float16", None, "MEAN"),
    ],
)
def test_dense(session, dtype, shape, reduction):
    add_dense(session, dtype, shape, reduction)
    session.check(
        "count",
        ("set", np.int64(5)),
        *(apply(step, normal(2, 3, dtype=dtype)) for step in (5, 4, 9, 5, 5, 7)),
        # A stale gradient is not even checked.
        apply(0, normal(1, 1, dtype=dtype)),
        "count",
        ("take", 2),
        "count",
        *(apply(step, normal(40000, 3, dtype=dtype)) for step in (5, 6, 6)),
        ("take", 2),
        apply(7, normal(0, 3, dtype=dtype)),
        ("take", 1),
        tolerance=0,
        threads=2,
    )


def test_ref_handles_and_a_shared_name(session):
    first, second = (
        raw.ConditionalAccumulator(dtype=tf.float32, shape=[], shared_name="shared")
        for _ in range(2)
    )
    x = tf.placeholder(tf.float32, ())
    step = raw.AccumulatorApplyGradient(handle=first, local_step=3, gradient=x)
    taken = raw.AccumulatorTakeGradient(handle=second, num_required=2, dtype=tf.float32)
    session.entry("apply", [x], ops=[step])
    session.entry("take", outputs=[taken])
    session.entry("count", outputs=[raw.AccumulatorNumAccumulated(handle=second)])
    rewind = raw.AccumulatorSetGlobalStep(handle=first, new_global_step=4)
    session.entry("set", ops=[rewind])
    session.check(
        ("apply", 1.0), ("apply", 4.0), "take", "set", ("apply", 1.0), "count"
    )


def test_a_take_waits_for_the_gradients_of_its_own_call(session):
    accumulator = tf.ConditionalAccumulator(tf.float32, [3])
    x = tf.placeholder(tf.float32, [3])
    applied = [accumulator.apply_grad(x * scale, 100) for scale in (1, 2)]
    session.entry("step", [x], [accumulator.take_grad(2) + 1], applied)
    session.check(("step", normal(3)), ("step", normal(3)))


@pytest.mark.parametrize(
    ("dtype", "shape", "reduction", "known"),
    [
        ("float32", (9, 2), "MEAN", [9, 2]),
        ("float64", None, "SUM", None),
        ("float16", (), "MEAN", None),
    ],
)
def test_sparse(session, dtype, shape, reduction, known):
    add_sparse(session, dtype, shape, reduction, known)
    rounds = [[[1, 4, 8], [0, 4], [], [4, 8]], [[3, 1, 1], [1, 3, 0]], [[]]]
    calls = []
    for step, gradients in enumerate(rounds):
        calls += [apply_rows(step, rows, dtype=dtype) for rows in gradients]
        calls += [apply_rows(step - 1, [2], dtype=dtype), "count", ("take", 1)]
    session.check(*calls)


def test_dense_refusals(session):
    add_dense(session)
    one = apply(0, normal(2, 3))
    for calls, mentions in [
        ([("take", 1)], "wait forever"),
        ([one, ("take", 2)], "needs 2 gradients, and the accumulator holds only 1"),
        ([one, ("take", 0)], "must be positive"),
        ([apply(0, normal(2, 4))], "[2,4] does not match the accumulator's, [?,3]"),
        ([one, apply(0, normal(1, 3))], "gradients before it, [2,3]"),
    ]:
        session.refused(*calls, mentions=mentions)


def test_sparse_refusals(session):
    add_sparse(session)
    for call, mentions in [
        (apply_rows(0, [9]), "index 9 is out of range"),
        (apply_rows(0, [1], width=3), "does not match"),
        (apply(0, np.int64([1]), normal(2, 2)), "1 indices for 2 rows"),
    ]:
        session.refused(call, mentions=mentions)


def test_a_wrong_dense_shape_is_refused(session):
    add_sparse(session, known=[8, 2])
    session.refused(apply_rows(0, [1]), mentions="[8,2] does not match")


def test_the_entry_that_takes_may_come_first(session):
    add_dense(session, shape=None)
    session.entries["apply"] = session.entries.pop("apply")
    session.check(("apply", np.int64(0), normal(2, 3)), ("take", 1))
