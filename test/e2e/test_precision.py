"""--precision bf16, against TensorFlow on operands that are rounded in the same way."""

from pathlib import Path

import pytest
import tensorflow.compat.v1 as tf

from harness import normal

needs_instructions = pytest.mark.skipif(
    "avx512_bf16" not in Path("/proc/cpuinfo").read_text().split(),
    reason="this processor cannot multiply bfloat16",
)


def rounded(x):
    return tf.cast(tf.cast(x, tf.bfloat16), tf.float32)


@needs_instructions
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 130, 10), (37, 64, 200), (300, 1030, 5)]
)
def test_matrix_products(check, rows, depth, columns):
    w = normal(depth, columns) / depth**0.5
    check(
        lambda x: x @ w,
        normal(rows, depth),
        reference=lambda x: rounded(x) @ rounded(w),
        dynamic="batch",
        flags=["--precision", "bf16"],
        threads=(1, 2),
    )


@needs_instructions
def test_a_strided_convolution(check):
    w = normal(3, 3, 18, 40) / 13
    check(
        lambda x: tf.nn.conv2d(x, w, 2, "SAME"),
        normal(2, 21, 30, 18),
        reference=lambda x: tf.nn.conv2d(rounded(x), rounded(w), 2, "SAME"),
        dynamic=[[None, None, None, 18]],
        flags=["--precision", "bf16"],
    )


def test_a_processor_without_the_instructions_is_refused(refused):
    refused(
        tf.matmul,
        normal(4, 4),
        normal(4, 4),
        mentions="cannot multiply bfloat16",
        flags=[
            "--precision",
            "bf16",
            "--target",
            "x86_64-linux-gnu",
            "--cpu",
            "haswell",
        ],
    )
