"""The order of reads and writes, and what they cost."""

import ctypes

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.python.eager import context

from commands import compile_model
from harness import assert_same, integers, normal, uniform


def plan_of_first_entry(session):
    session.add_initializer()
    return session.print_stage("plan").split("plan.entry")[1]


def test_ref_is_an_alias_and_resource_a_snapshot(session, variable):
    v = variable(normal(100))
    early = tf.identity(v)
    with tf.control_dependencies([early]):
        write = v.assign_add(tf.ones([100]))
    with tf.control_dependencies([write]):
        late = early * 1
    session.entry("main", outputs=[late, early])
    session.add_initializer()
    session.check("init", "main", "main")


def test_unordered_reads_go_first(session, variable, v1):
    v, flag = variable(1.0), tf.placeholder(tf.bool, [])
    write = tf.cond(flag, lambda: v.assign(5.0) * 1, lambda: 0.0)
    slow = v * 1
    for _ in range(5):
        slow = slow * v
    session.entry("main", [flag], [write, slow])
    session.add_initializer()
    results = session.run("init", ("main", True), ("main", False))
    assert [results[1][1], results[2][1]] == [1, 5**6]


def test_swap(session, variable):
    a, b = variable(normal(9, 9)), variable(normal(9, 9))
    values = tf.transpose(b), a + tf.transpose(a)
    with tf.control_dependencies(values):
        session.entry("swap", ops=[a.assign(values[0]), b.assign(values[1])])
    session.entry("turn", ops=[a.assign(tf.reverse(a, [0]) + a)])
    session.entry("look", outputs=[a, b])
    session.add_initializer()
    session.check("init", "swap", "turn", "swap", "look")


def test_writes_in_a_loop(session, either):
    v, weights = tf.Variable(normal(2, 70)), tf.Variable(normal(70, 70) / 9)
    steps = tf.placeholder(tf.int32, [])
    before = v.read_value()

    def body(i, total):
        with tf.control_dependencies([total]):
            new = v.assign(tf.tanh(v @ weights))
        return i + 1, total + new

    with tf.control_dependencies([before]):
        total = tf.while_loop(lambda i, _: i < steps, body, [0, before * 1])[1]
    session.entry("main", [steps], [total - before])
    session.add_initializer()
    session.check("init", ("main", 3), ("main", 0), ("main", 2), tolerance=1e-4)


def test_ref_goes_round_a_loop(session, v1):
    v = tf.Variable(1.0, use_resource=False)
    last = tf.while_loop(
        lambda i, _: i < 4,
        lambda i, ref: (i + 1, tf.assign_add(ref, 2.0)),
        [0, v._ref()],
    )[1]
    session.entry("main", outputs=[last * 1])
    session.add_initializer()
    session.check("init", "main", "main")


def test_handles_pass_through_calls(session):
    a, b = tf.Variable(normal(80)), tf.Variable(normal(80))

    @tf.function(autograph=False)
    def decay(v):
        v.assign(v * 0.5)
        return v + 1

    session.entry("main", outputs=[decay(a) + decay(b)])
    session.add_initializer()
    session.check("init", "main", "main")


def test_variable_chosen_at_run_time_is_refused(session, either):
    a, b, flag = tf.Variable(1.0), tf.Variable(2.0), tf.placeholder(tf.bool, [])
    handle = tf.cond(flag, lambda: tf.identity(a.handle), lambda: tf.identity(b.handle))
    value = tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)
    session.entry("main", [flag], [value])
    session.add_initializer()
    session.refused(mentions="must be known at compile time")


def test_variable_without_a_value_is_refused(session, variable):
    session.entry("main", outputs=[variable(1.0, name="bias") + 1])
    session.refused(mentions="variable 'bias' has no value")


@pytest.mark.parametrize("optimizer", ["GradientDescent", "Adagrad", "Ftrl"])
def test_embedding_is_never_copied(session, variable, optimizer):
    table, ids = variable(normal(500, 24)), tf.placeholder(tf.int32, [None])
    loss = tf.nn.l2_loss(tf.nn.embedding_lookup(table, ids))
    step = getattr(tf.train, optimizer + "Optimizer")(0.1).minimize(loss)
    session.entry("step", [ids], [loss], [step])
    plan = plan_of_first_entry(session)
    assert "plan.copy" not in plan
    steps = [("step", integers(0, 20, count)) for count in (30, 0, 7)]
    session.check("init", *steps, tolerance=1e-4)


def test_moving_average_is_one_kernel(session, variable):
    v, x = variable(normal(900)), tf.placeholder(tf.float32, [900])
    session.entry("step", [x], ops=[v.assign_sub((v - x) * 0.1)])
    plan = plan_of_first_entry(session)
    assert (plan.count("plan.launch"), plan.count("plan.copy")) == (1, 0)


@pytest.mark.parametrize("optimizer", ["GradientDescent", "Adam"])
def test_training_step(session, variable, optimizer):
    x = tf.placeholder(tf.float32, [None, 50])
    first, second = variable(normal(50, 70) / 7), variable(normal(70, 3) / 8)
    bias = variable(np.zeros(70, np.float32))
    loss = tf.reduce_mean(tf.square(tf.nn.relu(x @ first + bias) @ second - x[:, :3]))
    loss += 0.01 * tf.nn.l2_loss(first)
    count = variable(np.int64(0), trainable=False)
    with tf.control_dependencies([loss]):
        step = getattr(tf.train, optimizer + "Optimizer")(0.01).minimize(loss, count)
    session.entry("step", [x], [loss], [step])
    session.entry("look", outputs=[first, second, bias, count])
    session.add_initializer()
    steps = [("step", normal(rows, 50)) for rows in (32, 5, 700)]
    session.check("init", *steps, "look", tolerance=1e-4, threads=2)


def test_spelled_out_adam_is_one_pass(session):
    w, m, v = (tf.Variable(uniform(1, 2, 30, 41)) for _ in range(3))
    gradient = tf.placeholder(tf.float32, [30, 41])

    @tf.function(autograph=False)
    def step(x):
        g = x + w
        m.assign_add((g - m) * 0.1)
        v.assign_add((g * g - v) * 0.01)
        w.assign_sub(m * 0.3 / (tf.sqrt(v) + 1e-7))
        return 0

    session.entry("step", [gradient], ops=[step(gradient)])
    session.entry("look", outputs=[w, m, v])
    # One is the gradient's.
    assert plan_of_first_entry(session).count("plan.launch") == 2
    session.check("init", ("step", normal(30, 41)), ("step", normal(30, 41)), "look")


def test_first_values_from_one_tensor(session, variable):
    x = tf.placeholder(tf.float32, [200])
    a, b = variable(x + 1), variable(x * 2)
    session.entry("init", [x], ops=[a.initializer, b.initializer])
    session.entry("look", outputs=[a - b])
    session.check(("init", normal(200)), "look")


def test_loop_condition_reads_what_the_body_writes(session, either):
    limit = tf.Variable(9)

    def body(i):
        with tf.control_dependencies([i]):
            write = limit.assign_sub(2, read_value=False)
        with tf.control_dependencies([write]):
            return i + 1

    def condition(i):
        with tf.control_dependencies([i]):
            return i < limit.read_value()

    session.entry("main", outputs=[tf.while_loop(condition, body, [0])])
    session.add_initializer()
    session.check("init", "main", "main")


def test_take_waits_for_a_gradient_that_follows_a_write(session, variable):
    accumulator = tf.ConditionalAccumulator(tf.float32, [])
    applied = accumulator.apply_grad(variable(1.0).assign_add(2.0))
    session.entry("main", outputs=[accumulator.take_grad(1)], ops=[applied])
    session.add_initializer()
    assert session.run("init", "main")[1] == [3]


def load_library(session, *flags):
    path = session.compile("--emit", "shared", "--name", "m", *flags)
    library = ctypes.CDLL(str(path))
    library.m_error.restype = ctypes.c_char_p
    return library


def test_a_failure_keeps_earlier_writes_and_stops_later_ones(session, variable):
    count, w = variable(np.float32(0)), variable(np.zeros(200, np.float32))
    slot, x = variable(np.zeros(200, np.float32)), tf.placeholder(tf.float32, [200])
    with tf.control_dependencies([count.assign_add(1.0)]):
        gradient = tf.check_numerics(x, "gradient")
    is_resource = hasattr(w, "handle")
    apply = (
        tf.raw_ops.ResourceApplyMomentum if is_resource else tf.raw_ops.ApplyMomentum
    )
    var, accum = (v.handle if is_resource else v for v in (w, slot))
    step = apply(var=var, accum=accum, lr=1.0, grad=gradient, momentum=0.0)
    session.entry("step", [x], ops=[step])
    session.entry("look", outputs=[tf.stack([count, tf.reduce_sum(w)])])
    session.add_initializer()

    library, instance = load_library(session), ctypes.c_void_p()
    assert library.m_create(None, ctypes.byref(instance)) == 0
    assert library.m_init(instance) == 0
    for value, fails in [(1, False), (np.nan, True), (1, False)]:
        feed = np.full(200, value, np.float32)
        assert bool(library.m_step(instance, feed.ctypes)) == fails
    seen = np.empty(2, np.float32)
    assert library.m_look(instance, seen.ctypes) == 0
    library.m_destroy(instance)
    assert seen.tolist() == [3, -400]


def test_failed_initializer_fails_create(session):
    first = tf.check_numerics(tf.log(-tf.random_uniform([90], 1, 2)), "first value")
    session.entry("main", outputs=[tf.Variable(first) * 2])
    library, instance = load_library(session, "--initialize"), ctypes.c_void_p()
    assert library.m_create(None, ctypes.byref(instance)) != 0
    assert not instance
    assert b"first value" in library.m_error(None)


def test_checkpoint_compiles_to_the_frozen_graph(session, variable, tmp_path):
    x = tf.placeholder(tf.float32, [1, 9, 9, 3], "x")
    y = tf.nn.conv2d(x, variable(normal(3, 3, 3, 16)), 1, "SAME")
    y = y * variable(normal(16)) + variable(normal(16))
    tf.matmul(tf.reshape(y, [81, 16]), variable(normal(16, 40)), name="y")
    with tf.Session() as running:
        running.run(tf.global_variables_initializer())
        tf.train.Saver().save(running, str(tmp_path / "saved"))
        graph = session.graph.as_graph_def()
        frozen = tf.graph_util.convert_variables_to_constants(running, graph, ["y"])
    (tmp_path / "frozen.pb").write_bytes(frozen.SerializeToString())

    def build(model, *flags):
        entry = ["--input", "x", "--output", "y", *flags]
        return compile_model(tmp_path / model, tmp_path / "m.o", *entry).read_bytes()

    assert build("saved.meta", "--checkpoint", tmp_path / "saved") == build("frozen.pb")


def test_a_tree_of_calls_shares_its_functions(session):
    """The same Python, run eagerly, is the reference: a session inlines it all."""
    first = normal(100)

    def make_variables():
        return [tf.Variable(value) for value in (0, first, 5, -first)]

    def leaf(x, count, total):
        before = total.read_value()
        count.assign_add(1)
        total.assign(total * 0.5 + x)
        return tf.tanh(before - total + x)

    def twice(inner):
        def outer(x, count, total):
            before = total.read_value()
            return inner(inner(x, count, total), count, total) * 0.1 + before * 0.1

        return outer

    def run(x, variables, wrap):
        tree = wrap(leaf)
        for _ in range(10):
            tree = wrap(twice(tree))
        return tree(tree(x, *variables[:2]), *variables[2:])

    x, variables = tf.placeholder(tf.float32, [100]), make_variables()
    y = run(x, variables, lambda function: tf.function(function, autograph=False))
    session.entry("main", [x], [y])
    session.entry("look", outputs=variables)
    session.add_initializer()
    assert 0 < session.print_stage("firn").count("math.tanh") <= 1024
    _, result, state = session.run("init", ("main", first), "look")
    with context.eager_mode():
        variables = make_variables()
        wanted = [run(first, variables, lambda function: function), *variables]
        for left, right in zip(result + state, wanted, strict=True):
            assert_same(left, np.asarray(right.numpy()), tolerance=1e-4)


def test_large_layers_train(session, variable):
    """The gradients of these could run strip by strip with the updates."""
    x = tf.placeholder(tf.float32, [1024, 1024])
    w, v = (variable(normal(1024, 1024) / 32) for _ in range(2))
    y = tf.matmul(tf.tanh(tf.tanh(x @ w) @ v), w, transpose_b=True)
    loss = tf.reduce_mean(tf.square(y - x))
    with tf.control_dependencies([loss]):
        step = tf.train.GradientDescentOptimizer(20.0).minimize(loss)
    session.entry("train", [x], [loss], [step])
    session.entry("look", outputs=[w, v])
    session.add_initializer()
    batch = "train", normal(1024, 1024)
    session.check("init", batch, batch, "look", threads=2)


def test_an_empty_resource_variable_grows(session):
    v = tf.Variable(np.float32([]))
    x = tf.placeholder(tf.float32, [None])
    grow = tf.raw_ops.AssignVariableOp(resource=v.handle, value=tf.concat([v, x], 0))
    session.entry("grow", [x], ops=[grow])
    session.entry("look", outputs=[v])
    session.add_initializer()
    session.check("init", "look", ("grow", normal(3)), ("grow", normal(2)), "look")


@pytest.mark.parametrize("in_branch", [False, True])
def test_an_alias_keeps_the_buffer_that_a_resize_replaces(session, v1, in_branch):
    v = tf.Variable(normal(3), use_resource=False, validate_shape=False)
    x = tf.placeholder(tf.float32, [None])
    old = tf.identity(v)

    def resize():
        with tf.control_dependencies([old]):
            return tf.assign(v, x + 1, validate_shape=False).op

    write = tf.cond(x[0] > 0, resize, tf.no_op) if in_branch else resize()
    with tf.control_dependencies([write]):
        session.entry("main", [x], [old * 2])
    session.add_initializer()
    sizes = [(5, 1), (5, 1), (2, -1), (2, 1), (4, 1)]
    session.check("init", *[("main", uniform(1, 2, n) * sign) for n, sign in sizes])
