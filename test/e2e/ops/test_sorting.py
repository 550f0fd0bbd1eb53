"""Top-k, searches in sorted lists, and sets."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal

raw = tf.raw_ops


@pytest.mark.parametrize(
    "dtype", [np.float16, np.float32, np.float64, np.int8, np.int64, np.uint32]
)
def test_top_k_with_ties(check, dtype):
    x = integers(-60, 60, 3, 700).astype(dtype)
    more = [(x, 1), (x, 300), (x, 700), (x[:, :9], 9), (x, 0), (x[:0], 2)]
    check(tf.nn.top_k, x, 15, more_calls=more)


def test_top_k_on_threads(check):
    check(
        lambda x: [
            *raw.TopKV2(input=x, k=3),
            *raw.TopKV2(input=x, k=500, index_type=tf.int64),
            tf.argsort(x, axis=0),
        ],
        normal(101, 1003),
        threads=(1, 2),
    )


def test_nth_element(check):
    x = normal(3, 5001)
    check(
        lambda x, n: [
            raw.NthElement(input=y, n=n, reverse=reverse)
            for y in (x, tf.cast(x * 2, tf.int64))
            for reverse in (False, True)
        ],
        x,
        2500,
        more_calls=[(x, 0), (x, 5000), (x[:, :7], 3)],
    )


def test_in_top_k(check):
    x = np.round(normal(40, 21))
    x[0, 3], x[1, 4], x[2, 5] = np.nan, np.inf, -np.inf
    check(
        lambda x, targets, k: [
            raw.InTopK(predictions=x, targets=targets, k=1),
            raw.InTopKV2(predictions=x, targets=targets, k=k),
        ],
        x,
        integers(-1, 23, 40),
        9,
    )


def test_searches(check):
    def case(length):
        values = np.round(normal(2, 37) * 3)
        return np.sort(np.round(normal(2, length) * 3)), values

    check(
        lambda a, v: [
            raw.LowerBound(sorted_inputs=a, values=v),
            raw.UpperBound(sorted_inputs=a, values=v, out_type=tf.int64),
            raw.Bucketize(input=v, boundaries=[-2, 0, 0, 0.5, 3]),
            raw.Bucketize(input=tf.cast(v, tf.int64), boundaries=[0.5]),
            raw.Bucketize(input=v, boundaries=[]),
        ],
        *case(21),
        more_calls=[case(length) for length in (0, 1, 16, 31)],
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, np.int64])
def test_unique(check, dtype):
    x = integers(-3000, 3000, 9001).astype(dtype)
    more = [(x[:0],), (x[:1],)]
    if x.dtype.kind == "f":
        more.append((dtype([0.0, np.nan, -0.0, np.nan, 1]),))
    check(
        lambda x: [*tf.unique(x), *tf.unique_with_counts(x, tf.int64)],
        x,
        more_calls=more,
    )


def test_unique_slices(check):
    check(
        lambda x: [
            *raw.UniqueV2(x=x, axis=[0]),
            *raw.UniqueWithCountsV2(x=x[:2], axis=[-2]),
            *raw.UniqueV2(x=x[0, :, 0], axis=np.int32([])),
        ],
        integers(0, 2, 90, 3, 2),
    )


def test_list_diff(check):
    x = integers(0, 90, 200)
    check(
        lambda x, y: [*raw.ListDiff(x=x, y=y), *raw.ListDiff(x=x, y=[3, 4])],
        x,
        integers(0, 90, 60),
        more_calls=[(x, x), (x, x[:0]), (x[:0], x)],
    )


def test_refusals(refused):
    refused(tf.nn.top_k, normal(2, 3), 4, mentions="k is 4", when="run")
    refused(lambda x, n: raw.NthElement(input=x, n=n), normal(3), 3, mentions="n is 3")
    refused(
        lambda x: raw.Bucketize(input=x, boundaries=[2, 1]), 1.0, mentions="not sorted"
    )
