"""Saves the default graph as TensorFlow's users do, and calls what firn makes of it."""

import numpy as np
import tensorflow.compat.v1 as tf

from commands import FIRN, Call, CommandError, compile_model, execute, run_model
from harness import assert_same

X = np.float32([[1, -2, 0.5], [0.25, 3, -1]])


def layer(x, units, name, **options):
    with tf.variable_scope(name, **options):
        kernel = tf.get_variable("kernel", [x.shape[-1], units])
        bias = tf.get_variable("bias", [units])
        return tf.matmul(x, kernel) + bias


def network(units=2, **options):
    """From the placeholder `x`, which takes X, to `y`."""
    x = tf.placeholder(tf.float32, [None, 3], "x")
    hidden = tf.tanh(layer(x, 4, "first", **options))
    return tf.identity(layer(hidden, units, "second", **options), "y")


def add_training(y):
    loss = tf.reduce_mean(tf.square(y), name="loss")
    step = tf.train.get_or_create_global_step()
    return tf.train.AdamOptimizer(0.1).minimize(loss, step, name="train")


def save_checkpoint(prefix, saver=None, steps=0):
    """Initialises, trains and saves, with the MetaGraph. Returns `y` for X."""
    saver = saver or tf.train.Saver()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(steps):
            session.run("train", {"x:0": X})
        saver.save(session, str(prefix))
        return session.run("y:0", {"x:0": X})


def save_v1_model(folder, inputs, outputs, **options):
    signature = tf.saved_model.predict_signature_def(inputs, outputs)
    builder = tf.saved_model.Builder(str(folder))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS),
            **options,
        )
    builder.save(as_text=folder.name == "text")
    return folder


def predict(model, *flags, x=X, entry="main"):
    """Compiles beside the model, and returns `y`."""
    words = ["--input", "x", "--output", "y"] if entry == "main" else []
    executable = compile_model(model, model.parent / "compiled", *flags, *words)
    return run_model(executable, [Call(entry, {"x": x}, ["y"])])[0][0]


def assert_predicts(expected, model, *flags, **options):
    assert_same(predict(model, *flags, **options), np.asarray(expected))


def refusal(*words):
    """The message with which a command of firn ends with status 1."""
    try:
        execute(FIRN, *words)
    except CommandError as error:
        assert error.status == 1, error
        return error.message
    raise AssertionError(f"firn accepted {words}")
