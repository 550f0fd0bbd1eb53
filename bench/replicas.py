"""Times training steps with one replica and with several, each on one core."""

import argparse
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.executable import run
from bench.training import TASKS as SMALL_TASKS
from bench.training import Task, classify, cnn, export, weights


def all_convolutional(x: Any) -> Any:
    """Strides take the place of pools, so nearly all of a step is products."""
    import tensorflow as tf

    for features in 64, 64, 128:
        x = tf.nn.conv2d(x, weights(5, 5, x.shape[-1], features), 2, "SAME")
        x = tf.nn.relu(tf.nn.bias_add(x, weights(features) * 0.01))
    return classify(tf.reduce_mean(x, [1, 2]), hidden=[])


TASKS = {
    "all_cnn": Task(all_convolutional, (32, 64, 64, 3)),
    "cnn": Task(partial(cnn, taps=3, depths=[32, 64, 128], hidden=[]), (64, 32, 32, 3)),
    # More arithmetic for each byte of its activations.
    "cnn_deep": Task(
        partial(cnn, taps=3, depths=[64, 128, 256], hidden=[]), (32, 16, 16, 64)
    ),
    "mlp": Task(partial(classify, hidden=[1024, 1024]), (256, 784)),
    "mlp_small": SMALL_TASKS["mlp"],
    "tiny": Task(partial(classify, hidden=[]), (1, 4)),
    "embedding": SMALL_TASKS["embedding_adagrad"],
}
ENTRY = ["--initialize", "--input=x", "--input=labels", "--output=loss"]
ROUND_SECONDS = 0.4


@dataclass(frozen=True)
class Timing:
    seconds: float
    bytes_sent: int


def time_steps(command: Sequence[object], folder: Path, steps: int) -> Timing:
    """Every replica has a batch of the task's size."""
    words = [*command, "--threads", 1, "--time", "--repeat", steps]
    for name in "x", "labels":
        words += ["--input", f"{name}={folder / name}.npy"]
    log = subprocess.run(
        [*map(str, words)], capture_output=True, text=True, check=True
    ).stderr
    medians = re.findall(r"median latency: ([\d.]+) us", log)
    sent = re.search(r"sent (\d+) bytes", log)
    return Timing(max(map(float, medians)) / 1e6, int(sent[1]) if sent else 0)


def measure(folder: Path, launcher: Sequence[str], rounds: int) -> list[Timing]:
    """The ordinary model and the replicated one, alone and under the launcher.

    Copies of the ordinary one exchange nothing, and so show what the machine allows.
    """
    commands: list[list[object]] = [
        [folder / "plain"],
        [folder / "replicated"],
        [*launcher, folder / "plain"],
        [*launcher, folder / "replicated"],
    ]
    steps = max(5, int(ROUND_SECONDS / time_steps(commands[0], folder, 3).seconds))
    # In turns, so that a change in the machine's speed hits all alike.
    table = [[time_steps(c, folder, steps) for c in commands] for _ in range(rounds)]
    return [
        Timing(statistics.median(t.seconds for t in column), column[0].bytes_sent)
        for column in zip(*table, strict=True)
    ]


def prepare(task: Task, folder: Path, firn: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    export(task, folder)
    for name, flags in ("plain", []), ("replicated", ["--replicated"]):
        run(firn, "compile", folder / "model.meta", "-o", folder / name, *ENTRY, *flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=[*TASKS], help=", ".join(TASKS))
    parser.add_argument("--replicas", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--mpirun", default="mpirun", help="with any options")
    parser.add_argument("--firn", type=Path, default=Path("build/bin/firn"))
    parser.add_argument("--keep", type=Path, help="a folder for models to use again")
    options = parser.parse_args()
    launcher = [*options.mpirun.split(), "-n", str(options.replicas)]

    count = options.replicas
    print(
        f"| task | ordinary, µs | alone, µs | {count} copies, µs "
        f"| {count} replicas, µs | throughput | bytes a step |"
    )
    print("| --- |" + " ---: |" * 6)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tasks:
            folder = (options.keep or Path(scratch)) / name
            if not (folder / "replicated").exists():
                prepare(TASKS[name], folder, options.firn)
            timings = measure(folder, launcher, options.rounds)
            ordinary, together = timings[0], timings[-1]
            times = " | ".join(f"{timing.seconds * 1e6:,.1f}" for timing in timings)
            gain = count * ordinary.seconds / together.seconds
            print(f"| {name} | {times} | {gain:.2f}x | {together.bytes_sent:,} |")


if __name__ == "__main__":
    main()
