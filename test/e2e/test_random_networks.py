"""Random convolutional networks, large enough for tiles, strips, pairs and joins.

FIRN_RANDOM_NETWORKS=0:300 runs other seeds than the default ones.
"""

import math
import os
import random

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import runnable_cpus

SEEDS = range(*map(int, os.environ.get("FIRN_RANDOM_NETWORKS", "0:12").split(":")))
WIDTHS = [3, 8, 20, 32, 48, 64, 100, 144]


class Network:
    """Grows from a list of images. Each layer reads a recent one, and adds one."""

    def __init__(self, seed, x):
        self.choices = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.images = [x]

    def weights(self, *shape, terms=None):
        values = self.numbers.standard_normal(shape, np.float32)
        return values / np.float32(math.sqrt(terms or math.prod(shape[:-1])))

    def window(self, x):
        taps = self.choices.choice([(1, 1), (1, 1), (3, 3), (3, 3), (5, 5), (1, 7)])
        is_large = min(x.shape[1:3]) > 12
        stride = self.choices.choice([1, 1, 2]) if is_large else 1
        padding = self.choices.choice(["SAME", "SAME", "VALID"]) if is_large else "SAME"
        return taps, [1, stride, stride, 1], padding

    def peer(self, x, axes):
        return self.choices.choice(
            [y for y in self.images if y.shape[1:axes] == x.shape[1:axes]]
        )

    def convolve(self, x):
        taps, strides, padding = self.window(x)
        kernel = self.weights(*taps, x.shape[3], self.choices.choice(WIDTHS))
        y = tf.nn.conv2d(x, kernel, strides, padding)
        return y + self.weights(y.shape[3], terms=4)

    def depthwise(self, x):
        taps, strides, padding = self.window(x)
        kernel = self.weights(*taps, x.shape[3], 1, terms=math.prod(taps))
        return tf.nn.depthwise_conv2d(x, kernel, strides, padding)

    def grouped(self, x):
        taps, strides, padding = self.window(x)
        channels = math.gcd(x.shape[3], self.choices.choice([2, 4, 8]))
        features = x.shape[3] // channels * self.choices.randint(1, min(channels, 4))
        return tf.nn.conv2d(
            x, self.weights(*taps, channels, features), strides, padding
        )

    def enlarge(self, x):
        if max(x.shape[1:3]) > 40:
            return x
        taps, width = self.choices.choice([2, 3, 4]), self.choices.choice(WIDTHS)
        kernel = self.weights(taps, taps, width, x.shape[3], terms=x.shape[3] * taps)
        shape = [tf.shape(x)[0], 2 * x.shape[1], 2 * x.shape[2], width]
        return tf.nn.conv2d_transpose(x, kernel, shape, 2)

    def pool(self, x):
        pool = self.choices.choice([tf.nn.max_pool2d, tf.nn.avg_pool2d])
        return pool(x, self.choices.choice([2, 3]), 2, "SAME")

    def activate(self, x):
        return self.choices.choice([tf.nn.relu, tf.nn.relu6, tf.nn.swish, tf.tanh])(x)

    def add(self, x):
        return x + self.peer(x, 4)

    def join(self, x):
        return tf.concat(self.choices.sample([x, self.peer(x, 3)], 2), 3)

    def normalize(self, x):
        axes = self.choices.choice([[3], [1, 2]])
        return x - tf.reduce_mean(x, axes, keepdims=True)

    def grow(self):
        layers = [self.depthwise, self.enlarge, self.pool, self.add, self.normalize]
        layers += [self.convolve] * 4 + [self.activate, self.join] * 2 + [self.grouped]
        for _ in range(self.choices.randint(5, 12)):
            x = self.choices.choice(self.images[-2:] + self.images[-1:] * 6)
            self.images.append(self.choices.choice(layers)(x))
        return [self.images[-1], self.choices.choice(self.images)]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_network(check, seed):
    choices = random.Random(seed)
    shape = [choices.choice([1, 1, 3]), choices.randint(9, 90), choices.randint(9, 90)]
    shape.append(choices.choice(WIDTHS))
    check(
        lambda x: Network(seed, x).grow(),
        np.random.default_rng(seed).standard_normal(shape, np.float32),
        dynamic=choices.choice([False, "batch"]),
        # Long sums may be reordered, and convolutions may use Winograd's method.
        tolerance=1e-4,
        flags=["--cpu", choices.choice(["native", "native", *runnable_cpus()])],
        threads=(1, 2),
    )
