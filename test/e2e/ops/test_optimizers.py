"""Every form of every optimiser op, beside TensorFlow's kernel."""

import inspect
import re

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal, uniform

PARAMETERS = {
    "lr": 0.1,
    "alpha": 0.3,
    "rho": 0.9,
    "momentum": 0.8,
    "epsilon": 1e-3,
    "beta": 0.7,
    "beta1": 0.9,
    "beta2": 0.99,
    "beta1_power": 0.5,
    "beta2_power": 0.7,
    "l1": 0.4,
    "l2": 0.2,
    "l2_shrinkage": 0.05,
    "lr_power": -0.5,
    "sign_decay": 0.6,
    "logbase": 0.9,
}
VARIANTS = {
    "use_nesterov": True,
    "update_slots": False,
    "multiply_linear_by_lr": True,
    "lr_power": -0.7,
    "l1": 0.0,
}
OPS = [op for op in dir(tf.raw_ops) if re.match("(Resource)?(Sparse)?Apply", op)]


def get_arguments(op):
    return list(inspect.signature(getattr(tf.raw_ops, op)).parameters)


def add_step(op, gradient, indices, shape, changes=()):
    """Returns the op and its variables."""
    arguments, variables = {}, []
    given = {"grad": gradient, "delta": gradient, "indices": indices}
    given["global_step"] = np.int64(3)
    dtype = gradient.dtype.as_numpy_dtype
    for name in get_arguments(op):
        if name in changes:
            arguments[name] = VARIANTS[name]
        elif name in given:
            arguments[name] = given[name]
        elif name in PARAMETERS:
            arguments[name] = tf.constant(PARAMETERS[name], dtype)
        elif name not in [*VARIANTS, "use_locking", "name"]:
            # A mean must stay below the root of the mean square.
            first = uniform(*(0, 0.1) if name == "mg" else (1, 2), *shape, dtype=dtype)
            is_resource = op.startswith("Resource")
            v = tf.Variable(first, use_resource=is_resource)
            variables.append(v)
            arguments[name] = v.handle if is_resource else v
    return getattr(tf.raw_ops, op)(**arguments), variables


def check_steps(session, steps, inputs, feeds, **options):
    session.add_initializer()
    session.entry("step", inputs, ops=[op for op, _ in steps])
    session.entry("look", outputs=[v for _, variables in steps for v in variables])
    session.check("init", *[("step", *feed) for feed in feeds], "look", **options)


@pytest.mark.parametrize("form", ["", "Resource", "Sparse", "ResourceSparse"])
def test_every_optimizer(session, form):
    is_sparse = "Sparse" in form
    gradient = tf.placeholder(tf.float32, [None if is_sparse else 7, 19])
    indices = tf.placeholder(tf.int64, [None])
    steps = []
    for op in OPS:
        if op.startswith(form + "Apply"):
            changes = [name for name in get_arguments(op) if name in VARIANTS]
            for some in [[], *([name] for name in changes)]:
                steps.append(add_step(op, gradient, indices, (7, 19), some))
    assert len(steps) >= 11
    rows = [[5, 0, 3], [], [2, 5]] if is_sparse else [range(7)] * 2
    feeds = [(normal(len(some), 19), np.array(some, np.int64)) for some in rows]
    check_steps(session, steps, [gradient, indices], feeds, tolerance=1e-4)


@pytest.mark.parametrize("op", ["SparseApplyMomentum", "ResourceSparseApplyRMSProp"])
def test_repeated_row_takes_two_steps(session, op):
    gradient, indices = tf.placeholder(tf.float64, [4]), tf.placeholder(tf.int32, [4])
    step = add_step(op, gradient, indices, [6])
    feed = normal(4, dtype=np.float64), [1, 4, 1, 1]
    check_steps(session, [step], [gradient, indices], [feed])


@pytest.mark.parametrize("shape", [(), (0, 3), (300, 301)])
def test_adam_of_any_size(session, shape):
    gradient = tf.placeholder(tf.float32, shape)
    step = add_step("ResourceApplyAdam", gradient, None, shape)
    check_steps(session, [step], [gradient], [[normal(*shape)]] * 2, threads=2)


def test_half_precision(session):
    gradient = tf.placeholder(tf.float16, [40])
    step = add_step("ApplyMomentum", gradient, None, [40])
    check_steps(session, [step], [gradient], [[normal(40, dtype=np.float16)]])


def test_variables_of_unknown_size(session):
    gradient = tf.placeholder(tf.float32, [None, 5])
    unknown = tf.TensorShape([None, 5])
    op, variables = "ResourceApplyAdam", []
    for _ in range(3):
        variables.append(tf.Variable(uniform(1, 2, 9, 5), shape=unknown))
    names = [name for name in get_arguments(op) if name in PARAMETERS]
    handles = dict(zip(["var", "m", "v"], [v.handle for v in variables], strict=True))
    step = tf.raw_ops.ResourceApplyAdam(
        **handles, grad=gradient, **{name: PARAMETERS[name] for name in names}
    )
    check_steps(session, [(step, variables)], [gradient], [[normal(9, 5)]] * 2)
    session.refused("init", ("step", normal(8, 5)), mentions="the gradient")


def test_variable_and_slots_take_one_pass(session):
    gradient = tf.placeholder(tf.float32, [100, 70])
    op, _ = add_step("ApplyAdam", gradient * 0.5, None, (100, 70))
    session.entry("step", [gradient], ops=[op])
    session.add_initializer()
    step = session.print_stage("plan").split("plan.entry")[1]
    assert step.count("plan.launch") == 1
    assert "plan.copy" not in step


def test_row_out_of_range(session):
    gradient, indices = tf.placeholder(tf.float32, [1]), tf.placeholder(tf.int32, [1])
    op, _ = add_step("SparseApplyAdagrad", gradient, indices, [6])
    session.add_initializer()
    session.entry("step", [gradient, indices], ops=[op])
    session.refused("init", ("step", [1.0], [6]), mentions="index 6 is out of range")
