"""Projective transforms of images."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal


@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
def test_fill_modes(check, interpolation):
    def graph(images, transforms):
        return [
            tf.raw_ops.ImageProjectiveTransformV3(
                images=images,
                transforms=transforms,
                output_shape=[9, 11],
                fill_value=3.0,
                interpolation=interpolation,
                fill_mode=mode,
            )
            for mode in ["CONSTANT", "REFLECT", "WRAP", "NEAREST"]
        ]

    # Sixteenths keep the affine coordinates exact.
    transforms = integers(-40, 40, 3, 8).astype(np.float32) / 16
    transforms[:, 6:] = [[0, 0], [0, 0], [-0.25, 0]]
    more = [(normal(3, 1, 4, 2), transforms[:1])]
    check(graph, normal(3, 5, 6, 2), transforms, more_calls=more)
