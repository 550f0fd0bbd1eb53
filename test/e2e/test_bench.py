"""What `firn bench` counts and names. How long anything takes is not checked."""

import json
import subprocess

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import FIRN, CommandError, execute
from harness import normal, save_graph
from test_precision import needs_instructions, rounded


@pytest.fixture
def command(session):
    def make(*flags):
        model = save_graph(session.graph, session.folder / "model.pb")
        return [FIRN, "bench", model, "--seconds", "0", *flags]

    return make


@pytest.fixture
def bench(command):
    def run(*flags):
        done = subprocess.run(command("--json", *flags), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["entries"]

    return run


@pytest.fixture
def feed(session):
    def save(name, array):
        np.save(session.folder / f"{name}.npy", array)
        return f"--feed={name}={session.folder / name}.npy"

    return save


def get_names(kernel):
    return {node["name"] for node in kernel["nodes"]}


def get_contractions(entry):
    return [one for one in entry["kernels"] if one["kind"] == "contraction"]


def test_a_shared_kernel_names_the_nodes_of_every_launch(bench):
    x = tf.placeholder(tf.float32, [4, 32], "x")
    for layer in range(3):
        x = tf.nn.relu(tf.matmul(x, normal(32, 32), name=f"dot{layer}"), f"relu{layer}")
    (entry,) = bench()
    (kernel,) = get_contractions(entry)
    assert get_names(kernel) >= {f"{op}{n}" for op in ("dot", "relu") for n in range(3)}
    assert {"name": "dot1", "op": "MatMul"} in kernel["nodes"]
    assert (kernel["calls"], kernel["reduced"]) == (3, [32])
    assert kernel["flops"] == 3 * 2 * 4 * 32 * 32
    assert kernel["bytes"] == 3 * 4 * (2 * 4 * 32 + 32 * 32)
    latency = [entry["latency"][key] for key in ("min", "p50", "p90", "p99", "max")]
    assert latency == sorted(latency)
    total = entry["summary"].pop("total")
    assert sum(entry["summary"].values()) == pytest.approx(total)


def test_run_time_sizes_and_runtime_calls(bench, feed):
    x = tf.placeholder(tf.float32, [None, 24], "x")
    tf.nn.top_k(x @ normal(24, 64), 3, name="best")
    (entry,) = bench(feed("x", normal(5, 24)), "--input", "x", "--output", "best")
    assert entry["inputs"][0]["shape"] == [5, 24]
    (kernel,) = get_contractions(entry)
    assert None in kernel["loops"]
    assert kernel["flops"] == 2 * 5 * 24 * 64
    (call,) = (one for one in entry["kernels"] if one["kind"] == "runtime")
    assert (get_names(call), call["calls"], call["limit"]) == ({"best"}, 1, None)


def test_a_product_counts_once_however_many_loops_sum_it(bench):
    x = tf.placeholder(tf.float32, [2, 11, 11, 24], "x")
    tf.nn.conv2d(x, normal(3, 3, 24, 32), 2, "VALID")
    (entry,) = bench()
    (kernel,) = get_contractions(entry)
    assert kernel["flops"] == 2 * (2 * 5 * 5 * 32) * (3 * 3 * 24)


def test_a_nest_without_points_does_no_work(bench, feed):
    tf.placeholder(tf.float32, [None, 24], "x") @ normal(24, 64)
    (entry,) = bench(feed("x", normal(0, 24)))
    (kernel,) = get_contractions(entry)
    assert (kernel["flops"], kernel["bytes"], kernel["limit"]) == (0, 0, None)


def test_kernels_in_strips_count_on_every_thread(bench):
    x = tf.placeholder(tf.float32, [1, 112, 112, 16], "x")
    x = tf.nn.relu(tf.nn.conv2d(x, normal(1, 1, 16, 96), 1, "SAME", name="expand"))
    x = tf.nn.relu(tf.nn.depthwise_conv2d(x, normal(3, 3, 96, 1), [1] * 4, "SAME"))
    tf.nn.conv2d(x, normal(1, 1, 96, 16), 1, "SAME", name="project")
    counts = []
    for threads in "12":
        (entry,) = bench("--threads", threads)
        counts.append({one["name"]: one["flops"] for one in entry["kernels"]})
        (kernel,) = (one for one in entry["kernels"] if "project" in get_names(one))
        assert kernel["in_strips"]
        assert kernel["calls"] > 1
        assert kernel["flops"] >= 2 * 112 * 112 * 16 * 96
    assert counts[0] == counts[1]


def test_each_entry_gets_integers_that_it_accepts(bench):
    ids = tf.placeholder(tf.int32, [50], "ids")
    tf.gather(normal(9, 4), ids, name="rows")
    tf.floordiv(7, ids, name="quotients")
    tf.gather(normal(1, 4), ids, name="row")
    names = ("rows", "quotients", "row")
    flags = [("--entry", name, "--input", "ids", "--output", name) for name in names]
    entries = bench(*sum(flags, ()))
    sources = [entry["inputs"][0]["source"] for entry in entries]
    assert sources == ["random zeros and ones", "ones", "zeros"]
    for name, entry in zip(names, entries, strict=True):
        assert entry["name"] == name
        assert any(name in get_names(one) for one in entry["kernels"])


@needs_instructions
def test_the_error_of_bf16(bench, feed):
    x, w = normal(8, 64), normal(64, 32)
    tf.matmul(tf.placeholder(tf.float32, x.shape, "x"), w, name="y")
    (entry,) = bench(feed("x", x), "--precision", "bf16")
    with tf.Session() as reference:
        error = np.abs(reference.run(rounded(x) @ rounded(w)) - x @ w).max()
    assert entry["errors"] == [
        {
            "name": "y",
            "absolute": pytest.approx(error, 1e-2),
            "relative": pytest.approx(error / np.abs(x @ w).max(), 1e-2),
        }
    ]
    assert entry["float32_latency"]["calls"] == 3


def test_the_table(command):
    tf.matmul(tf.placeholder(tf.float32, [None, 24], "x"), normal(24, 8), name="dense")
    text = execute(*command("--input", "x=2,24"))
    for words in ("float32[2,24]", "p99", "(24)", "dense", "unaccounted"):
        assert words in text


def test_refusals(command, feed):
    tf.gather(normal(3, 2), tf.placeholder(tf.int32, [None], "ids"), name="rows")
    tf.strings.length(tf.placeholder(tf.string, [2], "text"), name="lengths")

    def refuse(words, *flags, output="rows"):
        with pytest.raises(CommandError) as refusal:
            source = "ids" if output == "rows" else "text"
            execute(*command("--input", source, "--output", output, *flags))
        assert words in refusal.value.message
        return refusal.value.status

    assert refuse("--input ids=1") == 1
    assert refuse("--feed text=FILE.npy", output="lengths") == 1
    assert refuse("is int32, but its file holds float32", feed("ids", normal(2))) == 1
    assert refuse("node 'rows'", feed("ids", np.int32([3]))) == 1
    assert refuse("'other', which is no input", feed("other", normal(2))) == 1
    assert refuse("--threads must be", "--threads=-1") == 2


def test_a_gpu_gives_its_latency(command):
    tf.matmul(tf.placeholder(tf.float32, [2, 24], "x"), normal(24, 8))
    text = execute(*command("--device", "cuda", "--json"))
    report, _ = json.JSONDecoder().raw_decode(text)
    (entry,) = report["entries"]
    assert (report["device"], entry["latency"]["calls"]) == ("cuda", 3)
    assert entry["kernels"] is None
