"""The ops on strings, on examples that Hypothesis draws."""

import base64
import re

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from commands import CommandError, run_model
from harness import (
    as_array,
    assert_same,
    build_graph,
    compile_graph,
    integers,
    make_config,
    normal,
)

ops = tf.raw_ops

PIECES = [
    *(bytes([byte]) for byte in b"aabBZ09  \t\n,,.:-_'\"\\<\0\x7f\x80\xc3\xe2\xff"),
    *(letter.encode() for letter in "éÉßΣΣσ\u0301İŉ€漢\U00010400"),
    *(b"<br />", b"ab", b"\xed\xa0\x80", b"\xe0\x80\x80", b"\xf4\x90\x80\x80"),
]


def made_of(pieces, max_size=12):
    return st.lists(st.sampled_from(pieces), max_size=max_size).map(b"".join)


TEXT = made_of(PIECES) | st.binary(max_size=150)


def vectors(elements, max_size=6):
    return st.lists(elements, max_size=max_size).map(lambda x: np.array(x, "S"))


def draw(strategy, count):
    """The same examples in every run."""
    examples = []

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(example):
        examples.append([as_array(value) for value in example])

    collect()
    return examples


@pytest.fixture
def agree(tmp_path):
    """firn gives TensorFlow's result, and fails where TensorFlow does."""

    def run(function, *strategies, count=80):
        feeds = draw(st.tuples(*strategies), count)

        def model(*inputs):
            # An .npy file drops the zeros that end a string.
            results = tf.nest.flatten(function(*inputs))
            strings = [y for y in results if y.dtype == tf.string]
            return results + [tf.strings.length(y) for y in strings]

        graph, [entry] = build_graph(model, feeds[0], {"main": True})
        executable = compile_graph(tmp_path, graph, [entry], [])
        accepted = 0
        with tf.Session(graph=graph, config=make_config()) as session:
            for call in map(entry.call, feeds):
                label = repr(list(call.inputs.values()))
                try:
                    expected = session.run(call.outputs, call.inputs)
                except tf.errors.InvalidArgumentError:
                    with pytest.raises(CommandError, match=r"status 1:\n.*node '"):
                        print(label, run_model(executable, [call]))
                    continue
                accepted += 1
                [actual] = run_model(executable, [call])
                for name, got, wanted in zip(
                    call.outputs, actual, expected, strict=True
                ):
                    assert_same(got, as_array(wanted), f"{name} on {label}", 0)
        assert accepted >= len(feeds) // 10

    return run


def test_splitting(agree):
    def model(x, separator):
        return [
            *(
                ops.StringSplit(input=x, delimiter=separator, skip_empty=s)
                for s in (False, True)
            ),
            *(
                ops.StringSplitV2(input=x, sep=separator, maxsplit=n)
                for n in (-1, 0, 1, 2)
            ),
        ]

    agree(model, vectors(TEXT), st.sampled_from([b"", b"", b" ", b",", b", ", b"aa"]))


def test_lengths_and_case(agree):
    def model(x):
        return [
            tf.strings.strip(x),
            tf.strings.length(x, unit="UTF8_CHAR"),
            *(
                f(x, e)
                for f in (tf.strings.lower, tf.strings.upper)
                for e in ("", "utf-8")
            ),
        ]

    agree(model, vectors(made_of(PIECES) | made_of(PIECES, 60), 12))


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_substrings(agree, unit):
    def model(x, position, length):
        return tf.strings.substr(x, position, length, unit=unit)

    agree(model, vectors(made_of(PIECES), 2), st.integers(-4, 4), st.integers(-1, 5))


def test_substrings_broadcast(check):
    x = np.array([["ten", "eleven"], ["twelve", "thirteen"]])
    check(tf.strings.substr, x, [1, -2], [2, 9])
    check(tf.strings.substr, "thirteen", np.int64([1, 5]), np.int64([3, 2]))


def test_joins(check):
    def model(x, word, ids):
        def along(axes, **options):
            axes = tf.constant(axes, tf.int32)
            return ops.ReduceJoin(inputs=x, reduction_indices=axes, **options)

        return [
            tf.strings.join([x, word, x], ", "),
            tf.strings.join([word]),
            *(along(axes, separator="-") for axes in ([], 0, [-1], [0, 2], [2, 0])),
            along([1, 2, 0], keep_dims=True),
            tf.strings.unsorted_segment_join(x, ids, 4, "+"),
            tf.strings.unsorted_segment_join(x, ids[:, 0], 3),
        ]

    x = np.random.choice([b"", b"a", b"\xff\0b", b"long" * 9], (5, 3, 2))
    ids = integers(0, 3, 5, 3)
    check(model, x, "word", ids, more_calls=[(x[:, :, :0], "", ids)])


def test_ngrams(agree):
    def model(x):
        tokens = tf.strings.split(x, result_type="RaggedTensor")
        return [
            ops.StringNGrams(
                data=tokens.values,
                data_splits=tf.cast(tokens.row_splits, dtype),
                separator="|",
                ngram_widths=widths,
                left_pad="<",
                right_pad=">>",
                pad_width=pad,
                preserve_short_sequences=keeps,
            )
            for widths, pad, keeps, dtype in [
                ([1, 2], 0, False, tf.int64),
                ([3], -1, False, tf.int32),
                ([4], 0, True, tf.int64),
                ([6, 5], 1, True, tf.int64),
                ([2, 4], 2, False, tf.int64),
            ]
        ]

    agree(model, vectors(made_of([b"a", b"bc", b" "])), count=40)


PATTERNS = [
    r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']""",
    # Classes, and plain text.
    *(r"\s+", "[^a-z]", "[^a-z]+", r"\W", ".", ".+", "a", "a+", "[]a]", r"\\+"),
    *("[[:^alpha:]]", "[a[:digit:]]+", r"\.", "ab", "<br />"),
    # These need RE2.
    *("(a)(b)?", "a*", "^", r"\b", r"\pL+", "[é-ü]", r"\xe9", "(?i)é", "a|ab"),
    *("[a][b]", ""),
]


def test_constant_patterns(agree):
    def model(x):
        return [
            [
                tf.strings.regex_replace(x, pattern, ""),
                tf.strings.regex_replace(x, pattern, r"<\0\\>", replace_global=False),
                tf.strings.regex_replace(x, tf.constant(pattern), r"\1-"),
                tf.strings.regex_full_match(x, pattern),
            ]
            for pattern in PATTERNS
        ]

    agree(model, vectors(TEXT, 30), count=15)


def test_patterns_known_at_run_time(agree):
    def model(x, pattern, rewrite):
        return [
            tf.strings.regex_replace(x, pattern, rewrite),
            tf.strings.regex_replace(x, pattern, rewrite, replace_global=False),
            tf.strings.regex_full_match(x, pattern),
        ]

    patterns = st.sampled_from([*PATTERNS, "(", r"\8"]).map(str.encode)
    agree(model, vectors(TEXT), patterns, made_of([b"x", b"\\", b"0", b"1"], 4))


def test_hashes(agree):
    def model(x):
        matrix = tf.stack([x, x + "!"], 1)
        return [
            *(
                hash_to(x, buckets)
                for hash_to in (
                    tf.strings.to_hash_bucket,
                    tf.strings.to_hash_bucket_fast,
                )
                for buckets in (1, 1000, 2**63 - 1)
            ),
            tf.strings.to_hash_bucket_strong(x, 2**62 + 1, [-5, 2**60]),
            *map(tf.fingerprint, [x, matrix, matrix[:, :1], tf.strings.length(matrix)]),
        ]

    agree(model, vectors(TEXT, 20), count=30)


def test_hashing_many_strings(check):
    x = np.array([np.random.bytes(n) + b"." for n in integers(0, 25, 3900)])
    check(lambda x: tf.strings.to_hash_bucket_fast(x, 2**40), x, threads=(1, 2))


def test_base64(agree):
    def model(x):
        encoded = [tf.io.encode_base64(x, pad) for pad in (False, True)]
        return [encoded, [tf.io.decode_base64(y) for y in encoded]]

    agree(model, vectors(st.binary(max_size=40) | st.binary(min_size=90)), count=40)


def test_base64_on_each_processor(check, cpu):
    def model(x):
        encoded = tf.io.encode_base64(x)
        return [encoded, tf.strings.upper(tf.io.decode_base64(encoded))]

    check(model, bytes(range(256)) * 3, flags=["--cpu", cpu])


def test_malformed_base64(agree):
    valid = st.binary(min_size=0, max_size=99).map(base64.urlsafe_b64encode)
    pieces = made_of([b"A", b"z9", b"-_-_" * 9, b"=", b"+", b"\xff"], 4)
    agree(tf.io.decode_base64, st.tuples(pieces, valid, pieces).map(b"".join))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint32"])
def test_parsing_numbers(agree, dtype):
    pieces = b"0 1 7 2147483648 922337203685477580 . e e-4 - + 0x p inf nan".split()
    numbers = st.floats() | st.integers(-(2**32), 2**32) | st.integers(0, 99)
    texts = made_of([*pieces, b" "], 3) | numbers.map(lambda x: b" %r\n" % x)
    agree(lambda x: tf.strings.to_number(x, dtype), texts)


def test_formatting_numbers(check):
    def model(x, n):
        floats = [
            {},
            *({"precision": digits} for digits in (0, 1, 17, 30)),
            {"scientific": True, "precision": 2},
            {"shortest": True, "fill": "#"},
        ]
        pads = [{"width": 9, "fill": fill} for fill in ("", "0", "-", "+", " ")]
        unsigned = tf.cast(n, tf.uint64)
        return [
            *(tf.as_string(x, **options) for options in floats + pads),
            *(tf.as_string(tf.cast(x[:99], t)) for t in (tf.float32, tf.float16)),
            *(tf.as_string(y, **options) for y in (n, unsigned) for options in pads),
            tf.as_string(tf.complex(x, -x), precision=1, width=5),
            tf.as_string(n > 0),
            tf.as_string(tf.as_string(n), width=4, fill="0"),
        ]

    ties = np.arange(-40, 40) / 16
    special = [-0.0, np.inf, -np.inf, np.nan, 1e-300, 1e300, 2.0**52, 0.9999996]
    spread = normal(500, dtype=np.float64) * 10.0 ** integers(-25, 25, 500)
    n = np.int64([0, -1, 42, 2**63 - 1, -(2**63)])
    check(model, np.concatenate([ties, special, spread]), n, dynamic=False)


def test_formats_are_tensors(check):
    def model(x, words):
        values = [x, x[0, 0], x > 0, tf.cast(x * 9, tf.int8), tf.cast(x, tf.float64)]
        values += [x[:0], words, words[0]]
        texts = [tf.strings.format("<{}>", y, summarize=2) for y in values]
        return [*texts, tf.strings.format("{} and {}", texts[:2], summarize=-1)]

    check(model, normal(5, 2, 6), [b"a'\"\\\n\0001", "żółw".encode(), b"\xff"])


ENCODINGS = [
    "UTF-8",
    "UTF-16-BE",
    "utf-16le",
    "UTF-32-BE",
    "UTF-32-LE",
    "latin1",
    "US-ASCII",
]


def test_decoding_unicode(agree):
    def model(x):
        results = []
        for i, encoding in enumerate([*ENCODINGS, "UTF-8", "UTF-8"]):
            options = {
                "input": x,
                "input_encoding": encoding,
                "errors": ["replace", "ignore"][i % 2],
                "replace_control_characters": i % 3 == 2,
                "replacement_char": 63 if i % 4 else 0xFFFD,
            }
            target = ["UTF-8", "UTF-16-BE", "UTF-32-BE"][i % 3]
            results += ops.UnicodeDecodeWithOffsets(**options)
            results += [ops.UnicodeTranscode(output_encoding=target, **options)]
        return results

    wide = made_of([b"\0", b"\0\0\0a", b"\xd8\x01", b"\xdc\x01", b"\xff\xfe", b"ab"])
    agree(model, vectors(TEXT | wide), count=50)


def test_strict_unicode(agree):
    def model(x):
        return ops.UnicodeDecode(
            input=x, input_encoding="UTF-8", errors="strict", Tsplits=tf.int32
        )

    agree(model, vectors(made_of(PIECES, 4), 2), count=30)


def test_encoding_unicode(check):
    def model(codes):
        splits = [0, 3, 3, tf.size(codes)]
        return [
            tf.strings.unicode_script(codes),
            *(
                ops.UnicodeEncode(
                    input_values=codes,
                    input_splits=splits,
                    output_encoding=encoding,
                    errors=errors,
                )
                + "."
                for encoding in ("UTF-8", "UTF-16-BE", "UTF-32-BE")
                for errors in ("replace", "ignore")
            ),
        ]

    edges = [0, 127, 128, 0xD800, 0xFFFE, 0x10000, 0x10FFFF, 0x110000, -1]
    check(model, np.int32([*edges, *range(0, 0x800, 7), *range(0x4E00, 0x9000, 99)]))


def test_splitting_into_characters(check):
    def model(x):
        characters = tf.strings.unicode_split(x, "UTF-8")
        return [characters.values, characters.row_splits]

    check(model, np.array(["żółw", "", "漢字"]))


@pytest.mark.parametrize("encoding", ["UTF-16", "Shift_JIS", "none"])
def test_other_encodings_are_refused(refused, encoding):
    def model(x):
        return tf.strings.unicode_transcode(x, encoding, "UTF-8")

    refused(model, "x", mentions=[f"'{encoding}'", "UTF-16-BE"], when="compile")


def test_code_pages(check):
    def model(x):
        return tf.strings.unicode_transcode(x, "windows-1252", "UTF-8")

    reference = "€ café".encode()
    check(model, b"\x80 caf\xe9", reference=lambda _: tf.constant(reference))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_quote_delim": False, "na_value": "a"},
        {"select_cols": [1, 3], "field_delim": ";"},
    ],
)
def test_csv_grammar(agree, options):
    delimiter = options.get("field_delim", ",").encode()
    fields = st.sampled_from([b"", b"a", b" b ", b'""', b'"a,;""\n"']) | made_of(
        [b"a", b'"', b"\r", b"\n", delimiter], 3
    )
    width = 4 if "select_cols" in options else 2
    records = st.lists(fields, min_size=width, max_size=width).map(delimiter.join)
    agree(lambda x: tf.io.decode_csv(x, [["x"], ["y"]], **options), records, count=120)


def test_csv_columns(check):
    def model(x, fallback):
        required = tf.constant([], tf.int64)
        defaults = [required, fallback, [1.5], np.float64([2]), [""]]
        return tf.io.decode_csv(x, defaults, na_value="NA")

    records = [['1, 2 ,"3e2",-inf,x', "-4,,NA,,"], ['5,"",.5,1e-3,"a,b"', "6,7,8,9,NA"]]
    check(model, np.array(records), [7])


def csv(x):
    return tf.io.decode_csv(x, [tf.constant([], tf.int32), [0.0]])


@pytest.mark.parametrize(
    ("function", "strings", "cause"),
    [
        (tf.strings.to_number, ["1", "x\n"], 'could not convert "x\\n" to float32'),
        (tf.io.decode_base64, ["YQ", "a+bc"], 'character "+" at byte 1'),
        (csv, ["1,2", "1,2,3"], "expected 2 fields"),
        (csv, ["1,2", "1,two"], 'field 1 of the record is "two"'),
        (csv, ["1,2", ",2"], "field 0 of the record is missing"),
        (lambda x: tf.strings.substr(x, 2, 1), ["abc", "a"], "position 2"),
        (lambda x: tf.io.decode_raw(x, tf.uint8), ["ab", "a"], "same size"),
    ],
)
def test_errors_name_the_element(refused, function, strings, cause):
    message = refused(function, np.array(strings), mentions=cause, when="run")
    assert re.search(r"node 'main/\w+' \(\w+\): element 1: ", message)


def test_an_invalid_pattern_is_refused_at_once(refused):
    def model(x):
        return tf.strings.regex_replace(x, "a(b", "")

    refused(model, "x", mentions="missing )", when="compile")


def test_short_decimals_are_exact(check, refused):
    def spell(digits):
        point = np.random.randint(len(digits) + 2)
        text = f"{digits[:point]}.{digits[point:]}" if point <= len(digits) else digits
        return np.random.choice(["", "-"]) + text

    def model(x):
        return [
            tf.bitcast(tf.strings.to_number(x, real), bits)
            for real, bits in [(tf.float32, tf.int32), (tf.float64, tf.int64)]
        ]

    sizes = np.random.randint(1, 10, 20000)
    texts = [spell("".join(map(str, np.random.randint(0, 10, n)))) for n in sizes]
    check(model, [*texts, "-0.00", "99999999", "1e10", " 1.5", "-inf"], threads=2)
    for bad in ["1.2.3", "12:45", "12/45", "--123", b"12\xbe5"]:
        refused(tf.strings.to_number, [bad], mentions="element 0")
