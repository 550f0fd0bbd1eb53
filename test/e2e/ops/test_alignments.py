"""Connectionist temporal classification, and the edit distance."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal

# -1 pads a row.
LABELS = np.int32([[0, 1, 1, 2], [3, 3, -1, -1], [4] * 4, [2, 0, 2, 4], [1, 1, 1, -1]])
LENGTHS = np.int32([9, 3, 4, 7, 3])


def to_sparse(rows):
    where = tf.where(rows >= 0)
    shape = tf.shape(rows, out_type=tf.int64)
    return tf.SparseTensor(where, tf.gather_nd(rows, where), shape)


def loss(scores, labels, lengths, **options):
    sparse = to_sparse(labels)
    return tf.raw_ops.CTCLoss(
        inputs=scores,
        labels_indices=sparse.indices,
        labels_values=sparse.values,
        sequence_length=lengths,
        **options,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_loss_and_gradient(check, dtype):
    def graph(*inputs):
        return [
            loss(*inputs, preprocess_collapse_repeated=a, ctc_merge_repeated=b)
            for a in (False, True)
            for b in (False, True)
        ]

    scores = normal(9, 5, 5, dtype=dtype)
    check(graph, scores, LABELS, LENGTHS, tolerance=1e-5, threads=(1, 2))


def test_labels_that_are_too_long(check, refused):
    arrays = normal(9, 5, 5), LABELS, np.int32([3, 0, 0, 9, 9])
    check(lambda *x: loss(*x, ignore_longer_outputs_than_inputs=True), *arrays)
    refused(loss, *arrays, mentions="sequence 0 has 4 labels, but only 3 steps")


def test_bad_labels_and_lengths(refused):
    refused(loss, normal(9, 5, 3), LABELS, LENGTHS, mentions="the blank class")
    refused(loss, normal(8, 5, 5), LABELS, LENGTHS, mentions="sequence length")
    refused(loss, normal(9, 5, 5), LABELS - 4, LENGTHS, mentions="has no labels")


def test_greedy_decoder(check):
    def graph(scores, lengths):
        return [
            tf.raw_ops.CTCGreedyDecoder(
                inputs=scores, sequence_length=lengths, merge_repeated=a, blank_index=b
            )
            for a, b in [(True, -1), (False, 0)]
        ]

    ties = integers(0, 2, 9, 5, 3).astype(np.float32)
    check(graph, normal(9, 5, 3), LENGTHS, more_calls=[(ties, LENGTHS - 3)])


def test_edit_distance(check):
    def graph(left, right):
        sides = to_sparse(left), to_sparse(right)
        return [tf.edit_distance(*sides, normalize) for normalize in (False, True)]

    check(graph, integers(-1, 3, 40, 3), integers(-2, 3, 40, 4))
