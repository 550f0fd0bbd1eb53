"""Keras's preprocessing layers, saved as TensorFlow 2 saves them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from harness import integers, normal
from serving import check_signature

TEXTS = ["The cat sat.", "", "A dog, a CAT & the hat!", "über  alles", "sat sat sat"]
MORE = ["nothing known here", "the the", " "]


def check_layers(folder, function, held, *batches):
    """`held` are the layers, whose tables and weights are saved."""
    first = np.asarray(batches[0])
    # A layer is built by its first call.
    function(tf.constant(first))
    archive = keras.export.ExportArchive()
    for layer in held:
        archive.track(layer)
    dtype = tf.string if first.dtype.kind == "U" else first.dtype
    spec = tf.TensorSpec([None, *first.shape[1:]], dtype, "x")

    def serve(x):
        results = tf.nest.flatten(function(x), expand_composites=True)
        return {f"y{number}": y for number, y in enumerate(results)}

    archive.add_endpoint("serving_default", serve, [spec])
    archive.write_out(str(folder / "saved"), verbose=False)
    check_signature(folder / "saved", *({"x": x} for x in batches))


def check_each(folder, held, *batches):
    check_layers(folder, lambda x: [layer(x) for layer in held], held, *batches)


def test_text_vectorization(tmp_path):
    held = [
        layers.TextVectorization(output_sequence_length=4),
        layers.TextVectorization(ngrams=2, ragged=True),
        layers.TextVectorization(split="character", standardize="lower"),
        layers.TextVectorization(6, output_mode="multi_hot", pad_to_max_tokens=True),
        layers.TextVectorization(output_mode="count", sparse=True),
        layers.TextVectorization(output_mode="tf_idf", ngrams=(1, 3)),
    ]
    for layer in held:
        layer.adapt(TEXTS)
    check_each(tmp_path, held, TEXTS, MORE, [""])


def test_string_lookup(tmp_path):
    file = tmp_path / "words.txt"
    file.write_text("a\nb\nc\n")
    words = ["a", "b", "c"]
    held = [
        layers.StringLookup(vocabulary=words, num_oov_indices=3, mask_token=""),
        layers.StringLookup(vocabulary=str(file)),
        layers.StringLookup(vocabulary=words, output_mode="one_hot"),
        layers.StringLookup(vocabulary=words, output_mode="count"),
        layers.Hashing(7, mask_value=""),
        layers.Hashing(7, salt=[1, 2], output_mode="multi_hot"),
    ]
    inverse = layers.StringLookup(vocabulary=words, invert=True)

    def function(x):
        return [*(layer(x) for layer in held), inverse(held[1](x))]

    batch = [["a", "z", "c"], ["", "b", "yy"]]
    check_layers(tmp_path, function, [*held, inverse], batch, batch[1:])


def test_integer_layers(tmp_path):
    held = [
        layers.IntegerLookup(vocabulary=[7, 3, 5], num_oov_indices=2, mask_token=0),
        layers.IntegerLookup(vocabulary=[7, 3, 5], invert=True),
        layers.IntegerLookup(vocabulary=[1, 2], output_mode="multi_hot", sparse=True),
        layers.Hashing(5),
        layers.CategoryEncoding(9, "count"),
        layers.CategoryEncoding(9, "one_hot"),
    ]
    check_each(tmp_path, held, *(integers(0, 9, n, 4, dtype=np.int64) for n in (6, 1)))


@pytest.mark.parametrize("mode", ["int", "one_hot"])
def test_hashed_crossing(tmp_path, mode):
    buckets = layers.Discretization([-1.0, 0.0, 1.0])
    crossing = layers.HashedCrossing(13, mode)

    def function(x):
        ids = tf.cast(buckets(x), tf.int64)
        return crossing((ids[:, 0], tf.as_string(ids[:, 1])))

    check_layers(tmp_path, function, [buckets, crossing], normal(9, 2), normal(1, 2))
