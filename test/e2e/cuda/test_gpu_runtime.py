"""A GPU model as its host program sees it: pointers, streams, graphs and errors."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import (
    SIMULATOR,
    Call,
    CommandError,
    compile_model,
    execute,
    is_simulated,
    run_model,
)
from harness import assert_same, normal, save_graph, weights

PROGRAM = Path(__file__).with_name("calls.c")
ROWS, WIDTH, LARGE = 4, 64, 300_000
DENSE_WEIGHTS = np.linspace(-1, 1, 1 << 18, dtype=np.float32).reshape(2, -1)
simulated = pytest.mark.skipif(not is_simulated(), reason="needs the simulator")


def build_entries():
    """The inputs, and the output or op, of each entry that calls.c uses."""

    def floats(*shape, name=None):
        return tf.placeholder(tf.float32, shape, name)

    x, rows = floats(ROWS, WIDTH, name="x"), floats(None, WIDTH)
    terms = [floats(None) for _ in range(3)]
    indices, number = tf.placeholder(tf.int32, [ROWS]), tf.placeholder(tf.int32, [])
    text = tf.placeholder(tf.string, [])
    turn = np.roll(2 * np.eye(WIDTH, dtype=np.float32), 1, axis=1)
    picked = tf.gather(x, indices, name="pick")
    counters = [
        tf.Variable(tf.zeros(size), name=f"v{size}", use_resource=True)
        for size in (WIDTH, LARGE)
    ]
    one = tf.cast(tf.reduce_max(tf.reshape(picked, [number], "fit")) >= 0, tf.float32)
    values = tf.concat(counters, 0)
    # The check keeps each step a kernel of its own.
    counted = tf.while_loop(
        lambda y: True,
        lambda y: tf.check_numerics(y + 1, ""),
        [x],
        maximum_iterations=1500,
    )
    sifted = tf.while_loop(
        lambda y: True, lambda y: tf.gather(y, indices), [x], maximum_iterations=number
    )
    return {
        "turn": ([x], tf.nn.relu(x @ turn) @ turn),
        "rows": ([rows], tf.nn.relu(rows @ turn) @ turn),
        "center": ([x], x - tf.reduce_max(tf.check_numerics(x, ""), 0)),
        "pick": ([x, indices], picked),
        "spread": ([x, indices], tf.fill([LARGE], picked[0, 0] + 1)),
        "sift": ([x, indices, number], sifted),
        "add": (terms, tf.add_n(terms)),
        "count_up": ([x], counted),
        "digits": ([number], tf.strings.length(tf.as_string(number))),
        "length": ([text], tf.strings.length(text)),
        "step": ([x, indices, number], tf.group([v.assign(v + one) for v in counters])),
        "look": ([], tf.stack([tf.reduce_min(values), tf.reduce_max(values)])),
    }


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("net")
    flags = ["--device", "cuda", "--initialize"]
    with tf.Graph().as_default():
        for name, (inputs, result) in build_entries().items():
            flags += ["--entry", name, *(f"--input={x.name}" for x in inputs)]
            flags += ["--output" if tf.is_tensor(result) else "--op", result.name]
        tf.train.Saver().export_meta_graph(str(folder / "net.meta"))
    model = compile_model(folder / "net.meta", folder / "net.o", *flags)
    execute(
        *("clang-22", "-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{folder}"),
        *(PROGRAM, model, SIMULATOR / "libcuda.so.1", "-lm", "-o", folder / "calls"),
    )
    return folder / "calls"


@pytest.mark.parametrize(
    "trial",
    [
        "warm_calls",
        "device_pointers",
        "many_pointers",
        "streams",
        "threads",
        pytest.param("two_devices", marks=simulated),
        "failed_checks",
        "large_tensors",
        "long_loop",
        "no_host_memory",
    ],
)
def test_calls_from_c(program, trial, monkeypatch):
    monkeypatch.setenv("FIRN_SIMULATOR_DEVICES", "2")
    assert execute(program, trial) == f"{trial}: ok\n"


def test_another_folder_gets_the_same_bytes(gpu, session, tmp_path):
    for name, (inputs, result) in build_entries().items():
        if tf.is_tensor(result):
            session.entry(name, inputs, [result])
    x = tf.placeholder(tf.float32, [None, 300])
    session.entry("rest", [x], [tf.nn.softmax(tf.sin(x)), tf.cumsum(x, 1)])
    session.add_initializer()
    objects = set()
    for name in ("one", "another"):
        session.folder = tmp_path / name
        session.folder.mkdir()
        objects.add(session.compile("--emit", "object").read_bytes())
    assert len(objects) == 1


def test_checkpoints_hold_the_variables_on_the_device(program, tmp_path):
    execute(program, "checkpoints", cwd=tmp_path)
    for size in (WIDTH, LARGE):
        saved = tf.train.load_variable(str(tmp_path / "one"), f"v{size}")
        np.testing.assert_array_equal(saved, np.ones(size))


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """It has a megabyte of weights, and takes any number of rows."""
    folder = tmp_path_factory.mktemp("dense")
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, (None, 2), "x")
        tf.tanh(x @ DENSE_WEIGHTS, name="y")
    model = save_graph(graph, folder / "model.pb")
    flags = ["--device", "cuda", "--input", "x:0", "--output", "y:0"]
    return compile_model(model, folder / "dense", *flags)


def get_refusal(executable, rows=1):
    with pytest.raises(CommandError) as raised:
        run_model(executable, [Call("main", {"x:0": normal(rows, 2)}, ["y:0"])])
    assert raised.value.status == 1
    return raised.value.message


@simulated
@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("DEVICES", "0", "finds no GPU"),
        ("CAPABILITY", "7.5", "it is sm_75, and the model needs sm_80"),
        ("PTX_VERSION", "6.0", "driver is too old"),
        ("MEMORY", "1000", "out of memory for 1048576 bytes of weights"),
        ("MEMORY", "1048600", "bytes of buffers and variables"),
        ("MEMORY", "2000000", "the GPU is out of memory for a buffer of 2097152"),
    ],
)
def test_a_gpu_that_cannot_run_the_model(dense, monkeypatch, setting, value, cause):
    monkeypatch.setenv(f"FIRN_SIMULATOR_{setting}", value)
    assert cause in get_refusal(dense, rows=4)


def test_a_driver_that_cannot_be_used(dense, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRN_DRIVER", "nvidia")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    driver, source = tmp_path / "libcuda.so.1", tmp_path / "driver.c"
    driver.write_text("")
    assert "cannot load the NVIDIA driver" in get_refusal(dense)
    source.write_text("int cuInit(unsigned flags) { return 0; }")
    execute("clang-22", "-shared", source, "-o", driver)
    assert "the NVIDIA driver is too old" in get_refusal(dense)


@simulated
def test_a_gpu_that_is_nearly_full_is_enough(dense, monkeypatch):
    monkeypatch.setenv("FIRN_SIMULATOR_MEMORY", "2900000")
    x = normal(1, 2)
    [[y]] = run_model(dense, [Call("main", {"x:0": x}, ["y:0"])])
    assert_same(y, np.tanh(x @ DENSE_WEIGHTS))


def test_weights_come_from_their_file(gpu, check):
    matrix = weights(64, 32)
    check(lambda x: x @ matrix, normal(3, 64), flags=["--weights-file"])


def test_a_model_with_no_kernel(gpu, check):
    check(lambda x, text: [x, tf.strings.upper(text)], normal(3), ["a", "b"])


def test_a_model_for_the_processor_links_none_of_this(tmp_path):
    with tf.Graph().as_default() as graph:
        tf.tanh(tf.placeholder(tf.float32, [3]))
    model = save_graph(graph, tmp_path / "model.pb")
    code = compile_model(model, tmp_path / "model.o", "--device", "cpu").read_bytes()
    assert not any(word in code for word in [b"cuda", b"dlopen", b"weights_"])
