"""Gives an architecture random weights and writes it out as a case."""

from collections.abc import Callable, Container

import keras
import numpy as np
import onnx
import tensorflow as tf
from keras import layers

from bench.case import INPUT, OUTPUT, Array, Case
from bench.models import Architecture, DynamicRNN


def settle(model: keras.Model, x: Array, random: np.random.Generator) -> None:
    """Makes random weights act like trained ones.

    Left alone, a deep network's activations fade to nothing, and any engine's output
    would pass the check. So batch norm takes its statistics from the input. Its
    offsets are positive, or else the layers would amplify rounding errors.
    """
    means = {"bias": 0.0, "beta": 1.0}
    for weight in model.weights:
        if weight.name in means:
            weight.assign_add(random.normal(means[weight.name], 0.1, weight.shape))
    norms = [one for one in model.layers if isinstance(one, layers.BatchNormalization)]
    if not norms:
        return
    for norm in norms:
        norm.momentum = 0.0
    for layer in model.layers:
        if isinstance(layer, layers.Dropout):
            layer.rate = 0.0
    model(np.concatenate([x, np.flip(x, axis=1)]), training=True)


def trace_with_frames(
    forward: Callable[[tf.Tensor], tf.Tensor], shape: list[int | None]
) -> tf.Graph:
    """Builds loops as TensorFlow 1 does. In a tf.function each would be one While."""
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            forward(tf.compat.v1.placeholder(tf.float32, shape, INPUT))
    finally:
        tf.compat.v1.enable_control_flow_v2()
    ops = {op.type for op in graph.get_operations()}
    if missing := {"Enter", "Merge", "Switch", "NextIteration", "Exit"} - ops:
        raise RuntimeError(f"the loop has no v1 frame: it lacks {sorted(missing)}")
    return graph


def freeze(model: keras.Model, shape: list[int | None]) -> tf.compat.v1.GraphDef:
    weights = [
        [variable.numpy() for variable in group]
        for group in (model.trainable_variables, model.non_trainable_variables)
    ]

    def forward(x: tf.Tensor) -> tf.Tensor:
        constants = tf.nest.map_structure(tf.constant, weights)
        y, _ = model.stateless_call(*constants, x, training=False)
        return tf.identity(y, OUTPUT)

    if any(isinstance(layer, DynamicRNN) for layer in model.layers):
        graph = trace_with_frames(forward, shape)
    else:
        function = tf.function(forward, autograph=False)
        graph = function.get_concrete_function(tf.TensorSpec(shape, name=INPUT)).graph
    return tf.compat.v1.graph_util.extract_sub_graph(graph.as_graph_def(), [OUTPUT])


def fuse_recurrence(model: keras.Model, shape: list[int | None]) -> onnx.ModelProto:
    """An LSTM or GRU and a dense layer on ONNX's ops, which peers have kernels for."""
    layer, dense = model.layers[-2:]
    is_lstm = isinstance(layer, layers.LSTM)
    order = [0, 3, 1, 2] if is_lstm else [0, 1, 2]
    op = "LSTM <" if is_lstm else "GRU <linear_before_reset = 1, "

    def reorder(weights: Array) -> Array:
        """From Keras's order of gates to ONNX's, with an axis for the direction."""
        gates = np.split(weights, len(order), axis=-1)
        return np.concatenate([gates[at] for at in order], axis=-1).T[np.newaxis]

    kernel, recurrent, bias = map(reorder, layer.get_weights())
    # ONNX has one bias for the input and one for the state, as Keras's GRU does.
    biases = [bias, np.zeros_like(bias)] if is_lstm else [bias[..., 0], bias[..., 1]]
    weights = {
        "kernel": kernel,
        "recurrent": recurrent,
        "bias": np.hstack(biases),
        "direction": np.array([0]),
        "dense": dense.get_weights()[0],
        "offset": dense.get_weights()[1],
    }
    graph = onnx.parser.parse_graph(f"""
        rnn (float[{shape[0] or "batch"}, {shape[1]}, {shape[2]}] {INPUT})
          => (float[{shape[0] or "batch"}, {dense.units}] {OUTPUT}) {{
          steps = Transpose <perm = [1, 0, 2]> ({INPUT})
          all, last = {op}hidden_size = {layer.units}> (steps, kernel, recurrent, bias)
          state = Squeeze (last, direction)
          {OUTPUT} = Gemm (state, dense, offset)
        }}""")
    graph.initializer.extend(
        onnx.numpy_helper.from_array(value, name) for name, value in weights.items()
    )
    opsets = [onnx.helper.make_opsetid("", 18)]
    return onnx.helper.make_model_gen_version(graph, opset_imports=opsets)


def export(architecture: Architecture, case: Case, unknown: Container[int]) -> None:
    """The graph leaves the sizes of the input's `unknown` axes open."""
    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    sizes = enumerate(architecture.input_shape)
    shape = [None if axis in unknown else size for axis, size in sizes]
    source = keras.Input(batch_shape=shape)
    model = keras.Model(source, architecture.forward(source))
    x = random.standard_normal(architecture.input_shape, np.float32)
    settle(model, x, random)

    np.save(case.input, x)
    np.save(case.expected, model(x, training=False))
    case.graph.write_bytes(freeze(model, shape).SerializeToString())
    if any(isinstance(layer, layers.RNN) for layer in model.layers):
        onnx.save(fuse_recurrence(model, shape), case.fused_onnx)
