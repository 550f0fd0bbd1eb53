"""What `firn inspect` says about a model."""

import json

import numpy as np
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from tensorflow.python.framework.indexed_slices import IndexedSlices

from commands import FIRN, execute
from harness import normal, save_graph


def inspect(model):
    return json.loads(execute(FIRN, "inspect", model, "--json"))


def get_gradients(model):
    return {v["name"]: v["gradient"] for v in inspect(model)["variables"]}


@pytest.mark.parametrize("optimizer", [None, "Adam", "Adagrad", "GradientDescent"])
def test_gradients_are_tensorflows(session, variable, optimizer):
    ids = tf.placeholder(tf.int32, [None], "ids")
    rows, tied, columns, kernel = (variable(normal(4, 4)) for _ in range(4))
    variable(normal(4))
    x = tf.nn.embedding_lookup(rows, ids) + tf.gather(tied, ids)
    x += tf.transpose(tf.gather(columns, ids, axis=1))
    loss = tf.reduce_sum(x @ kernel @ tied * variable(2.0, trainable=False))
    tf.summary.histogram("summary", rows)
    trainable = tf.trainable_variables()
    tf.train.ExponentialMovingAverage(0.9).apply(trainable)
    if optimizer:
        getattr(tf.train, optimizer + "Optimizer")(0.1).minimize(loss)
    model = session.folder / "model.meta"
    tf.train.Saver().export_meta_graph(str(model))

    expected = {v.op.name: None for v in tf.global_variables()}
    for v, gradient in zip(trainable, tf.gradients(loss, trainable), strict=True):
        if gradient is not None:
            is_sparse = isinstance(gradient, IndexedSlices)
            expected[v.op.name] = "sparse" if is_sparse else "dense"
    assert get_gradients(model) == expected


def test_graph(session):
    x = tf.placeholder(tf.float32, [None, 3], "x")
    tf.negative(tf.py_func(np.abs, [x], tf.float32), "y")
    tf.raw_ops.Timestamp()
    model = save_graph(session.graph, session.folder / "model.pb")
    summary = inspect(model)
    assert summary["kind"] == "GraphDef"
    assert summary["inputs"] == [
        {"name": "x:0", "dtype": "float32", "shape": [None, 3]}
    ]
    assert summary["outputs"] == [{"name": "y:0", "dtype": "float32", "shape": None}]
    assert summary["ops"] == {"Neg": 1, "Placeholder": 1, "PyFunc": 1, "Timestamp": 1}
    assert {"op": "PyFunc", "count": 1, "needed": True} in summary["unsupported_ops"]
    assert "input   x:0  float32[?,3]" in execute(FIRN, "inspect", model)


def test_saved_model(tmp_path):
    module = tf2.Module()
    module.rows = tf2.Variable(normal(5, 2), name="rows")
    module.kernel = tf2.Variable(normal(2, 2), name="kernel")
    module.mean = tf2.Variable(normal(2), name="mean", trainable=False)
    embed = tf2.function(lambda ids: tf.gather(module.rows, ids))
    serve = tf2.function(
        lambda ids: {"y": embed(ids) @ module.kernel - module.mean},
        input_signature=[tf.TensorSpec([None], tf.int32)],
    )
    tf2.saved_model.save(module, str(tmp_path), serve)
    summary = inspect(tmp_path)
    [signature] = summary["signatures"]
    assert [(y["name"], y["shape"]) for y in signature["outputs"]] == [("y", [None, 2])]
    assert summary["tags"] == ["serve"]
    assert summary["unsupported_ops"] == summary["problems"] == []
    assert summary["variables"][0]["key"] == "kernel/.ATTRIBUTES/VARIABLE_VALUE"
    assert get_gradients(tmp_path) == {
        "rows": "sparse",
        "kernel": "dense",
        "mean": None,
    }


def test_broken_graph_still_shows_its_ops(tmp_path):
    (tmp_path / "model").write_text('node { name: "a\\033" op: "Neg" input: "gone" }')
    summary = inspect(tmp_path / "model")
    assert summary["ops"] == {"Neg": 1}
    assert "no node 'gone'" in summary["problems"][0]
    assert "\x1b" not in execute(FIRN, "inspect", tmp_path / "model")
