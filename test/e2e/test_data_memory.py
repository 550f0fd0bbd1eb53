"""A pipeline's memory, and the end of its data, as a C program sees them."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import execute
from pipelines import Dataset

BATCH = 16


def count_words(lines):
    """Every third line has no number, and costs a failure."""

    def parse(line):
        words = tf.string_split([tf.strings.upper(line)]).values
        return words, tf.strings.to_number(words[0], tf.int64)

    rows = lines.map(parse).ignore_errors().shuffle(50).padded_batch(4).unbatch()
    inner = rows.interleave(lambda words, _: Dataset.from_tensor_slices(words), 3)
    windows = inner.filter(lambda word: tf.not_equal(word, "")).window(BATCH)
    return windows.flat_map(lambda window: window.batch(BATCH))


@pytest.fixture(params=["call by call", "in one call"])
def drain(request, session):
    path = tf.placeholder(tf.string, [], "path")
    batches = count_words(tf.data.TextLineDataset(path, "GZIP"))
    counts = batches.map(lambda words: tf.size(words, out_type=tf.int64))
    if request.param == "in one call":
        total = batches.reduce(
            np.int64(0), lambda n, words: n + tf.size(words, out_type=tf.int64)
        )
        counts = Dataset.from_tensors(total)
    iterator = tf.data.make_initializable_iterator(counts)
    session.entry("start", [path], ops=[iterator.initializer])
    session.entry("next", outputs=[iterator.get_next()])
    folder = session.folder
    model = session.compile("--emit", "object", "--name", "reader")
    (folder / "model.h").rename(folder / "reader.h")
    library = model.rename(folder / "reader.o")
    flags = ["-fsanitize=leak", f"-I{folder}", "-lm", "-o", folder / "program"]
    execute("clang-22", Path(__file__).with_name("draining.c"), library, *flags)

    def run(triples, *words):
        file = folder / "lines.gz"
        file.write_bytes(gzip.compress(b"1 two three\n4 five\nsix 7\n" * triples))
        count, most = map(int, execute(folder / "program", file, *words).split())
        assert count == 5 * triples
        return most

    return run


def test_memory_is_bounded_and_may_run_out(drain):
    few = drain(30_000, 1)
    assert drain(300_000, 1) <= 1.1 * few
    assert drain(3_000, 50) <= 2 * few
    drain(12, 1, "fail")
