"""Complex numbers: their parts, their arithmetic, and the ops that move them."""

import itertools
import platform

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import build_graph, compile_graph, normal

both_widths = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


def complex_normal(*shape, dtype=np.complex64):
    return normal(*shape, 2, dtype=np.float64).view(complex)[..., 0].astype(dtype)


@both_widths
def test_parts(check, dtype):
    def graph(z, x):
        return [
            tf.complex(x, tf.real(z)),
            tf.imag(z),
            tf.conj(z),
            tf.angle(z),
            tf.abs(z),
            tf.transpose(z, conjugate=True),
        ]

    z = complex_normal(5, 37, dtype=dtype)
    z[0, :8] = [0, -1, 1j, -1j, 3e30 + 4e30j, 3e-30j, np.inf, complex(np.nan, np.inf)]
    check(graph, z, normal(37, dtype=z.real.dtype))


@both_widths
def test_arithmetic(check, dtype):
    def graph(a, b):
        return [
            *(a + b, a - b, a * b, a / b, -a, a * (2 - 3j), tf.square(a)),
            *(tf.add_n([a, a, a]), tf.reciprocal(a), tf.squared_difference(a, b)),
            *(tf.exp(a), tf.log(a), tf.sqrt(a), tf.rsqrt(a), tf.sign(a)),
            *(tf.equal(a, a[0]), tf.not_equal(a, tf.conj(a))),
            tf.where_v2(tf.real(a) > 0, a, b),
            tf.where(a - tf.cast(tf.real(a), dtype)),
        ]

    a, b = complex_normal(3, 41, dtype=dtype), complex_normal(41, dtype=dtype)
    a[0, :3] = [-4, 4, 2j]
    check(graph, a, b)


@both_widths
def test_trigonometry_and_gradients(check, dtype):
    def graph(z):
        ys = [f(z) for f in (tf.tanh, tf.sigmoid, tf.sqrt, tf.rsqrt, tf.reciprocal)]
        others = [f(z) for f in (tf.sin, tf.cos, tf.tan, tf.sinh, tf.cosh)]
        return [ys, others, [tf.gradients(y, z, grad_ys=z) for y in ys]]

    check(graph, complex_normal(70, dtype=dtype) / 2, dynamic=False)


def test_short_ends_of_rows_compile_for_avx512(tmp_path):
    def graph(a, b):
        return tf.math.multiply_no_nan(a, b)

    arrays = complex_normal(11, 1), complex_normal(11)
    model, entries = build_graph(graph, arrays, {"main": False})
    flags = ["--cpu", "znver4" if platform.machine() == "x86_64" else "generic"]
    assert compile_graph(tmp_path, model, entries, flags).exists()


def test_division_does_not_overflow(check):
    a, b = complex_normal(32) * 1e30, complex_normal(32) * 1e30
    check(lambda a, b: a / b, a, b)


def test_zeros_and_infinities(check):
    def graph(z, finite):
        # One at a time, since TensorFlow's vector code does not follow C.
        some = [
            [finite[i] / z[i], z[i] / z[0], tf.sqrt(z[i]), tf.exp(z[i])]
            for i in (0, 1, 6, 8, 13, 15)
        ]
        others = [f(z) for f in (tf.sinh, tf.cosh, tf.cos, tf.tanh, tf.tan)]
        results = [tf.stack(some), (finite * 0) ** finite, *others]
        return [[tf.real(y), tf.imag(y)] for y in results]

    def pairs(parts):
        return np.float32([*itertools.product(parts, parts)]).view(np.complex64)[:, 0]

    z, finite = pairs([0, np.inf, -np.inf, 2, -3, 100]), pairs([1, 0, -1, 2, 3, -2])
    check(graph, z, finite, dynamic=False)


@both_widths
def test_casts(check, dtype):
    def graph(z, x, n):
        real = [tf.float32, tf.float64, tf.int32, tf.bool]
        return [
            *(tf.cast(z, to) for to in [tf.complex64, tf.complex128, *real]),
            *(tf.cast(x, dtype), tf.cast(n, dtype), tf.cast(tf.shape(z), dtype)),
        ]

    z = 10 * complex_normal(19, dtype=dtype)
    z[0] = 1j
    check(graph, z, normal(19), np.arange(19, dtype=np.int32))


@both_widths
def test_constants_and_moves(check, dtype):
    small, large = complex_normal(3, dtype=dtype), complex_normal(99, 3, dtype=dtype)

    def graph(z):
        return [
            tf.constant(small) * small + 1,
            tf.concat([z, large], 0),
            tf.reduce_sum(tf.constant(large) * large, 1),
            tf.pad(z, [[1, 0], [2, 2]]),
            tf.gather(z, [2, 0]),
            tf.fill([70], dtype(1 + 2j)),
            tf.ones_like(z),
            tf.tile(z[::-1], [2, 3]),
        ]

    check(graph, complex_normal(4, 3, dtype=dtype))


@both_widths
def test_sums_and_products(check, dtype):
    def graph(a, b):
        return [
            tf.reduce_sum(a),
            tf.reduce_sum(a, 1),
            tf.reduce_mean(a, 2),
            tf.cumsum(a, 2),
            tf.reduce_prod(a, [0, 1]),
            tf.matmul(a, b),
            tf.matmul(a, a, adjoint_a=True),
            tf.matmul(a[0], a[1], transpose_b=True),
            tf.einsum("bij,bjk->ik", a, b),
        ]

    check(
        graph,
        complex_normal(2, 5, 19, dtype=dtype),
        complex_normal(2, 19, 7, dtype=dtype),
    )


def test_functions_without_a_complex_form_are_refused(refused):
    refused(tf.atanh, complex_normal(5), mentions=["Atanh", "complex64"])
