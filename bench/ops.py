"""Times an op of each family beside TensorFlow's kernel, and prints Markdown."""

import argparse
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

from bench import families, text
from bench.case import INPUT, OUTPUT, Case
from bench.executable import Executable
from bench.families import Workload
from bench.peers import in_new_process, load_tensorflow
from bench.report import processor, table
from bench.timing import confined_to, repeating, seconds_per_call

WORKLOADS = families.WORKLOADS | text.WORKLOADS
SIZES = {"small": 1000, "large": 10_000_000}
# There are hundreds of figures, so each gets less time than a model's does.
measure = partial(seconds_per_call, batch_seconds=0.03, batches=3)


def save(workload: Workload, case: Case) -> None:
    x = workload.input
    with tf.Graph().as_default() as graph:
        tf.identity(workload.build(tf.placeholder(x.dtype, x.shape, INPUT)), OUTPUT)
    case.graph.write_bytes(graph.as_graph_def().SerializeToString())
    np.save(case.input, x)


def compare(firn: Path, workload: Workload, threads: int, runs: int) -> float:
    """TensorFlow's time over firn's: the median of several runs."""
    with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
        case = Case(Path(folder))
        save(workload, case)
        peer = load_tensorflow(case.graph, workload.input, threads)
        np.save(case.expected, peer.output)
        ours = Executable.compile(firn, case).prepare(case, threads)
        return statistics.median(
            measure(repeating(peer.call)) / measure(ours) for _ in range(runs)
        )


def compare_all(options: argparse.Namespace, threads: int) -> list[list[float]]:
    ratios = []
    for key in options.keys:
        row = [
            compare(options.firn, WORKLOADS[key](size), threads, options.runs)
            for size in SIZES.values()
        ]
        print(threads, *key, *(f"{ratio:.2f}" for ratio in row), file=sys.stderr)
        ratios.append(row)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ops", description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression for the rows")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--runs", type=int, default=3, metavar="N")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()
    options.keys = [k for k in WORKLOADS if re.search(options.pattern, " ".join(k))]

    header, rows = ["family", "op"], [list(key) for key in options.keys]
    for threads in options.threads:
        header += [f"{size}, {threads} thread{'s' * (threads > 1)}" for size in SIZES]
        # TensorFlow sizes its thread pool once in each process.
        with confined_to(threads):
            ratios = in_new_process(compare_all, options, threads)
        for row, figures in zip(rows, ratios, strict=True):
            row.extend(f"{ratio:.2f}" for ratio in figures)
    print(f"Processor: {processor()}. TensorFlow's time over firn's.\n")
    print(table(header, rows))


if __name__ == "__main__":
    main()
