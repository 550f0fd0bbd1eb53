"""TensorFlow loads what `firn strip` writes, and gives the same results."""

import numpy as np
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from google.protobuf import text_format

from commands import FIRN, execute
from harness import assert_same, normal
from models import (
    X,
    add_training,
    assert_predicts,
    layer,
    network,
    refusal,
    save_checkpoint,
    save_v1_model,
)


def strip(model, name, *flags):
    execute(FIRN, "strip", model, "-o", model.with_name(name), *flags)
    return model.with_name(name)


def read_graph(file):
    if file.suffix == ".pbtxt":
        return text_format.Parse(file.read_text(), tf.GraphDef())
    return tf.GraphDef.FromString(file.read_bytes())


def run_frozen(file, output, feed):
    definition = read_graph(file)
    functions = definition.library.function
    nodes = [*definition.node, *(node for f in functions for node in f.node_def)]
    assert not [node.name for node in nodes if "Var" in node.op]
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(definition, name="")
        return session.run(output, feed)


def names(collection):
    return sorted(item.name.split(":")[0] for item in tf.get_collection(collection))


@pytest.mark.parametrize("use_resource", [False, True])
def test_pruned_meta_graph_restores_saves_and_initialises(tmp_path, use_resource):
    prefix = tmp_path / "model"
    with tf.Graph().as_default():
        with tf.device("/cpu:0"):
            y = network(
                use_resource=use_resource, partitioner=tf.fixed_size_partitioner(2)
            )
        weights = names("trainable_variables")
        add_training(y)
        tf.summary.histogram("summary", y)
        tf.metrics.mean(y)
        tf.add_to_collection("outputs", y)
        tf.add_to_collection("notes", "some text")
        expected = save_checkpoint(prefix, steps=2)
    pruned = strip(tmp_path / "model.meta", "pruned.meta", "--output", "y")

    with tf.Graph().as_default() as graph, tf.Session() as session:
        saver = tf.train.import_meta_graph(str(pruned))
        assert not [op for op in graph.get_operations() if "Adam" in op.name]
        assert graph.get_operation_by_name("y").device == "/device:CPU:0"
        assert names("variables") == names("trainable_variables") == weights
        assert names("outputs") == ["y"]
        assert tf.get_collection("notes") == [b"some text"]
        for gone in ["train_op", "summaries", "local_variables", "global_step"]:
            assert not tf.get_collection(gone)
        session.run("init")
        saver.restore(session, str(prefix))
        assert_same(session.run("y:0", {"x:0": X}), expected)
        saver.save(session, str(tmp_path / "smaller"))
    assert_predicts(expected, pruned, "--checkpoint", tmp_path / "smaller")


def with_control_flow(use_resource):
    x = tf.placeholder(tf.float32, [None, 3], "x")
    table = tf.Variable(normal(5, 3), use_resource=use_resource)
    w = tf.Variable(normal(3, 3), use_resource=use_resource)

    def step(i, h):
        h = tf.cond(
            i > 0, lambda: h + tf.gather(table, i), lambda: h * tf.reduce_sum(w)
        )
        return i + 1, tf.tanh(tf.matmul(h, w))

    tf.cond(tf.reduce_sum(x) > 0, lambda: x, lambda: -x, name="unused")
    return tf.identity(tf.while_loop(lambda i, h: i < 3, step, [0, x])[1], "y")


@pytest.mark.parametrize(("use_resource", "name"), [(False, "a.pbtxt"), (True, "a.pb")])
def test_freezing_through_control_flow(tmp_path, either, use_resource, name):
    with tf.Graph().as_default():
        add_training(with_control_flow(use_resource))
        expected = save_checkpoint(tmp_path / "model", steps=1)
    flags = ["--checkpoint", tmp_path / "model", "--freeze"]
    frozen = strip(tmp_path / "model.meta", name, *flags, "--output", "y")
    assert_same(run_frozen(frozen, "y:0", {"x:0": X}), expected)
    assert_predicts(expected, frozen)
    assert "cannot be frozen" in refusal(
        "strip", tmp_path / "model.meta", *flags, "--op=train", "-o", frozen
    )


def test_pruned_control_flow_can_be_differentiated(tmp_path, v1):
    def differentiate(graph, session, saver):
        saver.restore(session, str(tmp_path / "model"))
        y, x = map(graph.get_tensor_by_name, ["y:0", "x:0"])
        return session.run(tf.gradients(y, x)[0], {x: X})

    with tf.Graph().as_default() as graph:
        with_control_flow(use_resource=False)
        save_checkpoint(tmp_path / "model")
        expected = differentiate(graph, tf.Session(), tf.train.Saver())
    pruned = strip(tmp_path / "model.meta", "pruned.meta", "--output", "y")
    with tf.Graph().as_default() as graph:
        saver = tf.train.import_meta_graph(str(pruned))
        assert_same(differentiate(graph, tf.Session(), saver), expected)


def test_inputs_cut_off_a_pipeline(tmp_path):
    with tf.Graph().as_default():
        dataset = tf.data.Dataset.from_tensors((np.int32(1), X, X))
        _, x, scale = tf.data.make_one_shot_iterator(dataset).get_next("next")
        tf.multiply(x, tf.negative(scale, "negative"), "y")
        tf.train.export_meta_graph(str(tmp_path / "model.meta"))
    flags = ["--input=next:1", "--input=negative=2,3", "--output=y"]
    cut = strip(tmp_path / "model.meta", "cut.pb", *flags)
    assert not [node for node in read_graph(cut).node if "Iterator" in node.op]
    assert_same(run_frozen(cut, "y:0", {"next:1": X, "negative:0": X}), X * X)


def test_unknown_fields_survive(tmp_path):
    unknown = b"\xc2\xb2\x04\x05later"
    with tf.Graph().as_default():
        network()
        meta = tf.train.Saver().export_meta_graph()
    for message in [meta, meta.graph_def, meta.graph_def.node[0]]:
        message.MergeFromString(unknown)
    (tmp_path / "model.meta").write_bytes(meta.SerializeToString())
    pruned = strip(tmp_path / "model.meta", "pruned.meta")
    assert pruned.read_bytes().count(unknown) == 3


@pytest.mark.parametrize("flags", [[], ["--freeze"]])
def test_v1_saved_model(tmp_path, flags):
    for name in ["used", "unused"]:
        (tmp_path / name).write_text("fig\npear\n")
    words = np.array([b"pear", b"none"])
    with tf.Graph().as_default():
        x = tf.placeholder(tf.string, [None])
        used, _ = (
            tf.lookup.StaticHashTable(
                tf.lookup.TextFileInitializer(
                    str(tmp_path / name), tf.string, -2, tf.int64, -1
                ),
                2,
            )
            for name in ["used", "unused"]
        )
        y = layer(tf.one_hot(used.lookup(x), 3), 2, "dense")
        add_training(y)
        model = save_v1_model(
            tmp_path / "saved", {"x": x}, {"y": y}, main_op=tf.tables_initializer()
        )

    def serve(folder):
        with tf.Graph().as_default(), tf.Session() as session:
            tf.saved_model.load(session, ["serve"], str(folder))
            return session.run(y.name, {x.name: words})

    smaller = strip(model, "smaller", *flags)
    assert_same(serve(smaller), serve(model))
    assert [file.name for file in smaller.glob("assets/*")] == ["used"]
    if not flags:
        saved = tf.train.list_variables(str(smaller / "variables/variables"))
        assert [name for name, _ in saved] == ["dense/bias", "dense/kernel"]
    assert_predicts(serve(model), smaller, x=words, entry="serving_default")
    assert "new or empty folder" in refusal("strip", model, "-o", smaller)


class Module(tf2.Module):
    def __init__(self):
        self.rows, self.w = tf2.Variable(normal(4, 3)), tf2.Variable(normal(3, 3))
        self.calls = tf2.Variable(0)
        self.table = tf2.lookup.experimental.MutableHashTable(tf.int32, tf.float32, 0)
        self.table.insert([1], [0.5])

    @tf2.function
    def step(self, i, x):
        return tf.tanh(x @ self.w + tf.gather(self.rows, i)) + tf.reshape(
            self.table[i], []
        )

    @tf2.function(input_signature=[tf.TensorSpec([None, 3])])
    def serve(self, x):
        for i in tf.range(3):
            x = self.step(i, x) if i > 0 else x * self.w[0]
        return {"y": x}

    @tf2.function(input_signature=[])
    def count(self):
        return {"calls": self.calls.assign_add(1)}


@pytest.mark.parametrize("flags", [[], ["--freeze"]])
def test_v2_saved_model(tmp_path, flags):
    module = Module()
    signatures = {"serve": module.serve, "count": module.count}
    tf2.saved_model.save(module, str(tmp_path / "saved"), signatures)
    expected = module.serve(X)["y"].numpy()
    smaller = strip(tmp_path / "saved", "smaller", "--signature", "serve", *flags)
    loaded = tf2.saved_model.load(str(smaller))
    assert list(loaded.signatures) == ["serve"]
    assert len(loaded.variables) == (0 if flags else 2)
    assert_same(loaded.signatures["serve"](x=tf.constant(X))["y"].numpy(), expected)
    assert_predicts(expected, smaller, entry="serve")
