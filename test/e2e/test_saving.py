"""An instance saves checkpoints that TensorFlow restores, and restores its own."""

import shutil
import signal
import subprocess
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from commands import FIRN, Call, CommandError, compile_model, execute, run_model
from harness import as_array, assert_same, integers, normal

HERE = Path(__file__).parent
STEPS = 100
FILES = ["checkpoint", "m.data-00000-of-00001", "m.index"]
Checkpoint = tf.compat.v2.train.Checkpoint


def read(path):
    """All of a checkpoint, as TensorFlow reads it."""
    reader = tf.train.load_checkpoint(str(path))
    keys = reader.get_variable_to_shape_map()
    return {key: as_array(reader.get_tensor(key)).tolist() for key in keys}


def write(prefix, values):
    tf.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=list(values),
        shape_and_slices=[""] * len(values),
        tensors=list(values.values()),
    )
    return prefix


def compile_saved(folder, output, *flags):
    """Saves the default graph, initialised, as `folder`/start, and compiles it."""
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        prefix = tf.train.Saver().save(session, str(folder / "start"))
    flags = ["--checkpoint", prefix, *flags]
    return compile_model(f"{prefix}.meta", folder / output, *flags)


def list_files(folder):
    return sorted(path.name for path in folder.iterdir())


def refusal(*words, status=1):
    with pytest.raises(CommandError) as raised:
        execute(*words)
    assert raised.value.status == status, raised.value
    return raised.value.message


@pytest.mark.parametrize("use_resource", [False, True])
def test_tensorflow_goes_on_with_the_training(tmp_path, use_resource):
    with (
        tf.Graph().as_default(),
        tf.variable_scope("net", use_resource=use_resource),
        tf.Session() as session,
    ):
        ids = tf.placeholder(tf.int32, (8,), "ids")
        parts = tf.fixed_size_partitioner(3)
        table = tf.get_variable("table", (200, 4), partitioner=parts)
        columns = tf.fixed_size_partitioner(2, axis=1)
        kernel = tf.get_variable("kernel", (4, 6), partitioner=columns)
        scale = tf.get_variable("scale", initializer=normal(6), trainable=False)
        tf.get_variable("unused", initializer=[b"", b"a\0b"], trainable=False)
        tf.get_variable("note", initializer=np.float16([1, 2]), trainable=False)
        y = tf.tanh(tf.nn.embedding_lookup(table, ids) @ kernel) * scale
        loss = tf.reduce_mean((y - 0.3) ** 2)
        step = tf.train.get_or_create_global_step()
        train = tf.train.AdamOptimizer(0.01).minimize(loss, step)
        entry = ["--input", ids.name, "--output", loss.name, "--op", train.name]
        model = compile_saved(tmp_path, "model", *entry)

        batches = [{ids.name: integers(0, 200, 8)} for _ in range(STEPS + 10)]
        calls = [Call("main", batch, [loss.name]) for batch in batches]
        run_model(model, calls[:STEPS], "--save", tmp_path / "firn")

        def go_on(prefix, batches):
            saver.restore(session, prefix)
            return np.array([session.run([loss, train], each)[0] for each in batches])

        saver = tf.train.Saver()
        own = go_on(str(tmp_path / "start"), batches)[STEPS:]
        latest = tf.train.latest_checkpoint(str(tmp_path))
        assert latest == str(tmp_path / "firn")
        assert_same(go_on(latest, batches[STEPS:]), own, tolerance=1e-4, absolute=0)
        assert session.run(step) == len(batches)

    resumed = run_model(model, calls[STEPS:], "--restore", tmp_path)
    assert_same(np.ravel(resumed), own, tolerance=1e-4, absolute=0)
    start, saved = map(tf.train.load_checkpoint, [str(tmp_path / "start"), latest])
    assert saved.get_variable_to_shape_map() == start.get_variable_to_shape_map()
    for key in ["net/scale", "net/unused", "net/note"]:
        assert saved.get_tensor(key).tolist() == start.get_tensor(key).tolist()


class Regression(tf.Module):
    def __init__(self):
        self.w, self.steps = tf.Variable([1.0, 2.0]), tf.Variable(0)
        self.fixed, self.label = tf.Variable(3.0), tf.Variable("start")
        self.seen = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, 0, -1, -2)
        self.names = tf.lookup.experimental.MutableHashTable(
            tf.string, tf.float32, [0.0] * 2
        )

    @tf.function(input_signature=[])
    def step(self):
        self.w.assign_sub(self.w * self.fixed / 10)
        steps = tf.cast(self.steps.assign_add(1), tf.int64)
        self.seen.insert(steps * 7, steps + self.seen.lookup(steps * 7 - 7))
        self.names.insert(tf.as_string(steps), self.w)
        return {"sum": self.seen.lookup(steps * 7), "first": self.names.lookup("1")}


def test_an_object_based_checkpoint_with_tables(tmp_path):
    ours = Regression()
    tf.compat.v2.saved_model.save(ours, tmp_path / "saved", ours.step)
    model = compile_model(tmp_path / "saved", tmp_path / "model")
    execute(model, "--repeat", 40, "--save", tmp_path / "firn")
    for _ in range(40):
        ours.step()
    restored = Regression()
    restored.label.assign("other")
    Checkpoint(root=restored).read(str(tmp_path / "firn")).assert_consumed()
    assert restored.label.numpy() == b"start"
    assert restored.names.size() == restored.seen.size() == 40

    theirs = Checkpoint(root=ours).write(str(tmp_path / "theirs"))
    wanted = ours.step()
    call = Call("serving_default", {}, list(wanted))
    results = [[x.numpy() for x in restored.step().values()]]
    for prefix in [tmp_path / "firn", theirs]:
        results += run_model(model, [call], "--restore", prefix)
    for result in results:
        for got, expected in zip(result, wanted.values(), strict=True):
            assert_same(np.asarray(got), expected.numpy())


def test_swappable_weights(tmp_path):
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, (1, 300), "x")
        y = tf.identity(x @ tf.get_variable("w", (300, 300)), "y")
        tf.train.AdamOptimizer().minimize(y)
        entry = ["--input", "x", "--output", "y"]
        fixed = compile_saved(tmp_path, "fixed", *entry)
        swappable = compile_saved(tmp_path, "swappable", "--swappable", *entry)
        library = compile_saved(tmp_path, "fixed.so", *entry)
    w, call = normal(300, 300), Call("main", {"x": normal(1, 300)}, ["y"])
    new = write(tmp_path / "new", {"w": w})
    [[result]] = run_model(swappable, [call], "--restore", new)
    assert_same(result, call.inputs["x"] @ w, tolerance=1e-4)

    # Neither carries the optimiser's slots, nor code that it cannot use.
    assert swappable.stat().st_size < 1.5 * w.nbytes
    assert b"fsync" not in swappable.read_bytes()
    assert b"checkpoint" not in library.read_bytes()
    assert "nothing to save" in refusal(swappable, "--save", new, status=2)
    assert "--swappable" in refusal(fixed, "--restore", new, status=2)


def test_a_model_without_a_checkpoint_saves_what_it_initializes(tmp_path):
    with tf.Graph().as_default() as graph:
        w = tf.get_variable("w", initializer=[1.0, 2.0])
        tf.get_variable("unused", initializer=7)
        step = w.assign_add([1.0, 1.0]).op.name
        init = tf.global_variables_initializer().name
        tf.train.Saver().export_meta_graph(str(tmp_path / "m.meta"))
    flags = ["--entry", "step", "--op", step]
    model = compile_model(tmp_path / "m.meta", tmp_path / "a", "--initialize", *flags)
    execute(model, "--save", tmp_path / "saved")
    assert read(tmp_path) == {"w": [2, 3], "unused": 7}

    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    flags += ["--entry", "init", "--op", init]
    model = compile_model(tmp_path / "m.pb", tmp_path / "b", *flags)
    assert "no value to save" in refusal(model, "--save", tmp_path / "saved")
    execute(model, "--call", "init", "--save", tmp_path / "saved")
    assert read(tmp_path) == {"w": [1, 2], "unused": 7}
    execute(model, "--restore", tmp_path, "--call", "step", "--save", tmp_path / "next")
    assert read(tmp_path) == {"w": [2, 3], "unused": 7}


def counter_values(steps, **changes):
    return {
        "a": np.full(50000, steps, np.float32),
        "growing": np.ones(steps, np.float32),
        "one": np.float32(1),
        "text": b"x" * steps,
        "unused": np.int32([4]),
    } | changes


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """A folder with a model that has each kind of variable, and with faults.so."""
    folder = tmp_path_factory.mktemp("counter")
    with tf.Graph().as_default():
        a, growing, one, text, _ = (
            tf.Variable(x, name=name, shape=[None] if name == "growing" else None)
            for name, x in counter_values(0).items()
        )
        step = tf.group(
            a.assign(a + one),
            growing.assign(tf.concat([growing, [1.0]], 0)),
            text.assign(text + "x"),
        )
        length = tf.cast(tf.strings.length(text), tf.float32)
        total = a[-1] + tf.reduce_sum(growing) + length
        flags = ["--entry", "step", "--op", step.name]
        flags += ["--entry", "look", "--output", total.name]
        for output in ["counter", "counter.o"]:
            compile_saved(folder, output, *flags)
    execute(
        "clang-22", "-shared", "-fPIC", HERE / "faults.c", "-o", folder / "faults.so"
    )
    return folder


def as_lists(values):
    return {key: as_array(value).tolist() for key, value in values.items()}


def test_from_c_a_failed_restore_changes_nothing(counter, tmp_path):
    lacking = counter_values(9)
    del lacking["text"]
    cases = {
        "lacking": (lacking, "no 'text'"),
        "dtype": (counter_values(9, text=1), "'text' has dtype and shape string[]"),
        "shape": (counter_values(9, a=normal(3)), "float32[50000], but 'a'"),
        "frozen": (counter_values(9, one=2.0), "'one' is compiled in"),
        "flipped": (counter_values(9), "'unused' is damaged"),
        "cut": (counter_values(9), "truncated"),
        "absent": (None, "no checkpoint 'absent'"),
    }
    for name, (values, _) in cases.items():
        if values:
            write(tmp_path / name, values)
    for name, tail in [("flipped", b"\1"), ("cut", b"")]:
        data = tmp_path / f"{name}.data-00000-of-00001"
        data.write_bytes(data.read_bytes()[:-1] + tail)

    program = tmp_path / "program"
    sources = [f"-I{counter}", HERE / "saving.c", counter / "counter.o"]
    execute("clang-22", "-Wall", "-Werror", *sources, "-lm", "-pthread", "-o", program)
    errors = execute(program, *cases, cwd=tmp_path).splitlines()
    for error, (_, cause) in zip(errors, cases.values(), strict=True):
        assert cause in error
    assert read(tmp_path / "new/folder") == as_lists(counter_values(1))


def test_an_unused_variable_passes_through(counter, tmp_path):
    given = write(tmp_path / "m", counter_values(3, unused=np.int32([5])))
    execute(counter / "counter", "--restore", given, "--call", "step", "--save", given)
    assert read(given) == as_lists(counter_values(4, unused=np.int32([5])))


def test_the_state_file_and_permissions_are_kept(counter, tmp_path):
    def manage():
        state = tf.train.Checkpoint()
        return tf.train.CheckpointManager(state, str(tmp_path), max_to_keep=9)

    first = manage().save()
    name = 'grö "ßer\\'
    for prefix in [name, "other", name]:
        execute(counter / "counter", "--save", tmp_path / prefix)
        (tmp_path / f"{name}.index").chmod(0o600)
    assert manage().checkpoints == [first, f"{tmp_path}/other", f"{tmp_path}/{name}"]
    assert (tmp_path / f"{name}.data-00000-of-00001").stat().st_mode & 0o777 == 0o600
    execute(FIRN, "vars", tmp_path, "--compare", tmp_path / "other")


def test_a_save_replaces_nothing_that_is_not_its_own(counter, tmp_path):
    (tmp_path / "checkpoint").write_text("my notes")
    for prefix, cause in [
        (tmp_path, "is a folder"),
        (tmp_path / "checkpoint/m", "Not a directory"),
        (tmp_path / "m", "is saved, but not listed"),
    ]:
        assert cause in refusal(counter / "counter", "--save", prefix)
    assert list_files(tmp_path) == FILES
    assert (tmp_path / "checkpoint").read_text() == "my notes"


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize(
    ("old", "links"), [("m", True), ("m", False), ("earlier", True)]
)
def test_a_fault_at_each_step_of_a_save(counter, tmp_path, fault, old, links):
    model, before, folder = counter / "counter", tmp_path / "before", tmp_path / "work"
    execute(model, "--save", before / old)
    command = [model, "--call", "step", "--save", folder / "m"]
    states = [as_lists(counter_values(steps)) for steps in (0, 1)]
    environment = {"LD_PRELOAD": str(counter / "faults.so"), "FAULT": fault}
    environment |= {} if links else {"NO_LINKS": "1"}
    seen = []
    for step in count(1):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(before, folder)
        done = subprocess.run(
            command,
            env=environment | {"FAULT_STEP": str(step)},
            capture_output=True,
            text=True,
            check=False,
        )
        seen.append(states.index(read(folder)))
        if done.returncode == 0:
            assert seen[-1] == 1
        elif fault == "kill":
            assert done.returncode == -signal.SIGKILL
        else:
            assert done.returncode == 1
            assert "No space left" in done.stderr
            assert not list(folder.glob(".*"))
        if "no fault" in done.stdout:
            break
        # The next save succeeds, and clears away what this one left.
        execute(*command)
        assert [x for x in list_files(folder) if "earlier" not in x] == FILES
    assert seen == sorted(seen)
    assert seen.count(0) > 10


def test_saves_at_the_same_time_take_turns(counter, tmp_path):
    command = [counter / "counter", "--call", "step", "--save", tmp_path / "m"]
    runs = [subprocess.Popen([*command, "--repeat", str(n)]) for n in range(1, 7)]
    assert [run.wait() for run in runs] == [0] * 6
    saved = read(tmp_path)
    assert saved == as_lists(counter_values(len(saved["text"])))
    assert list_files(tmp_path) == FILES
