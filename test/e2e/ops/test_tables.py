"""Lookup tables that entries fill and change."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal

raw = tf.raw_ops
lookup = tf.lookup
MutableHashTable = tf.compat.v2.lookup.experimental.MutableHashTable
DenseHashTable = tf.compat.v2.lookup.experimental.DenseHashTable


def static_table(keys, values, default, **options):
    initializer = lookup.KeyValueTensorInitializer(keys, values)
    return lookup.StaticHashTable(initializer, default, **options)


def test_static_tables(session):
    words, numbers = (
        tf.placeholder(tf.string, [None, 2]),
        tf.placeholder(tf.int32, [None]),
    )
    vocabulary = ["", "a", "abc", "abcdefg", "abcdefgh", "abcdefghi", "a\0b", "x" * 40]
    initializer = lookup.KeyValueTensorInitializer(vocabulary, np.arange(8))
    tables = [
        (lookup.StaticVocabularyTable(initializer, 5), words),
        (static_table(vocabulary, normal(8), np.float32(9)), words),
        (static_table(["a", "b"], [True, False], False), words),
        (static_table([3, -1, 0], ["three", "", "zero"], "?"), numbers),
    ]
    session.entry("init", ops=[tf.tables_initializer()])
    session.entry("size", outputs=[table.size() for table, _ in tables])
    session.entry("find", [words, numbers], [t.lookup(keys) for t, keys in tables])
    asked = np.array([*vocabulary, "b", "abd", "abcdefgi", "x" * 39]).reshape(-1, 2)
    session.check("size", "init", "init", "size", ("find", asked, [0, 1, 3, -1]))
    session.refused(("find", asked, [0]), mentions="not initialized")


def test_a_key_has_one_value(session):
    table = static_table(["a", "b", "a"], [1, 2, 3], 0)
    session.entry("init", ops=[table.initializer])
    session.refused("init", mentions='element 2: the key "a" is there already')


@pytest.mark.parametrize(
    "make",
    [
        lambda: MutableHashTable(tf.int64, tf.float32, -1.0),
        lambda: MutableHashTable(tf.string, tf.int64, [-1, -2]),
        lambda: MutableHashTable(tf.int64, tf.string, "none"),
        lambda: DenseHashTable(tf.int64, tf.float64, [0.5] * 3, -1, -2, 8),
    ],
)
def test_random_changes(session, make):
    table = make()
    numbers = tf.placeholder(tf.int64, [None])
    keys = tf.as_string(numbers) if table.key_dtype == tf.string else numbers
    shape = [tf.size(numbers), *table._default_value.shape]
    values = tf.reshape(tf.range(tf.reduce_prod(shape)) * shape[0], shape)
    if table.value_dtype == tf.string:
        values = tf.as_string(values)
    # A result must outlast the change that follows it.
    found = table.lookup(keys)
    with tf.control_dependencies([found]):
        insert = table.insert(keys, tf.cast(values, table.value_dtype))
    session.entry("insert", [numbers], [found], [insert])
    session.entry("remove", [numbers], ops=[table.remove(keys)])
    session.entry("find", [numbers], [found, table.size()])

    calls = []
    for _ in range(25):
        # TensorFlow's dense table can count a key twice after a removal.
        last = "insert" if isinstance(table, DenseHashTable) else "remove"
        for entry in ["insert", last, "find"]:
            count = np.random.randint(120)
            calls.append((entry, integers(0, 200, count, dtype=np.int64)))
    everything = np.arange(200)
    session.check(*calls, ("remove", everything[::2]), ("find", everything))


def test_export_and_import(session):
    keys = tf.placeholder(tf.int64, [None])
    source, copy = (MutableHashTable(tf.int64, tf.string, "") for _ in range(2))
    exported = source.export()
    order = tf.argsort(exported[0])
    session.entry("fill", [keys], ops=[source.insert(keys, tf.as_string(keys))])
    session.entry("export", outputs=[tf.gather(x, order) for x in exported])
    moved = raw.LookupTableImportV2(
        table_handle=copy.resource_handle, keys=exported[0], values=exported[1]
    )
    session.entry("copy", ops=[moved])
    own = tf.as_string(-keys)
    session.entry("find", [keys], [copy.lookup(keys, dynamic_default_values=own)])
    some = np.int64([5, 9, 5, 2])
    session.check("export", ("fill", some), "export", "copy", ("find", some + 3))


@pytest.mark.parametrize(
    ("keys", "empty", "deleted"),
    [
        (np.int64([3, 19, 35, 4, 100, 7, 23]), 0, -1),
        (np.array([b"a", b"b", b"cd", b"a long key"]), "", "$"),
        (np.int64([[1, 2], [2, 1], [0, 5]]), [0, 0], [0, 1]),
    ],
)
def test_dense_table_has_the_buckets_of_tensorflow(session, keys, empty, deleted):
    table = DenseHashTable(keys.dtype, tf.float32, 0.0, empty, deleted, 4)
    fed = tf.placeholder(keys.dtype, keys.shape)
    session.entry("fill", [fed], ops=[table.insert(fed, normal(len(keys)))])
    session.entry("export", outputs=table.export())
    session.entry("empty", outputs=[table.lookup(tf.constant([empty], keys.dtype))])
    session.check(("fill", keys), "export")
    session.refused("empty", mentions="is the table's empty_key")


def test_an_anonymous_table_is_new_each_time(session):
    @tf.function
    def count(keys):
        table = MutableHashTable(tf.int64, tf.int64, 0, experimental_is_anonymous=True)
        table.insert(keys, keys)
        return table.size()

    keys = tf.placeholder(tf.int64, [None])
    session.entry("count", [keys], [count(keys), count(keys[:1])])
    session.check(("count", np.int64([1, 2, 2])), ("count", np.int64([7])))


def test_a_table_in_a_loop(session):
    table = static_table(np.int64([1, 2, 3]), np.int64([2, 3, 0]), -1)
    start = tf.placeholder(tf.int64, [])
    end = tf.while_loop(lambda x: x > 0, table.lookup, [start])
    session.entry("init", ops=[table.initializer])
    session.entry("follow", [start], [end])
    session.check("init", ("follow", np.int64(1)), ("follow", np.int64(8)))
