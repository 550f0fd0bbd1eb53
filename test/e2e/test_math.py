"""The vectorised transcendental functions, over the whole range of their dtypes."""

import numpy as np
import tensorflow.compat.v1 as tf

FUNCTIONS = [tf.exp, tf.tanh, tf.math.erf, tf.math.erfc, tf.sigmoid, tf.log]
FLOAT32 = np.finfo(np.float32)

# About 16 units in the last place, shared by TensorFlow's approximations and firn's.
TOLERANCE = 2e-6


def arguments():
    """No subnormal numbers, which TensorFlow reads as 0."""
    magnitudes = np.concatenate(
        [
            [0, np.inf, np.nan, FLOAT32.tiny, FLOAT32.eps, FLOAT32.max],
            # Either side of where exp overflows, and where it leaves the normal range.
            [88.72, 88.73, 87.33, 87.34],
            1 + np.arange(-50, 50) * FLOAT32.eps,
            np.linspace(0, 12, 50_001),
            np.linspace(12, 110, 10_001),
            np.geomspace(1e-37, 1e38, 10_001),
        ]
    )
    return np.concatenate([magnitudes, -magnitudes]).astype(np.float32)


def test_relative_error_is_small_everywhere(check, cpu):
    check(
        lambda x: [function(x) for function in FUNCTIONS],
        arguments(),
        # Shorter than any vector, so that the remainder's code meets these too.
        more_calls=[[np.float32([np.nan, np.inf, -np.inf])]],
        tolerance=TOLERANCE,
        # TensorFlow flushes subnormal results to 0.
        absolute=FLOAT32.tiny,
        flags=["--cpu", cpu],
    )


def test_exact_values_and_signed_zeros(check, cpu):
    x = np.tile(np.float32([0.0, -0.0, np.inf, -np.inf]), 9)
    results = check(
        lambda x: [function(x) for function in FUNCTIONS],
        x,
        dynamic=False,
        tolerance=0,
        flags=["--cpu", cpu],
    )
    for odd in (tf.tanh, tf.math.erf):
        result = results[FUNCTIONS.index(odd)]
        np.testing.assert_array_equal(np.signbit(result), np.signbit(x))


def test_float64_keeps_its_digits_everywhere(check, cpu):
    float64 = np.finfo(np.float64)
    magnitudes = np.concatenate(
        [
            [0, np.inf, np.nan, float64.tiny, float64.max, 708.39, 709.78, 709.79, 746],
            1 + np.arange(-50, 50) * float64.eps,
            np.linspace(0, 25, 20_001),
            np.linspace(25, 708, 5_001),
            np.geomspace(1e-300, 1e300, 5_001),
        ]
    )
    x = np.concatenate([magnitudes, -magnitudes])
    functions = {tf.exp: np.exp, tf.log: np.log, tf.tanh: np.tanh}
    functions |= {tf.math.expm1: np.expm1, tf.math.log1p: np.log1p}
    functions |= {tf.sinh: np.sinh, tf.cosh: np.cosh, tf.asinh: np.arcsinh}
    functions |= {tf.acosh: np.arccosh, tf.atanh: np.arctanh}
    results = check(
        lambda x: [function(x) for function in functions],
        x,
        absolute=float64.tiny,
        flags=["--cpu", cpu],
    )
    for result, function in zip(results, functions.values(), strict=True):
        with np.errstate(all="ignore"):
            exact = function(x.astype(np.longdouble)).astype(np.float64)
        np.testing.assert_allclose(result, exact, 1e-15, float64.tiny)
        zeros = exact == 0
        assert (np.signbit(result[zeros]) == np.signbit(exact[zeros])).all()


def test_float64_is_not_computed_in_float32(check):
    """No infinities: TensorFlow's float64 erf gives NaN for them."""
    check(
        lambda x: [function(x) for function in FUNCTIONS],
        np.concatenate([np.linspace(-20, 20, 1001), [np.nan, -700, 700]]),
        absolute=np.finfo(np.float64).tiny,
    )
