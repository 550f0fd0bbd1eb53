"""Datasets that read files."""

import gzip
import shutil
import zlib

import numpy as np
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf

from commands import Call, CommandError, compile_model, run_model
from pipelines import Dataset, check_datasets

TEXTS = [
    b"one\ntwo\n\nthree",
    b"\xef\xbb\xbfbom\r\ncr\rinside\r\n\r\n\r",
    b"",
    b"\n",
    b"zero\0byte \xff\n" + b"x" * 200_000 + b"\nlast\n",
]


def write(folder, name, data):
    path = folder / name
    path.write_bytes(data)
    return str(path)


def write_records(path, records, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)


@pytest.fixture
def read_all(session):
    """Compiles a dataset of a fed path, as a function from a file to its elements."""

    def compile_reader(make):
        path = tf.placeholder(tf.string, [])
        batch = make(path).batch(10**6).get_single_element()
        session.entry("main", [path], tf.nest.flatten(batch))
        executable = session.compile("--emit", "exe")
        return lambda file: run_model(executable, [session.make_call(("main", file))])[
            0
        ]

    return compile_reader


def test_lines(session, tmp_path):
    def write_all(suffix, compress):
        return [
            write(tmp_path, f"é {i}{suffix}", compress(text))
            for i, text in enumerate(TEXTS)
        ]

    joined = write(tmp_path, "joined", gzip.compress(b"a\nb") + gzip.compress(b"c\nd"))
    many = write(tmp_path, "many", b"".join(b"%d\n" % i for i in range(50_000)))
    check_datasets(
        session,
        tf.data.TextLineDataset(write_all(".txt", bytes)),
        tf.data.TextLineDataset([*write_all(".gz", gzip.compress), joined], "GZIP"),
        tf.data.TextLineDataset(write_all(".z", zlib.compress), "ZLIB"),
        tf.data.TextLineDataset(many).batch(20_000),
        Dataset.list_files(str(tmp_path / "*.txt"), seed=1).interleave(
            tf.data.TextLineDataset, 2
        ),
    )


def test_matching_files(session, tmp_path, monkeypatch):
    folder = tmp_path / "files"
    for name in ["a/1.txt", ".hidden/2.txt", "b/.3.txt", "b/[x].txt", "4.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    monkeypatch.chdir(folder)
    patterns = [
        *("*.txt", "*/*.txt", "./*/?.txt", "a/../*.txt", "*/", "a//*", "*//*"),
        *("4.txt", "a/", "", "none", "none/*", "b/[[]x].txt", "b/\\[x].txt"),
        *(f"{folder}/[!a]*/*", f"file://{folder}/a/*"),
    ]
    fed = tf.placeholder(tf.string, [None])
    session.entry("main", [fed], [tf.io.matching_files(fed)])
    session.check(("main", patterns), *(("main", [one]) for one in patterns))


def test_unreadable_files_are_named(read_all, tmp_path):
    read = read_all(lambda path: tf.data.TextLineDataset(path, "GZIP"))
    whole = gzip.compress(b"line\n" * 1000)
    for path, cause in {
        str(tmp_path / "missing"): "No such file",
        str(tmp_path): "Is a directory",
        write(tmp_path, "plain", b"not compressed\n"): "not compressed as",
        write(tmp_path, "short", whole[:-12]): "ends in the middle",
    }.items():
        with pytest.raises(CommandError, match=cause) as raised:
            read(path)
        assert f"'{path}'" in raised.value.message
        assert "TextLineDataset" in raised.value.message


def test_plain_files_need_no_zlib(session):
    lines = tf.data.TextLineDataset("lines.txt")
    session.entry("main", outputs=[lines.get_single_element()])
    assert "inflate" not in session.print_stage("llvm").replace("inflater", "")


def test_tfrecords(session, tmp_path):
    files = {
        kind: write_records(tmp_path / f"records{kind}", TEXTS, kind)
        for kind in ("", "GZIP", "ZLIB")
    }
    empty = write(tmp_path, "empty", b"")
    damaged = write(tmp_path, "damaged", (tmp_path / "records").read_bytes()[:60])
    check_datasets(
        session,
        *(tf.data.TFRecordDataset([path, path], kind) for kind, path in files.items()),
        tf.data.TFRecordDataset([files[""], empty, files[""]], num_parallel_reads=2),
        tf.data.TFRecordDataset([damaged, files[""]]).ignore_errors(),
    )


def test_damaged_tfrecords_name_the_record(read_all, tmp_path):
    read = read_all(tf.data.TFRecordDataset)
    write_records(tmp_path / "good", [b"first", b"second"])
    good = (tmp_path / "good").read_bytes()
    second = 12 + len(b"first") + 4
    flipped = [
        good[:at] + bytes([good[at] ^ 64]) + good[at + 1 :]
        for at in (second + 7, second + 9, second + 13, len(good) - 1)
    ]
    for data in (*flipped, good[: second + 3], good[:-1]):
        with pytest.raises(CommandError, match=f"record 1, at byte {second}, is"):
            read(write(tmp_path, "bad", data))


def test_fixed_length_records(session, tmp_path):
    data = b"head" + np.random.randint(1, 256, 7 * 5, np.uint8).tobytes() + b"end"
    plain = write(tmp_path, "plain", data)
    packed = write(tmp_path, "packed", gzip.compress(data))
    check_datasets(
        session,
        tf.data.FixedLengthRecordDataset([plain, plain], 7, 4, 3),
        tf.data.FixedLengthRecordDataset(packed, 7, 4, 3, compression_type="GZIP"),
        tf.data.FixedLengthRecordDataset(plain, 6),
    )


def test_fixed_length_records_must_fill_the_file(read_all, tmp_path):
    read = read_all(lambda path: tf.data.FixedLengthRecordDataset(path, 4, 1))
    with pytest.raises(CommandError, match="its 7 bytes are not a header of 1"):
        read(write(tmp_path, "odd", b"1234567"))


def test_csv(session, tmp_path):
    rows = b'n,x,"te\nxt"\r\n1,0.5,"a,""b""\nc"\r\n 2 ,,NA\r,1e3,""\n4,NA,last'
    table = write(tmp_path, "table", rows)
    long = write(tmp_path, "long", b'1;"' + b"x\n" * 90_000 + b'"\n2;y\n')
    bad = write(tmp_path, "bad", b'1,a\nx,b\n\n2,c"d\n3,"e"f"\n4\n5,g,h\n6,i\n7,"j')
    make = tf2.data.experimental.CsvDataset
    check_datasets(
        session,
        make([table, table], [[7], [np.float64(2)], ["-"]], header=True, na_value="NA"),
        make(table, [[np.int64(0)], [""]], header=True, select_cols=[0, 2]),
        make(table, [[""], [""]], exclude_cols=[0]),
        make(long, [tf.float32, tf.string], field_delim=";"),
        make(bad, [tf.int32, tf.string]).ignore_errors(),
        make(bad, [[""], [""]], use_quote_delim=False).ignore_errors(),
    )


def test_csv_errors_name_the_record(read_all, tmp_path):
    read = read_all(lambda path: tf.data.experimental.CsvDataset(path, [tf.int32] * 2))
    for line, cause in {
        b"3,x": 'record 1: field 1 is not a valid int32: "x"',
        b"3,": "record 1: field 1 is required",
        b"3": "record 1 has 1 fields, but must have 2",
        b'3,"4': "record 1: a quoted field has no closing quote",
    }.items():
        with pytest.raises(CommandError, match=cause):
            read(write(tmp_path, "bad", b"1,2\n" + line))


def test_datasets_read_embedded_assets(tmp_path):
    (tmp_path / "words.txt").write_text("".join(f"w{i}\r\n" for i in range(20000)))
    module = tf.Module()
    module.words = tf2.saved_model.Asset(str(tmp_path / "words.txt"))
    pairs = tf2.data.Dataset.range(20000).map(lambda i: ("w" + tf.as_string(i), i))
    module.pairs = pairs
    module.table = tf2.lookup.StaticHashTable(
        tf2.data.experimental.DatasetInitializer(pairs), -1
    )

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64, "n")])
    def find(n):
        word = tf2.data.TextLineDataset(module.words).skip(n).take(1)
        word = word.get_single_element()
        return {"word": word, "number": module.table.lookup(word)}

    tf2.saved_model.save(module, str(tmp_path / "saved"), {"find": find})
    executable = compile_model(tmp_path / "saved", tmp_path / "model")
    shutil.rmtree(tmp_path / "saved")
    (tmp_path / "words.txt").unlink()
    call = Call("find", {"n": np.int64(19999)}, ["word", "number"])
    assert run_model(executable, [call]) == [[b"w19999", 19999]]
