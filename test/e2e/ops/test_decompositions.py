"""Factors, inverses, solutions, determinants and eigenvalues of matrices."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal

ops = tf.raw_ops
both_widths = pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-11)]
)

# Around the leaves, the vectors and the blocks of the recursion.
ORDERS = [0, 1, 2, 8, 9, 16, 33, 70, 530]


def well_conditioned(count, n, dtype=np.float32):
    """With singular values from 1/2 to 2, and no preferred pivots."""
    q = np.linalg.qr(normal(count, n, n, dtype=np.float64))[0]
    return (q * 2 ** np.linspace(-1, 1, n)).astype(dtype)


def systems(dtype):
    sizes = [(3, 5, 2), (0, 4, 1), (2, 4, 0), (40, 20, 1)]
    sizes += [(2, n, 19) for n in ORDERS]
    return [
        (well_conditioned(count, n, dtype), normal(count, n, columns, dtype=dtype))
        for count, n, columns in sizes
    ]


@both_widths
def test_elimination(check, dtype, tolerance):
    def graph(a, b):
        return [
            *(tf.linalg.inv(a), tf.linalg.inv(a, adjoint=True)),
            *(tf.linalg.solve(a, b), tf.linalg.solve(a, b, adjoint=True)),
            *(tf.linalg.det(a), *tf.linalg.slogdet(a)),
        ]

    first, *more = systems(dtype)
    check(graph, *first, more_calls=more, tolerance=tolerance, threads=(1, 2))


@both_widths
def test_triangles(check, dtype, tolerance):
    def graph(a, b):
        return [
            tf.linalg.cholesky(a),
            *(
                tf.linalg.triangular_solve(a, b, lower, adjoint)
                for lower in (True, False)
                for adjoint in (False, True)
            ),
        ]

    # The triangles differ, so reading the wrong one shows.
    first, *more = [
        (a @ a.swapaxes(1, 2) + np.triu(a, 1) / 4, b) for a, b in systems(dtype)
    ]
    check(graph, *first, more_calls=more, tolerance=tolerance, threads=(1, 2))


@both_widths
def test_qr(check, dtype, tolerance):
    def graph(a):
        return [*tf.linalg.qr(a), *tf.linalg.qr(a, full_matrices=True)]

    shapes = [(2, 3, 7), (1, 1, 1), (0, 2, 2), (2, 0, 3), (30, 41, 20)]
    more = [(normal(*shape, dtype=dtype),) for shape in shapes]
    more += [(np.eye(4, dtype=dtype)[None],), (well_conditioned(1, 70, dtype),)]
    first = normal(3, 6, 4, dtype=dtype)
    check(graph, first, more_calls=more, tolerance=tolerance, threads=(1, 2))


@both_widths
def test_singular_values_and_eigenvalues(check, dtype, tolerance):
    def graph(a, unit):
        order = tf.reduce_min(tf.shape(a)[1:])
        square = a[:, :order, :order] * unit
        return [
            tf.linalg.svd(a * unit, compute_uv=False) / unit,
            tf.linalg.svd(a, full_matrices=True)[0],
            tf.linalg.eigvalsh(square) / unit,
            tf.linalg.eigh(square)[0] / unit,
        ]

    shapes = [(2, 3, 7), (1, 1, 1), (0, 2, 2), (2, 0, 3), (2, 1, 5), (30, 41, 20)]
    matrices = [normal(*shape) for shape in shapes]
    steps = np.arange(21)
    matrices += [
        well_conditioned(1, 130),
        np.zeros((1, 3, 3)),
        np.ones((1, 40, 33)),
        [np.eye(21), np.eye(21, k=-1), np.diag(abs(steps - 10)) + np.eye(21, k=-1)],
        normal(2, 21, 21) * 0.01**steps * 0.01 ** steps[:, None],
    ]
    more = [(np.asarray(a, dtype), dtype(1)) for a in matrices]
    first = normal(3, 6, 4, dtype=dtype)
    more += [(first, dtype(1e30)), (first, dtype(1e-30))]
    check(graph, first, dtype(1), more_calls=more, tolerance=tolerance, threads=(1, 2))


def test_singular_values_of_matrices_that_are_not_finite(check):
    a = np.float32([[[1, x], [2, 3]] for x in (np.nan, 4, np.inf)])
    check(lambda a: tf.linalg.svd(a, compute_uv=False), a, dynamic=False)


def test_eigenvalues_of_a_matrix_that_is_not_finite(refused):
    a = np.float32([np.eye(2), [[1, 0], [np.nan, 4]]])
    refused(tf.linalg.eigvalsh, a, mentions=["matrix 1", "not finite"])


@pytest.mark.parametrize("function", [tf.linalg.svd, tf.linalg.eigh])
def test_vectors_are_refused(refused, function):
    refused(function, normal(3, 3), mentions="only the values", when="compile")


def test_triangular_solve_broadcasts(check):
    a = normal(3, 1, 4, 4) + 5 * np.eye(4, dtype=np.float32)
    more = [(a[:1], normal(1, 4, 2)), (a.reshape(1, 3, 4, 4), normal(1, 4, 1))]
    check(tf.linalg.triangular_solve, a, normal(2, 4, 3), more_calls=more)


def test_half_precision_inverse(check):
    check(tf.linalg.inv, well_conditioned(2, 4, np.float16), tolerance=1e-2)


def test_determinants_of_degenerate_matrices(check):
    a = np.float32(
        [
            [[1, 2], [2, 4]],
            [[0, 0], [0, 0]],
            [[np.nan, 2], [2, 4]],
            [[np.inf, 2], [2, 4]],
            [[0, np.inf], [0, 4]],
            [[0, 2], [np.nan, 4]],
        ]
    )
    check(lambda a: [tf.linalg.det(a), *tf.linalg.slogdet(a)], a)


def test_indefinite_matrix_has_a_factor_of_nans(check):
    # TensorFlow leaves the upper triangle of such a factor unwritten.
    a = np.float32([[[1, 2], [2, 1]], [[4, 0], [0, 4]], [[1, 0], [0, 0]]])
    check(lambda a: tf.linalg.band_part(tf.linalg.cholesky(a), -1, 0), a)


def test_singular_matrix(refused):
    a = np.float32([np.eye(2), [[1, 2], [2, 4]]])
    refused(tf.linalg.inv, a, mentions=["MatrixInverse", "matrix 1", "not invertible"])


def test_matrix_that_is_not_square(refused):
    refused(tf.linalg.det, normal(2, 3), dynamic=True, mentions="square")


def test_right_side_of_another_height(refused):
    refused(tf.linalg.solve, normal(3, 3), normal(4, 1), dynamic=True, mentions="rows")
