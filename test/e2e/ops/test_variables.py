"""The ops that read and write variables, on refs and on resources."""

import numpy as np
import tensorflow.compat.v1 as tf

from harness import integers, normal, uniform

ops = tf.raw_ops


def is_resource(v):
    return hasattr(v, "handle")


def call_op(op, v, *inputs):
    """The ref or the resource form of an op, with its inputs in order."""
    function = getattr(ops, "Resource" * is_resource(v) + op).__wrapped__
    return function(v.handle if is_resource(v) else v, *inputs)


def check_writes(session, writes, variables, inputs, *feeds):
    session.add_initializer()
    session.entry("write", inputs, ops=writes)
    session.entry("look", outputs=variables)
    calls = [call for feed in feeds for call in (("write", *feed), "look")]
    session.check("init", *calls)


def test_assignments(session, variable):
    variables, inputs, writes, feed = [], [], [], []
    for dtype in [np.float32, np.float64, np.int32, np.int64, np.complex64]:
        for shape in [(), (3,), (9, 11), (0, 2)]:
            feed.append(integers(-9, 9, *shape, dtype=dtype))
            inputs.append(tf.placeholder(dtype, [None] * len(shape)))
            for write in [tf.assign, tf.assign_add, tf.assign_sub]:
                variables.append(variable(integers(-9, 9, *shape, dtype=dtype)))
                writes.append(write(variables[-1], inputs[-1]))
    check_writes(session, writes, variables, inputs, feed, feed)


def test_scatters(session, variable):
    indices = tf.placeholder(tf.int32, [None, 2])
    updates = tf.placeholder(tf.float32, [None, 2, 21])
    variables, writes = [], []
    for kind in ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"]:
        for values in [updates, 1.5]:
            variables.append(variable(normal(6, 21)))
            writes.append(call_op("Scatter" + kind, variables[-1], indices, values))
    repeated = [[4, 1], [4, 0]], uniform(1, 2, 2, 2, 21)
    empty = integers(0, 1, 0, 2), normal(0, 2, 21)
    check_writes(session, writes, variables, [indices, updates], repeated, empty)


def test_scatters_with_coordinates(session, variable):
    indices = tf.placeholder(tf.int64, [None, 2])
    updates = tf.placeholder(tf.float32, [None, 5])
    kinds = ["Update", "Add", "Sub", "Min", "Max"]
    variables = [variable(normal(4, 6, 5)) for _ in kinds]
    writes = [
        call_op("ScatterNd" + kind, v, indices, updates)
        for kind, v in zip(kinds, variables, strict=True)
    ]
    feed = np.int64([[3, 5], [0, 2], [1, 2]]), normal(3, 5)
    check_writes(session, writes, variables, [indices, updates], feed)


def test_assignment_to_a_slice(session, variable):
    v, x = variable(normal(9, 12)), tf.placeholder(tf.float32, [4])
    row = tf.placeholder(tf.int32, [])
    write = v[row, 10:2:-2].assign(x)
    check_writes(session, [write], [v], [x, row], (normal(4), 2), (normal(4), -1))


def test_gathers(session):
    v, indices = tf.Variable(normal(3, 40, 7)), tf.placeholder(tf.int32, [3, 2])
    outputs = [
        v.sparse_read(indices),
        v.gather_nd(indices),
        ops.ResourceGather(
            resource=v.handle, indices=indices, dtype=v.dtype, batch_dims=1
        ),
        ops.VariableShape(input=v.handle, out_type=tf.int64),
    ]
    session.add_initializer()
    session.entry("main", [indices], outputs)
    session.check("init", ("main", integers(0, 3, 3, 2)))


def test_strings_outlive_their_call(session, variable):
    v, x = variable(["", "b", "c"]), tf.placeholder(tf.string, [3])
    old = tf.reverse(v, [0])
    with tf.control_dependencies([old]):
        session.entry("swap", [x], [old], [v.assign(x)])
    session.entry("put", [x], ops=[tf.scatter_update(v, [1], x[:1])])
    session.add_initializer()
    words = [("swap", ["one", "", "three" * 99]), ("put", ["x", "y", "z"])]
    session.check("init", *words, *words, words[0])


def test_size_changes(session, variable):
    x = tf.placeholder(tf.float32, [None, 2])
    v = variable(normal(0, 2), shape=tf.TensorShape(None))
    longer = tf.concat([v, x], 0)
    grown = v.assign(longer) if is_resource(v) else tf.assign(v, longer, False)
    session.entry("grow", [x], [tf.reduce_sum(longer)], [grown])
    session.entry("look", outputs=[v, tf.shape(v)])
    first = normal(1, 2)
    reset = v.assign(first) if is_resource(v) else tf.assign(v, first, False)
    session.entry("reset", ops=[reset])
    grow = [("grow", normal(rows, 2)) for rows in (3, 0, 500)]
    session.check("reset", *grow, "look", "reset", grow[0], "look")


def test_fixed_size_is_checked(session, variable):
    v, x = variable(normal(3), name="v"), tf.placeholder(tf.float32, [None])
    session.entry("set", [x], ops=[v.assign(x)])
    session.refused(("set", normal(4)), mentions="variable 'v' has 3")


def test_initialization_is_tracked(session, variable):
    v = variable(normal(3), name="v")
    session.entry("ask", outputs=[tf.is_variable_initialized(v)])
    session.entry("use", outputs=[v * 2])
    session.add_initializer()
    session.check("ask", "init", "ask", "use")
    session.refused("use", mentions="variable 'v' is uninitialized")


def test_destroyed_variable_is_uninitialized(session):
    v = tf.Variable(normal(3))
    session.entry("ask", outputs=[v.is_initialized()])
    session.entry("destroy", ops=[ops.DestroyResourceOp(resource=v.handle)])
    session.add_initializer()
    session.check("init", "ask", "destroy", "ask", "init", "ask")


def test_count_up_to(session, variable):
    session.entry("count", outputs=[variable(1).count_up_to(3)])
    session.add_initializer()
    session.check("init", "count", "count")
    session.refused("init", "count", "count", "count", mentions="limit of 3")


def test_temporary_variable(session):
    x = tf.placeholder(tf.float32, [None])
    ref = ops.TemporaryVariable(shape=[0], dtype=tf.float32, var_name="t")
    ref = tf.assign_add(tf.assign(ref, x, validate_shape=False), x * x)
    session.entry("main", [x], [ops.DestroyTemporaryVariable(ref=ref, var_name="t")])
    session.check(("main", normal(5)), ("main", normal(99)))


def test_critical_section(session):
    v = tf.Variable(1.0)
    result = tf.CriticalSection().execute(lambda: v.assign_add(2.0) * 1)
    session.entry("main", outputs=[result])
    session.add_initializer()
    session.check("init", "main", "main")


def test_shared_name_makes_one_variable(session):
    def make(container):
        return ops.VarHandleOp(
            dtype=tf.int32, shape=[], shared_name="v", container=container
        )

    for number, container in enumerate(["", "other"]):
        write = ops.AssignVariableOp(resource=make(container), value=number + 5)
        session.entry(f"set{number}", ops=[write])
    session.entry(
        "get", outputs=[ops.ReadVariableOp(resource=make(""), dtype=tf.int32)]
    )
    session.check("set0", "set1", "get")


def test_random_generator(session):
    # The counter's low half is about to overflow.
    generator = tf.random.Generator.from_state([-3000, 5, 7], "philox")
    state = {"resource": generator.state.handle, "algorithm": 1}
    draws = [
        generator.normal([3, 5]),
        generator.uniform([9], 0, 100, tf.int32),
        ops.StatefulUniform(**state, shape=[70]),
        ops.StatefulStandardNormalV2(**state, shape=[7], dtype=tf.float64),
        ops.StatefulTruncatedNormal(**state, shape=[7]),
        ops.StatefulUniformFullInt(**state, shape=[7], dtype=tf.int64),
        ops.StatefulUniformInt(**state, shape=[7], minval=3, maxval=9),
        generator.state,
    ]
    for number, draw in enumerate(draws):
        session.entry(f"draw{number}", outputs=[draw])
    session.entry("skip", ops=[ops.RngSkip(**state, delta=11)])
    calls = list(session.entries)
    session.entry("init", ops=[generator.state.initializer])
    session.check("init", *calls, *calls)
