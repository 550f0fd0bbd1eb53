"""`firn vars`, and through it the reading of checkpoints that TensorFlow wrote."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import FIRN, CommandError, execute
from harness import as_array, integers, normal

V1, V2 = tf.train.SaverDef.V1, tf.train.SaverDef.V2


def save(prefix, build, devices=1, **options):
    """Saves the variables that `build` makes; returns TensorFlow's path."""
    prefix.parent.mkdir(exist_ok=True)
    config = tf.ConfigProto(device_count={"CPU": devices})
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        build()
        session.run(tf.global_variables_initializer())
        return tf.train.Saver(**options).save(session, str(prefix))


def save_values(prefix, values, **options):
    def build():
        for name, value in values.items():
            tf.Variable(value, name=name)

    return save(prefix, build, **options)


def listed(path, *flags):
    return json.loads(execute(FIRN, "vars", path, "--json", *flags))


def dumped(folder, path, *flags):
    archive = folder / "values.npz"
    execute(FIRN, "vars", path, "--npz", archive, *flags)
    assert zipfile.ZipFile(archive).testzip() is None
    return dict(np.load(archive))


def refusal(*words):
    with pytest.raises(CommandError) as raised:
        execute(FIRN, "vars", *words)
    assert raised.value.status == 1, raised.value
    return raised.value.message


def assert_read_as_by_tensorflow(folder, path):
    reader = tf.train.NewCheckpointReader(str(path))
    dtypes, shapes = (
        reader.get_variable_to_dtype_map(),
        reader.get_variable_to_shape_map(),
    )
    assert listed(path) == {
        key: {"dtype": dtypes[key].name, "shape": shapes[key]} for key in shapes
    }
    values = dumped(folder, path)
    assert values.keys() == shapes.keys()
    for key, value in values.items():
        wanted = as_array(reader.get_tensor(key))
        assert value.shape == wanted.shape, key
        assert value.tobytes() == wanted.tobytes() or value.tolist() == wanted.tolist()


def samples(dtypes):
    values = {name: integers(-100, 100, 3, 5).astype(name) for name in dtypes}
    return values | {
        "fractions": normal(70000),
        "scalar": np.int64(-(2**40)),
        "empty": normal(0, 3),
        "words": [[b"", b"a\0b"], [b"\xff" * 300, b"z"]],
    }


BOTH_FORMATS = ["bool", "int8", "uint8", "int16", "int32", "int64", "float64"]


def test_every_dtype_in_v2(tmp_path):
    more = ["uint16", "uint32", "uint64", "float16", "complex64", "complex128"]
    values = samples(BOTH_FORMATS + more)
    values["brain"] = normal(4).astype(tf.bfloat16.as_numpy_dtype)
    assert_read_as_by_tensorflow(tmp_path, save_values(tmp_path / "m", values))


def test_every_dtype_in_v1(tmp_path):
    values = samples([*BOTH_FORMATS, "float16", "complex64", "complex128"])
    del values["empty"]
    prefix = save_values(tmp_path / "m", values, write_version=V1)
    for key, value in dumped(tmp_path, prefix).items():
        wanted = as_array(values.pop(key))
        assert (value.dtype, value.tolist()) == (wanted.dtype, wanted.tolist())
    assert not values


@pytest.mark.parametrize("version", [V1, V2])
def test_shards_and_partitions(tmp_path, version):
    shapes = {"rows": (9000, 3), "columns": (4, 300, 2)}

    def build():
        def place(op):
            return f"/cpu:{op.name.count('part_1') + 2 * op.name.count('part_2')}"

        with tf.device(place):
            for axis, (name, shape) in enumerate(shapes.items()):
                partitioner = tf.fixed_size_partitioner(3 + axis, axis)
                tf.get_variable(name, shape, partitioner=partitioner)

    path = save(tmp_path / "m", build, 3, sharded=True, write_version=version)
    shards = sorted(tmp_path.glob("*-of-*"))
    assert len(shards) > 1
    values = {
        key: tf.raw_ops.Restore(
            file_pattern=path, tensor_name=key, dt=tf.float32
        ).numpy()
        if version == V1
        else tf.train.load_variable(path, key)
        for key in shapes
    }
    for form in [path, tmp_path / "m", shards[-1], tmp_path]:
        read = dumped(tmp_path, form)
        assert {key: x.tolist() for key, x in read.items()} == {
            key: x.tolist() for key, x in values.items()
        }
    shards[-1].unlink()
    assert shards[-1].name in refusal(path)


def test_a_variable_that_lacks_a_partition(tmp_path):
    for name, slices in [("part", ["4 0,2"]), ("whole", ["4 0,2", "4 2,2"])]:
        tf.raw_ops.SaveV2(
            prefix=str(tmp_path / name),
            tensor_names=["w"] * len(slices),
            shape_and_slices=slices,
            tensors=[[1, 2]] * len(slices),
        )
    part, whole = tmp_path / "part", tmp_path / "whole"
    assert listed(part) == listed(whole)
    assert dumped(tmp_path, part) == {}
    assert "1 equal" in execute(FIRN, "vars", part, "--compare", part)
    assert "2 elements differ" in compared(whole, "--compare", part)


def test_an_index_of_many_blocks(tmp_path):
    keys = [f"layer{i}/{'x' * 40}{i}" for i in range(5000)]
    tensors = [np.int32(i) for i in range(5000)]
    tf.raw_ops.SaveV2(
        prefix=str(tmp_path / "m"),
        tensor_names=keys,
        shape_and_slices=[""] * len(keys),
        tensors=tensors,
    )
    assert dumped(tmp_path, tmp_path / "m") == dict(zip(keys, tensors, strict=True))


def test_an_object_based_checkpoint(tmp_path):
    net = tf.Module()
    net.kernel, net.label = tf.Variable(normal(3, 2)), tf.Variable(["a", "bc"])
    adam = tf.train.AdamOptimizer()
    adam.minimize(lambda: tf.reduce_sum(net.kernel), var_list=[net.kernel])
    path = tf.train.Checkpoint(net=net, opt=adam).write(str(tmp_path / "m"))
    assert_read_as_by_tensorflow(tmp_path, path)
    assert list(listed(path, "--no-slots")) == [
        "_CHECKPOINTABLE_OBJECT_GRAPH",
        "net/kernel/.ATTRIBUTES/VARIABLE_VALUE",
        "net/label/.ATTRIBUTES/VARIABLE_VALUE",
    ]


def test_an_iterator_is_listed_but_not_dumped(tmp_path):
    iterator = iter(tf.data.Dataset.range(3))
    state = tf.train.Checkpoint(data=iterator, step=tf.Variable(3))
    path = state.write(str(tmp_path / "m"))
    assert "variant" in {each["dtype"] for each in listed(path).values()}
    assert len(dumped(tmp_path, path)) == 2


def test_each_way_to_name_a_checkpoint(tmp_path):
    folder = tmp_path / "größer [1]"
    save_values(folder / "m-9", {"old": 1.0})
    save_values(folder / "m-10", {"new": 1.0})
    files = ["m-10", "m-10.index", "m-10.meta", "m-10.data-00000-of-00001"]
    for path in [folder, f"{folder}/", *(folder / f for f in [*files, "checkpoint"])]:
        assert list(listed(path)) == ["new"]
    assert list(json.loads(execute(FIRN, "vars", ".", "--json", cwd=folder))) == ["new"]
    assert "m-10'" in refusal(folder / "m")

    # A copy means its own files, even while the original is still there.
    copy = shutil.copytree(folder, tmp_path / "copy")
    save_values(folder / "m-10", {"newer": 1.0})
    assert list(listed(copy)) == ["new"]
    for text in [
        'model_checkpoint_path: "m-9"',
        "\ufeff# by hand\r\nmodel_checkpoint_path : 'C:\\\\runs\\\\m-' \"\\x39\"\r\n",
        'all_model_checkpoint_paths: ["a", "b"]\nmodel_checkpoint_path: "../x/m-9"\n',
    ]:
        (copy / "checkpoint").write_text(text)
        assert list(listed(copy)) == ["old"]
    (copy / "checkpoint").write_text(f'model_checkpoint_path: "../{folder.name}/m-9"')
    (copy / "m-9.index").rename(copy / "m-8.index")
    assert "not in its folder" in refusal(copy)
    (copy / "checkpoint").unlink()
    assert "several checkpoints" in refusal(copy)
    (copy / "m-8.index").unlink()
    assert list(listed(copy)) == ["new"]
    (copy / "m-10.index").unlink()
    assert "m-10.index" in refusal(copy / "m-10.data-00000-of-00001")
    assert "holds no checkpoint" in refusal(copy)


def test_a_saved_model(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(1.0)
    tf.compat.v2.saved_model.save(module, tmp_path)
    for path in [tmp_path, tmp_path / "saved_model.pb", tmp_path / "variables"]:
        assert "w/.ATTRIBUTES/VARIABLE_VALUE" in listed(path)
    assert "1 match" in execute(FIRN, "vars", tmp_path, "--graph", tmp_path)


@pytest.mark.parametrize(
    ("version", "file", "flipped", "cut"),
    [
        (V2, "m.data-00000-of-00001", "'kernel' is damaged", "'kernel' ends at"),
        (V2, "m.index", "checksum", "truncated"),
        (V1, "m", "checksum", "truncated"),
    ],
)
def test_damage_is_reported(tmp_path, version, file, flipped, cut):
    values = {"bias": normal(2), "kernel": normal(30)}
    prefix = save_values(tmp_path / "m", values, write_version=version)
    whole = (tmp_path / file).read_bytes()
    for damaged, cause in [
        (whole[:20] + bytes([whole[20] ^ 1]) + whole[21:], flipped),
        (whole[:-1], cut),
    ]:
        (tmp_path / file).write_bytes(damaged)
        for flags in [(), ("--npz", tmp_path / "values.npz")]:
            message = refusal(prefix, *flags)
            assert file in message
            assert cause in message
    assert not list(tmp_path.glob("values*"))


def test_the_output_may_not_be_the_checkpoint(tmp_path):
    prefix = save_values(tmp_path / "m", {"w": 1.0})
    assert "overwrite" in refusal(prefix, "--npz", f"{prefix}.index")
    assert list(listed(prefix)) == ["w"]


def test_scopes_and_slots(tmp_path):
    model = ["Momentum", "net/Adam", "net/w", "net2/w", "step"]
    slots = ["net/w/Adam", "net/w/RMSProp_1", "beta1_power_1", "train/net2/w/Ftrl"]
    slots += ["Adam/iter", "training/SGD/net/w/momentum"]
    prefix = save_values(tmp_path / "m", dict.fromkeys(model + slots, 1.0))
    assert list(listed(prefix, "--no-slots")) == model
    flags = ["--scope", "net/", "--scope", "step", "--no-slots"]
    assert list(dumped(tmp_path, prefix, *flags)) == ["net/Adam", "net/w", "step"]
    assert dumped(tmp_path, prefix, "--scope", "Adam", "--no-slots") == {}
    assert execute(FIRN, "vars", prefix, "--scope", "net2") == "net2/w  float32[]\n"
    assert "scope 'ne'" in refusal(prefix, "--scope", "ne")


def compared(*words):
    """The output of a comparison that finds a difference."""
    return execute("sh", "-c", '"$@"; [ $? = 1 ]', "sh", FIRN, "vars", *words)


def test_two_checkpoints_are_compared(tmp_path):
    common = {"same": [np.nan, 1.0], "moved": [1.0, 2.0, 3.0], "wide": [1], "gone": 1}
    first = save_values(tmp_path / "a", common)
    del common["gone"]
    changes = {"moved": [1.5, 2.0, 1.0], "wide": [1, 2], "added": "x"}
    second = save_values(tmp_path / "b", common | changes, write_version=V1)
    assert execute(FIRN, "vars", first, "--compare", first).startswith("4 equal")
    assert compared(first, "--compare", second).splitlines()[:-1] == [
        "added  only in the second: string[]",
        "gone   only in the first: int32[]",
        "moved  float32[3]: 2 elements differ, by up to 2",
        "wide   int32[1] in the first, int32[2] in the second",
    ]
    report = json.loads(compared(first, "--compare", second, "--json"))
    assert report["same"]["difference"] == "same"
    assert (report["moved"]["elements"], report["moved"]["distance"]) == (2, 2)


def test_a_checkpoint_is_compared_with_a_graph(tmp_path):
    def build():
        tf.get_variable("table", (6, 2), partitioner=tf.fixed_size_partitioner(2))
        tf.get_variable("bias", (2,))

    graph = save(tmp_path / "graph", build) + ".meta"
    values = {"table": normal(6, 2), "bias": normal(2), "extra": 1}
    fitting = save_values(tmp_path / "fitting", values)
    assert "2 match" in execute(FIRN, "vars", fitting, "--graph", graph)
    other = save_values(tmp_path / "other", {"table": normal(7, 2)})
    assert compared(other, "--graph", graph).splitlines()[:-1] == [
        "bias   only in the graph: float32[2]",
        "table  float32[7,2] in the checkpoint, float32[6,2] in the graph",
    ]
