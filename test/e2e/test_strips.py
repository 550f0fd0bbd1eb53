"""Chains of layers that are large enough to run strip by strip."""

import pytest
import tensorflow.compat.v1 as tf

from harness import normal, weights


@pytest.mark.parametrize(
    ("image", "taps", "stride"),
    [
        ((1, 96, 96), 3, 1),
        ((1, 101, 67), 3, 2),
        ((3, 60, 64), 5, 1),
        ((2, 97, 80), 5, 2),
    ],
)
def test_expand_depthwise_project(check, image, taps, stride):
    expand, project = weights(1, 1, 16, 96), weights(1, 1, 96, 24)
    depthwise = normal(taps, taps, 96, 1) / taps

    def block(x):
        x = tf.nn.relu6(tf.nn.conv2d(x, expand, 1, "SAME"))
        x = tf.nn.depthwise_conv2d(x, depthwise, [1, stride, stride, 1], "SAME")
        return tf.nn.conv2d(tf.nn.relu6(x), project, 1, "SAME")

    check(
        block,
        normal(*image, 16),
        dynamic=[[None, *image[1:], 16]],
        threads=(1, 2, 5),
    )


@pytest.mark.parametrize(("heads", "tokens"), [(4, 128), (3, 197), (1, 1024)])
def test_attention(check, heads, tokens):
    def attend(query, key, value):
        scores = tf.einsum("bthd,bshd->bhts", query, key) / 6
        return tf.einsum("bhts,bshd->bthd", tf.nn.softmax(scores), value)

    shape = (2, tokens, heads, 32)
    check(attend, normal(*shape), normal(*shape), normal(*shape), threads=(1, 2))


@pytest.mark.parametrize("rows", [1009, 4096])
def test_a_residual_stack_of_dense_layers(check, rows):
    layers = [(weights(48, 192), weights(192, 48)) for _ in range(3)]

    def stack(x):
        for up, down in layers:
            x += tf.tanh(x @ up) @ down
            x -= tf.reduce_mean(x, -1, keepdims=True)
        return x

    check(stack, normal(rows, 48), dynamic=[[None, 48]], threads=(1, 2, 64))


def test_a_chain_in_a_loop(check):
    up, down = weights(32, 256), weights(256, 32)

    def repeat(x):
        def step(number, x):
            return number + 1, x / 2 + tf.tanh(x @ up) @ down

        return tf.while_loop(lambda number, _: number < 3, step, [0, x])[1]

    check(repeat, normal(2000, 32), threads=(1, 2))


def test_a_part_that_does_not_fit_is_refused_before_it_is_written(refused):
    def join(x, y):
        part = tf.tanh(y)
        total = tf.reduce_sum(part * part, 1)
        with tf.control_dependencies([total]):
            return tf.concat([x, part], 1), total

    refused(join, normal(2, 64), normal(20000, 64), mentions="concat", dynamic="batch")


def test_a_step_of_adam_on_a_large_layer(session, variable):
    """The gradient's chain ends in an update of the variable and its slots."""
    x = tf.placeholder(tf.float32, [64, 784], "x")
    w = variable(weights(784, 256))
    loss = tf.reduce_mean(tf.tanh(x @ w) ** 2)
    step = tf.train.AdamOptimizer(1e-3, epsilon=1e-4).minimize(loss)
    session.add_initializer()
    session.entry("step", [x], ops=[step])
    session.entry("look", outputs=[w])
    steps = [("step", normal(64, 784)) for _ in range(3)]
    session.check("init", *steps, "look", threads=2)
