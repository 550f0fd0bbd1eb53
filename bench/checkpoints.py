"""Times the reading, restoring and saving of checkpoints beside TensorFlow's."""

import argparse
import ctypes
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.executable import run
from bench.report import milliseconds, processor, table

# The number of variables, and of float32 elements in each.
SIZES = {"16 x 32 MB": (16, 8 << 20), "10,000 x 256 B": (10_000, 64)}
RUNS = 9


def fastest(action: Callable[[], object]) -> float:
    def elapsed() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min(elapsed() for _ in range(RUNS))


def sync(prefix: Path) -> None:
    """Waits for the disk, as a save of firn does and one of TensorFlow does not."""
    for path in prefix.parent.glob(f"{prefix.name}.*"):
        with path.open("rb") as file:
            os.fsync(file.fileno())


def time_tensorflow(folder: Path, count: int, size: int) -> list[float]:
    """Also leaves the checkpoint, and a graph whose node `step` writes all of it."""
    import tensorflow.compat.v1 as tf

    prefix = folder / "tensorflow"
    with tf.Graph().as_default() as graph, tf.Session() as session:
        start = tf.random.uniform([size])
        variables = [tf.Variable(start, use_resource=False) for _ in range(count)]
        ones = tf.ones([size])
        tf.group([tf.assign_add(each, ones) for each in variables], name="step")
        saver = tf.train.Saver()
        session.run(tf.global_variables_initializer())
        saver.export_meta_graph(str(folder / "model.meta"))
        graph.finalize()

        def save() -> None:
            saver.save(session, str(prefix), write_meta_graph=False)
            sync(prefix)

        def read() -> None:
            reader = tf.train.NewCheckpointReader(str(prefix))
            for key in reader.get_variable_to_shape_map():
                reader.get_tensor(key)

        saving = fastest(save)
        restoring = fastest(lambda: saver.restore(session, str(prefix)))
        return [fastest(read), restoring, saving]


def time_firn(firn: Path, folder: Path) -> list[float]:
    given, library = folder / "tensorflow", folder / "model.so"
    flags = ["--checkpoint", given, "--op", "step", "-o", library]
    run(firn, "compile", folder / "model.meta", *flags)
    model, instance = ctypes.CDLL(str(library)), ctypes.c_void_p()

    def call(function: Any, *arguments: object) -> None:
        if status := function(*arguments):
            raise RuntimeError(f"{function.__name__} gave the status {status}")

    call(model.model_create, None, ctypes.byref(instance))
    times = [
        fastest(lambda: run(firn, "vars", given)),
        fastest(lambda: call(model.model_restore, instance, bytes(given))),
        fastest(lambda: call(model.model_save, instance, bytes(folder / "firn"))),
    ]
    model.model_destroy(instance)
    run(firn, "vars", given, "--compare", folder / "firn")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--firn", type=Path, default=Path("build/bin/firn"))
    firn = parser.parse_args().firn
    rows = []
    for name, (count, size) in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            theirs = time_tensorflow(Path(folder), count, size)
            ours = time_firn(firn, Path(folder))
        for action, own, other in zip(
            ["read", "restore", "save"], ours, theirs, strict=True
        ):
            speedup = f"{other / own:.1f}x"
            rows.append([name, action, milliseconds(own), milliseconds(other), speedup])
    print(f"Milliseconds on {processor()}, with the files in the page cache.\n")
    print(table(["variables", "action", "firn", "TensorFlow", "speed-up"], rows))


if __name__ == "__main__":
    main()
