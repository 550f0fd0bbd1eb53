"""NVIDIA's assembler takes the PTX, and keeps every product in registers."""

import re

import pytest
import tensorflow.compat.v1 as tf

from commands import CUDA_HOME, execute
from harness import with_gradients
from random_graphs import RandomGraph

pytestmark = pytest.mark.usefixtures("gpu")


def assemble(session, architecture, *flags):
    """Returns the PTX of each kernel, with the bytes that it spills."""
    file = session.compile("--emit", "ptx", "--gpu-arch", architecture, *flags)
    report = execute(
        *(CUDA_HOME / "bin/ptxas", "--verbose", "--gpu-name", architecture, file),
        *("--output-file", file.with_suffix(".cubin")),
    )
    spills = dict(re.findall(r"properties for (\S+)\n.* (\d+) bytes spill st", report))
    kernels = file.read_text().split(".entry ")[1:]
    return {text: int(spills[text.partition("(")[0]]) for text in kernels}


@pytest.mark.parametrize(
    ("architecture", "precision"),
    [("sm_80", "f32"), ("sm_90", "f32"), ("sm_90", "tf32"), ("sm_90", "bf16")],
)
def test_products_do_not_spill(session, architecture, precision):
    a, b = (tf.placeholder(tf.float32, [2048, 2048]) for _ in range(2))
    x = tf.placeholder(tf.float32, [None, 28, 28, 128])
    w = tf.placeholder(tf.float32, [3, 3, 128, 128])
    outputs = [tf.nn.relu(a @ b + b[0]), tf.matmul(a[:100], b, transpose_b=True)]
    outputs += with_gradients(tf.nn.conv2d(x, w, 1, "SAME"), x, w)
    session.entry("main", inputs=[a, b, x, w], outputs=outputs)
    kernels = assemble(session, architecture, "--precision", precision)
    products = [spills for text, spills in kernels.items() if "mma." in text]
    assert len(products) >= len(outputs)
    assert not any(products)


@pytest.mark.parametrize(
    ("architecture", "version"),
    [(87, 7.8), (88, 9.0), (89, 7.8), (90, 7.8), (100, 8.6), (120, 8.7)],
)
def test_the_version_is_the_oldest_that_will_do(session, architecture, version):
    x = tf.placeholder(tf.float32, [9])
    session.entry("main", inputs=[x], outputs=[-x])
    file = session.compile("--emit", "ptx", "--gpu-arch", f"sm_{architecture}")
    assert f".version {version}\n.target sm_{architecture}\n" in file.read_text()


@pytest.fixture(scope="module")
def graphs():
    """They are made eagerly, so before any session's graph."""
    return [RandomGraph(seed) for seed in range(4)]


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_other_kernels_assemble(graphs, session, architecture):
    x, i = tf.placeholder(tf.float32, [None, 768]), tf.placeholder(tf.int32, [None])
    half = tf.cast(x, tf.float16)
    outputs = [tf.nn.softmax(x), tf.reduce_sum(x), tf.argmax(x), tf.transpose(x)]
    outputs += [tf.gather(x, i), tf.unsorted_segment_sum(x, i, 9), tf.cumsum(x)]
    outputs += [
        tf.sin(tf.cast(x, tf.float64)),
        half * half,
        tf.cast(x, tf.bfloat16) > 1,
    ]
    outputs += [tf.random.normal(tf.shape(x), seed=1)]
    session.entry("main", inputs=[x, i], outputs=outputs)
    for seed, graph in enumerate(graphs):
        inputs = [
            tf.placeholder(array.dtype, shape)
            for array, shape in zip(graph.feeds[0], graph.shapes, strict=True)
        ]
        session.entry(f"random{seed}", inputs, tf.nest.flatten(graph(*inputs)))
    assert len(assemble(session, architecture)) > len(outputs)
