"""Times a training step of firn beside TensorFlow's and XLA's."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import Array
from bench.executable import run
from bench.stateful import Benchmark
from bench.timing import repeating, seconds_per_call

CLASSES = 10
VOCABULARY = 1_000_000
# Every engine must reach TensorFlow's loss after this many steps.
CHECKED_STEPS = 3


def weights(*shape: int) -> Any:
    """The same in every process."""
    import tensorflow.compat.v1 as tf

    values = np.random.default_rng(shape).standard_normal(shape, np.float32)
    return tf.Variable(values / np.sqrt(np.prod(shape[:-1]), dtype=np.float32))


def dense(x: Any, units: int) -> Any:
    return x @ weights(x.shape[-1], units) + weights(units) * 0.01


def classify(x: Any, hidden: Sequence[int]) -> Any:
    import tensorflow as tf

    x = tf.reshape(x, [x.shape[0], -1])
    for units in hidden:
        x = tf.nn.relu(dense(x, units))
    return dense(x, CLASSES)


def cnn(x: Any, taps: int, depths: Sequence[int], hidden: Sequence[int]) -> Any:
    import tensorflow as tf

    for features in depths:
        x = tf.nn.conv2d(x, weights(taps, taps, x.shape[-1], features), 1, "SAME")
        x = tf.nn.relu(tf.nn.bias_add(x, weights(features) * 0.01))
        x = tf.nn.max_pool2d(x, 2, 2, "VALID")
    return classify(x, hidden)


def embedding(ids: Any) -> Any:
    import tensorflow as tf

    rows = tf.compat.v1.Variable(lambda: tf.fill([VOCABULARY, 32], 0.01))
    # Each step takes other rows, as it would of real data, so none is in cache.
    shift = tf.compat.v1.Variable(np.int64(0), trainable=False).assign_add(7919)
    ids = (tf.cast(ids, tf.int64) + shift) % VOCABULARY
    return classify(tf.reduce_sum(tf.gather(rows, ids), 1), [64])


@dataclass(frozen=True)
class Task:
    forward: Callable[[Any], Any]
    input_shape: tuple[int, ...]
    optimizer: str = "Adam"
    rate: float = 1e-4

    def make_batch(self) -> tuple[Array, Array]:
        random = np.random.default_rng(0)
        labels = random.integers(0, CLASSES, self.input_shape[0], np.int32)
        if self.forward is embedding:
            return random.integers(0, VOCABULARY, self.input_shape, np.int32), labels
        return random.standard_normal(self.input_shape, np.float32), labels

    def build(self, x: Any, labels: Any) -> Any:
        """The loss before a step, which is taken whenever that is computed."""
        import tensorflow.compat.v1 as tf

        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            labels=labels, logits=self.forward(x)
        )
        loss = tf.reduce_mean(losses)
        optimizer = getattr(tf.train, self.optimizer + "Optimizer")(self.rate)
        step = optimizer.minimize(loss)
        with tf.control_dependencies([step]):
            return tf.identity(loss, "loss")

    def build_graph(self) -> Any:
        import tensorflow.compat.v1 as tf

        with tf.Graph().as_default() as graph:
            x, labels = (
                tf.placeholder(array.dtype, array.shape, name)
                for array, name in zip(self.make_batch(), ["x", "labels"], strict=True)
            )
            self.build(x, labels)
            tf.variables_initializer(tf.global_variables(), "init")
        return graph


DIGITS = (32, 28, 28, 1)
TASKS = {
    "mlp": Task(partial(classify, hidden=[128]), DIGITS),
    "mlp_wide": Task(partial(classify, hidden=[256, 128]), (64, 784)),
    "lenet": Task(partial(cnn, taps=5, depths=[6, 16], hidden=[120, 84]), DIGITS),
    "cnn": Task(partial(cnn, taps=3, depths=[16, 32], hidden=[64]), DIGITS),
    "embedding_sgd": Task(embedding, (256, 16), "GradientDescent", 0.1),
    "embedding_adagrad": Task(embedding, (256, 16), "Adagrad", 0.1),
}


def load_tensorflow(task: Task, threads: int) -> Callable[[], Any]:
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    config = tf.ConfigProto(
        intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
    )
    session = tf.Session(graph=task.build_graph(), config=config)
    session.run("init")
    step = session._make_callable_from_options(
        CallableOptions(feed=["x:0", "labels:0"], fetch=["loss:0"])
    )
    batch = task.make_batch()
    return lambda: step(*batch)[0]


def load_xla(task: Task, threads: int) -> Callable[[], Any]:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    batch = [*map(tf.constant, task.make_batch())]
    graph = tf.compat.v1.wrap_function(
        task.build, [*map(tf.TensorSpec.from_tensor, batch)]
    )

    def train(x: Any, labels: Any) -> Any:
        return graph(x, labels)

    step = tf.function(train, jit_compile=True, autograph=False)
    concrete = step.get_concrete_function(*batch)
    return lambda: concrete(*batch)


PEERS = {"TensorFlow": load_tensorflow, "XLA": load_xla}


def time_peer(peer: str, task: Task, threads: int) -> tuple[float, float]:
    """The checked loss, and the seconds per step."""
    step = PEERS[peer](task, threads)
    loss = [float(step()) for _ in range(CHECKED_STEPS)][-1]
    return loss, seconds_per_call(repeating(step), 0.1, 5)


def export(task: Task, folder: Path) -> None:
    import tensorflow.compat.v1 as tf

    with task.build_graph().as_default():
        tf.train.export_meta_graph(str(folder / "model.meta"))
    for name, array in zip(["x", "labels"], task.make_batch(), strict=True):
        np.save(folder / name, array)


def time_firn(folder: Path, threads: int) -> tuple[float, float]:
    def repeat(steps: int, loss: Path = Path(os.devnull)) -> None:
        call = [
            "--input",
            f"x={folder}/x.npy",
            "--input",
            f"labels={folder}/labels.npy",
        ]
        call += ["--output", f"loss={loss}"]
        run(folder / "model", "--threads", threads, "--repeat", steps, *call)

    repeat(CHECKED_STEPS, folder / "loss.npy")
    return float(np.load(folder / "loss.npy")), seconds_per_call(repeat, 0.2, 5)


if __name__ == "__main__":
    Benchmark(
        name="training",
        unit="training step",
        tasks=TASKS,
        export=export,
        flags=lambda _: [
            "--initialize",
            "--input=x",
            "--input=labels",
            "--output=loss",
        ],
        time_firn=time_firn,
        peers=[*PEERS],
        time_peer=time_peer,
    ).main(__doc__)
