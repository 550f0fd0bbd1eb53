"""Elementary and special functions, against TensorFlow's float64 kernels."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal, uniform

ops = tf.raw_ops
FLOAT32 = np.finfo(np.float32)
ELEMENTARY = [
    *(tf.expm1, tf.log1p, tf.sin, tf.cos, tf.tan, tf.asin, tf.acos, tf.atan),
    *(tf.sinh, tf.cosh, tf.asinh, tf.acosh, tf.atanh, tf.nn.softplus),
]
SPECIAL = np.float32([0, 0.5, 1, 2, 3, 2.5, 1e30, 1e-30, np.inf, np.nan])


def signed(*magnitudes):
    values = np.concatenate(magnitudes)
    return np.concatenate([values, -values]).astype(np.float32)


def check_rounded(check, functions, *arrays, tolerance=1e-6, absolute=FLOAT32.tiny):
    """Eigen's own float32 forms are too rough at the ends to be the oracle."""

    def exact(*inputs):
        wide = [tf.cast(x, tf.float64) for x in inputs]
        return [tf.cast(f(*wide), tf.float32) for f in functions]

    return check(
        lambda *inputs: [f(*inputs) for f in functions],
        *arrays,
        reference=exact,
        dynamic=False,
        tolerance=tolerance,
        absolute=absolute,
    )


def test_relative_error_is_small_everywhere(check):
    x = signed(
        SPECIAL,
        [88.7, 89.4, 89.5, FLOAT32.max],
        1 + np.arange(-50, 50) * FLOAT32.eps,
        np.arange(40_000) * (np.pi / 2),
        np.linspace(0, 12, 20_001),
        np.geomspace(1e-37, 1e38, 10_001),
    )
    check_rounded(check, ELEMENTARY, x)


def test_odd_functions_keep_the_sign_of_zero(check):
    odd = [tf.expm1, tf.log1p, tf.sin, tf.tan, tf.asin, tf.atan, tf.sinh, tf.atanh]
    x = signed(np.zeros(40))
    for result in check_rounded(check, odd, x):
        np.testing.assert_array_equal(np.signbit(result), np.signbit(x))


def test_two_arguments(check):
    x = signed(SPECIAL, np.geomspace(1e-20, 1e20, 200), uniform(0.9, 1.1, 50))
    y = signed(SPECIAL, uniform(0, 4, 100), uniform(0, 900, 50))
    check_rounded(check, [tf.pow, tf.atan2], x[:, None], y)


def test_gamma_functions(check):
    x = signed(SPECIAL[:-2], np.linspace(0, 30, 3001), np.geomspace(1e-30, 1e30, 500))
    check_rounded(check, [tf.lgamma, tf.digamma], x, absolute=1e-12)


def test_inverse_error_functions(check):
    x = signed([0, 1, 2], np.geomspace(1e-6, 1, 999), 1 - np.geomspace(1e-7, 1, 999))
    check_rounded(check, [tf.math.erfinv, tf.math.ndtri], x, absolute=1e-7)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_widths(check, dtype):
    functions = [tf.expm1, tf.log1p, tf.sin, tf.cos, tf.lgamma, tf.digamma]
    if dtype is np.float64:
        functions = [*ELEMENTARY, tf.lgamma, tf.digamma, tf.math.erfinv, tf.math.ndtri]
    x = np.concatenate([normal(300) * 3, uniform(-1, 1, 300)]).astype(dtype)
    check(lambda x: [f(x) for f in functions], x, dynamic=False)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_series(check, dtype):
    def functions(a, x):
        bessel = [ops.BesselI0, ops.BesselI0e, ops.BesselI1, ops.BesselI1e]
        a, x = a + 0 * tf.sign(x), x + 0 * tf.sign(a)
        share = tf.abs(x) / (1 + tf.abs(x))
        return [
            *(tf.igamma(a, x), tf.igammac(a, x), tf.zeta(a, x)),
            tf.polygamma(tf.minimum(a, 9), tf.floor(tf.abs(x) * 4) / 4),
            *(tf.betainc(a, tf.reverse(a, [0]), y) for y in (x, share)),
            *(f(x=x[0]) for f in bessel),
        ]

    def exact(*inputs):
        results = functions(*(tf.cast(x, tf.float64) for x in inputs))
        return [tf.cast(y, dtype) for y in results]

    a = np.array([-1, 0, 0.01, 0.5, 1, 2, 3, 4.5, 30, np.nan], dtype)
    x = np.array(
        [-30.25, -2, -0.25, 0, 1e-3, 0.5, 1, 5.5, 8.9, 9, 18.9, 19, 35, 80, np.nan],
        dtype,
    )
    tolerance = 1e-6 if dtype is np.float32 else 1e-11
    check(functions, a[:, None], x, reference=exact, dynamic=False, tolerance=tolerance)


def test_series_at_extreme_arguments(check):
    def functions(a, x):
        return [f(a, x) for f in (tf.igamma, tf.zeta, tf.polygamma)] + [
            tf.betainc(a, tf.ones_like(a) * 2, x)
        ]

    values = [np.nan, np.inf, -np.inf, -2.5, -1, 0, 1e-20, 1e-12, 0.5, 1, 3]
    a, x = np.float64(np.meshgrid(values, values))
    check(functions, a, x, dynamic=False, tolerance=1e-10)


def test_gradients_where_the_slope_is_not_finite(check):
    def gradients(x, dy):
        functions = (tf.sqrt, tf.rsqrt, tf.reciprocal, tf.nn.selu)
        return [tf.gradients(f(x), x, grad_ys=dy) for f in functions]

    x, dy = np.float32(np.meshgrid([0, -1, np.nan, 1e-30, 4], [0, -0.0, 2]))
    check(gradients, x, dy, dynamic=False)
