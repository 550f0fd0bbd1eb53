"""The ops on strings, sized by the number of bytes they handle."""

import base64
import io
import wave
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from bench.families import Workload

raw = tf.raw_ops
rng = np.random.default_rng(0)

Build = Callable[[Any], Any]
Row = Callable[[int], Workload]


def on_strings(build: Build, make: Callable[[int], Any]) -> Row:
    """Feeding or fetching strings would time Python's conversions. So they are a
    constant behind a Switch, and one element of the result is fetched."""

    def graph(strings: Any, x: Any) -> Any:
        y = build(raw.Switch(data=tf.constant(strings), pred=x)[1])
        last = tf.reshape(y, [-1])[-1:]
        return tf.strings.length(last) if y.dtype == tf.string else last

    return lambda n: Workload(lambda x: graph(make(n), x), np.array(True))


def word() -> bytes:
    letters = rng.integers(97, 123, rng.integers(2, 10), np.uint8).tobytes()
    kind = int(rng.integers(8))
    return [letters.title(), letters + b",", letters + "é".encode(), letters][
        min(kind, 3)
    ]


WORDS = np.array([word() for _ in range(5000)], object)


def words(n: int) -> Any:
    return rng.choice(WORDS, n // 6)


def lines(n: int) -> list[bytes]:
    return [b" ".join(row) for row in rng.choice(WORDS, (n // 100, 15))]


def numbers(n: int) -> list[bytes]:
    return [b"%.4f" % x for x in rng.normal(0, 100, n // 8)]


def records(n: int) -> list[bytes]:
    columns = zip(words(n // 4), numbers(n // 3), strict=False)
    return [b'%d,"%s",%s,' % (i, *pair) for i, pair in enumerate(columns)]


def encoded(n: int) -> list[bytes]:
    return [base64.urlsafe_b64encode(line) for line in lines(n)]


def blocks(n: int) -> list[bytes]:
    return [rng.bytes(500) for _ in range(n // 500)]


def sound(n: int) -> bytes:
    with io.BytesIO() as file:
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, 16000, 0, "NONE", ""))
            writer.writeframes(rng.bytes(n))
        return file.getvalue()


def picture(encode: Build) -> Callable[[int], Any]:
    def make(n: int) -> Any:
        side = int((n / 3) ** 0.5)
        ramp = np.add.outer(np.arange(side), np.arange(side))[..., None]
        pixels = (ramp + rng.integers(0, 12, (side, side, 3))).astype(np.uint8)
        with tf.Graph().as_default(), tf.Session() as session:
            return session.run(encode(pixels))

    return make


def ngrams(x: Any) -> Any:
    return tf.strings.ngrams(x[None], 2)


def replace(pattern: str, rewrite: str) -> Row:
    return on_strings(lambda x: tf.strings.regex_replace(x, pattern, rewrite), lines)


def floats(n: int) -> Any:
    return rng.normal(0, 100, n // 8).astype(np.float32)


strings = tf.strings
WORKLOADS: dict[tuple[str, str], Row] = {
    ("Decoders", "DecodeCSV"): on_strings(
        lambda x: tf.io.decode_csv(x, [[0], [""], [0.0], [1]])[2], records
    ),
    ("Decoders", "DecodeRaw"): on_strings(
        lambda x: tf.io.decode_raw(x, tf.int32), blocks
    ),
    ("Decoders", "DecodeWav"): on_strings(
        lambda x: tf.audio.decode_wav(x).audio, sound
    ),
    ("ImageFiles", "DecodeJpeg"): on_strings(
        tf.io.decode_jpeg, picture(tf.io.encode_jpeg)
    ),
    ("ImageFiles", "DecodePng"): on_strings(
        tf.io.decode_png, picture(tf.io.encode_png)
    ),
    ("Regexes", "RegexReplace of a class"): replace("[[:punct:]]", ""),
    ("Regexes", "RegexReplace with groups"): replace(r"(\w+), (\w)", r"\2 \1"),
    ("Regexes", "RegexFullMatch"): on_strings(
        lambda x: strings.regex_full_match(x, "[a-m]+,?"), words
    ),
    ("StringConversions", "AsString"): on_strings(tf.as_string, floats),
    ("StringConversions", "StringToNumber"): on_strings(strings.to_number, numbers),
    ("StringConversions", "StringToHashBucketFast"): on_strings(
        lambda x: strings.to_hash_bucket_fast(x, 1000), words
    ),
    ("StringConversions", "StringToHashBucketStrong"): on_strings(
        lambda x: strings.to_hash_bucket_strong(x, 1000, [1, 2]), words
    ),
    ("StringConversions", "EncodeBase64"): on_strings(tf.io.encode_base64, lines),
    ("StringConversions", "DecodeBase64"): on_strings(tf.io.decode_base64, encoded),
    ("StringEditing", "StringSplit"): on_strings(
        lambda x: raw.StringSplit(input=x, delimiter=" ,").values, lines
    ),
    ("StringEditing", "StringSplitV2"): on_strings(
        lambda x: raw.StringSplitV2(input=x, sep="").values, lines
    ),
    ("StringEditing", "StringJoin"): on_strings(
        lambda x: strings.join([x, x], "_"), words
    ),
    ("StringEditing", "StringNGrams"): on_strings(ngrams, words),
    ("StringEditing", "Substr"): on_strings(lambda x: strings.substr(x, 1, 4), words),
    ("StringEditing", "StringStrip"): on_strings(strings.strip, words),
    ("Sorting", "Unique of strings"): on_strings(lambda x: tf.unique(x).idx, words),
    ("Unicode", "StringLower"): on_strings(strings.lower, lines),
    ("Unicode", "StringLower of UTF-8"): on_strings(
        lambda x: strings.lower(x, "utf-8"), lines
    ),
    ("Unicode", "UnicodeDecode"): on_strings(
        lambda x: raw.UnicodeDecode(input=x, input_encoding="UTF-8")[1], lines
    ),
}
