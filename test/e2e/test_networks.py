"""Small networks as Keras writes them, frozen, with a static and a dynamic batch."""

import keras
import pytest
import tensorflow.compat.v1 as tf
from keras import layers

from harness import normal, uniform


def normalized(layer, x, activation=None):
    return layers.Activation(activation)(layers.BatchNormalization()(layer(x)))


def perceptron(x):
    for width, activation in [(50, "relu"), (33, "tanh"), (17, "elu"), (10, "softmax")]:
        x = layers.Dense(width, activation)(x)
    return x


def residual_network(x):
    x = layers.ZeroPadding2D(2)(x)
    x = normalized(layers.Conv2D(12, 5, strides=2), x, "relu")
    x = layers.MaxPool2D(3, strides=2, padding="same")(x)
    for filters, stride in [(12, 1), (20, 2)]:
        y = normalized(layers.Conv2D(filters, 3, stride, "same"), x, "relu")
        y = normalized(layers.Conv2D(filters, 3, 1, "same"), y)
        if stride > 1:
            x = normalized(layers.Conv2D(filters, 1, stride), x)
        x = layers.ReLU()(x + y)
    return layers.Dense(7)(layers.Flatten()(x))


def inverted_bottleneck(x):
    y = normalized(layers.Conv2D(36, 1, use_bias=False), x, "relu6")
    y = normalized(layers.DepthwiseConv2D(5, padding="same"), y, "swish")
    gate = layers.Reshape((1, 1, 36))(layers.GlobalAveragePooling2D()(y))
    gate = layers.Conv2D(9, 1, activation="swish")(gate)
    gate = layers.Conv2D(36, 1, activation="sigmoid")(gate)
    return x + normalized(layers.Conv2D(x.shape[-1], 1), y * gate)


def unet(x):
    def conv(x, filters):
        return layers.Conv2D(filters, 3, padding="same", activation="relu")(x)

    top = conv(x, 6)
    middle = conv(layers.MaxPool2D()(top), 12)
    x = conv(layers.AveragePooling2D(2)(middle), 24)
    x = conv(layers.Concatenate()([layers.Conv2DTranspose(12, 2, 2)(x), middle]), 12)
    x = layers.UpSampling2D(interpolation="bilinear")(x)
    return layers.Conv2D(2, 1)(layers.Concatenate()([x, top]))


def transformer_encoder(x):
    attended = layers.MultiHeadAttention(num_heads=3, key_dim=8)(x, x)
    x = layers.LayerNormalization()(x + attended)
    expanded = layers.Dense(50, activation="gelu")(x)
    return layers.LayerNormalization()(x + layers.Dense(x.shape[-1])(expanded))


def random_value(variable):
    """Keras starts biases at 0 and scales at 1, which would hide their misuse."""
    if variable.name in ("gamma", "moving_variance"):
        return uniform(0.5, 1.5, *variable.shape)
    if variable.name in ("bias", "beta", "moving_mean"):
        return 0.3 * normal(*variable.shape)
    return variable.numpy()


@pytest.mark.parametrize(
    ("network", "shape"),
    [
        (perceptron, (21,)),
        (residual_network, (33, 29, 3)),
        (inverted_bottleneck, (11, 13, 6)),
        (unet, (12, 20, 3)),
        (transformer_encoder, (13, 24)),
    ],
)
def test_network(check, network, shape):
    keras.utils.set_random_seed(0)
    source = keras.Input(shape)
    model = keras.Model(source, network(source))
    weights = [
        [random_value(variable) for variable in group]
        for group in (model.trainable_variables, model.non_trainable_variables)
    ]

    def frozen(x):
        constants = tf.nest.map_structure(tf.constant, weights)
        return model.stateless_call(*constants, x, training=False)[0]

    check(
        frozen,
        normal(2, *shape),
        dynamic="batch",
        more_calls=[[normal(batch, *shape)] for batch in (1, 19, 3)],
        tolerance=1e-4,
        threads=(1, 2),
    )
