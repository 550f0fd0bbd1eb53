"""Tables that a model is loaded with, which are built at compile time."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import FIRN, CommandError, execute
from serving import check_signature, compile_signature, save_default_graph

lookup = tf.lookup
WHOLE_LINE, LINE_NUMBER = (
    lookup.TextFileIndex.WHOLE_LINE,
    lookup.TextFileIndex.LINE_NUMBER,
)
pytestmark = pytest.mark.usefixtures("session")


def from_file(
    path, contents, key=(tf.string, WHOLE_LINE), value=(tf.int64, LINE_NUMBER), **more
):
    path.write_bytes(contents)
    initializer = lookup.TextFileInitializer(str(path), *key, *value, **more)
    return lookup.StaticHashTable(initializer, "?" if value[0] == tf.string else -1)


def save_lookups(folder, *tables):
    words = tf.placeholder(tf.string, [None])
    keys = {tf.string: words, tf.int64: tf.cast(tf.strings.length(words), tf.int64)}
    outputs = {}
    for number, table in enumerate(tables):
        outputs[f"values{number}"] = table.lookup(keys[table.key_dtype])
        outputs[f"size{number}"] = table.size()
    return save_default_graph(folder / "saved", {"words": words}, outputs)


def test_files_as_people_save_them(tmp_path):
    files = [
        b"a\nb b\n c\n",
        b"a\r\nb b\r\n c\r\n",
        b"a\nb b\n c",
        b"\xef\xbb\xbfa\nb\rb\n\xff\n\r",
    ]
    tables = [from_file(tmp_path / f"{n} é.txt", x) for n, x in enumerate(files)]
    words = [b"a", b"b b", b" c", b"c", b"bb", b"\xff", b"\xef\xbb\xbfa", b""]
    check_signature(save_lookups(tmp_path, *tables), {"words": words})


@pytest.mark.parametrize(
    ("contents", "warning"), [(b"\xef\xbb\xbfa\n", "byte order mark"), (b"a\rb", "CR")]
)
def test_marks_that_become_part_of_a_word_are_warned_of(tmp_path, contents, warning):
    model = save_lookups(tmp_path, from_file(tmp_path / "words.txt", contents))
    printed = execute(FIRN, "compile", model, "-o", tmp_path / "model")
    assert warning in printed


def test_columns(tmp_path):
    rows = b"a,1,0.5,\nb, 2,-1e3,two\na,1,.5,\nc,3,inf,three,more\n"
    kinds = [
        {"key": (tf.string, 0), "value": (tf.float32, 2)},
        {"key": (tf.string, 0), "value": (tf.int32, 1), "value_index_offset": 10},
        {"key": (tf.int64, 1), "value": (tf.string, 3)},
        {"key": (tf.int64, LINE_NUMBER), "value": (tf.string, WHOLE_LINE)},
        {"key": (tf.string, 0), "vocab_size": 2, "value_index_offset": 5},
    ]
    tables = [
        from_file(tmp_path / f"{number}.csv", rows, delimiter=",", **kind)
        for number, kind in enumerate(kinds)
    ]
    check_signature(
        save_lookups(tmp_path, *tables), {"words": ["a", "b", "c", "", "xx"]}
    )


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (b"a\n\nb\n", {}, "words.txt, line 2: the line is empty"),
        (b"a\nb\na\n", {}, 'line 3: "a" has the key of an earlier line'),
        (b"a\nb\n", {"vocab_size": 3}, "the file has ended, but vocab_size is 3"),
        (b"", {}, "no entries"),
        (
            b"a\t1\nb\n",
            {"value": (tf.int64, 1)},
            "has 1 column(s), but needs at least 2",
        ),
        (b"a\tone\n", {"value": (tf.int64, 1)}, '"one" is not a valid int64'),
    ],
)
def test_a_bad_file_is_a_compile_error(tmp_path, contents, options, message):
    model = save_lookups(
        tmp_path, from_file(tmp_path / "words.txt", contents, **options)
    )
    with pytest.raises(CommandError) as raised:
        compile_signature(model, tmp_path / "model")
    assert raised.value.status == 1
    assert message in raised.value.message


def test_large_tables_are_built_at_compile_time(tmp_path):
    words = np.char.add("word", np.arange(100_000).astype(str))
    numbers = tf.cast(tf.range(len(words)), tf.int64)
    model = save_lookups(
        tmp_path,
        from_file(tmp_path / "words.txt", "\n".join(words).encode()),
        lookup.StaticHashTable(lookup.KeyValueTensorInitializer(words, numbers), -1),
        lookup.StaticHashTable(lookup.KeyValueTensorInitializer(numbers, words), ""),
    )
    check_signature(model, {"words": np.concatenate([words[::7], ["word", "x"]])})
    plan = compile_signature(model, tmp_path / "plan", "--emit", "plan").read_text()
    assert plan.count("firn_rt_table_open") == 3
    assert "firn_rt_table_import" not in plan
    assert "firn_rt_table_read_file" not in plan


def test_a_table_that_is_computed_at_start(tmp_path):
    keys = tf.as_string(tf.range(5))
    table = lookup.StaticHashTable(
        lookup.KeyValueTensorInitializer(keys, keys + "!"), ""
    )
    check_signature(save_lookups(tmp_path, table), {"words": ["4", "5"]})
