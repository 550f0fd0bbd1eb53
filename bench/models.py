"""The architectures that are timed, with the shape of input that each is timed on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import keras
import tensorflow as tf
from keras import KerasTensor as Tensor
from keras import applications, layers


@dataclass(frozen=True)
class Architecture:
    input_shape: tuple[int, ...]
    forward: Callable[[Tensor], Tensor]


def perceptron(x: Tensor, hidden: list[int], classes: int) -> Tensor:
    for width in hidden:
        x = layers.Dense(width, activation="relu")(x)
    return layers.Dense(classes, activation="softmax")(x)


def lenet(x: Tensor) -> Tensor:
    for filters in (32, 64):
        x = layers.Conv2D(filters, 3, activation="relu")(x)
        x = layers.MaxPool2D()(x)
    return layers.Dense(10, activation="softmax")(layers.Flatten()(x))


def ds_cnn(x: Tensor) -> Tensor:
    """The depthwise-separable network used for keyword spotting."""
    convolutions = [layers.Conv2D(64, (10, 4), strides=2, padding="same")]
    for _ in range(4):
        convolutions.append(layers.DepthwiseConv2D(3, padding="same"))
        convolutions.append(layers.Conv2D(64, 1))
    for convolution in convolutions:
        x = layers.ReLU()(layers.BatchNormalization()(convolution(x)))
    return layers.Dense(12, activation="softmax")(layers.GlobalAveragePooling2D()(x))


def lstm(x: Tensor) -> Tensor:
    return layers.Dense(10)(layers.LSTM(128)(x))


def gru(x: Tensor) -> Tensor:
    return layers.Dense(10)(layers.GRU(160)(x))


@dataclass
class BasicLSTMCell:
    """A v1 cell, which multiplies the input and the state as one matrix."""

    kernel: tf.Tensor
    bias: tf.Tensor
    output_size: int
    state_size: tuple[int, int]

    def get_initial_state(self, batch_size: tf.Tensor, **_: object) -> object:
        return tuple(tf.zeros([batch_size, size]) for size in self.state_size)

    def __call__(self, x: tf.Tensor, state: tuple[tf.Tensor, tf.Tensor]) -> object:
        gates = tf.concat([x, state[1]], 1) @ self.kernel + self.bias
        update, forget, candidate, output = tf.split(gates, 4, 1)
        c = tf.sigmoid(forget) * state[0] + tf.sigmoid(update) * tf.tanh(candidate)
        h = tf.sigmoid(output) * tf.tanh(c)
        return h, (c, h)


class DynamicRNN(layers.LSTM):  # type: ignore[misc]
    """An LSTM run by v1's `dynamic_rnn`, for as many steps as are not all zero."""

    def call(self, sequences: tf.Tensor, initial_state: None = None) -> tf.Tensor:
        kernel = tf.concat([self.cell.kernel, self.cell.recurrent_kernel], 0)
        bias = tf.convert_to_tensor(self.cell.bias)
        cell = BasicLSTMCell(kernel, bias, self.units, (self.units, self.units))
        used = tf.reduce_any(tf.not_equal(sequences, 0), axis=2)
        lengths = tf.reduce_sum(tf.cast(used, tf.int32), axis=1)
        _, (_, h) = tf.compat.v1.nn.dynamic_rnn(
            cell, sequences, lengths, dtype=tf.float32
        )
        return h


def dynamic_rnn(x: Tensor) -> Tensor:
    return layers.Dense(10)(DynamicRNN(96)(x))


def unet(x: Tensor) -> Tensor:
    def block(x: Tensor, filters: int) -> Tensor:
        for _ in range(2):
            x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        return x

    skips = []
    for filters in (32, 64, 128):
        x = block(x, filters)
        skips.append((x, filters))
        x = layers.MaxPool2D()(x)
    x = block(x, 256)
    for skip, filters in reversed(skips):
        x = layers.Conv2DTranspose(filters, 2, strides=2)(x)
        x = block(layers.Concatenate()([x, skip]), filters)
    return layers.Conv2D(2, 1)(x)


def gelu(x: tf.Tensor) -> tf.Tensor:
    """Keras's own GELU uses Erfc, which not every peer can import."""
    return 0.5 * x * (1 + tf.math.erf(x / 2**0.5))


def transformer(x: Tensor, blocks: int, heads: int) -> Tensor:
    width = x.shape[-1]
    for _ in range(blocks):
        attended = layers.MultiHeadAttention(heads, width // heads)(x, x)
        x = layers.LayerNormalization()(x + attended)
        expanded = layers.Dense(4 * width, activation=gelu)(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(expanded))
    return x


def imagenet(application: Callable[..., keras.Model]) -> Architecture:
    """A Keras application up to its logits."""
    image = (224, 224, 3)

    def forward(x: Tensor) -> Tensor:
        return application(
            input_tensor=x, input_shape=image, weights=None, classifier_activation=None
        ).output

    return Architecture((1, *image), forward)


MODELS = {
    "mlp_tiny": Architecture(
        (1, 64), partial(perceptron, hidden=[128, 128], classes=10)
    ),
    "mlp_wide": Architecture(
        (64, 1024), partial(perceptron, hidden=[1024, 1024, 1024], classes=100)
    ),
    "matmul_1000": Architecture((1000, 1000), lambda x: keras.ops.matmul(x, x)),
    "lenet": Architecture((1, 28, 28, 1), lenet),
    "ds_cnn": Architecture((1, 49, 10, 1), ds_cnn),
    "lstm": Architecture((1, 64, 32), lstm),
    "gru": Architecture((1, 100, 40), gru),
    "dynamic_rnn": Architecture((1, 80, 48), dynamic_rnn),
    "mobilenet_v2": imagenet(applications.MobileNetV2),
    "efficientnet_b0": imagenet(applications.EfficientNetB0),
    "resnet50": imagenet(applications.ResNet50),
    "unet": Architecture((1, 128, 128, 3), unet),
    "bert_mini": Architecture((1, 128, 256), partial(transformer, blocks=4, heads=4)),
}
