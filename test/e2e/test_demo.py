"""The shipped example, and what `make demo` shows of it."""

import re

import numpy as np
import tensorflow.compat.v1 as tf

from commands import FIRN, ROOT, Call, compile_model, execute, run_model
from harness import assert_same, run_tensorflow

EXAMPLE = ROOT / "examples/digits"


def test_the_example_reads_its_image_as_tensorflow_does(tmp_path):
    model = EXAMPLE / "digits.pb"
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
    image = np.load(EXAMPLE / "image.npy")
    call = Call("main", {"images:0": image}, ["digit:0", "probabilities:0"])
    [(_, expected)] = run_tensorflow(graph, [call])

    # With no entry given, the compiler finds the input and the outputs.
    executable = compile_model(model, tmp_path / "digits")
    [(digit, probabilities)] = run_model(executable, [call])
    assert digit.tolist() == [2]
    assert_same(probabilities, expected)


def test_the_demo_prints_a_prediction_and_a_latency(tmp_path):
    printed = execute(EXAMPLE / "run", FIRN, tmp_path)
    assert "digit: int64[1]\n[2]\n" in printed
    assert "probabilities: float32[1,10]\n" in printed
    assert re.search(r"median latency: [\d.]+ us", printed)
