"""Models of feature columns, from serialized records to scores."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import execute
from examples import batch, example, sequence
from harness import integers, normal
from serving import check_signature, compile_signature, save_default_graph

fc = tf.feature_column
COLORS = ["red", "green", "blue", "ochre"]
pytestmark = pytest.mark.usefixtures("session")


def words(count):
    return np.random.choice([*COLORS, "", "unknown", "grün"], count).astype("U")


def make_records(count):
    records = []
    for _ in range(count):
        size = np.random.randint(4)
        optional = {
            "color": np.char.encode(words(np.random.randint(3))),
            "tags": np.char.encode(np.char.add(words(size), "s")),
            "id": integers(0, 12, np.random.randint(3)),
            "code": integers(-1, 9, 2),
            "age": normal(2),
        }
        present = {k: x for k, x in optional.items() if np.random.random() < 0.8}
        if "tags" in present:
            present["weights"] = np.abs(normal(size)) + 0.1
        records.append(example(**present))
    return {"records": batch(*records)}


def make_columns(folder):
    vocabulary = folder / "colors.txt"
    vocabulary.write_text("\n".join(COLORS))
    age = fc.numeric_column("age", 2, default_value=0.5, normalizer_fn=tf.tanh)
    buckets = fc.bucketized_column(age, [-0.5, 0.0, 0.5])
    color = fc.categorical_column_with_vocabulary_file(
        "color", str(vocabulary), num_oov_buckets=2
    )
    tags = fc.categorical_column_with_hash_bucket("tags", 11)
    number = fc.categorical_column_with_identity("id", 10, default_value=3)
    return age, [
        buckets,
        color,
        fc.categorical_column_with_vocabulary_list("code", [7, 1, 4], tf.int64, 0),
        fc.weighted_categorical_column(tags, "weights"),
        number,
        fc.crossed_column([buckets, color, number], 37),
    ]


def save_model(folder, columns, score):
    records = tf.placeholder(tf.string, [None])
    features = tf.io.parse_example(records, fc.make_parse_example_spec(columns))
    outputs = {"scores": score(features)}
    return save_default_graph(folder / "saved", {"records": records}, outputs)


@pytest.mark.parametrize("combiner", ["sum", "sqrtn"])
def test_linear_model(tmp_path, combiner):
    age, categories = make_columns(tmp_path)
    columns = [age, *categories]
    model = save_model(
        tmp_path, columns, lambda x: fc.linear_model(x, columns, 3, combiner)
    )
    check_signature(model, *map(make_records, [40, 1]), {"records": batch(b"", b"")})


def test_input_layer(tmp_path):
    age, categories = make_columns(tmp_path)
    columns = [
        age,
        categories[0],
        *map(fc.indicator_column, categories[1:4]),
        fc.embedding_column(categories[3], 5, "sqrtn", max_norm=1.0),
        fc.embedding_column(categories[5], 4),
        *fc.shared_embedding_columns([categories[4]], 3, "sum"),
    ]

    def score(features):
        with tf.variable_scope("input", partitioner=tf.fixed_size_partitioner(2)):
            return fc.input_layer(features, columns)

    model = save_model(tmp_path, columns, score)
    check_signature(model, *map(make_records, [40, 1]), {"records": batch(b"", b"")})


def test_sequence_columns(tmp_path):
    color = fc.sequence_categorical_column_with_vocabulary_list("color", COLORS)
    records = tf.placeholder(tf.string, [None])
    columns = [color, fc.sequence_numeric_column("x", 2)]
    spec = tf.compat.v2.feature_column.make_parse_example_spec(columns)
    lists = tf.io.parse_sequence_example(records, {}, spec)[1]
    ids = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(COLORS, np.arange(4)), -1
    ).lookup(lists["color"])
    outputs = {
        "embedded": tf.nn.safe_embedding_lookup_sparse(tf.Variable(normal(4, 3)), ids),
        "dense": tf.sparse.to_dense(lists["x"]),
    }
    model = save_default_graph(tmp_path / "saved", {"records": records}, outputs)
    steps = [["red"], ["blue", "none", "red"], None, ["ochre"]]
    some = [sequence({}, color=steps[n:], x=normal(n, 2)) for n in range(5)]
    check_signature(model, {"records": batch(*some)})


def test_training_embeddings(session):
    records = tf.placeholder(tf.string, [None])
    tags = fc.categorical_column_with_hash_bucket("tags", 11)
    column = fc.embedding_column(tags, 3, initializer=tf.ones_initializer())
    crossed = fc.crossed_column(["tags", "color"], 23)
    spec = fc.make_parse_example_spec([column, crossed])
    features = tf.io.parse_example(records, spec)
    scores = fc.input_layer(features, [column]) + fc.linear_model(features, [crossed])
    step = tf.train.FtrlOptimizer(0.1).minimize(tf.reduce_sum(tf.square(scores - 2)))
    session.add_initializer()
    session.entry("train", [records], ops=[step])
    session.entry("score", [records], [scores])
    data = make_records(30)["records"]
    session.check("init", ("train", data), ("train", data[::2]), ("score", data))


def test_calls_neither_leak_nor_grow(tmp_path):
    age, categories = make_columns(tmp_path)
    columns = [age, *categories]
    model = save_model(tmp_path, columns, lambda x: fc.linear_model(x, columns))
    library = compile_signature(model, tmp_path / "scorer.o")
    (tmp_path / "record").write_bytes(example(color=COLORS, id=[1], age=[1.0, 2.0]))
    source = Path(__file__).with_name("many_calls.c")
    flags = ["-fsanitize=leak", f"-I{tmp_path}", "-lm"]
    execute("clang-22", source, library, *flags, "-o", tmp_path / "program")
    execute(tmp_path / "program", tmp_path / "record", 20_000)
