"""Architectures unlike those of models.py, to see how far tuning carries."""

import keras
from keras import KerasTensor as Tensor
from keras import layers

from bench.models import Architecture, gelu, imagenet


def normed(x: Tensor, filters: int, taps: int, stride: int = 1) -> Tensor:
    x = layers.Conv2D(filters, taps, stride, "same", use_bias=False)(x)
    return layers.Activation("swish")(layers.BatchNormalization()(x))


def wave_net(x: Tensor) -> Tensor:
    """A stack of gated, dilated 1-D convolutions over a second of sound."""
    x = layers.Conv1D(48, 9, strides=4, padding="same", activation="relu")(x)
    for dilation in (1, 2, 4, 8, 16, 32):
        value, gate = (
            layers.Conv1D(
                48, 3, padding="causal", dilation_rate=dilation, activation=f
            )(x)
            for f in ("tanh", "sigmoid")
        )
        x = x + layers.Conv1D(48, 1)(value * gate)
    return layers.Dense(30)(layers.GlobalAveragePooling1D()(x))


def super_resolution(x: Tensor) -> Tensor:
    """FSRCNN: narrow layers, and a transposed convolution that triples the image."""
    for filters, taps in [(56, 5), (12, 1), *[(12, 3)] * 4, (56, 1)]:
        x = layers.Conv2D(filters, taps, padding="same")(x)
        x = layers.LeakyReLU(0.2)(x)
    return layers.Conv2DTranspose(3, 9, strides=3, padding="same")(x)


def small_batch(x: Tensor) -> Tensor:
    """ResNet-20, for a batch of small images."""
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(x)
    for filters in (16, 32, 64):
        for block in range(3):
            stride = 2 if block == 0 and filters > 16 else 1
            y = layers.Conv2D(filters, 3, stride, "same")(x)
            y = layers.ReLU()(layers.BatchNormalization()(y))
            y = layers.BatchNormalization()(layers.Conv2D(filters, 3, 1, "same")(y))
            shortcut = layers.Conv2D(filters, 1, stride)(x) if stride > 1 else x
            x = layers.ReLU()(shortcut + y)
    return layers.Dense(10)(layers.GlobalAveragePooling2D()(x))


def vision_transformer(x: Tensor) -> Tensor:
    """Half the depth of ViT-Tiny, with a class token: 197 tokens of 192."""
    patches = layers.Reshape((-1, 192))(layers.Conv2D(192, 16, strides=16)(x))
    x = layers.Concatenate(axis=1)([keras.ops.mean(patches, 1, True), patches])
    for _ in range(6):
        y = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(3, 64)(y, y)
        y = layers.Dense(768, activation=gelu)(layers.LayerNormalization()(x))
        x = x + layers.Dense(192)(y)
    return layers.Dense(1000)(layers.LayerNormalization()(x)[:, 0])


def detector(x: Tensor) -> Tensor:
    """In the manner of YOLO: split stages, pyramid pooling and three heads."""

    def stage(x: Tensor, filters: int, blocks: int) -> Tensor:
        parts = [normed(x, filters // 2, 1) for _ in range(2)]
        for _ in range(blocks):
            parts[0] += normed(normed(parts[0], filters // 2, 1), filters // 2, 3)
        return normed(layers.Concatenate()(parts), filters, 1)

    x, levels = normed(x, 16, 6, stride=2), []
    for filters, blocks in [(32, 1), (64, 2), (128, 3), (256, 1)]:
        x = stage(normed(x, filters, 3, stride=2), filters, blocks)
        levels.append(x)
    pools = [normed(x, 128, 1)]
    for _ in range(3):
        pools.append(layers.MaxPool2D(5, 1, "same")(pools[-1]))
    heads = [normed(layers.Concatenate()(pools), 256, 1)]
    for level, filters in [(levels[2], 128), (levels[1], 64)]:
        above = layers.UpSampling2D()(normed(heads[-1], filters, 1))
        heads.append(stage(layers.Concatenate()([above, level]), filters, 1))
    boxes = [layers.Conv2D(255, 1, activation="sigmoid")(head) for head in heads]
    return layers.Concatenate(axis=1)([layers.Reshape((-1, 85))(b) for b in boxes])


FURTHER_MODELS = {
    "wave_net": Architecture((1, 16000, 1), wave_net),
    "super_resolution": Architecture((1, 90, 160, 3), super_resolution),
    "densenet121": imagenet(keras.applications.DenseNet121),
    "small_batch": Architecture((8, 32, 32, 3), small_batch),
    "vision_transformer": Architecture((1, 224, 224, 3), vision_transformer),
    "detector": Architecture((1, 320, 320, 3), detector),
}
