"""Summaries, which other nodes may wait for."""

import numpy as np
import tensorflow.compat.v1 as tf

from harness import normal


def summarize(x):
    return tf.summary.merge(
        [
            tf.summary.scalar("mean", tf.reduce_mean(x)),
            tf.summary.histogram("values", x),
            tf.summary.image("image", x[None, :, :, None]),
            tf.summary.audio("sound", x, 8000),
            tf.summary.text("text", tf.as_string(x)),
        ]
    )


def after_summaries(x):
    with tf.control_dependencies([summarize(x)]):
        return x * 2


def test_waiting_for_summaries(check):
    check(after_summaries, normal(3, 4))


def test_a_histogram_of_nan_fails(refused):
    refused(after_summaries, np.float32([[1, np.nan]]), mentions="NaN", when="run")


def test_a_summary_cannot_be_read(refused):
    refused(summarize, normal(3, 4), mentions=["MergeSummary", "cannot be read"])
