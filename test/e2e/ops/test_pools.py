"""Pools, patches and morphological dilation."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal, with_gradients

ops = tf.raw_ops


def tied(*shape, dtype=np.float32):
    """Few distinct values, so that windows have several maxima."""
    return integers(0, 4, *shape, dtype=dtype)


@pytest.mark.parametrize(
    ("size", "strides", "padding"),
    [
        (2, 2, "VALID"),
        (3, 2, "SAME"),
        ([2, 4], [3, 1], "SAME"),
        ([3, 1], [1, 2], "VALID"),
        ([7, 6], 1, "SAME"),
        ([70, 66], [2, 1], "SAME"),
    ],
)
def test_pools(check, size, strides, padding):
    def pools(x):
        return [
            with_gradients(pool(x, size, strides, padding), x)
            for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        ]

    check(
        pools, tied(2, 9, 8, 5), more_calls=[(tied(1, 3, 3, 17),), (tied(0, 4, 4, 2),)]
    )


def test_a_window_costs_no_more_than_the_image(check):
    def pool(size):
        return lambda x: tf.nn.max_pool_with_argmax(
            x, [1, size, size, 1], [1, 2, 2, 1], "SAME"
        )

    more = [(normal(1, 90, 3, 2),)]
    check(pool(2**31 - 1), normal(2, 9, 8, 5), more_calls=more, reference=pool(199))
    check(pool(65), normal(1, 90, 40, 2), more_calls=more)


def test_windows_that_overlap_much(check):
    x = normal(2, 20, 23, 5)
    x[0, :14, :14, 0], x[1, 3, 4, 1], x[1, 9, 9, 2] = -np.inf, np.nan, np.inf
    padding = [[0, 0], [8, 2], [0, 8], [0, 0]]

    def pools(x):
        return [
            tf.nn.max_pool2d(x, 13, 1, "SAME"),
            tf.nn.max_pool2d(x, 9, [1, 2], padding),
            tf.nn.avg_pool2d(x, 11, [2, 1], "VALID"),
            tf.nn.avg_pool3d(tf.reshape(x, [-1, 4, 5, 23, 5]), [3, 5, 7], 1, "SAME"),
        ]

    check(pools, x)


def test_pools_3d(check):
    def pools(x):
        return [
            with_gradients(pool(x, [2, 3, 2], [2, 1, 3], padding), x)
            for pool, padding in [
                (tf.nn.max_pool3d, "SAME"),
                (tf.nn.avg_pool3d, "SAME"),
            ]
        ]

    check(pools, tied(2, 5, 4, 7, 3))


def test_channels_first(check):
    def first(x):
        return [
            with_gradients(pool(x, [3, 2], [2, 1], "SAME", "NCHW"), x)
            for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        ]

    def last(x):
        moved = tf.transpose(x, [0, 2, 3, 1])
        return [
            with_gradients(
                tf.transpose(pool(moved, [3, 2], [2, 1], "SAME"), [0, 3, 1, 2]), x
            )
            for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        ]

    check(first, normal(2, 3, 7, 6), reference=last)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.uint8])
def test_max_pool_variants(check, dtype):
    def pools(x):
        channels = [1, 1, 1, 3]
        return [
            ops.MaxPoolV2(
                input=x, ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding="SAME"
            ),
            ops.MaxPool(input=x, ksize=channels, strides=channels, padding="VALID"),
        ]

    check(pools, integers(0, 250, 2, 5, 7, 6, dtype=dtype))


def test_maxima_of_values_that_are_not_finite(check):
    def maxima(x):
        return [
            with_gradients(tf.nn.max_pool2d(x, 2, 1, "SAME"), x),
            with_gradients(tf.nn.max_pool2d(x, 3, 2, "VALID"), x),
            tf.nn.max_pool_with_argmax(x, [1, 2, 2, 1], [1] * 4, "SAME"),
            tf.nn.dilation2d(x, np.ones([2, 2, 3], "f"), [1] * 4, [1] * 4, "SAME"),
        ]

    check(maxima, np.random.choice(np.float32([np.nan, -np.inf, 1, 2]), [2, 6, 6, 3]))


def test_volumes_that_are_not_finite(check):
    def maxima(x):
        return [tf.nn.max_pool3d(x, [2, 1, 2], 1, mode) for mode in ("SAME", "VALID")]

    # With whole vectors of channels, TensorFlow treats all NaNs alike.
    values = np.float32([np.nan, -np.inf, -np.inf, -np.inf, np.inf, 1, 2])
    check(maxima, np.random.choice(values, [2, 3, 2, 3, 16]))


@pytest.mark.parametrize("include_batch", [False, True])
def test_argmax(check, include_batch):
    def pool(x):
        y, argmax = tf.nn.max_pool_with_argmax(
            x, [1, 3, 2, 1], [1, 2, 1, 1], "SAME", include_batch_in_index=include_batch
        )
        return [argmax, with_gradients(y, x)]

    check(pool, tied(2, 7, 5, 3))


def test_second_gradient(check):
    def gradient(x, v):
        steps = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}
        y = ops.MaxPool(input=x, **steps)
        return ops.MaxPoolGradGrad(orig_input=x, orig_output=y, grad=v, **steps)

    check(gradient, tied(2, 7, 5, 3), normal(2, 7, 5, 3))


def test_patches(check):
    def patches(x):
        return [
            tf.extract_image_patches(
                x, [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME"
            ),
            tf.extract_image_patches(
                x, [1, 2, 2, 1], [1, 3, 2, 1], [1, 2, 1, 1], "VALID"
            ),
            tf.extract_volume_patches(
                x[None], [1, 2, 3, 2, 1], [1, 1, 2, 2, 1], "SAME"
            ),
        ]

    check(patches, integers(0, 99, 2, 7, 8, 3))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_dilation(check, padding):
    def layer(x, w):
        y = tf.nn.dilation2d(x, w, [1, 2, 1, 1], [1, 1, 2, 1], padding)
        return with_gradients(y, x, w)

    check(layer, tied(2, 7, 8, 3), tied(3, 2, 3))


def test_the_window_must_fit(refused):
    refused(
        lambda x: tf.nn.max_pool2d(x, 5, 1, "VALID"),
        normal(1, 2, 8, 1),
        dynamic=True,
        mentions="does not fit",
    )


def test_an_argmax_must_be_in_range(refused):
    def gradient(x, argmax):
        steps = {"ksize": [1] * 4, "strides": [1] * 4, "padding": "SAME"}
        return ops.MaxPoolGradWithArgmax(input=x, grad=x, argmax=argmax, **steps)

    refused(gradient, normal(1, 3, 3, 1), np.full([1, 3, 3, 1], 9), mentions="argmax 9")
