"""Two models in one C program, linked as each kind of library."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import Call, compile_model, execute
from harness import assert_same, normal, run_tensorflow, save_graph

PROGRAM = Path(__file__).with_name("two_models.c")
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]

# The values that the program feeds.
FEATURES = np.float32([[1, 2, 3, 4], [-1, 0.5, 2, -3]])
INDICES = np.int32([1, 0, 0, 1, 1])


def encoder_graph():
    with tf.Graph().as_default() as graph:
        features = tf.placeholder(tf.float32, (2, 4), "x")
        tf.tanh(features @ normal(4, 3) / 4, name="y")
    return graph


def lookup_graph():
    with tf.Graph().as_default() as graph:
        table = tf.placeholder(tf.float32, (2, 3), "x")
        indices = tf.placeholder(tf.int32, (None,), "indices")
        tf.nn.softmax(tf.gather(table, indices, name="pick") @ normal(3, 3), name="y")
    return graph


@pytest.mark.parametrize("extension", [".o", ".a", ".so"])
def test_a_c_program_links_two_models(tmp_path, extension):
    def build(name, graph, *more):
        model = save_graph(graph, tmp_path / f"{name}.pb")
        output = tmp_path / f"{name}{extension}"
        return compile_model(model, output, "--input", "x", *more, "--output", "y")

    encoder, lookup = encoder_graph(), lookup_graph()
    libraries = [
        build("encoder", encoder),
        build("lookup", lookup, "--input", "indices"),
    ]
    source = [*STRICT, f"-I{tmp_path}", PROGRAM]
    program = tmp_path / "program"
    linking = [*libraries, "-lm", "-pthread", f"-Wl,-rpath,{tmp_path}"]
    execute("clang-22", "-std=c99", *source, *linking, "-o", program)
    execute("clang++-22", "-xc++", "-std=c++11", "-fsyntax-only", *source)

    [[table]] = run_tensorflow(encoder, [Call("main", {"x:0": FEATURES}, ["y:0"])])
    feeds = [{"x:0": table, "indices:0": INDICES[:batch]} for batch in (1, 5)]
    rows = run_tensorflow(lookup, [Call("main", feed, ["y:0"]) for feed in feeds])
    lines = execute(program).splitlines()
    for line, [expected] in zip(lines, [[table], *rows], strict=True):
        assert_same(np.float32(line.split()), expected.ravel())
