"""`firn eval` and compiled evaluations, against a loop of Session.run."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import FIRN, Call, compile_model, execute, run_model
from harness import integers, normal, save_graph
from models import layer, refusal

ROWS = 22
METRICS = {"accuracy": "accuracy/value:0", "loss": "mean/value:0"}
UPDATES = ["accuracy/update_op", "mean/update_op"]


@dataclass
class Evaluation:
    """A classifier in the default graph, with its checkpoint and its data."""

    folder: Path
    x: np.ndarray
    labels: np.ndarray

    def build(self, x=None, labels=None, rows=None):
        if x is None:
            x = tf.placeholder(tf.float32, [rows, 3], "x")
            labels = tf.placeholder(tf.int64, [rows], "labels")
        logits = layer(x, 4, "dense")
        tf.metrics.accuracy(labels, tf.argmax(logits, 1))
        # A mean of means depends on how the rows are cut into batches.
        tf.metrics.mean(tf.losses.sparse_softmax_cross_entropy(labels, logits))
        step = tf.train.get_or_create_global_step()
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            session.run(step.assign(1234))
            tf.train.Saver().save(session, str(self.folder / "model"))

    def expect(self, sizes, setup=(), fed=True):
        bounds = np.cumsum([0, *sizes])
        with tf.Session() as session:
            tf.train.Saver().restore(session, str(self.folder / "model"))
            session.run([tf.local_variables_initializer(), *setup])
            for rows in map(slice, bounds, bounds[1:]):
                feed = {"x:0": self.x[rows], "labels:0": self.labels[rows]}
                session.run(UPDATES, feed if fed else {})
            values = session.run(METRICS)
        return pytest.approx({**values, "global_step": 1234}, 1e-5)

    def feed(self, **arrays):
        words = []
        for name, parts in arrays.items():
            for i, part in enumerate(parts if isinstance(parts, list) else [parts]):
                np.save(self.folder / f"{name}{i}.npy", part)
                words += ["--input", f"{name}={self.folder}/{name}{i}.npy"]
        return words

    def feed_all(self):
        return self.feed(x=self.x, labels=self.labels)

    def words(self, model="model.meta"):
        return [
            *(self.folder / model, "--checkpoint", self.folder / "model"),
            *(word for op in UPDATES for word in ("--op", op)),
            *(f"--metric={name}={tensor}" for name, tensor in METRICS.items()),
        ]

    def run(self, *flags, **options):
        return json.loads(execute(FIRN, "eval", *self.words(**options), *flags))

    def refusal(self, *flags):
        return refusal("eval", *self.words(), *flags)

    def dataset(self):
        return tf.data.Dataset.from_tensor_slices((self.x, self.labels)).batch(5)


@pytest.fixture
def evaluation(tmp_path):
    with tf.Graph().as_default():
        yield Evaluation(
            tmp_path, normal(ROWS, 3), integers(0, 4, ROWS, dtype=np.int64)
        )


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("", [22]),
        ("--batch-size 11", [11, 11]),
        ("--batch-size 5 --iterations-per-loop 3", [5, 5, 5, 5, 2]),
        ("--batch-size 2 --steps 7 --iterations-per-loop 3", [2] * 7),
        ("--batch-size 9 --steps 50", [9, 9, 4]),
    ],
)
def test_rows(evaluation, flags, sizes):
    evaluation.build()
    actual = evaluation.run(*evaluation.feed_all(), *flags.split())
    assert actual == evaluation.expect(sizes)


def test_stacked_batches_and_a_file_for_each(evaluation):
    evaluation.build()
    x, labels = evaluation.x, evaluation.labels
    stacked = evaluation.feed(x=x.reshape(11, 2, 3), labels=labels.reshape(11, 2))
    assert evaluation.run(*stacked) == evaluation.expect([2] * 11)
    files = evaluation.feed(x=np.split(x, [7, 8]), labels=np.split(labels, [7, 8]))
    assert evaluation.run(*files) == evaluation.expect([7, 1, 14])


def test_batch_size_of_the_graph(evaluation):
    evaluation.build(rows=4)
    assert "do not fill" in evaluation.refusal(*evaluation.feed_all())
    whole = evaluation.feed(x=evaluation.x[:20], labels=evaluation.labels[:20])
    assert evaluation.run(*whole) == evaluation.expect([4] * 5)


def test_bare_graph(evaluation):
    evaluation.build()
    save_graph(tf.get_default_graph(), evaluation.folder / "graph.pb")
    actual = evaluation.run(*evaluation.feed_all(), "--batch-size=11", model="graph.pb")
    assert actual == evaluation.expect([11, 11])


def test_one_shot_dataset_ends_the_loop(evaluation):
    evaluation.build(*tf.data.make_one_shot_iterator(evaluation.dataset()).get_next())
    for flags, steps in [("--iterations-per-loop=2", 5), ("--steps=3", 3)]:
        assert evaluation.run(flags) == evaluation.expect([5] * steps, fed=False)


def test_choice_of_datasets(evaluation):
    dataset = evaluation.dataset()
    iterator = tf.data.Iterator.from_structure(
        tf.data.get_output_types(dataset), tf.data.get_output_shapes(dataset)
    )
    iterator.make_initializer(dataset, "all")
    iterator.make_initializer(dataset.skip(3), "rest")
    evaluation.build(*iterator.get_next())
    assert "--setup" in evaluation.refusal()
    expected = evaluation.expect([5, 2], setup=["rest"], fed=False)
    assert evaluation.run("--setup", "rest") == expected


def test_compiled_entry_starts_afresh_in_each_call(evaluation):
    x = tf.placeholder(tf.float32, [None, 3], "x")
    labels = tf.placeholder(tf.int64, [None], "labels")
    dataset = tf.data.Dataset.from_tensor_slices((x, labels)).batch(5)
    iterator = tf.data.make_initializable_iterator(dataset)
    evaluation.build(*iterator.get_next())
    model, *flags = evaluation.words()
    inputs = ["--input", "x", "--input", "labels"]
    executable = compile_model(model, evaluation.folder / "eval", *flags, *inputs)
    names = [*METRICS, "global_step"]
    feed = {"x": evaluation.x, "labels": evaluation.labels}
    first, second = run_model(executable, [Call("evaluate", feed, names)] * 2)
    assert first == second
    assert dict(zip(names, first, strict=True)) == pytest.approx(
        evaluation.run(*evaluation.feed_all())
    )


def test_compiled_entry_takes_any_number_of_batches(evaluation):
    evaluation.build()
    model, *flags = evaluation.words()
    flags += ["--input", "x", "--input", "labels", "--batch-size", "8"]
    executable = compile_model(model, evaluation.folder / "eval", *flags)
    names = [*METRICS, "global_step"]
    for sizes in [[8, 8, 6], [3], []]:
        rows = slice(sum(sizes))
        feed = {"x": evaluation.x[rows], "labels": evaluation.labels[rows]}
        [values] = run_model(executable, [Call("evaluate", feed, names)])
        actual = dict(zip(names, map(float, values), strict=True))
        assert actual == evaluation.expect(sizes)


def test_refusals(evaluation):
    evaluation.build()
    feed = evaluation.feed_all()
    for flag, words in [
        ("global_step=mean/value", "cannot be named 'global_step'"),
        ("loss=mean/value", "two metrics"),
        ("last=x", "cut into batches"),
    ]:
        assert words in evaluation.refusal(*feed, "--batch-size=2", "--metric", flag)
    assert "not fed" in evaluation.refusal(*feed[:2])
    wide = evaluation.feed(x=np.float64(evaluation.x), labels=evaluation.labels)
    assert "its file holds float64" in evaluation.refusal(*wide)
    short = evaluation.feed(x=evaluation.x, labels=evaluation.labels[:9])
    assert "numbers of batches" in evaluation.refusal(*short, "--batch-size=2")


def evaluate_graph(folder, *flags):
    tf.train.export_meta_graph(str(folder / "model.meta"))
    return json.loads(execute(FIRN, "eval", folder / "model.meta", *flags))


def test_eval_step_of_the_graph_counts_the_steps(session, variable):
    local = {"collections": [tf.GraphKeys.LOCAL_VARIABLES]}
    step = variable(np.int64(0), name="eval_step", **local)
    runs = variable(0, name="runs", **local)
    tf.group(runs.assign_add(1), name="update")
    tf.group(step.assign_add(1), name="one")
    tf.group(step.assign_add(np.int64(4)), name="rest_of_loop")
    tf.stack([tf.cast(runs, tf.int64), step], name="counts")

    def count(*flags):
        words = ["--op=update", "--metric=counts=counts", "--steps=10", *flags]
        return evaluate_graph(session.folder, *words)["counts"]

    assert count("--iterations-per-loop=4") == [10, 10]
    assert count("--op=one") == [10, 10]
    assert count("--op=rest_of_loop") == [2, 10]
    assert "never end" in refusal("eval", session.folder / "model.meta", "--op=update")


def test_dataset_ends_inside_a_loop_of_the_graph(session, either):
    total = tf.Variable(np.int64(0), name="total", collections=["local_variables"])
    iterator = tf.data.make_one_shot_iterator(tf.data.Dataset.range(10))

    def add_next(i):
        with tf.control_dependencies([total.assign_add(iterator.get_next())]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 4, add_next, [0], parallel_iterations=1)
    flags = ["--op", tf.group(loop).name, "--metric=total=total"]
    assert evaluate_graph(session.folder, *flags)["total"] == sum(range(10))


def draw_classes():
    true = np.zeros([1, 1], np.int64)
    return tf.random.uniform_candidate_sampler(true, 1, 4, False, 10**6)[0]


def draw_corner():
    boxes = np.zeros([1, 0, 4], np.float32)
    return tf.image.sample_distorted_bounding_box(
        [9000, 9000, 3], boxes, use_image_if_no_bounding_boxes=True
    )[0]


@pytest.mark.parametrize(
    "draw", [lambda: tf.random.uniform([4]), draw_classes, draw_corner]
)
def test_random_ops_are_seeded(session, draw):
    tf.metrics.mean(draw() - draw())
    flags = ["--op=mean/update_op", "--metric=mean=mean/value", "--steps=5"]
    first, again, other = (
        evaluate_graph(session.folder, *flags, *more) for more in [[], [], ["--seed=2"]]
    )
    assert first == again != other
    assert first["mean"] != 0


def test_any_tensor_prints_as_json(session):
    values = {
        "real": [[0.1, np.nan], [-np.inf, 3]],
        "half": np.float16(0.5),
        "small": np.int8(-3),
        'te"xt': [b"a\n\xff"],
        "flag": True,
        "pair": np.complex64(1 + 2j),
    }
    flags = [f"--metric={name}={tf.constant(v).name}" for name, v in values.items()]
    assert evaluate_graph(
        session.folder, "--steps=1", "--op", tf.no_op().name, *flags
    ) == {
        "real": [[0.1, "NaN"], ["-Infinity", 3]],
        "half": 0.5,
        "small": -3,
        'te"xt': ["a\n\ufffd"],
        "flag": True,
        "pair": [1, 2],
        "global_step": 0,
    }
