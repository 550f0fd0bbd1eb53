"""The GPU's kernels, other than products, against TensorFlow."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal, uniform, weights, with_gradients

pytestmark = pytest.mark.usefixtures("gpu")


def test_elementwise_with_and_without_whole_vectors(check):
    check(
        lambda x, y: [tf.nn.relu(x * y + 1), x > y, tf.where(x < 0, x / y, x - y)],
        normal(70_001),
        normal(70_001),
        more_calls=[(normal(size), normal(size)) for size in (0, 1, 4096)],
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_functions(check, dtype):
    functions = [tf.exp, tf.log, tf.tanh, tf.sigmoid, tf.atan, tf.sin, tf.rsqrt]
    functions += [tf.log1p, tf.expm1, tf.round, tf.nn.softplus, lambda x: x**1.5]
    x = uniform(-4, 9, 1000, dtype=dtype)
    x[:4] = [0, np.inf, -np.inf, np.nan]
    check(lambda x: [function(x) for function in functions], x, dynamic=False)


def test_float16_denormals_are_kept(check):
    def compute(x, y):
        results = [x + y, x - y, x * 1000, -x, abs(x), tf.sign(x), tf.maximum(x, y)]
        return [*results, x > y, tf.equal(x, 0), tf.cast(x, tf.bool), tf.floor(x)]

    x, y = uniform(-6e-5, 6e-5, 2, 1000, dtype=np.float16)
    check(compute, x, y, tolerance=0)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.int64])
def test_integers(check, dtype):
    low = max(np.iinfo(dtype).min, -1000)
    check(
        lambda x, y: [x * y + x, x // y, tf.maximum(x, y), tf.cast(x, tf.float32)],
        integers(low, 256, 37, 100, dtype=dtype),
        integers(1, 9, 37, 100, dtype=dtype),
        dynamic="batch",
    )


def test_broadcasts(check):
    check(
        lambda x, rows, columns: [x * rows + columns, rows - columns],
        normal(5, 33, 28),
        normal(5, 33, 1),
        normal(28),
    )


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1000, 3), 1),
        ((70, 100), 1),
        ((3, 40_001), 1),
        ((3000, 20), 0),
        ((9, 1001), 0),
        ((6, 50, 36), [0, 2]),
        ((2, 7, 7, 96), [1, 2]),
        ((300, 777), None),
    ],
    ids=str,
)
def test_reductions(check, shape, axes):
    def reduce(x):
        results = [tf.reduce_mean(x, axes), tf.reduce_max(x, axes)]
        results += [tf.reduce_any(x > 3, axes)]
        return results + ([tf.argmin(x, axes)] if isinstance(axes, int) else [])

    check(reduce, normal(*shape))


def test_many_reductions_fit_the_least_shared_memory(check, monkeypatch):
    """One kernel has them all, and sm_86 gives a block 99 KB."""
    monkeypatch.setenv("FIRN_SIMULATOR_CAPABILITY", "8.6")
    check(
        lambda x: tf.add_n([tf.reduce_sum(tf.maximum(x, -n), 0) for n in range(8)]),
        normal(40, 16_896, dtype=np.float64),
        dynamic=False,
    )


def test_reductions_of_nothing_and_of_nan(check):
    x = normal(4, 500)
    x[1, 333], x[2, 7] = np.nan, -np.inf
    check(
        lambda x: [tf.reduce_sum(x, 1), tf.reduce_min(x, 1), tf.reduce_prod(x, 0)],
        x,
        more_calls=[(normal(4, 0),), (normal(0, 5),)],
        tolerance=1e-4,
    )


@pytest.mark.parametrize("shape", [(301, 10), (19, 768), (2, 30_522)], ids=str)
def test_softmax_and_layer_normalization(check, shape):
    scale = normal(shape[1])

    def normalize(x):
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return [tf.nn.softmax(x), (x - mean) * tf.rsqrt(variance + 1e-6) * scale]

    check(normalize, normal(*shape), dynamic="batch")


@pytest.mark.parametrize(
    ("shape", "order"),
    [((256, 512), (1, 0)), ((131, 67), (1, 0)), ((2, 17, 12, 20), (0, 3, 1, 2))],
    ids=str,
)
def test_transposes(check, shape, order):
    check(
        lambda x: [tf.transpose(x, order) + 1, tf.transpose(x > 0, order)],
        normal(*shape),
    )


def test_slices_pads_and_joins(check):
    check(
        lambda x, y: [
            tf.concat([x[:, 1:], tf.nn.relu(y), x[::-1, ::3]], 1),
            tf.pad(x, [[1, 2], [3, 0]]),
            tf.tile(y, [2, 3]),
        ],
        normal(40, 64),
        normal(40, 9),
    )


def test_gathers(check):
    table = normal(500, 48)
    check(
        lambda x, i: [tf.gather(table, i), tf.gather(x, i, axis=1), tf.one_hot(i, 77)],
        normal(30, 500),
        integers(0, 500, 6, 21),
    )


def test_scatters_with_repeated_indices(check):
    check(
        lambda x, i: [
            tf.unsorted_segment_sum(x, i, 20),
            tf.unsorted_segment_max(x, i, 20),
            tf.tensor_scatter_nd_update(x, i[:, None], x * 2),
        ],
        normal(300, 33),
        integers(0, 19, 300),
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_scans(check, axis):
    check(
        lambda x: [
            tf.cumsum(x, axis),
            tf.cumsum(x, axis, exclusive=True, reverse=True),
        ],
        integers(-99, 99, 45, 1500),
    )


@pytest.mark.parametrize("shape", [(3, 131), (40, 9), (2, 700, 5)], ids=str)
def test_running_sums_and_products_of_floats(check, shape):
    check(
        lambda x: [
            scan(x, 1, exclusive=exclusive, reverse=reverse)
            for scan in (tf.cumsum, tf.math.cumprod)
            for exclusive in (False, True)
            for reverse in (False, True)
        ],
        1 + normal(*shape) / 100,
    )


@pytest.mark.parametrize("width", [1, 3, 64, 260])
def test_scatters_keep_the_order_of_a_row(check, width):
    def scatter(table, rows, updates):
        return [
            tf.tensor_scatter_nd_update(table, rows[:, None], updates),
            tf.unsorted_segment_max(updates, rows - 1, 40),
            tf.unsorted_segment_prod(1 + updates / 8, rows, 41),
        ]

    check(scatter, normal(41, width), integers(0, 41, 333), normal(333, width))


def test_pools_and_their_gradients(check):
    check(
        lambda x: [
            with_gradients(tf.nn.max_pool2d(x, 3, 2, "SAME"), x),
            with_gradients(tf.nn.avg_pool2d(x, 3, 1, "SAME"), x),
        ],
        normal(2, 15, 18, 12),
        dynamic="batch",
    )


@pytest.mark.parametrize(("taps", "stride", "width"), [(3, 1, 32), (5, 2, 7)])
def test_depthwise_convolutions_and_their_gradients(check, taps, stride, width):
    strides = [1, stride, stride, 1]
    check(
        lambda x, w: with_gradients(
            tf.nn.depthwise_conv2d(x, w, strides, "SAME"), x, w
        ),
        normal(2, 19, 14, width),
        weights(taps, taps, width, 1),
        dynamic=[[None, None, None, width], [taps, taps, width, 1]],
        tolerance=1e-4,
    )


def test_random_bits(check):
    check(
        lambda seed: [
            tf.random.stateless_uniform([50, 101], seed),
            tf.random.stateless_normal([50, 101], seed),
            tf.random.stateless_uniform([3001], seed, 0, 1000, tf.int64),
        ],
        np.int32([3, 4]),
    )


def test_a_failed_check_names_its_node_and_values(refused):
    indices = integers(0, 500, 2000)
    indices[1234] = 987
    refused(
        lambda x, i: tf.nn.softmax(tf.gather(x, i, name="lookup")),
        normal(500, 64),
        indices,
        mentions=["lookup", "987"],
        when="run",
    )


def test_a_division_by_zero_fails(refused):
    refused(lambda x: 1 // x, np.arange(-5000, 5000), mentions="zero", when="run")


def test_few_long_sums_of_run_time_size_are_shared(check):
    """A thread that summed them alone would lose several digits."""

    def means(x):
        return [tf.reduce_mean(x, 1), tf.reduce_mean(tf.square(x))]

    check(
        means,
        np.full((1, 200_000), 1.1, np.float32),
        more_calls=[(normal(*shape),) for shape in [(1, 3), (700, 5), (3, 5000)]],
        reference=lambda x: [
            tf.cast(y, tf.float32) for y in means(tf.cast(x, tf.float64))
        ],
    )
