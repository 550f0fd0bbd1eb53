"""Candidate samplers, which draw TensorFlow's very classes for a seed."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal


@pytest.mark.parametrize("classes", [16, 1000])
def test_samplers(check, classes):
    counts = np.random.randint(1, 99, classes - 2).tolist()

    def graph(labels):
        results = [tf.random.all_candidate_sampler(labels, 2, classes, True)]
        for unique in (False, True):
            common = labels, 2, 11, unique, classes
            results += [
                tf.random.uniform_candidate_sampler(*common, seed=1),
                tf.random.log_uniform_candidate_sampler(*common, seed=2),
                tf.random.fixed_unigram_candidate_sampler(
                    *common, "", 0.75, num_reserved_ids=2, unigrams=counts, seed=3
                ),
            ]
        return results

    labels = integers(0, classes, 5, 2, dtype=np.int64)
    check(graph, labels, more_calls=[(labels[::-1],), (labels[:0],)])


def test_sampled_losses_and_their_gradients(check):
    def graph(weights, biases, labels, x):
        tf.set_random_seed(1)
        losses = [
            function(weights, biases, labels, x, 8, 20, remove_accidental_hits=True)
            for function in (tf.nn.nce_loss, tf.nn.sampled_softmax_loss)
        ]
        return [losses, *map(tf.convert_to_tensor, tf.gradients(losses, [weights, x]))]

    labels = integers(0, 20, 9, 1, dtype=np.int64)
    check(graph, normal(20, 4), normal(20), labels, normal(9, 4))


def test_impossible_draws(refused):
    def draw(count):
        return lambda x: tf.random.uniform_candidate_sampler(x, 1, count, True, 4)

    refused(draw(5), np.int64([[0]]), mentions="5 distinct classes out of 4")
    refused(draw(2), np.int64([[4]]), mentions="true class")
