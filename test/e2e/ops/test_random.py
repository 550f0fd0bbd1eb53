"""Random ops, which give TensorFlow's very numbers for a seed."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import Call, run_model
from harness import build_graph, compile_graph, integers, normal

ops = tf.raw_ops
SEEDS = {"seed": 87654321, "seed2": -(2**40)}
SHAPES = [np.int32(shape) for shape in [(3, 7), (0, 2), (1, 1), (3, 7), (301, 99)]]


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16, tf.float32, tf.float64])
def test_streams_continue_from_call_to_call(check, dtype):
    def graph(shape):
        kinds = [ops.RandomUniform, ops.RandomStandardNormal, ops.TruncatedNormal]
        results = [op(shape=shape, dtype=dtype, **SEEDS) for op in kinds]
        results += [op(shape=[5, 3], dtype=dtype, seed2=1) for op in kinds]
        return [tf.cast(x, tf.float32) if dtype == tf.bfloat16 else x for x in results]

    more = [(shape,) for shape in SHAPES[1:]]
    tolerance = 1e-2 if dtype == tf.bfloat16 else None
    check(
        graph,
        SHAPES[0],
        dynamic=False,
        more_calls=more,
        threads=(1, 2),
        tolerance=tolerance,
    )


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integers(check, dtype):
    def graph(low, high):
        return [
            ops.RandomUniformInt(shape=[67], minval=low, maxval=high, **SEEDS),
            ops.RandomUniformInt(shape=[2], minval=dtype(0), maxval=dtype(10), seed=1),
            ops.StatelessRandomUniformInt(
                shape=[67], seed=[1, 2], minval=low, maxval=high
            ),
            tf.random.stateless_uniform([67], [1, 2], low, high, dtype),
        ]

    widest = (dtype(np.iinfo(dtype).min), dtype(np.iinfo(dtype).max))
    check(graph, dtype(-3), dtype(100), more_calls=[widest, (dtype(5), dtype(6))])


def test_gamma_and_poisson(check):
    def graph(shape, x, seed):
        whole = {"shape": tf.concat([shape, tf.shape(x)], 0)}
        key, counter, alg = ops.StatelessRandomGetKeyCounterAlg(seed=seed)
        wide = tf.cast(x, tf.float64)
        return [
            ops.RandomGamma(shape=shape, alpha=x, **SEEDS),
            ops.RandomGamma(shape=shape[:0], alpha=tf.cast(x, tf.float16), seed=1),
            ops.StatelessRandomGammaV2(**whole, seed=seed, alpha=wide),
            ops.StatelessRandomGammaV3(
                **whole, key=key, counter=counter, alg=alg, alpha=x
            ),
            ops.RandomPoissonV2(shape=shape, rate=x, dtype=tf.float32, **SEEDS),
            ops.RandomPoissonV2(shape=shape, rate=wide, **SEEDS),
            ops.RandomPoissonV2(shape=[40], rate=65400, dtype=tf.float16, seed=1),
            ops.StatelessRandomPoisson(**whole, seed=seed, lam=x, dtype=tf.int32),
        ]

    x = np.float32([[0, 0.01, 0.5, 1, 1.5], [9.99, 10, 37.5, 1e4, np.inf]])
    more = [(shape, x, [3, -4]) for shape in [*SHAPES[1:-1], [31, 19]]]
    more.append((SHAPES[0], x[:0], [3, -4]))
    shapes = [[2], [None, None], [2]]
    check(graph, SHAPES[0], x, [1, 2], dynamic=shapes, more_calls=more, threads=(1, 2))


@pytest.mark.parametrize(
    ("graph", "mentions"),
    [
        (lambda x: ops.RandomGamma(shape=[2], alpha=x), "element 1 of alpha"),
        (lambda x: ops.RandomPoissonV2(shape=[2], rate=x), "element 1 of the rate"),
        (
            lambda x: ops.StatelessRandomGammaV2(shape=[2, 3], seed=[1, 2], alpha=x),
            "3 and 2",
        ),
    ],
)
def test_parameters_that_give_no_sample(refused, graph, mentions):
    refused(graph, [1, np.nan], dynamic=True, mentions=mentions)


def test_empty_range(refused):
    def graph(low):
        return tf.random.uniform([3], low, 5, tf.int32)

    refused(graph, 5, mentions=["RandomUniformInt", "minval"])


@pytest.mark.parametrize("seed", [np.int32([-1, 7]), np.int64([2**50, -9])])
def test_stateless(check, seed):
    def graph(seed):
        key, counter, algorithm = ops.StatelessRandomGetKeyCounterAlg(seed=seed)
        seeded = {"shape": [5, 7], "seed": seed}
        keyed = {"shape": [5, 7], "key": key, "counter": counter, "alg": algorithm}
        results = [
            *ops.StatelessRandomGetKeyCounter(seed=seed),
            ops.StatelessRandomGetAlg(),
        ]
        for kind, dtypes in {
            "RandomUniform": [tf.float32, tf.float64],
            "RandomNormal": [tf.float32, tf.float64],
            "TruncatedNormal": [tf.float32, tf.float64],
            "RandomUniformFullInt": [tf.int32, tf.uint32, tf.int64, tf.uint64],
        }.items():
            results += [
                getattr(ops, f"Stateless{kind}")(**seeded, dtype=d) for d in dtypes
            ]
            results.append(getattr(ops, f"Stateless{kind}V2")(**keyed))
        return results

    check(graph, seed, dynamic=False)


def test_counter_carries(check):
    def graph(key, counter):
        return ops.StatelessRandomUniformV2(
            shape=[100], key=key, counter=counter, alg=3
        )

    check(graph, np.uint64([5]), np.uint64([2**64 - 3, 2**32 - 1]))


def test_other_algorithms_are_refused(refused):
    def graph(algorithm):
        key, counter = ops.StatelessRandomGetKeyCounter(seed=[1, 2])
        return ops.StatelessRandomNormalV2(
            shape=[3], key=key, counter=counter, alg=algorithm
        )

    refused(graph, 2, mentions="Philox")


def test_shuffle(check):
    def graph(x):
        return [
            ops.RandomShuffle(value=x, **SEEDS),
            ops.RandomShuffle(value=tf.reshape(x, [-1]), seed=3),
            tf.random.experimental.stateless_shuffle(x, [1, 2]),
        ]

    shapes = [(1, 3), (9, 0), (0, 2), (14, 2), (9, 3)]
    check(graph, normal(9, 3), more_calls=[(normal(*shape),) for shape in shapes])


def test_multinomial(check):
    def graph(logits, count):
        return [
            ops.Multinomial(logits=logits, num_samples=count, **SEEDS),
            ops.StatelessMultinomial(
                logits=logits, num_samples=count, seed=[1, 2], output_dtype=tf.int32
            ),
        ]

    # These are too small for TensorFlow to share among threads.
    masked = np.float32([[0, -np.inf, 1, np.nan, 900], [-np.inf] * 5])
    more = [(masked, 9), (normal(2, 1), 3), (normal(2, 3), 0), (normal(1, 300), 500)]
    check(graph, normal(3, 6), 5, more_calls=more)


def test_dropout(check):
    check(
        lambda x: tf.nn.dropout(x, rate=0.3, seed=4),
        normal(33, 65),
        more_calls=[(normal(33, 65),)],
    )


def test_unseeded_ops_follow_the_instance(tmp_path):
    # There are enough nodes to make the table of streams grow.
    def graph():
        return tf.stack([tf.random.uniform([8]) for _ in range(20)])

    model, [entry] = build_graph(graph, [], {"main": False})
    executable = compile_graph(tmp_path, model, [entry], [])

    def draw(*flags):
        calls = [Call("main", {}, entry.outputs)] * 2
        return np.reshape(run_model(executable, calls, *flags), (-1, 8))

    seeded = draw("--seed", 1)
    np.testing.assert_array_equal(seeded, draw("--seed", 1))
    rows = np.concatenate([seeded, draw("--seed", 2), draw(), draw()])
    assert len(np.unique(rows, axis=0)) == len(rows)


def test_distorted_crops(check, refused):
    def graph(size, boxes):
        given = {"image_size": size, "bounding_boxes": boxes}
        given["use_image_if_no_bounding_boxes"] = True
        strict = {
            "min_object_covered": 0.9,
            "max_attempts": 5,
            "area_range": [0.3, 0.6],
        }
        return [
            ops.SampleDistortedBoundingBox(**given, **SEEDS),
            ops.SampleDistortedBoundingBoxV2(**given, **strict, seed=1),
            ops.StatelessSampleDistortedBoundingBox(
                **given,
                min_object_covered=0.5,
                seed=size[:2],
                aspect_ratio_range=[0.1, 9],
            ),
        ]

    boxes = np.float32([[[0.1, 0.2, 0.5, 0.9], [0.6, 0.6, 0.7, 0.7], [1, 1, 0, 0]]])
    sizes = [*integers(1, 900, 24, 3), *integers(0, 6, 12, 3)]
    more = [(size, boxes[:, : i % 4]) for i, size in enumerate(sizes)]
    check(graph, [480, 640, 3], boxes, more_calls=more)
    refused(graph, [480, 640, 3], boxes * 2, mentions="[0, 1]")
