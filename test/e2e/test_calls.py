"""The function library: calls, functions used as ops, and SymbolicGradient."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.python.framework.function import Defun

from harness import normal, uniform


def defun(body, *dtypes, **options):
    """A function used as an op. Its name is made from its contents."""

    def function(*xs):
        return body(*xs)

    return Defun(*dtypes, **options)(function)


def test_nested_calls_with_several_results(check):
    @tf.function
    def halves(x):
        return tf.split(x, 2, axis=1)

    @tf.function
    def gate(x, scale):
        left, right = halves(x)
        return tf.sigmoid(left) * right * scale, tf.nn.top_k(x, 2).indices

    check(lambda x: gate(gate(x, x[0, 0])[0], 2.0), normal(3, 8), dynamic="batch")


def test_one_function_takes_several_ranks(check):
    @tf.function(input_signature=[tf.TensorSpec(None)])
    def centre(x):
        return x - tf.reduce_mean(x, -1, keepdims=True)

    check(lambda x, y: [centre(x), centre(y)], normal(5), normal(2, 3, 4))


def test_function_returns_its_argument_or_a_constant(check):
    function = tf.function(lambda x, unused: (x, tf.constant([1, 2])))
    check(lambda x: function(x, -x), normal(3))


def test_functions_used_as_ops(check):
    def function(x, w):
        inner = defun(lambda x: (tf.tanh(x @ w), x + 1), tf.float32)
        outer = defun(lambda x: tf.multiply(*inner(inner(x)[0])), tf.float32)
        return outer(x)

    check(function, normal(2, 4), normal(4, 4))


@pytest.mark.parametrize("wrap", [tf.function, Defun(tf.float32)])
def test_effects_of_a_body_need_no_reader(check, refused, wrap):
    def function(x):
        def body(x):
            tf.raw_ops.Assert(condition=x > 0, data=["not positive"])
            return x + 1

        return wrap(body)(x)

    check(function, 1.0)
    refused(function, -1.0, mentions=["body", "not positive"], when="run")


def test_unsupported_ops_of_all_functions_are_reported_together(refused):
    @tf.function
    def inner(x):
        return tf.numpy_function(np.negative, [x], tf.float32)

    @tf.function
    def outer(x):
        return tf.py_function(tf.negative, [inner(x)], tf.float32)

    refused(outer, normal(2), mentions=["op PyFunc", "op EagerPyFunc", "inner"])


def test_captured_variable_needs_a_value(refused):
    def function(x):
        variable = tf.get_variable("v", [], use_resource=True)
        return tf.function(lambda x: x * variable)(x)

    refused(function, normal(2), mentions="variable 'v' has no value")


def differentiate(body, symbolic=True):
    """The value and gradients of `body`; as a Defun, they need SymbolicGradient."""

    def function(*xs):
        call = defun(body, *[x.dtype for x in xs]) if symbolic else body
        ys = tf.nest.flatten(call(*xs))
        return [*ys, *tf.gradients([tf.sin(y) for y in ys], list(xs))]

    return function


def separately(*functions):
    """Gives each function its own SymbolicGradient, within one graph."""
    return lambda *xs, symbolic=True: [
        differentiate(f, symbolic)(*xs) for f in functions
    ]


def test_gradients_of_unary_ops(check):
    bodies = [
        *(tf.abs, tf.negative, tf.square, tf.sqrt, tf.rsqrt, tf.sigmoid),
        *(tf.exp, tf.expm1, tf.log, tf.log1p, tf.sinh, tf.cosh, tf.tanh),
        *(tf.sin, tf.cos, tf.tan, tf.asin, tf.acos, tf.atan, tf.atanh),
        lambda x: tf.raw_ops.Inv(x=x),
        lambda x: tf.cast(x, tf.float64),
    ]
    check(separately(*bodies), uniform(0.2, 0.8, 7), tolerance=1e-4, dynamic=False)


def test_gradients_of_binary_ops(check):
    function = separately(
        *(tf.add, tf.subtract, tf.multiply, tf.divide, tf.div_no_nan, tf.pow),
        *(tf.maximum, tf.minimum, tf.squared_difference),
        lambda x, y: tf.where(x > 1, x, x * y),
    )
    x, y = uniform(0.5, 2, 3, 4), uniform(0.5, 2, 4)
    x[0] = y
    check(function, x, y, tolerance=1e-4)


def test_gradients_of_reductions(check):
    function = separately(
        lambda x: tf.reduce_sum(x, [0, 2]),
        lambda x: tf.reduce_mean(x, 1, keepdims=True),
        lambda x: tf.reduce_max(x, 2),
        lambda x: tf.reduce_min(x, 2),
        lambda x: tf.nn.softmax(x[0]),
        lambda x: tf.nn.log_softmax(x[0]),
    )
    check(function, np.round(normal(2, 3, 4)))


@pytest.mark.parametrize("rank", [2, 3])
def test_gradients_of_products(check, rank):
    function = separately(
        *(
            lambda x, y, a=a, b=b: tf.matmul(x, y, adjoint_a=a, adjoint_b=b)
            for a in (False, True)
            for b in (False, True)
        )
    )
    check(function, normal(*[2, 3, 3][-rank:]), normal(3, 3), tolerance=1e-4)


def test_gradients_of_layout_ops(check):
    function = separately(
        lambda x: tf.squeeze(tf.expand_dims(tf.reshape(x, [-1]), 0), [0]),
        lambda x: tf.reverse(tf.transpose(x, [1, 2, 0]), [1]),
        lambda x: tf.concat([x, x[:, 1:] * 2], 1),
        lambda x: tf.stack(tf.unstack(x, 2)[::-1], 1),
        lambda x: tf.split(x, 2, 2)[1],
        lambda x: tf.split(x, [1, 3], 2)[0],
        lambda x: tf.slice(x, [0, 1, 1], [1, 2, 2]),
        lambda x: tf.gather_nd(x, [[0, 1], [1, 2], [0, 1]]),
        lambda x: tf.broadcast_to(x, [2, 2, 3, 4]),
        lambda x: tf.fill([2, 2], x[0, 0, 0]),
        lambda x: x * tf.stop_gradient(x),
    )
    check(function, normal(2, 3, 4))


def test_gradients_of_layers(check):
    def body(x, kernel, bias):
        y = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias))
        return tf.nn.avg_pool(
            tf.nn.max_pool(tf.nn.relu6(y), 2, 2, "SAME"), 2, 1, "VALID"
        )

    arrays = normal(2, 6, 6, 2), normal(3, 3, 2, 3), normal(3)
    check(differentiate(body), *arrays, tolerance=1e-4, dynamic="batch")


def test_gradients_that_tensorflow_defines_only_in_python(check):
    function = separately(
        *(tf.erf, tf.reciprocal, tf.nn.softplus, tf.nn.softsign, tf.nn.l2_loss),
        *(tf.nn.elu, tf.nn.selu, tf.nn.leaky_relu),
        lambda x: tf.add_n([x, x * x, x]),
        lambda x: tf.pad(x, [[1, 0], [2, 1]]),
        lambda x: tf.where_v2(x > 0, x[0], x * x),
        lambda x: tf.nn.depthwise_conv2d(
            x[None, :, :, None], x[:2, :2, None, None], [1] * 4, "SAME"
        ),
    )
    check(
        function,
        uniform(0.3, 1, 3, 4) * np.float32([1, -1, 1, -1]),
        reference=lambda x: function(x, symbolic=False),
        tolerance=1e-4,
        dynamic=False,
    )


def test_registered_gradient_wins_inside_another_function(check):
    def function(x):
        slope = defun(lambda x, dy: dy * 7 + x, tf.float32, tf.float32)
        cube = defun(lambda x: x * x * x, tf.float32, grad_func=slope)
        square = defun(lambda x: x * x, tf.float32)
        return differentiate(lambda x: tf.tanh(cube(x)) + square(x))(x)

    check(function, normal(5))


def test_unused_argument_has_a_zero_gradient(check):
    check(differentiate(lambda x, y: (x * x, tf.exp(x))), normal(3), normal(2, 2))


def test_op_without_a_gradient_is_refused(refused):
    refused(
        differentiate(tf.cumsum),
        normal(3),
        mentions=["SymbolicGradient", "cannot differentiate", "Cumsum", "grad_func"],
    )
