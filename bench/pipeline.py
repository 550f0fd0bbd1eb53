"""Times pipelines over a file of text lines beside TensorFlow's fastest form of each,
and measures firn's peak memory on that file and on a tenth of it."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from bench.executable import run
from bench.report import processor, table
from bench.text import WORDS
from bench.timing import confined_to

RUNS = 3
# TensorFlow is timed with each; firn always with the first.
BATCH_SIZES = (1024, 16384)

# Each takes the lines, a batch size and a number of parallel calls. Elements are
# vectors of int64, whose sum is compared.
Pipeline = Callable[[Any, int, int | None], Any]


def parse(lines: Any) -> Any:
    number, text, x, y = tf.io.decode_csv(lines, [[0], [""], [0.0], [0.0]])
    return tf.cast(
        number + tf.strings.length(text) + tf.cast(x > y, tf.int32), tf.int64
    )


def hash_words(lines: Any) -> Any:
    return tf.strings.to_hash_bucket_fast(tf.string_split(lines, ", ").values, 1000)


PIPELINES: dict[str, Pipeline] = {
    "batch, decode_csv": lambda lines, size, calls: lines.batch(size).map(parse, calls),
    "batch, split, hash": lambda lines, size, calls: lines.batch(size).map(
        hash_words, calls
    ),
    "shuffle, batch, decode_csv": lambda lines, size, calls: (
        lines.shuffle(10_000, seed=1).batch(size).map(parse, calls)
    ),
}
# TensorFlow takes far longer for these than for the first above, which gives the
# same elements and so stands in for them.
PER_LINE: dict[str, Pipeline] = {
    "decode_csv, batch": lambda lines, size, _: lines.map(parse).batch(size),
}


def write_lines(path: Path, megabytes: int) -> None:
    rng = np.random.default_rng(0)
    words = [word.rstrip(b",") for word in WORDS]
    texts = (
        b" ".join(words[i] for i in rng.integers(len(words), size=5))
        for _ in range(20_000)
    )
    block = b"".join(
        b"%d,%s,%.3f,%.3f\n" % (number, text, rng.normal(), rng.normal())
        for number, text in enumerate(texts)
    )
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            file.write(block)


def build(pipeline: Pipeline, size: int, calls: int | None = None) -> tf.Graph:
    """The loop is part of the graph, so that Python takes no time."""
    with tf.Graph().as_default() as graph:
        path = tf.placeholder(tf.string, [], "path")
        lines = tf.data.TextLineDataset(path, buffer_size=4 << 20)
        batches = pipeline(lines, size, calls)
        batches = batches.prefetch(calls) if calls else batches
        total = batches.reduce(np.int64(0), lambda so_far, x: so_far + tf.reduce_sum(x))
        tf.identity(total, "total")
    return graph


def fastest(call: Callable[[], object], runs: int) -> float:
    def times() -> Iterator[float]:
        for _ in range(runs):
            start = time.perf_counter()
            call()
            yield time.perf_counter() - start

    return min(times())


def time_tensorflow(pipeline: Pipeline, file: Path, runs: int) -> tuple[float, int]:
    """The seconds of its fastest settings, and the total."""
    best, totals = np.inf, set()
    for size, calls in product(BATCH_SIZES, (None, tf.data.AUTOTUNE)):
        with tf.Session(graph=build(pipeline, size, calls)) as session:
            call = session.make_callable("total:0", ["path:0"])
            best = min(best, fastest(lambda: totals.add(int(call(str(file)))), runs))  # noqa: B023
    [total] = totals
    return best, total


class Compiled:
    def __init__(self, firn: Path, pipeline: Pipeline, folder: Path) -> None:
        self.folder = folder
        graph = folder / "model.pb"
        definition = build(pipeline, BATCH_SIZES[0]).as_graph_def()
        graph.write_bytes(definition.SerializeToString())
        entry = ["--input", "path", "--output", "total"]
        run(firn, "compile", graph, "-o", folder / "model", *entry)

    def read(self, file: Path) -> tuple[int, float]:
        """The total, and the process's peak memory in megabytes."""
        path, total, peak = (self.folder / f for f in ("path.npy", "total.npy", "peak"))
        np.save(path, np.array(bytes(file)))
        call = ["--input", f"path={path}", "--output", f"total={total}"]
        run("time", "-f", "%M", "-o", peak, self.folder / "model", *call)
        return int(np.load(total)), int(peak.read_text()) / 1e3


def compare(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    small, large = folder / "small.csv", folder / "large.csv"
    write_lines(small, options.megabytes // 10)
    write_lines(large, options.megabytes)
    peers = [time_tensorflow(each, large, options.runs) for each in PIPELINES.values()]
    peers += peers[:1] * len(PER_LINE)
    pipelines = (PIPELINES | PER_LINE).items()
    for (name, pipeline), (theirs, total) in zip(pipelines, peers, strict=True):
        model = Compiled(options.firn, pipeline, folder)
        found, peak = model.read(large)
        if found != total:
            sys.exit(f"{name}: firn's total is {found}, and TensorFlow's {total}")
        ours = fastest(lambda: model.read(large), options.runs)  # noqa: B023
        figures = ours, theirs, theirs / ours, model.read(small)[1], peak
        yield [name, *(f"{figure:.3g}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.pipeline", description=__doc__
    )
    add = parser.add_argument
    add("--megabytes", type=int, default=100, metavar="N", help="the file's size")
    add("--threads", type=int, default=2, metavar="N", help="cores for each engine")
    add("--runs", type=int, default=RUNS, metavar="N", help="the fastest counts")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()

    with (
        tempfile.TemporaryDirectory(prefix="firn-bench-") as folder,
        confined_to(options.threads),
    ):
        rows = list(compare(options, Path(folder)))
    print(f"Processor: {processor()}. {options.megabytes} MB of lines.\n")
    header = ["pipeline", "firn, s", "TensorFlow, s", "speed-up"]
    print(table([*header, "peak MB on a tenth", "peak MB"], rows))


if __name__ == "__main__":
    main()
