"""Matrix products and Einstein summation."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal

ops = tf.raw_ops


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32])
def test_matmul(check, dtype):
    def products(a, b):
        return [
            tf.matmul(a, b),
            tf.matmul(a, a, transpose_a=True),
            tf.matmul(b, b, transpose_b=True),
            tf.matmul(b, a, transpose_a=True, transpose_b=True),
        ]

    def operands(m, k, n):
        return integers(-4, 5, m, k, dtype=dtype), integers(-4, 5, k, n, dtype=dtype)

    more = [operands(1, 1, 1), operands(3, 0, 4), operands(0, 2, 4)]
    check(products, *operands(7, 19, 21), more_calls=more)


def test_batches_broadcast(check):
    def products(a, b, c):
        return [
            ops.BatchMatMulV2(x=a, y=b),
            ops.BatchMatMulV2(x=b, y=a, adj_x=True, adj_y=True),
            ops.BatchMatMulV2(x=a, y=c),
            ops.BatchMatMul(x=a, y=a, adj_y=True),
        ]

    more = [(normal(1, 2, 3, 4), normal(2, 4, 2), normal(4, 1))]
    check(products, normal(2, 1, 5, 7), normal(3, 7, 6), normal(7, 9), more_calls=more)


def test_bytes_are_multiplied_as_int32(check):
    check(
        lambda a, b: ops.BatchMatMulV3(x=a, y=b, Tout=tf.int32),
        integers(-128, 128, 2, 5, 30, dtype=np.int8),
        integers(-128, 128, 2, 30, 3, dtype=np.int8),
    )


def test_adjoints_conjugate(check):
    def products(re, im):
        z = tf.complex(re, im)
        product = ops.BatchMatMulV2(x=z, y=z, adj_x=True)
        return [tf.real(product), tf.imag(product)]

    check(products, normal(2, 5, 3), normal(2, 5, 3))


def test_einsum(check):
    def sums(a, b):
        unary = ["iij->j", "iij->ji", "ijk->kij", "ijk->", "i...->...", "ijk->kk"]
        binary = ["bij,jk->bik", "...j,jk->k...", "iij,jk->ik", "abc,de->ae"]
        binary += ["abc,cd->", "abc,cd->dda"]
        return [
            *(ops.Einsum(inputs=[a], equation=text) for text in unary),
            *(ops.Einsum(inputs=[a, b], equation=text) for text in binary),
            ops.Einsum(inputs=[a[:1], a], equation="...ij,...kj->...ik"),
        ]

    check(sums, normal(4, 4, 5), normal(5, 6), tolerance=1e-4)


def test_inner_sizes_must_agree(refused):
    refused(tf.matmul, normal(2, 3), normal(4, 5), dynamic=True, mentions=["3", "4"])


def test_the_first_batch_matmul_does_not_broadcast(refused):
    refused(
        lambda a, b: ops.BatchMatMul(x=a, y=b),
        normal(1, 2, 3),
        normal(4, 3, 2),
        dynamic=True,
        mentions="batch",
    )
