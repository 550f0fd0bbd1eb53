"""A typical op of each family of rules, sized by the number of elements it handles."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from bench.case import Array

raw = tf.raw_ops
rng = np.random.default_rng(0)


@dataclass(frozen=True)
class Workload:
    """A graph of one fed tensor. Its other operands are constants."""

    build: Callable[[Any], Any]
    input: Array


def odd(size: float) -> int:
    return int(size) | 1


def normal(*shape: int) -> Array:
    return rng.standard_normal(shape, np.float32)


def below(limit: int, *shape: int) -> Array:
    return rng.integers(0, limit, shape, np.int32)


def vector(build: Callable[[Any], Any]) -> Callable[[int], Workload]:
    return lambda n: Workload(build, normal(odd(n)))


def matrix(build: Callable[[Any], Any]) -> Callable[[int], Workload]:
    return lambda n: Workload(build, normal(odd(n**0.5), odd(n**0.5) + 2))


def image(build: Callable[[Any], Any], channels: int = 19) -> Callable[[int], Workload]:
    def make(n: int) -> Workload:
        side = odd((n / channels) ** 0.5)
        return Workload(build, np.abs(normal(1, side, side + 2, channels)) / 4)

    return make


def integers(build: Callable[[Any], Any], limit: int) -> Callable[[int], Workload]:
    return lambda n: Workload(build, below(limit, odd(n)))


def rows_of(x: Any) -> Array:
    """Row numbers of a matrix, at random."""
    return below(x.shape[0], x.shape[0])


def per_channel(x: Any) -> Array:
    return np.abs(normal(x.shape[-1])) + 0.5


def spectrogram(x: Any) -> Any:
    return raw.AudioSpectrogram(input=x[:, None], window_size=401, stride=161)


def suppression(n: int) -> Workload:
    count = odd(n / 5)
    corners = rng.random((count, 2), np.float32)
    boxes = np.hstack([corners, corners + 0.1])
    scores = (rng.permutation(count) / count).astype(np.float32)
    return Workload(lambda x: tf.image.non_max_suppression(boxes, x, 101), scores)


def crops(x: Any) -> Any:
    corners = rng.random((9, 2), np.float32) / 2
    boxes = np.hstack([corners, corners + 0.4])
    size = [odd(x.shape[1] / 3)] * 2
    return tf.image.crop_and_resize(x, boxes, np.zeros(9, np.int32), size)


def inverses(n: int) -> Workload:
    side = min(odd(n**0.5), 129)
    matrices = normal(odd(n / side**2), side, side) / side + np.eye(side, dtype="f")
    return Workload(tf.linalg.inv, matrices)


def quantized_product(n: int) -> Workload:
    side = odd(n**0.5)
    weights = below(256, side, 33).astype(np.uint8)

    def build(x: Any) -> Any:
        a, b = tf.bitcast(x, tf.quint8), tf.bitcast(weights, tf.quint8)
        product = raw.QuantizedMatMul(a=a, b=b, min_a=-1, max_a=3, min_b=-2, max_b=2)
        return tf.bitcast(product[0], tf.int32)

    return Workload(build, below(256, side, side).astype(np.uint8))


def sparse_product(x: Any) -> Any:
    rows = x.shape[0]
    places = np.stack([np.arange(rows), rows_of(x)], 1)
    return tf.sparse.sparse_dense_matmul(
        tf.SparseTensor(places, normal(rows), [rows, rows]), x
    )


def spectra(n: int) -> Workload:
    length = min(odd(n), 1001)
    return Workload(tf.signal.rfft, normal(odd(n / length), length))


def complex_product(x: Any) -> Any:
    z = tf.complex(x, 1 - x)
    return tf.abs(z * z)


def cross_entropy(x: Any) -> Any:
    labels = below(x.shape[1], x.shape[0])
    return raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)[1]


def batch_norm(x: Any) -> Any:
    return tf.nn.fused_batch_norm(x, per_channel(x), per_channel(x))[0]


def convolution_gradient(x: Any) -> Any:
    return tf.nn.conv2d_backprop_filter(x, [3, 3, 19, 19], x, [1, 1, 1, 1], "SAME")


def random_normal(x: Any) -> Any:
    return x + tf.random.stateless_normal(x.shape, tf.cast(x[:2], tf.int32))


def round_trip(x: Any) -> Any:
    return tf.quantization.dequantize(*tf.quantization.quantize(x, -4, 4, tf.quint8))


WINDOW, STRIDE, ONES = [1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1]

# By the family's name in docs/ops.md, and the op.
WORKLOADS: dict[tuple[str, str], Callable[[int], Workload]] = {
    ("Activations", "Elu"): vector(tf.nn.elu),
    ("Activations", "Softmax"): matrix(tf.nn.softmax),
    ("Arithmetic", "AddV2"): matrix(lambda x: x + per_channel(x)),
    ("Arithmetic", "FloorDiv"): integers(lambda x: 1000003 // (x + 1), 1000),
    ("Audio", "AudioSpectrogram"): vector(spectrogram),
    ("Bins", "Bincount"): integers(lambda x: tf.math.bincount(x, minlength=101), 101),
    ("Bits", "BitwiseXor"): integers(lambda x: tf.bitwise.bitwise_xor(x, 77), 1000),
    ("Blocks", "DepthToSpace"): image(lambda x: tf.nn.depth_to_space(x, 3), 27),
    ("Boxes", "NonMaxSuppression"): suppression,
    ("Casts", "Cast"): vector(lambda x: tf.cast(x, tf.float16)),
    ("Colors", "RGBToHSV"): image(tf.image.rgb_to_hsv, 3),
    ("Comparisons", "Greater"): vector(lambda x: x > 0.5),
    ("ComplexNumbers", "ComplexAbs"): vector(complex_product),
    ("Contractions", "MatMul"): matrix(lambda x: x @ normal(x.shape[1], 129)),
    ("Convolutions", "Conv2D"): image(
        lambda x: tf.nn.conv2d(x, normal(3, 3, 19, 33), ONES, "SAME")
    ),
    ("Convolutions", "Conv2DBackpropFilter"): image(convolution_gradient),
    ("Crops", "CropAndResize"): image(crops),
    ("Debugging", "CheckNumerics"): vector(lambda x: -tf.check_numerics(x, "x")),
    ("Decompositions", "MatrixInverse"): inverses,
    ("Diagonals", "MatrixBandPart"): matrix(lambda x: tf.linalg.band_part(x, -1, 0)),
    ("FakeQuantization", "FakeQuantWithMinMaxArgs"): vector(
        tf.quantization.fake_quant_with_min_max_args
    ),
    ("Indexing", "GatherV2"): matrix(lambda x: tf.gather(x, rows_of(x))),
    ("Indexing", "Where"): vector(lambda x: tf.where(x > 1)),
    ("Joins", "ConcatV2"): matrix(lambda x: tf.concat([x, x], 1)),
    ("Losses", "SparseSoftmaxCrossEntropyWithLogits"): matrix(cross_entropy),
    ("Math", "Tanh"): vector(tf.tanh),
    ("Math", "Sin"): vector(tf.sin),
    ("Normalization", "FusedBatchNorm"): image(batch_norm),
    ("Padding", "Pad"): matrix(lambda x: tf.pad(x, [[1, 2], [3, 4]])),
    ("Patches", "ExtractImagePatches"): image(
        lambda x: tf.image.extract_patches(x, WINDOW, STRIDE, ONES, "SAME")
    ),
    ("Pools", "MaxPool"): image(lambda x: tf.nn.max_pool(x, WINDOW, STRIDE, "SAME")),
    ("Quantization", "QuantizeV2"): vector(round_trip),
    ("QuantizedLayers", "QuantizedMatMul"): quantized_product,
    ("Random", "StatelessRandomNormalV2"): vector(random_normal),
    ("Rearrangements", "Transpose"): matrix(tf.transpose),
    ("Reductions", "Sum of all"): vector(lambda x: tf.reduce_sum(x * x)),
    ("Reductions", "Sum of columns"): matrix(lambda x: tf.reduce_sum(x, 0)),
    ("Reductions", "ArgMax"): matrix(lambda x: tf.argmax(x, 1)),
    ("Resizes", "ResizeBilinear"): image(
        lambda x: tf.image.resize_bilinear(x, [x.shape[1] + 8, x.shape[2] + 4]), 3
    ),
    ("Scans", "Cumsum"): matrix(lambda x: tf.cumsum(x, 1)),
    ("Scatters", "ScatterNd"): matrix(
        lambda x: tf.scatter_nd(rows_of(x)[:, None], x, x.shape)
    ),
    ("Segments", "UnsortedSegmentSum"): matrix(
        lambda x: tf.math.unsorted_segment_sum(x, rows_of(x) % 17, 17)
    ),
    ("Shapes", "BroadcastTo"): lambda n: Workload(
        lambda x: tf.broadcast_to(x, [x.shape[0] + 2, x.shape[0]]), normal(odd(n**0.5))
    ),
    ("Slices", "StridedSlice"): matrix(lambda x: x[1:, ::2]),
    ("Sorting", "TopKV2"): matrix(lambda x: tf.math.top_k(x, 7).values),
    ("Sorting", "Unique"): integers(lambda x: tf.unique(x).idx, 100003),
    ("Sparse", "SparseTensorDenseMatMul"): matrix(sparse_product),
    ("SpecialFunctions", "Lgamma"): vector(lambda x: tf.math.lgamma(tf.abs(x) + 0.1)),
    ("Spectra", "RFFT"): spectra,
    ("Values", "Fill"): lambda n: Workload(lambda x: tf.fill([odd(n)], x), normal()),
}
