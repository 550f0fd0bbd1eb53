"""Saves models that prepare their own features, and compares firn with TensorFlow."""

import tensorflow.compat.v1 as tf

from commands import Call, compile_model, run_model
from harness import as_array, assert_same


def save_default_graph(folder, inputs, outputs):
    """As an Estimator exports it, with random weights where its own are zeros."""
    with tf.Session() as session:
        for seed, variable in enumerate(tf.global_variables()):
            session.run(variable.assign(tf.random_normal(variable.shape, seed=seed)))
        builder = tf.saved_model.Builder(str(folder))
        signature = tf.saved_model.predict_signature_def(inputs, outputs)
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            assets_collection=tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.tables_initializer(),
        )
        builder.save()
    return folder


def compile_signature(model, output, *flags):
    entry = ["--entry", "main", "--signature", "serving_default"]
    return compile_model(model, output, *entry, *flags)


def check_signature(model, *feeds):
    """Each feed maps the keys of the signature's inputs to arrays."""
    feeds = [{key: as_array(x) for key, x in feed.items()} for feed in feeds]
    with tf.Session(graph=tf.Graph()) as session:
        loaded = tf.saved_model.load(session, ["serve"], str(model))
        signature = loaded.signature_def["serving_default"]
        outputs = {key: info.name for key, info in signature.outputs.items()}
        expected = [
            session.run(outputs, {signature.inputs[k].name: x for k, x in feed.items()})
            for feed in feeds
        ]
    executable = compile_signature(model, model.with_name("model"))
    results = run_model(executable, [Call("main", feed, [*outputs]) for feed in feeds])
    for actual, wanted in zip(results, expected, strict=True):
        for key, value in zip(outputs, actual, strict=True):
            assert_same(value, as_array(wanted[key]), key, tolerance=1e-4)
