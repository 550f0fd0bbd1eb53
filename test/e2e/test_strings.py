"""Tensors of strings: through ops, the executable and the C header."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import CommandError, compile_model, execute
from harness import build_graph, compile_graph, integers, normal, save_graph

ops = tf.raw_ops

WORDS = np.array([b"", b"a", b"a\0b", b"\xff\xfe", "żółw".encode(), b"long" * 40])


def words(*shape):
    return np.random.choice(WORDS, shape)


def test_constants(check):
    check(
        lambda: [
            tf.constant(WORDS),
            tf.constant(""),
            tf.constant("z" * 1000),
            tf.constant("same", shape=[2, 3]),
            tf.constant("many", shape=[30, 40]),
            tf.constant([], tf.string, shape=[0, 2]),
            tf.zeros([3], tf.string),
            tf.reverse(tf.constant(words(500)), [0]),
            tf.shape(tf.constant(WORDS)),
        ]
    )


@pytest.mark.parametrize("shape", [(2, 2), (37, 70)])
def test_ops_that_move_elements(check, shape):
    def model(x, word, mask, rows):
        return [
            x,
            x,
            word,
            tf.reshape(x, [-1]),
            tf.transpose(x),
            tf.gather(x, rows),
            tf.gather(WORDS, rows),
            tf.gather(np.tile(WORDS, (20, 1)), rows + 2, axis=1),
            tf.gather_nd(x, tf.stack([rows, rows], 1)),
            tf.concat([x, x[:1]], 0),
            tf.stack([word, "constant", x[1, 1]]),
            *tf.split(x[:2], 2),
            x[::-1, 1:],
            tf.tile(x, [2, 3]),
            tf.roll(x, 1, 1),
            tf.fill(tf.shape(x), word),
            tf.fill([100], "filler"),
            tf.broadcast_to(word, [2, 50]),
            tf.where(mask, x, tf.reverse(x, [1])),
            tf.where_v2(mask, x, "other"),
            tf.boolean_mask(x, mask),
            tf.pad(x, [[1, 0], [2, 1]], constant_values=word),
            ops.Pad(input=x, paddings=[[1, 0], [2, 1]]),
            tf.pad(x, [[1, 0], [0, 1]], "REFLECT"),
            ops.ZerosLike(x=x),
            tf.one_hot(rows, 30, word, "off"),
            *tf.dynamic_partition(x, tf.cast(mask, tf.int32), 2),
            tf.dynamic_stitch([[1, 0]], [x[:2]]),
            tf.tensor_scatter_nd_update(x, [[1, 0]], [word]),
            tf.sparse_to_dense([1], [80], word, "none"),
            tf.random_shuffle(x, seed=1),
            tf.size(x),
        ]

    check(model, words(*shape), WORDS[2], normal(*shape) > 0, integers(0, 2, 5))


def test_scalars_reach_a_kernel_whole(check):
    def model(a, b, mask):
        return tf.where(mask, tf.fill(tf.shape(mask), a), tf.fill(tf.shape(mask), b))

    check(model, "yes", "no", normal(100) > 0)


def test_outputs_outlast_later_calls(check):
    more = [(words(0),), (words(100_000),), (words(3),)]
    check(lambda x: [x, x[::-1]], words(3), more_calls=more, threads=(1, 2))


def test_equality_compares_bytes(check):
    check(
        lambda x, y: [tf.equal(x, y), tf.not_equal(x, "a\0c"), tf.equal(y, "")],
        words(20, 1),
        WORDS,
    )


def test_ops_that_compare_or_add(check):
    def model(x, y):
        return [
            x + y,
            ops.Add(x=y, y="!"),
            *tf.unique_with_counts(x[:, 0]),
            *ops.UniqueV2(x=x[:, :2], axis=[0]),
            *ops.ListDiff(x=x[:, 0], y=y[:2]),
        ]

    check(model, words(300, 6), WORDS, more_calls=[(words(0, 6), WORDS)])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.Cast(x=x, DstT=tf.int64),
        lambda x: ops.Cast(x=tf.size(x), DstT=tf.string),
    ],
)
def test_strings_are_not_numbers(refused, function):
    refused(function, WORDS, mentions="strings", when="compile")


def churn(count, word):
    """Each step makes a kilobyte, of which the loop keeps a few bytes or none."""

    def step(i, last, pair, kept):
        text = tf.strings.join([word] * 6 + [tf.as_string(i)])
        tail = tf.strings.substr(text, -9, 9)
        *_, inner = tf.while_loop(
            lambda j, _: j < 2, lambda j, s: (j + 1, s + tail), (0, last[None])
        )
        kept = tf.cond(
            tf.equal(i % 999, 0), lambda: kept.write(i // 999, tail), lambda: kept
        )
        return i + 1, tail, tf.stack([pair[1], inner[0]]), kept

    kept = tf.TensorArray(tf.string, 0, dynamic_size=True, element_shape=())
    start = (0, word + "?", tf.stack([word, "x"]), kept)
    _, last, pair, kept = tf.while_loop(lambda i, *_: i < count, step, start)
    return [last, pair, kept.stack(), start[1]]


def test_a_loop_keeps_the_strings_that_it_carries(check):
    check(churn, 3000, WORDS[-1], dynamic=False)


def test_a_loop_of_strings_runs_in_bounded_memory(tmp_path):
    feed = [np.int32(1_000_000), np.array(WORDS[-1])]
    graph, entries = build_graph(churn, feed, {"main": False})
    executable = compile_graph(tmp_path, graph, entries, [])
    inputs = []
    for name, value in zip(entries[0].inputs, feed, strict=True):
        np.save(tmp_path / name, value)
        inputs += ["--input", f"{name}={tmp_path / name}.npy"]
    limit = f"--as={100 << 20}"
    assert "999999" in execute("prlimit", limit, executable, "--threads", 1, *inputs)


def test_a_long_list_of_labels_is_not_read_whole(tmp_path):
    graph, entries = build_graph(
        lambda i: tf.gather(np.tile(WORDS, 1000), i), [np.int32(7)], {"main": False}
    )
    model = save_graph(graph, tmp_path / "model.pb")
    plan = compile_model(
        model, tmp_path / "plan", "--emit", "plan", *entries[0].flags()
    )
    assert "firn_rt_string_constant" not in plan.read_text()
    assert "firn_rt_pick_strings" in plan.read_text()


def test_third_party_code_is_inside_each_model(tmp_path):
    """Two models hold the same libraries, and a program needs only libc for them."""
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.string, (), "x")
        matches = tf.strings.regex_full_match(x, r"\pL+b")
        bucket = tf.strings.to_hash_bucket_fast(x, 1000)
        y = tf.cond(
            matches,
            lambda: bucket,
            lambda: tf.size(tf.io.decode_png(x), out_type=tf.int64),
        )
        tf.identity(y, "y")
    outputs = ["--input", "x", "--output", "y"]
    model = save_graph(graph, tmp_path / "model.pb")
    source = Path(__file__).with_name("libraries.c")
    for extensions in [("o", "a"), ("so", "o")]:
        libraries = [
            compile_model(model, tmp_path / f"{name}.{extension}", *outputs)
            for name, extension in zip(["one", "two"], extensions, strict=True)
        ]
        program = tmp_path / "program"
        execute("clang-22", f"-I{tmp_path}", source, *libraries, "-lm", "-o", program)
        execute(program)
    assert "libre2.so" in (tmp_path / "one.h").read_text()
    assert "not into shared" in (tmp_path / "two.h").read_text()
    exported = execute("nm", "-gj", "--defined-only", *libraries).split()
    assert all(re.match("one_|two_|/", name) for name in exported)


def test_files_of_plain_bytes_keep_final_zeros(tmp_path):
    graph, entries = build_graph(lambda x: x + x, [WORDS[:1]], {"main": True})
    executable = compile_graph(tmp_path, graph, entries, [])
    content = b"\x93NUMPY" * 20000 + b"\0\0"
    (tmp_path / "in").write_bytes(content)
    words = [executable, "--input", "main_x0=@in", "--output"]
    assert not execute(*words, "main_y0=@out", cwd=tmp_path)
    assert (tmp_path / "out").read_bytes() == content * 2
    assert "ends in a zero byte" in execute(*words, "main_y0=out.npy", cwd=tmp_path)

    np.save(tmp_path / "two.npy", WORDS[:2])
    words[2] = "main_x0=two.npy"
    with pytest.raises(CommandError, match="takes one string"):
        execute(*words, "main_y0=@out", cwd=tmp_path)
    assert (tmp_path / "out").read_bytes() == content * 2


def test_printing(tmp_path):
    def model(x):
        return ops.Print(input=x, data=[tf.gather(x, [0, 2, 3])], message="seen ")

    x = np.array([b'"\\\n', b"\0\xff", b"one", b"two"])
    np.save(tmp_path / "x.npy", x)
    graph, entries = build_graph(model, [x], {"main": False})
    executable = compile_graph(tmp_path, graph, entries, [])
    printed = execute(executable, "--input", f"main_x0={tmp_path / 'x.npy'}")
    assert 'string[4]\n["\\"\\\\\\n", "\\x00\\xff", "one", "two"]' in printed
    assert r"seen [\"\\\n one two]" in printed


def test_an_assertion_shows_its_strings(check, refused):
    def model(x):
        with tf.control_dependencies([tf.Assert(tf.size(x) < 2, ["unknown", x])]):
            return tf.identity(x)

    check(model, ["one"])
    refused(model, ["one", "two"], mentions="[unknown][one two]", dynamic=True)


def test_messages_need_no_strings_at_run_time(tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, (), "x")
        text = tf.identity("not positive")
        with tf.control_dependencies([ops.Assert(condition=x > 0, data=[text])]):
            tf.identity(x, "y")
    model = save_graph(graph, tmp_path / "model.pb")
    flags = ["--input", "x", "--output", "y", "--emit", "llvm"]
    code = compile_model(model, tmp_path / "model.ll", *flags).read_text()
    assert "not positive" in code
    assert "is a null pointer" in code
    assert "has a negative size" not in code
    flags[-1] = "plan"
    assert "string" not in compile_model(model, tmp_path / "plan", *flags).read_text()


def test_the_c_header(tmp_path):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.string, (None,), "x")
        tf.identity(x[0], "first")
        tf.concat([x, ["end"]], 0, "all")
    model = save_graph(graph, tmp_path / "names.pb")
    flags = ["--input", "x", "--output", "first", "--output", "all"]
    library = compile_model(model, tmp_path / "names.o", *flags)
    source = Path(__file__).with_name("strings.c")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror", f"-I{tmp_path}"]
    execute("clang-22", *strict, source, library, "-lm", "-o", tmp_path / "program")
    execute(tmp_path / "program")
