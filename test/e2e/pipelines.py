"""Compares whole datasets with TensorFlow's, and makes up random pipelines."""

import random

import tensorflow.compat.v1 as tf

from harness import as_array, assert_same, make_config

Dataset = tf.data.Dataset


def flatten(element):
    return tf.nest.flatten(element, expand_composites=True)


def drain(oracle, outputs):
    elements = []
    try:
        while True:
            elements.append(oracle.run(outputs))
    except tf.errors.OutOfRangeError:
        return elements


def check_datasets(session, *datasets):
    """Asserts that each has TensorFlow's elements and then ends; returns them."""
    calls, expected, lists = [], [], []
    with tf.Session(config=make_config()) as oracle:
        tables = tf.tables_initializer()
        setup = [tf.global_variables_initializer(), tables]
        session.entry("setup", ops=setup)
        calls.append("setup")
        expected.append([])
        oracle.run(setup)
        for number, dataset in enumerate(datasets):
            iterator = tf.data.make_initializable_iterator(dataset)
            outputs = flatten(iterator.get_next())
            more = tf.data.experimental.get_next_as_optional(iterator).has_value()
            start, step, end = (f"{name}{number}" for name in ("start", "next", "end"))
            session.entry(start, ops=[iterator.initializer])
            session.entry(step, outputs=map(tf.identity, outputs))
            session.entry(end, outputs=[more])
            oracle.run(iterator.initializer)
            elements = drain(oracle, outputs)
            lists.append(elements)
            calls += [start, *[step] * len(elements), end]
            expected += [[], *elements, [False]]
    for call, got, wanted in zip(calls, session.run(*calls), expected, strict=True):
        for left, right in zip(got, wanted, strict=True):
            assert_same(left, as_array(right), call)
    return lists


class RandomPipelines:
    """Every pipeline has a few dozen elements at most, each one int64."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def make(self, steps):
        dataset = Dataset.range(self.random.randint(0, 12))
        for _ in range(steps):
            dataset = self.random.choice(self.STEPS)(self, dataset, steps // 2)
        return dataset.take(40)

    def count(self, most=4):
        return self.random.randint(1, most)

    def flip(self):
        return self.random.random() < 0.5

    def shuffle(self, dataset, _):
        reshuffles = self.random.random() < 0.8
        return dataset.shuffle(self.count(15), self.count(99), reshuffles)

    def repeat(self, dataset, _):
        count = self.random.choice([-1, 1, 2, 2, 3])
        return dataset.repeat(count).take(30) if count < 0 else dataset.repeat(count)

    def shuffle_and_repeat(self, dataset, steps):
        return self.repeat(self.shuffle(dataset, steps), steps)

    def map(self, dataset, _):
        factor = self.count()
        return dataset.map(lambda x: x * factor + 1, self.random.choice([None, 2]))

    def filter(self, dataset, _):
        divisor = self.count() + 1
        return dataset.filter(lambda x: tf.not_equal(x % divisor, 0))

    def choose(self, dataset, _):
        count = self.count()
        return self.random.choice(
            [
                lambda: dataset.skip(count - 1),
                lambda: dataset.take(4 * count),
                lambda: dataset.shard(count, count // 2),
                lambda: dataset.prefetch(count),
            ]
        )()

    def batch(self, dataset, _):
        batches = dataset.batch(self.count(), self.flip())
        if self.flip():
            return batches.map(tf.reduce_sum)
        return batches.map(lambda x: x[::-1]).apply(tf.data.experimental.unbatch())

    def pad(self, dataset, _):
        rows = dataset.map(lambda x: tf.range(x % 4) + x)
        return rows.padded_batch(self.count(), [None], tf.constant(3, tf.int64)).map(
            tf.reduce_sum
        )

    def interleave(self, dataset, steps):
        seed = self.count(99)

        def inner(x):
            numbers = RandomPipelines(seed).make(min(steps, 2))
            return numbers.take(x % 4).map(lambda y: 10 * x + y)

        if self.flip():
            return dataset.flat_map(inner)
        return dataset.interleave(inner, self.count(), self.count(3))

    def window(self, dataset, _):
        windows = dataset.window(self.count(), self.count(), self.count(2), self.flip())
        return windows.flat_map(lambda window: window.batch(3)).map(tf.reduce_sum)

    def zip(self, dataset, steps):
        other = dataset.skip(1) if self.flip() else self.make(steps)
        return Dataset.zip((dataset, other)).map(lambda x, y: 3 * x - y)

    def concatenate(self, dataset, steps):
        return dataset.concatenate(dataset if self.flip() else self.make(steps))

    STEPS = (
        *(shuffle, repeat, shuffle_and_repeat, map, filter, choose),
        *(batch, pad, interleave, window, zip, concatenate),
    )
