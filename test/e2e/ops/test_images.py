"""Resizes, crops and colours."""

import itertools

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal, uniform

ops = tf.raw_ops
MODES = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
RESIZES = [ops.ResizeNearestNeighbor, ops.ResizeBilinear, ops.ResizeBicubic]
KERNELS = [
    *("lanczos1", "lanczos3", "lanczos5", "gaussian"),
    *("box", "triangle", "keyscubic", "mitchellcubic"),
]


@pytest.mark.parametrize("mode", MODES)
def test_resize_to_a_fed_size(check, mode):
    def resizes(x, size):
        ys = [resize(images=x, size=size, **mode) for resize in RESIZES]
        if "half_pixel_centers" not in mode:
            ys.append(ops.ResizeArea(images=x, size=size, **mode))
        return [ys, [tf.gradients(y, x, grad_ys=y) for y in ys[:3]]]

    x = normal(2, 14, 6, 3)
    more = [(x, size) for size in ([1, 1], [14, 6], [46, 74], [5, 2], [28, 12])]
    more += [(normal(1, 1, 1, 1), [3, 2])]
    check(
        resizes, x, [9, 13], dynamic=[[None] * 4, [2]], more_calls=more, tolerance=1e-4
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_resize_by_a_factor(check, dtype):
    def resizes(x):
        size = tf.shape(x)[1:3] * [2, 3]
        return [
            resize(images=x, size=size, **mode) for resize in RESIZES for mode in MODES
        ]

    check(resizes, integers(0, 256, 1, 5, 7, 2, dtype=dtype), absolute=1e-3)


def test_an_area_keeps_infinity(check):
    x = normal(1, 14, 6, 2)
    x[0, ::4, ::5] = np.inf
    check(tf.image.resize_area, x, [9, 4], dynamic=False)


@pytest.mark.parametrize("kernel", KERNELS)
def test_scale_and_translate(check, kernel):
    def scale(x, size, shift):
        factors = tf.cast(size, tf.float32) / tf.cast(tf.shape(x)[1:3], tf.float32)
        given = {"size": size, "scale": factors, "translation": shift}
        smooth, sharp = [
            ops.ScaleAndTranslate(images=x, kernel_type=kernel, antialias=a, **given)
            for a in (True, False)
        ]
        return [smooth, sharp, tf.gradients(smooth, x, grad_ys=smooth)]

    x, still = normal(2, 30, 6, 3), [0.0, 0.0]
    more = [(x, size, still) for size in ([1, 1], [30, 6], [10, 18], [77, 2])]
    more += [(x, [12, 12], [2.5, -3.25])]
    check(scale, x, [9, 13], still, dynamic=False, more_calls=more, tolerance=1e-4)


def test_resize_with_antialiasing(check, refused):
    def resize(x):
        return tf.compat.v2.image.resize(x, [8, 24], antialias=True)

    def shrink(x, scale):
        return ops.ScaleAndTranslate(
            images=x, size=[2, 2], scale=scale, translation=scale
        )

    x = integers(0, 256, 2, 37, 15, 3, dtype=np.uint8)
    check(resize, x, more_calls=[(x[:1, :5],)], absolute=1e-3)
    refused(shrink, x, [1.0, 0.0], mentions="scale must be positive")


def test_a_size_must_be_positive(refused):
    refused(tf.image.resize_bilinear, normal(1, 2, 2, 1), [0, 3], mentions="positive")


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_crops(check, method):
    def crops(x, boxes, numbers):
        ys = [
            tf.image.crop_and_resize(x, boxes, numbers, size, method, -2.0)
            for size in ([4, 7], [1, 3])
        ]
        return [[y, tf.gradients(y, [x, boxes], grad_ys=y)] for y in ys]

    x = normal(3, 9, 8, 2)
    boxes = np.float32([[0, 0, 1, 1], [1, 1, 0, 0], *uniform(-0.2, 1.2, 5, 4)])
    more = [(x, normal(0, 4), integers(0, 3, 0))]
    check(crops, x, boxes, integers(0, 3, 7), more_calls=more, tolerance=1e-4)


@pytest.mark.parametrize(
    ("edge", "number", "mentions"), [(1, 2, "box index"), (np.nan, 0, "finite")]
)
def test_bad_boxes(refused, edge, number, mentions):
    refused(
        lambda x, boxes, numbers: tf.image.crop_and_resize(x, boxes, numbers, [2, 2]),
        normal(2, 4, 4, 1),
        np.float32([[0, 0, 1, edge]]),
        [number],
        mentions=mentions,
    )


def test_colors(check):
    def colors(x):
        return [
            ops.RGBToHSV(images=x),
            ops.HSVToRGB(images=x),
            [ops.AdjustHue(images=x, delta=delta) for delta in (-0.7, 0.2)],
            [ops.AdjustSaturation(images=x, scale=scale) for scale in (0.4, 3.0)],
            ops.AdjustContrastv2(images=x, contrast_factor=1.7),
        ]

    grays_and_ties = integers(0, 3, 1, 9, 9, 3, dtype=np.float32) / 2
    odd = list(
        itertools.product([np.nan, np.inf, -np.inf, -0.4, 0, 0.2, 0.7], repeat=3)
    )
    more = [(grays_and_ties,), (normal(0, 2, 2, 3),), (np.float32(odd)[:, None, None],)]
    check(colors, uniform(0, 1, 2, 5, 7, 3), more_calls=more)


def test_colors_have_three_channels(refused):
    refused(tf.image.rgb_to_hsv, normal(2, 4), dynamic=True, mentions="channels")
