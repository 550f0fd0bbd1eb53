"""Convolutions that take Winograd's tiles, in each of their forms."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal, weights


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


def test_a_marker_for_missing_data_leaves_its_neighbours_alone(check_tiles):
    image, kernel = normal(1, 32, 32, 64), weights(3, 3, 64, 64)
    image[0, 9, 9] = -99999
    others = np.ones((1, 32, 32, 1), np.float32)
    others[0, 8:11, 8:11] = 0
    check_tiles(lambda x: tf.nn.conv2d(x, kernel, 1, "SAME") * others, image)


@pytest.mark.parametrize("value", [1, 1 / 9])
def test_the_sums_of_a_mask_keep_their_zeros(check, value):
    mask = np.ones((1, 32, 32, 64), np.float32)
    mask[:, 5:19, 7:22] = 0
    ones = np.full((3, 3, 64, 64), value, np.float32)
    check(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME") > 0, mask, ones, dynamic="batch")


def test_a_filter_that_is_fed(check_tiles):
    image, spoilt = normal(4, 30, 30, 24), weights(3, 3, 24, 32)
    spoilt[1, 1, 5, 7] = np.inf
    check_tiles(
        lambda x, w: tf.nn.conv2d(x, w, 1, "VALID"),
        image,
        weights(3, 3, 24, 32),
        more_calls=[[image, spoilt]],
        dynamic=False,
    )


def test_a_long_signal_without_padding(check_tiles):
    """Its plain sum is one loop, like a matrix product's."""
    kernel = weights(1, 3, 128, 256)
    check_tiles(
        lambda x: tf.nn.conv2d(x, kernel, 1, "VALID"),
        normal(1, 1, 2000, 128),
        dynamic="batch",
    )
