"""Replicas reach the weights and the metrics of one process on the joined batch."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf

from commands import CommandError, compile_model
from harness import integers, normal, weights
from replicas import Job, assert_all_have, mpirun


def make_inputs(rows=None):
    return (
        tf.placeholder(tf.float32, [rows, 5], "x"),
        tf.placeholder(tf.int32, [rows, 3], "ids"),
    )


def make_batch():
    """With indices that repeat within a replica and between them."""
    return normal(8, 5), integers(0, 6, 8, 3)


def make_steps(*settings):
    return [("train", *make_batch(), *settings) for _ in range(3)]


def dense_loss(x, variable=tf.Variable):
    hidden = tf.tanh(x @ variable(weights(5, 4)) + variable(normal(4)))
    return tf.reduce_mean((hidden @ variable(weights(4, 2)) - x[:, :2]) ** 2)


def embedding_loss(x, ids, variable=tf.Variable):
    table = variable(normal(10, 5))
    rows = tf.reduce_sum(tf.gather(table, ids), 1) * tf.gather(table, ids[:, 0])
    return tf.reduce_mean((rows * variable(normal(5)) - x) ** 2)


def add_entries(session, inputs, steps):
    session.add_initializer()
    session.entry("train", inputs, ops=steps)
    session.entry("read", outputs=tf.global_variables())


def refusal(session, *flags):
    with pytest.raises(CommandError) as raised:
        session.compile("--replicated", *flags)
    assert raised.value.status == 1
    return raised.value.message


def test_optimizers_on_dense_and_sparse_gradients(session, variable):
    x, ids = make_inputs()
    rate = tf.placeholder(tf.float32, [], "rate")
    step = tf.train.get_or_create_global_step()
    steps = [
        optimizer.minimize(
            dense_loss(x, variable) + embedding_loss(x, ids, variable), step
        )
        for optimizer in [
            tf.train.GradientDescentOptimizer(rate),
            tf.train.AdagradOptimizer(0.1),
            tf.train.AdamOptimizer(0.01, epsilon=1e-3),
        ]
    ]
    add_entries(session, [x, ids, rate], steps)
    Job(session).check([0, 2, 4], "init", *make_steps(0.01), "read")


def test_clipping_sees_the_joined_gradient(session):
    x, ids = make_inputs()
    loss = dense_loss(x) + embedding_loss(x, ids)
    variables = tf.trainable_variables()
    with tf.name_scope("gradients"):
        clipped, _ = tf.clip_by_global_norm(tf.gradients(loss, variables), 0.5)
        optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
        step = optimizer.apply_gradients(zip(clipped, variables, strict=True))
    add_entries(session, [x, ids], [step])
    Job(session).check([2], "init", *make_steps(), "read")

    # One bucket for all that is dense, and one exchange of the counts of rows.
    assert (
        session.compile("--replicated", "--emit", "firn")
        .read_text()
        .count("firn.all_reduce")
        == 2
    )


def test_accumulation_and_updates_in_branches_and_loops(session, either):
    x, _ = make_inputs()
    w, v, total = (tf.Variable(value) for value in [normal(5), normal(5), [0.0] * 5])
    count = tf.Variable(0)

    def get_gradient(variable):
        def repeat(y):
            return tf.while_loop(
                lambda i, _: i < 2, lambda i, y: (i + 1, tf.tanh(y * variable)), (0, y)
            )[1]

        return tf.gradients(tf.reduce_mean(repeat(x) ** 2), variable)[0]

    def apply():
        with tf.control_dependencies([w.assign_sub(tf.clip_by_norm(total, 0.1))]):
            return total.assign(tf.zeros(5)).op

    with tf.control_dependencies([total.assign_add(get_gradient(w))]):
        sometimes = tf.cond(tf.equal(count.assign_add(1) % 2, 0), apply, tf.no_op)

    def descend(i):
        value = v.read_value()
        gradient = tf.gradients(tf.reduce_mean(tf.sin(x * value)), value)[0]
        with tf.control_dependencies([v.assign_sub(tf.tanh(gradient))]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 3, descend, [0], parallel_iterations=1)
    add_entries(session, [x], [sometimes, *tf.nest.flatten(loop)])
    Job(session).check(
        [2], "init", *[("train", normal(8, 5)) for _ in range(5)], "read"
    )


def test_bytes_sent_follow_the_rows_touched(session):
    ids = tf.placeholder(tf.int32, [None], "ids")
    for rows in 100, 10_000:
        table = tf.Variable(tf.ones([rows, 16]))
        loss = tf.reduce_mean(tf.gather(table, ids) ** 2)
        step = tf.train.AdagradOptimizer(0.1).minimize(loss, var_list=[table])
        session.entry(f"train{rows}", [ids], ops=[step])
    session.add_initializer()
    job = Job(session)

    def count_bytes(entry, lookups):
        call = entry, integers(0, 100, 2 * lookups)
        job.run(2, call, flags=["--before", "init", "--time"])
        return int(re.search(r"sent (\d+) bytes", job.log)[1])

    few = count_bytes("train100", 10)
    assert count_bytes("train10000", 10) == few < 1000
    assert count_bytes("train10000", 110) - few == 100 * (16 + 1) * 4


class KerasTask(tf2.Module):
    def __init__(self):
        self.embedding = keras.layers.Embedding(10, 5)
        self.head = keras.Sequential(
            [keras.Input([5]), keras.layers.Dense(4, "tanh"), keras.layers.Dense(5)]
        )
        self.embedding.build([None, 3])
        self.trained = self.embedding.weights + self.head.weights
        self.optimizer = keras.optimizers.Adam(0.01, epsilon=1e-3, global_clipnorm=0.1)
        self.optimizer.build(self.trained)
        self.mean = keras.metrics.Mean()
        self.state = [
            variable.value
            for variable in self.trained
            + self.optimizer.variables
            + self.mean.variables
        ]

    @tf2.function(
        input_signature=[tf.TensorSpec([None, 5]), tf.TensorSpec([None, 3], tf.int32)]
    )
    def train(self, x, ids):
        with tf2.GradientTape() as tape:
            y = self.head(tf.reduce_sum(self.embedding(ids), 1) + x)
            losses = tf.reduce_sum((y - x) ** 2, 1)
            loss = tf.reduce_mean(losses)
        self.optimizer.apply(tape.gradient(loss, self.trained), self.trained)
        self.mean.update_state(losses)
        return {"loss": self.mean.result()}


def test_keras_step_with_a_saved_metric(tmp_path):
    task = KerasTask()
    tf2.saved_model.save(task, tmp_path / "saved", {"train": task.train})
    model = compile_model(tmp_path / "saved", tmp_path / "model", "--replicated")
    x, ids = make_batch()
    words = ["--output", f"loss={tmp_path}/loss.npy", "--repeat", 2]
    for name in "x", "ids":
        words += ["--input", f"{name}={tmp_path}/{name}{{replica}}.npy"]
    restore = []
    # The metric's total passes through a checkpoint to another number of replicas.
    for count in 4, 2:
        for name, array in ("x", x), ("ids", ids):
            for replica, part in enumerate(np.split(array, count)):
                np.save(tmp_path / f"{name}{replica}.npy", part)
        mpirun(count, model, *words, *restore, "--save", tmp_path / "run/ckpt")
        restore = ["--restore", tmp_path / "run"]

    loss = [task.train(x, ids)["loss"] for _ in range(4)][-1]
    np.testing.assert_allclose(np.load(tmp_path / "loss.npy"), loss, 1e-5)
    expected = [variable.numpy() for variable in task.state]
    saved = tf2.train.load_checkpoint(str(tmp_path / "run"))
    keys = [f"state/{i}/.ATTRIBUTES/VARIABLE_VALUE" for i in range(len(expected))]
    assert_all_have([[np.asarray(saved.get_tensor(key)) for key in keys]], expected)


def test_moving_statistics_are_averaged(session):
    x = tf.placeholder(tf.float32, [None, 1, 1, 5], "x")
    scale, offset = tf.Variable(tf.ones(5)), tf.Variable(tf.zeros(5))
    y, mean, _ = tf.nn.fused_batch_norm(x, scale, offset)
    first, second = (tf.Variable(tf.ones(5), trainable=False) for _ in range(2))
    seen, peak = tf.Variable(0, trainable=False), tf.Variable(0.0, trainable=False)
    rate = 1 / tf.cast(seen.assign_add(tf.shape(x)[0]), tf.float32)
    steps = [
        tf.train.GradientDescentOptimizer(rate).minimize(tf.reduce_mean(y**3)),
        first.assign_sub((first - mean) * 0.1),
        second.assign(second * 0.9 + tf.reduce_mean(x**2, [0, 1, 2]) * 0.1),
        peak.assign(tf.maximum(peak, tf.reduce_max(x))),
    ]
    add_entries(session, [x], steps)
    session.entry("read", outputs=[first, second, seen, peak])
    calls = [("train", normal(8, 1, 1, 5)) for _ in range(2)]
    Job(session).check([2], "init", *calls, "read")


def test_gradients_can_be_named(session):
    x, _ = make_inputs()
    w, squares = tf.Variable(normal(5), name="w"), tf.Variable(tf.ones(5))
    gradient = tf2.function(
        lambda x: tf.identity(tf.reduce_mean(tf.cos(x * w) * x, 0), "by_hand"),
        autograph=False,
    )(x)
    mean = squares.assign(0.9 * squares + 0.1 * gradient**2)
    add_entries(session, [x], [w.assign_sub(gradient / tf.sqrt(mean))])

    message = refusal(session)
    assert "equal on all replicas" in message
    assert "--gradient TENSOR" in message
    assert "names nothing" in refusal(session, "--gradient", "by_foot")
    calls = [("train", normal(8, 5)) for _ in range(3)]
    Job(session, "--gradient", "by_hand").check([2], "init", *calls, "read")


def test_state_of_each_replica_must_be_declared(session):
    x, _ = make_inputs(2)
    state = tf.Variable(tf.zeros([2, 5]), name="state")
    session.add_initializer()
    session.entry("step", [x], [state.assign(tf.tanh(state + x))])
    assert "--per-replica state" in refusal(session)

    batch = normal(4, 5)
    job = Job(session, "--per-replica", "state")
    states = np.concatenate([y for (y,) in job.run(2, "init", *[("step", batch)] * 2)])
    np.testing.assert_allclose(states, np.tanh(np.tanh(batch) + batch), 1e-5)


def test_replicas_start_alike_and_draw_their_own_numbers(session):
    x, _ = make_inputs()
    drawn, fed = tf.Variable(tf.random.normal([5])), tf.Variable(tf.zeros(5))
    seed = tf.Variable([1, 2], trainable=False)
    state, other = (
        tf.Variable(np.int64([1, 2, 3]), False, use_resource=True) for _ in range(2)
    )
    crop = tf.image.sample_distorted_bounding_box(
        [999, 997, 3], [[[0, 0, 1.0, 1]]], seed=1
    )
    start = tf.placeholder(tf.float32, [5], "start")
    noises = [
        tf.random.uniform([5]),
        tf.random.uniform([5], seed=1),
        tf.random.stateless_uniform([5], seed.assign_add([0, 1])),
        tf2.random.Generator(state=state, alg="philox").uniform([5]),
        tf.raw_ops.StatefulStandardNormalV2(
            resource=other.handle, algorithm=np.int64(1), shape=[5]
        ),
        tf.tile(tf.reduce_sum(crop[2], [0, 2]), [5]),
    ]
    loss = tf.reduce_mean(x * drawn * fed * tf.add_n(noises))
    gradient = tf.gradients(loss, drawn)[0] + tf.random.normal([5])
    steps = [drawn.assign_sub(gradient), fed.assign_sub(tf.gradients(loss, fed)[0] * 0)]
    session.add_initializer()
    session.entry("set", [start], ops=[fed.assign(start)])
    session.entry("train", [x], ops=steps)
    session.entry("read", outputs=[drawn, fed, *noises])
    starts = [normal(5), normal(5)]
    calls = "init", ("set", starts), ("train", normal(4, 5)), "read"
    first, second = Job(session).run(2, *calls)
    assert_all_have([first, second], [first[0], starts[0]])
    for a, b in zip(first[2:], second[2:], strict=True):
        assert not set(a) & set(b)


def make_dataset(rows):
    """Shuffled, with a last batch that is smaller."""
    data = tf.data.Dataset.from_tensor_slices(normal(rows, 5))
    return data.shuffle(8, seed=1).map(lambda x: x * 2).batch(4).prefetch(1)


def test_evaluation_over_unequal_shards(session):
    x = tf.data.make_one_shot_iterator(make_dataset(19)).get_next()
    peak = tf.Variable(-9.0, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    metrics = [
        tf.metrics.accuracy(x[:, 0] > 0, x[:, 1] > 0),
        tf.metrics.mean(tf.reduce_mean(x**2)),
        tf.metrics.auc(x[:, 0] > 0, tf.sigmoid(x[:, 2]), num_thresholds=5),
        (tf.identity(peak), peak.assign(tf.maximum(peak, tf.reduce_max(x)))),
    ]
    values, updates = zip(*metrics, strict=True)
    session.entry("init", ops=[tf.local_variables_initializer()])
    session.entry("update", ops=updates)
    session.entry("read", outputs=values)
    flags = ["--entry", "evaluate"]
    for value, update in metrics:
        flags += ["--metric", f"{value.name}={value.name}", "--op", update.op.name]
    job = Job(session, *flags)
    expected = job.run_tensorflow("init", *["update"] * 5, "read")

    session.entries["evaluate"] = session.entries["read"]
    for count in 2, 4:
        assert_all_have(job.run(count, "evaluate"), expected)
    # The same from calls, of which some replicas make more than others.
    words = ["--before", "init", "--call", "update", "--until-end"]
    assert_all_have(job.run(4, "read", flags=words, option="--after"), expected)


@pytest.mark.parametrize("inside", [False, True], ids=["calls", "loop"])
def test_training_ends_when_one_replica_has_no_data(session, inside):
    data = normal(7, 4, 5)
    w = tf.Variable(normal(5))
    count = tf.Variable(0)
    iterator = tf.data.make_initializable_iterator(
        tf.data.Dataset.from_tensor_slices(data)
    )

    def train(x):
        with tf2.GradientTape() as tape:
            loss = tf.reduce_mean(tf.sin(x * w))
        return tf.group(w.assign_sub(tape.gradient(loss, w)), count.assign_add(1))

    @tf2.function
    def train_all():
        for x in iter(tf2.data.Dataset.from_tensor_slices(data)):
            train(x)
        return count.read_value()

    joined = tf.placeholder(tf.float32, [None, 5], "x")
    session.add_initializer()
    session.entry("start", ops=[iterator.initializer])
    session.entry("step", ops=[train_all() if inside else train(iterator.get_next())])
    session.entry("joined", [joined], ops=[train(joined)])
    session.entry("read", outputs=[w, count])
    job = Job(session)
    # The seventh batch has no partner.
    calls = [("joined", batch) for batch in data[:6].reshape(3, 8, 5)]
    expected = job.run_tensorflow("init", *calls, "read")

    words = ["--before", "init", "--before", "start", "--call", "step"]
    words += [] if inside else ["--until-end"]
    assert_all_have(job.run(2, "read", flags=words, option="--after"), expected)


def test_loops_over_a_dataset_that_write_variables(session):
    rows = normal(24, 5)
    w = tf.Variable(normal(5))
    total = tf.Variable(0.0)
    size = tf.placeholder(tf.int64, [], "size")

    def train(x):
        with tf2.GradientTape() as tape:
            loss = tf.reduce_mean(tf.sin(x * w))
        w.assign_sub(tape.gradient(loss, w))
        return loss

    def add_up(count, x):
        total.assign_add(tf.reduce_sum(x))
        return count + 1

    @tf2.function
    def fit(size):
        data = tf2.data.Dataset.from_tensor_slices(rows)
        # This loop writes nothing, so each replica takes all rows.
        mean = tf.zeros(5)
        for row in data:
            mean += row / len(rows)
        sums = data.scan(mean, lambda sum, row: (sum + row, sum))
        sums.reduce(0, add_up)
        losses = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        for _ in tf.range(2):
            for x in data.batch(size):
                losses = losses.write(losses.size(), train(x - mean))
        steps = 0
        for x in sums.batch(size):
            train(x)
            steps += 1
            if steps == 2:
                break
        return losses.size(), steps, mean, w.read_value(), total.read_value()

    session.add_initializer()
    session.entry("fit", [size], outputs=fit(size))
    job = Job(session)
    expected = job.run_tensorflow("init", ("fit", np.int64(8)))
    for count in 1, 2, 4:
        calls = ["init", ("fit", np.int64(8 // count))]
        assert_all_have(job.run(count, *calls), expected)


def test_a_pipeline_may_not_write_a_variable(session):
    seen = tf.Variable(0, dtype=tf.int64)
    data = tf.data.Dataset.range(4).map(seen.assign_add)
    session.add_initializer()
    session.entry("sum", outputs=[data.reduce(np.int64(0), tf.add)])
    assert "(MapDataset): its function writes a variable" in refusal(session)


def test_a_dataset_is_shared_out_or_fed_to_each(session):
    values = tf.placeholder(tf.float32, [None], "values")
    data = tf.data.Dataset.from_tensor_slices(values).batch(2).repeat(2)
    noisy = data.map(lambda x: (x, tf.random.uniform([], seed=1)))
    iterator = tf.data.make_initializable_iterator(noisy)
    session.entry("start", [values], ops=[iterator.initializer])
    session.entry("next", outputs=iterator.get_next())
    whole = np.arange(6, dtype=np.float32)

    job = Job(session)
    first, second = job.run(2, ("start", [whole, whole]), "next", "next")
    assert [first[0].tolist(), second[0].tolist()] == [[4, 5], [0, 1]]
    assert first[1] != second[1]
    with pytest.raises(CommandError, match="compile with --no-shard"):
        job.run(2, ("start", whole), "next")
    first, second = Job(session, "--no-shard").run(2, ("start", whole), "next")
    assert [first[0].tolist(), second[0].tolist()] == [[0, 1], [3, 4]]
