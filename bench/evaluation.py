"""Times an evaluation loop of firn beside TensorFlow's and XLA's."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import Array
from bench.executable import run
from bench.stateful import Benchmark
from bench.timing import repeating, seconds_per_call
from bench.training import CLASSES, TASKS, Task, classify

STEPS = 100


@dataclass(frozen=True)
class Evaluation:
    """Streams the accuracy and the mean loss of a classifier."""

    task: Task
    # Adds the metrics that an Estimator gives for two classes.
    is_binary: bool = False

    def make_batches(self) -> tuple[Array, Array]:
        random = np.random.default_rng(0)
        shape = (STEPS, *self.task.input_shape)
        labels = random.integers(0, CLASSES, shape[:2], np.int32)
        return random.standard_normal(shape, np.float32), labels

    def build(self, x: Any, labels: Any) -> tuple[Any, Any]:
        """The values of the metrics, and their updates."""
        import tensorflow.compat.v1 as tf

        logits = self.task.forward(x)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            labels=labels, logits=logits
        )
        predictions = tf.argmax(logits, 1, output_type=tf.int32)
        metrics = [tf.metrics.accuracy(labels, predictions), tf.metrics.mean(losses)]
        if self.is_binary:
            is_odd, score = labels % 2 > 0, tf.sigmoid(logits[:, 0])
            metrics += [
                tf.metrics.auc(is_odd, score),
                tf.metrics.precision(is_odd, score > 0.5),
                tf.metrics.recall(is_odd, score > 0.5),
            ]
        values, updates = zip(*metrics, strict=True)
        return tf.stack(values, name="metrics"), tf.group(updates, name="update")

    def build_graph(self) -> Any:
        import tensorflow.compat.v1 as tf

        with tf.Graph().as_default() as graph:
            batches = zip(self.make_batches(), ["x", "labels"], strict=True)
            self.build(*(tf.placeholder(a.dtype, a.shape[1:], n) for a, n in batches))
            tf.variables_initializer(tf.global_variables(), "init")
            tf.variables_initializer(tf.local_variables(), "reset")
        return graph


TABULAR = Task(partial(classify, hidden=[64, 32]), (128, 32))
EVALUATIONS = {
    "tabular": Evaluation(TABULAR),
    "tabular_auc": Evaluation(TABULAR, is_binary=True),
    **{name: Evaluation(TASKS[name]) for name in ["mlp", "lenet", "cnn"]},
}


def load_tensorflow(evaluation: Evaluation, threads: int) -> Callable[[], Any]:
    """A run of the session for each step, as an Estimator has it."""
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    config = tf.ConfigProto(
        intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
    )
    session = tf.Session(graph=evaluation.build_graph(), config=config)
    session.run("init")
    update = session._make_callable_from_options(
        CallableOptions(feed=["x:0", "labels:0"], target=["update"])
    )
    batches = [*zip(*evaluation.make_batches(), strict=True)]

    def evaluate() -> Any:
        session.run("reset")
        for batch in batches:
            update(*batch)
        return session.run("metrics:0")

    return evaluate


def load_xla(evaluation: Evaluation, threads: int, whole: bool) -> Callable[[], Any]:
    """Compiles either the whole loop or one step; neither is always faster."""
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    x, labels = map(tf.constant, evaluation.make_batches())
    specs = [tf.TensorSpec.from_tensor(batches[0]) for batches in (x, labels)]
    graph = tf.compat.v1.wrap_function(
        lambda *batch: evaluation.build(*batch)[0], specs
    )
    update = graph.prune(graph.inputs[:2], graph.graph.get_operation_by_name("update"))
    metrics = graph.prune([], graph.outputs[0])
    step = tf.function(lambda *batch: update(*batch), jit_compile=True, autograph=False)

    def loop(x: Any, labels: Any) -> Any:
        def advance(i: Any) -> Any:
            step(x[i], labels[i])
            return [i + 1]

        for variable in graph.graph.get_collection("local_variables"):
            variable.assign(tf.zeros(variable.shape))
        tf.while_loop(lambda i: i < STEPS, advance, [0], parallel_iterations=1)
        return metrics()

    function = tf.function(loop, jit_compile=whole, autograph=False)
    concrete = function.get_concrete_function(x, labels)
    return lambda: concrete(x, labels).numpy()


PEERS: dict[str, Callable[[Evaluation, int], Callable[[], Any]]] = {
    "TensorFlow": load_tensorflow,
    "XLA, a step": partial(load_xla, whole=False),
    "XLA, the loop": partial(load_xla, whole=True),
}


def time_peer(peer: str, evaluation: Evaluation, threads: int) -> tuple[Array, float]:
    """The metrics, and the seconds per evaluation."""
    evaluate = PEERS[peer](evaluation, threads)
    return evaluate(), seconds_per_call(repeating(evaluate), 0.1, 3)


def export(evaluation: Evaluation, folder: Path) -> None:
    import tensorflow.compat.v1 as tf

    with evaluation.build_graph().as_default(), tf.Session() as session:
        session.run("init")
        saver = tf.train.Saver()
        saver.save(session, str(folder / "weights"), write_meta_graph=False)
        saver.export_meta_graph(str(folder / "model.meta"))
    for name, array in zip(["x", "labels"], evaluation.make_batches(), strict=True):
        np.save(folder / name, array)


def time_firn(folder: Path, threads: int) -> tuple[Array, float]:
    def repeat(calls: int, metrics: Path = Path(os.devnull)) -> None:
        call = [f"--input={name}={folder}/{name}.npy" for name in ["x", "labels"]]
        call.append(f"--output=metrics={metrics}")
        run(folder / "model", "--threads", threads, "--repeat", calls, *call)

    repeat(1, folder / "metrics.npy")
    return np.load(folder / "metrics.npy"), seconds_per_call(repeat, 0.2, 3)


def get_flags(folder: Path) -> list[object]:
    entry = ["--input=x", "--input=labels", "--op=update", "--metric=metrics=metrics"]
    return ["--checkpoint", folder / "weights", *entry]


if __name__ == "__main__":
    Benchmark(
        name="evaluation",
        unit=f"{STEPS} steps",
        tasks=EVALUATIONS,
        export=export,
        flags=get_flags,
        time_firn=time_firn,
        peers=[*PEERS],
        time_peer=time_peer,
    ).main(__doc__)
