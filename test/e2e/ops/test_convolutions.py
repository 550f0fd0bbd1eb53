"""Convolutions, their transposes and the gradients of their filters."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal, with_gradients

ops = tf.raw_ops
EXPLICIT = [[0, 0], [1, 3], [2, 0], [0, 0]]


def small(*shape, dtype=np.float32):
    """Whole numbers, whose sums are exact in any order."""
    return integers(-2, 3, *shape, dtype=dtype)


@pytest.mark.parametrize(
    ("strides", "dilations", "padding"),
    [
        (1, 1, "SAME"),
        (2, 1, "SAME"),
        ([3, 1], 1, "VALID"),
        ([2, 3], 1, EXPLICIT),
        (1, 1, EXPLICIT),
        (1, [2, 3], "SAME"),
        (2, 2, "VALID"),
    ],
)
def test_conv2d(check, strides, dilations, padding):
    def layer(x, w):
        y = tf.nn.conv2d(x, w, strides, padding, dilations=dilations)
        return with_gradients(y, x, w)

    def with_holes(x, w):
        """TensorFlow's CPU kernels have no gradient of a dilated convolution."""
        spread = w
        for axis, rate in enumerate(np.broadcast_to(dilations, 2)):
            places = tf.range((tf.shape(w)[axis] - 1) * rate + 1)
            keep = tf.cast(tf.equal(places % rate, 0), w.dtype)
            keep = tf.reshape(keep, [-1] + [1] * (3 - axis))
            spread = tf.gather(spread, places // rate, axis=axis) * keep
        y = tf.nn.conv2d(x, spread, strides, padding)
        return [tf.convert_to_tensor(z) for z in with_gradients(y, x, w)]

    more = [
        (small(1, 6, 7, 1), small(2, 3, 1, 2)),
        (small(0, 5, 5, 2), small(1, 1, 2, 3)),
    ]
    check(
        layer,
        small(2, 9, 8, 3),
        small(3, 2, 3, 5),
        more_calls=more,
        reference=with_holes,
    )


@pytest.mark.parametrize(("taps", "side"), [(1, 8), (2, 7), (4, 8), (5, 8)])
def test_a_strided_gradient_of_many_channels_joins_its_epilogue(check, taps, side):
    w = small(taps, taps, 40, 24)

    def layer(x):
        return with_gradients(tf.nn.conv2d(tf.nn.relu(x), w, 2, "SAME"), x)

    check(layer, small(2, side, side, 40))


@pytest.mark.parametrize(
    ("taps", "groups", "channels", "features", "stride", "padding", "dilations"),
    [
        ((9, 9), 1, 20, 3, 1, "SAME", 1),
        ((3, 3), 1, 20, 1, 1, "VALID", [1, 3]),
        ((4, 4), 1, 5, 12, 1, EXPLICIT, 1),
        ((5, 5), 1, 8, 3, 2, "SAME", 1),
        ((7, 1), 1, 6, 2, 1, "SAME", 1),
        ((1, 70), 1, 2, 2, 1, "SAME", 1),
        ((5, 5), 3, 1, 1, 1, "SAME", [1, 2]),
        ((3, 4), 3, 1, 2, 2, EXPLICIT, 1),
        ((3, 3), 4, 2, 3, 1, "VALID", 1),
        ((3, 3), 19, 4, 3, 1, "SAME", 1),
        ((3, 2), 32, 2, 1, 2, EXPLICIT, 1),
    ],
)
def test_groups_of_few_features(
    check, taps, groups, channels, features, stride, padding, dilations
):
    w = normal(*taps, channels, groups * features) / 10
    bias, depth = normal(groups * features), groups * channels
    x = normal(2, 10, 75, depth)
    x[1, 2, -1, 1] = np.nan
    check(
        lambda x: tf.nn.conv2d(x, w, stride, padding, dilations=dilations) + bias,
        x,
        dynamic=[[None, None, None, depth]],
        more_calls=[(normal(1, 12, 9, depth),), (normal(0, 9, 9, depth),)],
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32])
def test_conv2d_dtypes(check, dtype):
    check(
        lambda x, w: tf.nn.conv2d(x, w, 2, "SAME"),
        small(2, 6, 5, 3, dtype=dtype),
        small(3, 3, 3, 4, dtype=dtype),
    )


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_products_of_16_bits_are_rounded_once(check, cpu, dtype):
    def products(x, w):
        rows = tf.reshape(x, [-1, 32])
        return [tf.nn.conv2d(x, w, 1, "SAME"), tf.matmul(rows, w[0, 0])]

    def rounded(x, w):
        narrow = products(tf.cast(x, dtype), tf.cast(w, dtype))
        return [tf.cast(y, tf.float32) for y in narrow]

    def exact(x, w):
        return [tf.cast(tf.cast(y, dtype), tf.float32) for y in products(x, w)]

    # The sums are whole numbers that float32 holds and 16 bits do not.
    x, w = (
        integers(0, 16, *shape, dtype=np.float32)
        for shape in [(2, 20, 19, 32), (3, 3, 32, 48)]
    )
    # A fast method may miss a tie, and round to the other neighbour.
    last_place = 2.0 ** (-10 if dtype == tf.float16 else -7)
    check(
        rounded,
        x,
        w,
        dynamic="batch",
        reference=exact,
        tolerance=last_place,
        flags=["--cpu", cpu],
    )


def test_channels_first(check):
    def first(x, w):
        padding = [EXPLICIT[axis] for axis in (0, 3, 1, 2)]
        y = tf.nn.conv2d(x, w, [1, 1, 2, 1], padding, data_format="NCHW")
        return with_gradients(y, x, w)

    def last(x, w):
        y = tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), w, [2, 1], EXPLICIT)
        return with_gradients(tf.transpose(y, [0, 3, 1, 2]), x, w)

    check(first, small(2, 3, 7, 6), small(3, 2, 3, 4), reference=last)


@pytest.mark.parametrize("stride", [1, 2])
def test_groups(check, stride):
    def grouped(x, w):
        return with_gradients(tf.nn.conv2d(x, w, stride, "SAME"), x, w)

    def split(x, w):
        parts = zip(tf.split(x, 3, 3), tf.split(w, 3, 3), strict=True)
        y = tf.concat([tf.nn.conv2d(a, b, stride, "SAME") for a, b in parts], 3)
        return with_gradients(y, x, w)

    dynamic = [[None, None, None, 6], [3, 3, 2, 9]]
    check(
        grouped, small(2, 7, 6, 6), small(3, 3, 2, 9), dynamic=dynamic, reference=split
    )


@pytest.mark.parametrize(("stride", "multiplier"), [(1, 1), (2, 1), (2, 3)])
def test_depthwise(check, stride, multiplier):
    def layer(x, w):
        y = tf.nn.depthwise_conv2d_native(x, w, [1, stride, stride, 1], "SAME")
        return with_gradients(y, x, w)

    check(layer, small(2, 8, 7, 19), small(3, 3, 19, multiplier))


def test_conv3d(check):
    def layer(x, w):
        return with_gradients(tf.nn.conv3d(x, w, [1, 2, 1, 3, 1], "SAME"), x, w)

    check(layer, small(2, 5, 4, 7, 2), small(3, 2, 2, 2, 3))


def test_transposed_to_a_fed_size(check):
    weights = normal(5, 4, 3, 6)

    def layer(dy, size):
        return ops.Conv2DBackpropInput(
            input_sizes=size,
            filter=weights,
            out_backprop=dy,
            strides=[1, 2, 3, 1],
            padding="SAME",
        )

    dy = normal(2, 4, 3, 6)
    dynamic = [[None] * 4, [4]]
    check(layer, dy, [2, 7, 7, 3], dynamic=dynamic, more_calls=[(dy, [2, 8, 9, 3])])


def test_fused_mirror_padding(check):
    def layer(x, w):
        paddings = [[0, 0], [1, 2], [2, 1], [0, 0]]
        return ops.FusedPadConv2D(
            input=x,
            paddings=paddings,
            filter=w,
            mode="REFLECT",
            strides=[1] * 4,
            padding="VALID",
        )

    check(layer, small(1, 5, 6, 2), small(3, 3, 2, 4))


@pytest.mark.parametrize("aligns", [False, True])
def test_fused_resize_and_padding(check, aligns):
    def layer(x, w):
        return ops.FusedResizeAndPadConv2D(
            input=x,
            size=[9, 8],
            paddings=[[0, 0], [1, 2], [2, 1], [0, 0]],
            filter=w,
            mode="SYMMETRIC",
            strides=[1, 2, 1, 1],
            padding="SAME",
            resize_align_corners=aligns,
        )

    check(layer, small(1, 5, 6, 2), small(3, 3, 2, 4), tolerance=1e-4)


@pytest.mark.parametrize(
    ("image", "mentions"), [((1, 5, 5, 4), "channels"), ((1, 1, 5, 3), "does not fit")]
)
def test_the_filter_must_fit(refused, image, mentions):
    refused(
        lambda x, w: tf.nn.conv2d(x, w, 1, "VALID"),
        normal(*image),
        normal(3, 3, 3, 2),
        dynamic=True,
        mentions=mentions,
    )


def test_the_transposed_size_must_fit(refused):
    refused(
        lambda dy, w: tf.nn.conv2d_transpose(dy, w, [1, 20, 8, 2], 2, "SAME"),
        normal(1, 4, 4, 3),
        normal(3, 3, 2, 3),
        dynamic=True,
        mentions="out_backprop",
    )
