"""Reductions, the positions of extremes, and scans."""

import itertools

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal, uniform

raw = tf.raw_ops
NUMERIC = [raw.Sum, raw.Mean, raw.Max, raw.Min, raw.Prod, raw.EuclideanNorm]


def test_axes(check):
    def reductions(x):
        return [
            op(input=x, axis=tf.constant(axes, tf.int64), keep_dims=len(axes) == 1)
            for op in NUMERIC
            for axes in ([], [1], [-1], [0, 2], [2, 1, 0])
        ]

    more = [(normal(1, 1, 1),), (normal(2, 0, 3),), (normal(0, 2, 3),)]
    check(reductions, normal(3, 5, 19), more_calls=more)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.float64])
def test_dtypes(check, dtype):
    def reductions(x):
        searches = [tf.argmax(x, 1), tf.argmin(x, 0, output_type=tf.int32)]
        return searches + [op(input=x, axis=1) for op in NUMERIC[:5]]

    check(reductions, integers(-100, 100, 9, 37, dtype=dtype), dynamic=False)


def test_half(check):
    check(
        lambda x: [tf.reduce_mean(x, 1), tf.reduce_max(x, 0), tf.argmin(x, 1)],
        uniform(0, 1, 5, 21, dtype=np.float16),
    )


def test_bools(check):
    check(
        lambda x: [f(x, a) for f in (tf.reduce_all, tf.reduce_any) for a in (0, 1)],
        uniform(0, 1, 70, 2) > 0.5,
        more_calls=[(np.zeros((0, 3), bool),)],
    )


def test_extremes_of_ties_and_special_values(check):
    nan, inf = np.nan, np.inf
    rows = [[1, 3, 3, 1], [nan, 1, 2, 0], [1, nan, 0, 5], [-inf] * 4, [nan] * 4]
    check(lambda x: [tf.argmax(x, 1), tf.argmin(x, 1)], np.float32(rows))


def test_fed_axes(check):
    x = normal(3, 4, 5)
    check(
        lambda x, axes: [
            op(input=x, axis=axes, keep_dims=keep)
            for op in (raw.Sum, raw.Mean, raw.Max)
            for keep in (False, True)
        ],
        x,
        [0, 2],
        dynamic=[[None] * 3, [2]],
        more_calls=[(x, [-1, 1]), (x, [1, 0])],
    )


def test_fed_number_of_axes(check):
    x = normal(3, 4, 5)
    check(
        lambda x, axes: tf.reduce_sum(x, axes, keepdims=True),
        x,
        [1],
        more_calls=[(x, np.int32([])), (x, [2, 0, 1])],
    )


def test_gradients_of_broadcasts(check):
    check(
        lambda x, y: tf.gradients((x - y) * y, [x, y]),
        normal(4, 5),
        normal(1, 5),
        more_calls=[(normal(4, 1), normal(1, 5)), (normal(2, 3), normal(2, 3))],
    )


def test_gradients_of_reductions(check):
    check(
        lambda x: [
            tf.gradients(tf.square(f(x, [0, 2])), x)
            for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_prod)
        ],
        normal(2, 3, 4),
    )


def test_scans(check):
    def scans(x):
        return [
            op(x=x, axis=axis, exclusive=exclusive, reverse=reverse)
            for op, axis in [
                (raw.Cumsum, 0),
                (raw.Cumsum, 1),
                (raw.Cumprod, -1),
                (raw.CumulativeLogsumexp, 0),
            ]
            for exclusive, reverse in itertools.product([False, True], repeat=2)
        ]

    odd = list(itertools.product([-np.inf, np.inf, np.nan, 1], repeat=3))
    more = [(normal(0, 2),), (np.float32(odd).T,)]
    check(scans, normal(7, 19), more_calls=more)


def test_refusals(refused):
    x = normal(2, 3)
    refused(tf.reduce_sum, x, [2], mentions="axis 2 is out of range", when="run")
    refused(tf.reduce_sum, x, [1, -1], mentions="distinct")
    refused(tf.reduce_sum, x, [1], dynamic=True, mentions="number of axes")
    refused(lambda x: tf.argmax(x, 1), normal(2, 0), dynamic=True, mentions="empty")
