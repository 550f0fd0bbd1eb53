"""Trains the demo's network, and writes digits.pb and image.npy beside this file."""

from pathlib import Path

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits

HERE = Path(__file__).parent
SIDE = 8
DARKEST = 16
HELD_OUT = 360


def build() -> keras.Model:
    """Maps grey levels from 0 to DARKEST to the probability of each digit."""
    return keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 1)),
            layers.Rescaling(1 / DARKEST),
            layers.Conv2D(16, 3, padding="same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Conv2D(32, 3, padding="same", activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dropout(0.3),
            layers.Dense(48, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )


def freeze(model: keras.Model) -> tf.compat.v1.GraphDef:
    """The graph from `images` to `digit` and `probabilities`, with constant weights."""
    weights = [
        [variable.numpy() for variable in group]
        for group in (model.trainable_variables, model.non_trainable_variables)
    ]
    with tf.Graph().as_default() as graph:
        images = tf.compat.v1.placeholder(tf.uint8, (None, SIDE, SIDE), "images")
        constants = tf.nest.map_structure(tf.constant, weights)
        pixels = tf.expand_dims(tf.cast(images, tf.float32), -1)
        probabilities, _ = model.stateless_call(*constants, pixels, training=False)
        tf.identity(probabilities, "probabilities")
        tf.argmax(probabilities, axis=1, name="digit")
    return tf.compat.v1.graph_util.extract_sub_graph(
        graph.as_graph_def(), ["digit", "probabilities"]
    )


def main() -> None:
    keras.utils.set_random_seed(0)
    data = load_digits()
    images: npt.NDArray[np.uint8] = data.images.astype(np.uint8)
    train, test = slice(-HELD_OUT), slice(-HELD_OUT, None)

    model = build()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(images[train, ..., None], data.target[train], epochs=30, verbose=0)
    _, accuracy = model.evaluate(images[test, ..., None], data.target[test], verbose=0)
    print(f"Accuracy on {HELD_OUT} held-out images: {accuracy:.1%}")

    (HERE / "digits.pb").write_bytes(freeze(model).SerializeToString())
    np.save(HERE / "image.npy", images[test][:1])
    print(f"image.npy is the first of them, a {data.target[test][0]}")


if __name__ == "__main__":
    main()
