"""Elementwise arithmetic, comparisons, bits, activations and casts."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal, uniform

ops = tf.raw_ops
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 7, np.inf, -np.inf, np.nan]
COMPARISONS = [ops.Less, ops.LessEqual, ops.Greater, ops.GreaterEqual, ops.Equal]


def pairs(values, dtype):
    values = np.array(values, dtype)
    return values[:, None], values


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floats_on_special_values(check, dtype):
    binary = [
        *(ops.AddV2, ops.Sub, ops.Mul, ops.RealDiv, ops.FloorDiv, ops.FloorMod),
        *(ops.SquaredDifference, ops.Maximum, ops.Minimum, ops.Pow, ops.NotEqual),
        *(ops.MulNoNan, ops.DivNoNan, ops.Xdivy, ops.Xlogy, ops.Xlog1py),
        *COMPARISONS,
    ]
    unary = [
        *(ops.Neg, ops.Abs, ops.Sign, ops.Square, ops.Reciprocal, ops.Floor),
        *(ops.Ceil, ops.Round, ops.IsNan, ops.IsInf, ops.IsFinite),
    ]
    check(
        lambda x, y: [f(x=x, y=y) for f in binary] + [f(x=y) for f in unary],
        *pairs(SPECIAL, dtype),
        dynamic=False,
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint8, np.uint32])
def test_integers_at_their_limits(check, dtype):
    info = np.iinfo(dtype)
    values = [1, 2, 7, 100, info.max] + ([-3, -7, info.min + 1] if info.min else [])
    binary = [
        *(ops.AddV2, ops.Sub, ops.Mul, ops.Div, ops.FloorDiv, ops.FloorMod),
        *(ops.TruncateDiv, ops.Maximum, ops.Minimum, ops.BitwiseAnd, ops.BitwiseOr),
        *(ops.BitwiseXor, ops.LeftShift, ops.RightShift, *COMPARISONS),
    ]
    check(
        lambda x, y: [
            *(f(x=x, y=y) for f in binary),
            ops.Invert(x=y),
            ops.PopulationCount(x=y),
        ],
        *pairs(values, dtype),
        dynamic=False,
    )


def test_powers(check):
    exponents = [0, 1, 2, 3, 7, -1, -2, 0.5, -0.5, 1.5, 20]
    check(
        lambda x, n, k: [*(x**e for e in exponents), n**k, n**3, ops.Mod(x=n, y=k + 1)],
        np.float32([*SPECIAL, *normal(90)]),
        integers(-9, 9, 70),
        integers(0, 40, 70),
    )


def test_sizes_of_one_broadcast_at_run_time(check):
    check(
        lambda x, y: [x - y, tf.where_v2(x > 0, y, x), (x > 0) & ~(y > 0) | (x > y)],
        normal(5, 19),
        normal(5, 19),
        more_calls=[
            (normal(1, 19), normal(5, 1)),
            (normal(5, 19), normal(1, 1)),
            (normal(0, 1), normal(1, 3)),
        ],
    )


def test_choices_and_long_sums(check):
    check(
        lambda x, y: [
            ops.Select(condition=x > y, x=x, y=y),
            ops.Select(condition=x[:, 0] > 0, x=x, y=y),
            ops.Select(condition=x[0, 0] > 0, x=x, y=y),
            ops.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=y),
            ops.ClipByValue(t=x, clip_value_min=y, clip_value_max=y + 1),
            ops.ApproximateEqual(x=x, y=y, tolerance=0.5),
            ops.NextAfter(x1=x, x2=y) - x > 0,
            ops.Equal(x=[1, 2], y=[1, 2, 3], incompatible_shape_error=False),
            tf.add_n([x * float(i) for i in range(20)] + [y]),
        ],
        normal(7, 11),
        normal(7, 11),
        absolute=1e-4,
    )


def test_a_bound_of_nan_is_no_bound(check):
    def clips(x, y):
        bounds = [(y, y + 1), (-1.0, y), (y, 1.0), (y[0], y[0])]
        return [
            ops.ClipByValue(t=x, clip_value_min=low, clip_value_max=high)
            for low, high in bounds
        ]

    x, y = normal(2, 64)
    x[1::5] = y[::3] = np.nan
    check(clips, x, y, dynamic=False)


def test_truth(check):
    def truths(x, text):
        return [ops.ToBool(input=y) for y in (x, x[1:], x[0], x[0] > 1, text)]

    check(truths, [0.0, 0.0], "", more_calls=[([np.nan], "0"), ([2.0], "a")])


def test_activations_and_gradients(check):
    activations = [
        *(tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.nn.selu),
        *(tf.nn.softplus, tf.nn.softsign, tf.sigmoid, tf.tanh, tf.reciprocal),
        lambda x: tf.sqrt(abs(x)) + tf.rsqrt(abs(x)),
    ]

    def model(x, dy):
        results = [f(x) for f in activations]
        return results + [tf.gradients(y, x, dy)[0] for y in results]

    check(model, uniform(-30, 30, 3, 67), normal(3, 67))


def test_casts(check):
    dtypes = [tf.bool, tf.int8, tf.uint16, tf.int64, tf.float16, tf.float64]
    check(
        lambda x, n: [
            *(tf.cast(y, dtype) for y in (abs(x), n) for dtype in dtypes),
            tf.cast(tf.cast(x, tf.bfloat16), tf.float32),
            tf.cast(ops.Cast(x=x, DstT=tf.bfloat16, Truncate=True), tf.float32),
            tf.bitcast(x, tf.int32),
            tf.bitcast(x, tf.uint8),
            tf.bitcast(n, tf.int64),
        ],
        uniform(-100, 100, 77),
        integers(-1000, 1000, 41, 2),
        tolerance=0,
    )


def test_casts_of_floats_that_do_not_fit(check):
    def graph(x):
        return [
            tf.cast(y, dtype)
            for y in (x, tf.cast(x, tf.bfloat16), tf.cast(x / 4, tf.float64))
            for dtype in (tf.uint8, tf.int8, tf.uint16, tf.int16)
        ]

    # Whole turns of TensorFlow's vector loop saturate, and less than one wraps.
    x = np.float32([-1.5, 256.5, -300, 70000, np.nan, np.inf, -3e10, 127.9])
    check(graph, np.tile(x, 4), more_calls=[(x[:7],)])


@pytest.mark.parametrize(
    ("function", "mentions"),
    [
        (lambda x: 1 // x, ["FloorDiv", "zero"]),
        (lambda x: 2 ** (x - 1), ["Pow", "negative"]),
        (lambda x: tf.add_n([x, x[:1]]), ["AddN", "3 and 1"]),
    ],
)
def test_refusals(refused, function, mentions):
    refused(function, np.int32([1, 0, 2]), mentions=mentions, dynamic=True)
