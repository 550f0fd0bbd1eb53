"""Convolutions that take Winograd's tiles, in each of their forms."""

import math

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal


def weights(*shape):
    return normal(*shape) / np.float32(math.sqrt(math.prod(shape[:-1])))


@pytest.fixture
def check_tiles(check):
    """Errors are those of a long sum, as for every contraction."""

    def run(function, *inputs, **options):
        return check(function, *inputs, tolerance=1e-4, threads=(1, 2), **options)

    return run


@pytest.mark.parametrize(
    ("image", "taps", "padding"),
    [
        ((1, 50, 47, 24), (3, 3), "SAME"),
        ((3, 14, 14, 96), (3, 3), "VALID"),
        ((1, 20, 33, 48), (5, 5), "SAME"),
        ((1, 17, 17, 64), (1, 7), "SAME"),
        ((1, 17, 17, 64), (7, 1), "SAME"),
        ((2, 19, 21, 40), (2, 4), "SAME"),
    ],
)
def test_filters_of_each_shape(check_tiles, image, taps, padding):
    kernel, bias = weights(*taps, image[-1], 72), normal(72)
    check_tiles(
        lambda x: tf.nn.relu(tf.nn.conv2d(x, kernel, 1, padding) + bias),
        normal(*image),
        dynamic=[[None, None, None, image[-1]]],
        more_calls=[[normal(2, 8, 9, image[-1])]],
    )


@pytest.mark.parametrize("dilation", [1, 2, 5])
def test_one_dimension(check_tiles, dilation):
    kernel = weights(3, 64, 64)

    def layer(x):
        y = tf.raw_ops.Conv2D(
            input=x[:, None],
            filter=kernel[None],
            strides=[1] * 4,
            padding="SAME",
            dilations=[1, 1, dilation, 1],
        )
        return x + tf.nn.swish(y[:, 0])

    check_tiles(layer, normal(2, 333, 64), dynamic=[[None, None, 64]])


def test_three_dimensions(check_tiles):
    kernel = weights(3, 3, 3, 32, 32)
    check_tiles(
        lambda x: tf.nn.conv3d(x, kernel, [1] * 5, "SAME"),
        normal(1, 7, 8, 9, 32),
        dynamic=False,
    )


@pytest.mark.parametrize("pool", [tf.nn.max_pool2d, tf.nn.avg_pool2d])
@pytest.mark.parametrize(("window", "stride"), [(2, 2), (3, 3), (3, 2), (1, 2)])
def test_a_pool_behind(check_tiles, pool, window, stride):
    kernel = weights(3, 3, 32, 48)
    check_tiles(
        lambda x: pool(
            tf.tanh(tf.nn.conv2d(x, kernel, 1, "SAME")), window, stride, "VALID"
        ),
        normal(2, 25, 18, 32),
        dynamic=[[None, 25, 18, 32]],
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e20])
def test_a_bad_value_reaches_only_its_own_outputs(check_tiles, value):
    """Each place in a tile, and in several bands."""
    kernel = weights(3, 3, 32, 32)
    images = [normal(1, 64, 64, 32) for _ in range(8)]
    for number, image in enumerate(images):
        image[0, 9 * number, 63 - 5 * number, number] = value
    check_tiles(
        lambda x: tf.nn.conv2d(x, kernel, 1, "VALID"),
        images[0],
        more_calls=[[image] for image in images[1:]],
        dynamic=False,
    )
