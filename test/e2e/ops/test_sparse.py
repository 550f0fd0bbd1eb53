"""Ops on sparse tensors."""

import numpy as np
import tensorflow.compat.v1 as tf

from harness import normal

raw = tf.raw_ops
INDICES = np.int64([[0, 1], [0, 3], [2, 0], [2, 2], [2, 3], [4, 1]])
SHAPE = np.int64([6, 4])
ANY_COUNT = [[None, 2], [None], [2]]
EMPTY = (INDICES[:0], normal(0), SHAPE)


def test_to_dense(check):
    check(
        lambda i, v, shape: [
            tf.sparse_to_dense(i, shape, v, -1.0),
            tf.sparse_to_dense(i[:, 1], shape[1:], 7, 0, validate_indices=False),
            tf.sparse_to_dense(shape[1], shape[:1], True, False),
        ],
        INDICES,
        normal(6),
        SHAPE,
        dynamic=ANY_COUNT,
        more_calls=[EMPTY],
    )


def test_reshape(check):
    check(
        lambda i, shape, new: [
            *raw.SparseReshape(input_indices=i, input_shape=shape, new_shape=new),
            *raw.SparseReshape(input_indices=i, input_shape=shape, new_shape=[-1]),
        ],
        INDICES,
        SHAPE,
        np.int64([2, -1, 3]),
        dynamic=[[None, None], [2], [3]],
        more_calls=[(INDICES[:0], np.int64([0, 4]), np.int64([-1, 2, 2]))],
    )


def test_fill_empty_rows(check):
    def fill(i, v, shape):
        filled = raw.SparseFillEmptyRows(
            indices=i, values=v, dense_shape=shape, default_value=9.0
        )
        gradient = raw.SparseFillEmptyRowsGrad(
            reverse_index_map=filled[3], grad_values=filled[1]
        )
        return [*filled, *gradient]

    more = [EMPTY, (INDICES[[5, 3, 0, 2, 1]], normal(5), SHAPE)]
    check(fill, INDICES, normal(6), SHAPE, more_calls=more)


def test_dense_matmul(check):
    def products(i, v, shape, b):
        return [
            raw.SparseTensorDenseMatMul(
                a_indices=tf.reverse(i, [1]) if adjoint_a else i,
                a_values=v,
                a_shape=tf.reverse(shape, [0]) if adjoint_a else shape,
                b=tf.transpose(b) if adjoint_b else b,
                adjoint_a=adjoint_a,
                adjoint_b=adjoint_b,
            )
            for adjoint_a in (False, True)
            for adjoint_b in (False, True)
        ]

    b = normal(4, 19)
    check(products, INDICES, normal(6), SHAPE, b, more_calls=[(*EMPTY, b)])


def test_refusals(refused):
    def to_dense(i):
        return tf.sparse_to_dense(i, SHAPE, 1.0)

    def reshape(new):
        return raw.SparseReshape(
            input_indices=INDICES, input_shape=SHAPE, new_shape=new
        )

    refused(to_dense, INDICES[[0, 2, 1]], mentions="entry 2")
    refused(to_dense, INDICES + 1, mentions="index 4 is out of range")
    refused(reshape, np.int64([5, -1]), mentions="24 elements")
    refused(reshape, np.int64([-1, -1]), mentions="only one size")
