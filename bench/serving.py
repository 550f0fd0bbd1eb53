"""Times a model from serialized tf.Example to scores, and a vocabulary's start."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import INPUT, OUTPUT, Array, Case
from bench.executable import Executable, run
from bench.peers import in_new_process
from bench.report import milliseconds, processor, table
from bench.timing import confined_to, repeating, seconds_per_call

BATCHES = (1, 256)
NUMBERS = ["age", "hours", "gain", "loss", "years"]
# How many words each categorical feature has.
CATEGORIES = {"work": 9, "education": 16, "status": 7, "job": 15, "country": 42}
TAGS = 50_000
LARGE_VOCABULARY = 1_000_000
STARTS = 20


def list_words(name: str, count: int) -> list[str]:
    return [f"{name}-{number}" for number in range(count)]


def make_records(count: int) -> Array:
    import tensorflow as tf

    random = np.random.default_rng(0)
    records = []
    for _ in range(count):
        example = tf.train.Example()
        features = example.features.feature
        for name in NUMBERS:
            features[name].float_list.value.append(random.normal())
        for name, size in [*CATEGORIES.items(), *[("tags", TAGS)] * random.integers(9)]:
            word = f"{name}-{random.integers(size + 1)}"
            features[name].bytes_list.value.append(word.encode())
        # NumPy drops a string's final zero bytes, which sorting keeps off the end.
        features["zone"].int64_list.value.append(random.integers(1, 100))
        records.append(example.SerializeToString(deterministic=True))
    return np.array(records)


def wide_and_deep(records: Any, folder: Path) -> Any:
    """The graph that DNNLinearCombinedClassifier serves."""
    import tensorflow.compat.v1 as tf

    fc = tf.feature_column
    (folder / "tags.txt").write_text("\n".join(list_words("tags", TAGS)))
    tags = fc.categorical_column_with_vocabulary_file(
        "tags", str(folder / "tags.txt"), num_oov_buckets=10
    )
    numbers = [*map(fc.numeric_column, NUMBERS)]
    ages = fc.bucketized_column(numbers[0], [*np.linspace(-2, 2, 10)])
    listed = [
        fc.categorical_column_with_vocabulary_list(name, list_words(name, size))
        for name, size in CATEGORIES.items()
    ]
    zone = fc.categorical_column_with_hash_bucket("zone", 1000, tf.int64)
    crosses = [fc.crossed_column(x, 10_000) for x in [listed[1:4:2], [ages, listed[4]]]]
    wide = [ages, tags, *listed, *crosses]
    deep = [*numbers, *map(fc.indicator_column, listed[:3])]
    deep += [fc.embedding_column(x, 16) for x in [*listed[3:], zone, tags]]

    features = tf.io.parse_example(records, fc.make_parse_example_spec(wide + deep))
    x = fc.input_layer(features, deep)
    for layer, units in enumerate([100, 50, 25, 1]):
        x = tf.nn.relu(x) if layer else x
        x = x @ tf.get_variable(f"kernel{layer}", [x.shape[1], units])
        x += tf.get_variable(f"bias{layer}", [units])
    return tf.sigmoid(x + fc.linear_model(features, wide))


def large_vocabulary(words: Any, folder: Path) -> Any:
    import tensorflow.compat.v1 as tf

    (folder / "words.txt").write_text("\n".join(list_words("word", LARGE_VOCABULARY)))
    lines = tf.lookup.TextFileInitializer(
        str(folder / "words.txt"), tf.string, -2, tf.int64, -1
    )
    return tf.lookup.StaticHashTable(lines, -1).lookup(words)


def export(model: Any, folder: Path) -> None:
    import tensorflow.compat.v1 as tf

    with tf.Session(graph=tf.Graph()) as session:
        x = tf.placeholder(tf.string, [None], INPUT)
        y = tf.identity(model(x, folder), OUTPUT)
        for seed, weights in enumerate(tf.global_variables()):
            session.run(
                weights.assign(tf.random_normal(weights.shape, 0, 0.1, seed=seed))
            )
        tf.saved_model.simple_save(
            session,
            str(folder / "saved"),
            {INPUT: x},
            {OUTPUT: y},
            tf.tables_initializer(),
        )


def time_tensorflow(case: Case, batch: int, threads: int) -> float:
    """Also writes the case's input, and the output that firn must reproduce."""
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    config = tf.ConfigProto(
        intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads
    )
    with tf.Session(graph=tf.Graph(), config=config) as session:
        tf.saved_model.load(session, ["serve"], str(case.folder / "saved"))
        score = session._make_callable_from_options(
            CallableOptions(feed=[f"{INPUT}:0"], fetch=[f"{OUTPUT}:0"])
        )
        np.save(case.input, make_records(batch))
        records = np.load(case.input).astype(object)
        np.save(case.expected, score(records)[0])
        return seconds_per_call(repeating(lambda: score(records)), 0.1, 5)


def build(firn: Path, model: Any, folder: Path) -> Executable:
    in_new_process(export, model, folder)
    path = folder / "model"
    start = time.perf_counter()
    run(firn, "compile", folder / "saved", "-o", path)
    return Executable(path, time.perf_counter() - start, path.stat().st_size)


def race(firn: Path, case: Case, thread_counts: list[int]) -> str:
    executable = build(firn, wide_and_deep, case.folder)
    rows = []
    for threads in thread_counts:
        for batch in BATCHES:
            with confined_to(threads):
                peer = in_new_process(time_tensorflow, case, batch, threads)
                own = seconds_per_call(executable.prepare(case, threads), 0.1, 5)
            times = map(milliseconds, [own, peer])
            rows.append([str(batch), str(threads), *times, f"{peer / own:.1f}"])
            print(*rows[-1], file=sys.stderr)
    return table(["batch", "threads", "firn", "TensorFlow", "TensorFlow / firn"], rows)


def time_start(firn: Path, case: Case) -> str:
    """The whole process: loading, one lookup, and its end."""
    executable = build(firn, large_vocabulary, case.folder)
    np.save(case.input, [f"word-{LARGE_VOCABULARY - 1}".encode()])
    np.save(case.expected, [LARGE_VOCABULARY - 1])
    call = executable.prepare(case, 1)
    start = time.perf_counter()
    for _ in range(STARTS):
        call(1)
    seconds = (time.perf_counter() - start) / STARTS
    return (
        f"A vocabulary of {LARGE_VOCABULARY:,} words compiles in "
        f"{executable.compile_seconds:.1f} s to {executable.size_bytes >> 20} MiB. "
        f"A run with one lookup takes {milliseconds(seconds)} ms."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.serving", description=__doc__
    )
    add = parser.add_argument
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()

    print(f"Processor: {processor()}. Milliseconds per call.\n")
    with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
        print(race(options.firn, Case(Path(folder)), options.threads), end="\n\n")
    with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
        print(time_start(options.firn, Case(Path(folder))))


if __name__ == "__main__":
    main()
