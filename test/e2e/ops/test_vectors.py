"""Geometry of vectors in three dimensions."""

import tensorflow.compat.v1 as tf

from harness import integers, normal


def test_cross(check):
    empty = (normal(0, 2, 3), normal(0, 2, 3))
    check(tf.cross, normal(50, 2, 3), normal(50, 2, 3), more_calls=[empty])
    check(tf.cross, integers(-9, 9, 3), integers(-9, 9, 3))


def test_cross_needs_three_components(refused):
    refused(tf.cross, normal(2), normal(2), dynamic=True, mentions="2, not 3")
