"""Gathers, scatters, and the ops that make indices."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal

raw = tf.raw_ops
SCATTERS = [
    raw.TensorScatterUpdate,
    raw.TensorScatterAdd,
    raw.TensorScatterSub,
    raw.TensorScatterMin,
    raw.TensorScatterMax,
]


def test_gather(check):
    def gathers(x, i):
        return [
            raw.Gather(params=x, indices=i),
            tf.gather(x, 2, axis=-1),
            tf.gather(x > 0, tf.cast(i, tf.int64), axis=1),
            *(
                raw.GatherV2(params=x, indices=i, axis=axis, batch_dims=batch)
                for axis, batch in [(2, 0), (1, 1), (2, -1)]
            ),
        ]

    more = [(normal(2, 0, 3), integers(0, 1, 2, 0))]
    check(
        gathers,
        normal(3, 5, 19),
        integers(0, 3, 3, 21),
        more_calls=more,
    )
    check(
        lambda x, i: tf.gather(x, i, batch_dims=2),
        normal(3, 5, 19),
        integers(0, 19, 3, 5),
    )


@pytest.mark.parametrize("depth", [0, 1, 3])
def test_gather_nd(check, depth):
    check(
        lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[0, 0])],
        normal(4, 5, 6),
        integers(0, 4, 2, 19, depth, dtype=np.int64),
        dynamic=[[None] * 3, [None, None, depth]],
    )


def test_ignored_indices(check):
    def ignoring(x, i, u):
        policy = {"indices": i, "bad_indices_policy": "IGNORE"}
        return [
            raw.GatherNd(params=x, **policy),
            raw.TensorScatterAdd(tensor=x, updates=u, **policy),
        ]

    check(ignoring, normal(4, 5), integers(-2, 7, 30, 2), normal(30), dynamic="batch")


def test_one_hot(check):
    indices = integers(-1, 7, 3, 5)
    check(
        lambda i, depth: [
            tf.one_hot(i, depth),
            tf.one_hot(tf.cast(i, tf.uint8), 300, 5, -1, axis=0),
            tf.one_hot(tf.cast(i, tf.int64), depth, True, False, axis=1),
            tf.one_hot(i[0, 0], depth),
        ],
        indices,
        6,
        more_calls=[(indices, 0)],
    )


def test_where(check):
    check(
        lambda x: [tf.where(x > 0), tf.where(x), tf.where([False, True, True])],
        integers(-1, 2, 3, 4, 23),
        more_calls=[(np.zeros((2, 1, 2), np.int32),), (integers(0, 1, 2, 0, 2),)],
    )


def test_unravel_index(check):
    check(
        lambda i, dims: [tf.unravel_index(i, dims), tf.unravel_index(i[0], dims)],
        integers(0, 60, 33),
        [3, 4, 5],
    )


@pytest.mark.parametrize("depth", [1, 2])
def test_scatter(check, depth):
    def scatters(x, i, u):
        return [
            tf.scatter_nd(i, u, tf.shape(x)),
            *(op(tensor=x, indices=i, updates=u) for op in SCATTERS),
        ]

    x, rest = normal(4, 19), [19][depth - 1 :]
    check(
        scatters,
        x,
        integers(0, 4, 3, 7, depth),
        normal(3, 7, *rest),
        dynamic=[[None] * 2, [None, None, depth], [None] * (4 - depth)],
        more_calls=[(x, integers(0, 4, 0, 2, depth), normal(0, 2, *rest))],
    )


def test_partition_and_stitch(check):
    def round_trip(x, p):
        parts = tf.dynamic_partition(x, p, 4)
        rows = tf.dynamic_partition(tf.range(tf.size(p)), p, 4)
        return [
            *parts,
            raw.ParallelDynamicStitch(indices=rows, data=parts),
            tf.dynamic_stitch([tf.range(3), p, 1], [tf.ones([3, 5]), x, tf.zeros(5)]),
        ]

    check(
        round_trip,
        normal(70, 5),
        integers(0, 3, 70),
        dynamic="batch",
        more_calls=[(normal(0, 5), np.int32([]))],
    )


def test_refusals(refused):
    x = normal(4, 5)
    refused(tf.gather, x, [0, 4], mentions="index 4 is out of range [0, 4)")
    refused(tf.gather, x, [-1] + [0] * 99, mentions="index -1 is out of range")
    refused(tf.gather, normal(0, 5), [0], dynamic=True, mentions="out of range")
    refused(tf.gather_nd, x, [[0, 5]], mentions="dimension 1, index 5")
    refused(tf.tensor_scatter_add, x, [[4, 0]], [1.0], mentions="index 4")
    refused(lambda p: tf.dynamic_partition(p, p, 2), [2], mentions="partition 2")
    refused(lambda i: tf.dynamic_stitch([i], [i]), [1, -1], mentions="index -1")
    refused(lambda n: tf.one_hot([0], n), -1, mentions="depth")


def test_changing_rows(check):
    def graph(x, rows, values):
        ops = [tf.raw_ops.InplaceUpdate, tf.raw_ops.InplaceAdd, tf.raw_ops.InplaceSub]
        return [op(x=tf.raw_ops.DeepCopy(x=x), i=rows, v=values) for op in ops]

    check(graph, normal(4, 3), np.int32([1, -1, 1, 6]), normal(4, 3))
