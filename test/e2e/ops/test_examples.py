"""Parsing tf.Example and SequenceExample."""

import struct

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import CommandError, run_model
from examples import batch, example, sequence
from harness import integers, normal

raw = tf.raw_ops
io = tf.io
SPEC = {
    "age": io.FixedLenFeature([], tf.int64),
    "point": io.FixedLenFeature([2, 2], tf.float32, [[1, 2], [3, 4]]),
    "name": io.FixedLenFeature([1], tf.string, ["nobody"]),
    "pairs": io.FixedLenSequenceFeature([2], tf.int64, True, -7),
    "tags": io.VarLenFeature(tf.string),
    "scores": io.VarLenFeature(tf.float32),
    "ids": io.RaggedFeature(tf.int64, row_splits_dtype=tf.int32),
}
FULL = example(
    age=-3,
    point=normal(4),
    name="ada",
    pairs=[1, 2**62, -(2**63), 300],
    tags=["a", "", "c" * 300],
    scores=normal(3),
    ids=[5, 6],
    unread=[1.0],
)


def flatten(results):
    return tf.nest.flatten(results, expand_composites=True)


def field(number, *parts):
    payload = b"".join(parts)
    return bytes([number << 3 | 2, len(payload)]) + payload


def encode(key, kind, values):
    """A record with one feature, whose list is spelt out."""
    return field(1, field(1, field(1, key), field(2, field(kind, values))))


def test_every_kind_of_feature(check):
    def parse(records):
        return flatten(
            [io.parse_example(records, SPEC), io.parse_single_example(records[0], SPEC)]
        )

    records = batch(
        FULL,
        example(age=1),
        example(age=2, name=None, tags=None, scores=np.float32([]), pairs=[8, 9]),
        # Of concatenated records, the last to have a feature gives it.
        FULL + example(age=4, tags=["last"], scores=None, point=None),
        encode(b"age", 3, b"\x08\x96\x01")
        + encode(b"ids", 3, b"\x08\x01\x08\x02")
        + encode(b"scores", 2, b"\x0d" + struct.pack("<f", 1.5)),
    )
    check(parse, records, more_calls=[(records[1:3],)])


def test_many_records_on_threads(check):
    records = [
        example(age=n, tags=np.full(n % 5, "x"), ids=integers(-999, 999, n % 9))
        for n in range(2000)
    ]
    check(
        lambda x: flatten(io.parse_example(x, SPEC)),
        batch(*records),
        more_calls=[(batch(),)],
        threads=2,
    )


def test_first_versions(check):
    def parse(records, default):
        common = {
            "sparse_keys": ["tags"],
            "dense_keys": ["age", "scores"],
            "dense_defaults": [default, 0.5],
            "sparse_types": [tf.string],
            "dense_shapes": [[1], [None]],
        }
        return [
            raw.ParseExample(serialized=records, names=[], **common),
            raw.ParseSingleExample(serialized=records[0], num_sparse=1, **common),
        ]

    check(parse, batch(FULL, b""), np.int64([9]))


SEQUENCES = batch(
    sequence(
        {"id": 7, "tags": ["a", "b"]},
        points=[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]],
        words=[["x"], None, ["y", "z"]],
        counts=[[1, 2], None, [3]],
    ),
    sequence({}, points=[], labels=["p", "q"]),
    sequence({"id": 1}, points=[[7.0, 8.0]], words=[]),
)


def test_sequences(check):
    context = {
        "id": io.FixedLenFeature([], tf.int64, -1),
        "tags": io.VarLenFeature(tf.string),
        "more": io.RaggedFeature(tf.float32),
    }
    lists = {
        "points": io.FixedLenSequenceFeature([2], tf.float32),
        "labels": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
        "words": io.VarLenFeature(tf.string),
        "counts": io.RaggedFeature(tf.int64),
    }

    def parse(records):
        return flatten(
            [
                io.parse_sequence_example(records, context, lists),
                io.parse_single_sequence_example(records[0], context, lists),
            ]
        )

    check(parse, SEQUENCES, more_calls=[(SEQUENCES[1:],)])


def test_first_versions_of_sequences(check):
    def parse(records):
        common = {
            "feature_list_dense_missing_assumed_empty": ["labels"],
            "context_sparse_keys": [],
            "context_dense_keys": ["id"],
            "feature_list_sparse_keys": ["words"],
            "feature_list_dense_keys": ["points", "labels"],
            "context_dense_defaults": [np.int64(3)],
            "context_dense_shapes": [[]],
            "feature_list_sparse_types": [tf.string],
            "feature_list_dense_types": [tf.float32, tf.string],
            "feature_list_dense_shapes": [[2], []],
        }
        return [
            raw.ParseSingleSequenceExample(
                serialized=records[0], debug_name="", **common
            ),
            raw.ParseSequenceExample(
                serialized=records,
                debug_name=[],
                Ncontext_dense=1,
                Nfeature_list_sparse=1,
                Nfeature_list_dense=2,
                **common,
            ),
        ]

    check(parse, SEQUENCES, dynamic=False)


def test_errors_name_the_element_and_the_feature(session):
    records = tf.placeholder(tf.string, [None])
    points = {"points": io.FixedLenSequenceFeature([2], tf.float32)}
    session.entry("example", [records], flatten(io.parse_example(records, SPEC)))
    lists = io.parse_sequence_example(records, {}, points)[1]
    session.entry("sequence", [records], [lists["points"]])
    executable = session.compile("--emit", "exe")

    good = FULL + sequence({}, points=[])
    for entry, record, message in [
        ("example", b"", 'feature "age": is required'),
        ("example", example(age=1.0), '"age": has float values, but needs int64'),
        ("example", example(age=[1, 2]), '"age": has 2 value(s), but needs 1'),
        ("example", example(age=1, pairs=[1]), "needs a multiple of 2"),
        ("example", encode(b"age", 3, field(1, b"\x80")), '"age": cannot parse'),
        ("example", FULL[:-5], "as a serialized tf.Example"),
        ("example", b"not a record", 'cannot parse "not a record'),
        ("sequence", b"", '"points": this list is required'),
        ("sequence", sequence({}, points=[[1.0, 2.0], [3.0]]), '"points", step 1'),
    ]:
        with pytest.raises(CommandError) as raised:
            run_model(executable, [session.make_call((entry, batch(good, record)))])
        assert raised.value.status == 1
        for text in ["node 'Parse", "element 1: ", message]:
            assert text in raised.value.message


def test_each_parser_has_its_way_with_a_feature_of_no_kind(check, refused):
    spec = {"age": io.FixedLenFeature([], tf.int64), "tags": SPEC["tags"]}
    records = batch(example(age=[3], tags=["a"]) + example(age=None, tags=None))

    def model(x):
        parsed = [io.parse_example(x, spec), io.parse_single_example(x[0], spec)]
        return tf.nest.flatten(parsed, expand_composites=True)

    def context(x):
        return io.parse_sequence_example(x, {"age": spec["age"]})[0]

    check(model, records)
    refused(context, records, mentions='"age": has 0 value(s), but needs 1')


def test_records_that_tensorflow_would_not_read_so(session):
    x = tf.placeholder(tf.string, [1], "x")
    spec = {"a": io.FixedLenFeature([], tf.int64, 0)}
    session.entry("main", [x], [io.parse_example(x, spec)["a"]])
    executable = session.compile("--emit", "exe")
    good = example(a=[1])
    for record in [
        b"\x0a\x05\x0a\x03\x0a\x01a",  # An entry with no value.
        b"\x1b\x1c" + good,  # A group.
        b"\x8a\x00" + good[1:],  # A tag of two bytes.
        good.replace(b"\x1a", b"\x22") + good,  # A kind that does not exist.
    ]:
        with pytest.raises(CommandError, match="element 0: cannot parse"):
            run_model(executable, [session.make_call(("main", batch(record)))])


def test_the_first_parser_of_sequences_checks_other_features(refused):
    def model(x):
        return raw.ParseSingleSequenceExample(
            serialized=x[0],
            feature_list_dense_missing_assumed_empty=["a"],
            context_sparse_keys=[],
            context_dense_keys=[],
            feature_list_sparse_keys=[],
            feature_list_dense_keys=["a"],
            context_dense_defaults=[],
            debug_name="",
            feature_list_dense_types=[tf.int64],
            feature_list_dense_shapes=[[]],
        )

    good = sequence({}, b=[[1]])
    for bad in [good.replace(b"b", b"\xff"), good[:-1] + b"\x81"]:
        refused(model, batch(bad), mentions="cannot parse")
