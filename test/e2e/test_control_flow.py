"""Conditionals and loops, drawn with edges (v1) and held in functions (v2)."""

import random

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal, uniform

ops = tf.raw_ops


def switch(x, predicate):
    return ops.Switch(data=x, pred=predicate)


def merge(*inputs):
    return list(ops.Merge(inputs=inputs))


def check_all_flags(check, function, x, count, **options):
    """Calls `function(x, *flags)` with every combination of `count` bools."""
    calls = [(x, *map(bool, flags)) for flags in np.ndindex(*[2] * count)]
    return check(function, *calls[0], more_calls=calls[1:], **options)


def test_branches_of_different_sizes(check, either):
    def function(x, p):
        return tf.cond(p, lambda: [tf.tile(x, [2]), 1], lambda: [x[1:], 2])

    check_all_flags(check, function, normal(5), 1)


def test_branch_not_taken_does_not_fail(check, either):
    def function(x, i):
        return tf.cond(i < tf.size(x), lambda: tf.gather(x, i), lambda: -1.0)

    check(function, normal(4), 2, more_calls=[(normal(4), 9)])


def test_gradient_reads_values_of_an_earlier_branch(check, either):
    def function(x, p, q):
        def inner():
            return tf.cond(q, lambda: tf.tanh(x) * x, lambda: tf.exp(x))

        y = tf.cond(p, lambda: tf.sin(inner()), lambda: tf.sigmoid(x * x))
        return [y, *tf.gradients(tf.reduce_sum(y * y), x)]

    check_all_flags(check, function, uniform(-1, 1, 3, 4), 2)


def test_many_conditionals_share_a_predicate(check, either):
    def function(x, p):
        for i in range(1, 12):
            x = tf.tanh(tf.cond(p, lambda x=x, i=i: x + i / 9, lambda x=x: x * x))
        return x

    check_all_flags(check, function, normal(6), 1)


def test_case_takes_the_last_branch_out_of_range(check):
    def function(x, i):
        return tf.switch_case(i, [lambda: x + 1, lambda: x[:2], lambda: -x])

    x = normal(4)
    check(function, x, 0, more_calls=[(x, i) for i in (1, 2, 3, -1)])


@pytest.mark.parametrize("true, false", [(2.5, 0.0), (np.zeros(2), np.zeros(0))])
def test_truth_of_other_predicates(check, true, false):
    def function(x, p):
        def trace(branch):
            return tf.function(branch).get_concrete_function(x)

        return ops.If(
            cond=p,
            input=[x],
            Tout=[tf.float32],
            then_branch=trace(lambda x: x + 1),
            else_branch=trace(lambda x: x - 1),
        )

    check(function, normal(3), true, more_calls=[(normal(3), false)])


def test_trip_counts(check, either):
    def function(x, w, n):
        def body(i, x, w):
            return i + 1, tf.tanh(x @ w), w

        return tf.while_loop(lambda i, *_: i < n, body, [0, x, w])

    x, w = normal(2, 4), normal(4, 4)
    check(function, x, w, 5, more_calls=[(x, w, 0), (x, w, 1)])


def test_values_trade_places(check, either):
    def function(a, b, n):
        return tf.while_loop(
            lambda i, *_: i < n, lambda i, a, b: (i + 1, b, a), [0, a, b]
        )

    a, b = normal(70), normal(70)
    check(function, a, b, 3, dynamic=False, more_calls=[(a, b, 4)])


def test_value_grows_until_the_data_says_stop(check, either):
    def function(x):
        return tf.while_loop(
            lambda x: tf.reduce_sum(tf.abs(x)) < 100,
            lambda x: [tf.concat([x, x * 2], 0)],
            [x],
            [tf.TensorShape([None])],
        )

    check(function, normal(3))


def test_loops_and_branches_nest(check, either):
    def function(x, p, n):
        def step(j, x):
            return j + 1, tf.cond(tf.equal(j % 2, 0), lambda: x + 1, lambda: x * 0.5)

        def inner(i, x):
            return i + 1, tf.while_loop(lambda j, _: j < i, step, [0, x])[1]

        def outer():
            return tf.while_loop(lambda i, _: i < n, inner, [0, x])[1]

        return tf.cond(p, outer, lambda: -x)

    x = normal(5)
    check(function, x, True, 5, more_calls=[(x, False, 5), (x, True, 0)])


def test_gradient_of_a_loop_with_a_branch(check, either):
    def function(x, n):
        def body(i, y):
            return i + 1, tf.cond(i < 2, lambda: tf.sin(y) * x, lambda: tf.tanh(y))

        y = tf.while_loop(lambda i, _: i < n, body, [0, x])[1]
        return [y, *tf.gradients(y, x)]

    check(function, normal(5), 4, more_calls=[(normal(5), 0)])


def test_gradient_through_nested_loops_and_branches(check, v1):
    def function(x, p, n):
        def repeat(count, step, y):
            return tf.while_loop(
                lambda i, _: i < count, lambda i, y: (i + 1, step(i, y)), [0, y]
            )[1]

        def innermost(j, y):
            def mix():
                return tf.cond(y[0] > 0, lambda: tf.sin(y) * x, lambda: y * y)

            return tf.cond(j > 0, mix, lambda: tf.tanh(y + x))

        def inner(i, y):
            return tf.cond(i > 0, lambda: repeat(i, innermost, y), lambda: y * x)

        y = tf.cond(p, lambda: repeat(n, inner, x), lambda: tf.exp(x))
        return [y, *tf.gradients(y * y, x)]

    x = uniform(-1, 1, 5)
    check(function, x, True, 4, more_calls=[(-x, True, 4), (x, False, 4), (x, True, 0)])


def test_body_reads_a_value_of_the_condition(check, v1):
    def function(x):
        norms = []

        def condition(x):
            norms.append(tf.cond(x[0] > 0, lambda: tf.norm(x), lambda: 1 - x[0]))
            return norms[0] < 50

        return tf.while_loop(condition, lambda x: [x + norms[0]], [x])

    check(function, np.float32([-0.5, 1, 2]))


def test_random_value_of_the_condition_is_not_drawn_twice(refused, v1):
    def function(x):
        draws = []

        def condition(x):
            draws.append(tf.random.uniform([]))
            return x + draws[0] < 5

        return tf.while_loop(condition, lambda x: [x + draws[0]], [x])

    refused(function, 0.0, mentions=["RandomUniform", "loop's condition"])


def test_deadness_follows_control_edges(check):
    def function(x, p):
        false, true = switch(x, p)
        with tf.control_dependencies([tf.identity(true)]):
            constant = tf.constant([1.0, 2.0])
        return merge(false + true, constant, tf.exp(false))

    check_all_flags(check, function, normal(3), 1)


def test_control_trigger_lives_after_a_dead_input(check):
    def function(x, p):
        with tf.control_dependencies([tf.identity(switch(x, p)[1])]):
            trigger = ops.ControlTrigger()
        with tf.control_dependencies([trigger]):
            return -x

    check_all_flags(check, function, normal(3), 1)


def test_merge_of_three_levels(check):
    def function(x, p, q):
        low, high = switch(x, p)
        left, right = switch(high, q)
        return merge(left + 1, low * 2, right - 3)

    check_all_flags(check, function, normal(3), 2)


def test_merge_that_may_be_dead(check):
    def function(x, p, q):
        (not_p, is_p), (not_q, is_q) = switch(x, p), switch(x, q)
        differ = merge(is_p + not_q, not_p * is_q)[0]
        agree = merge(is_q - is_p, not_p * not_q * x)[0]
        return merge(tf.exp(differ), tf.sin(agree))

    check_all_flags(check, function, normal(3), 2)


@pytest.mark.parametrize("seed", range(8))
def test_random_switches_and_merges(check, seed):
    """Each tensor's set of live flag combinations keeps the Merges unambiguous."""

    def function(x, *flags):
        draw = random.Random(seed)
        everything = frozenset(np.ndindex(*[2] * len(flags)))
        pool = [(x, everything)]
        for _ in range(60):
            (a, when_a), (b, when_b) = draw.choice(pool), draw.choice(pool)
            if not when_a & when_b:
                value, index = merge(a, b)
                pool.append((value + tf.cast(index, tf.float32), when_a | when_b))
            elif draw.random() < 0.5:
                pool.append((tf.sin(a) + b, when_a & when_b))
            else:
                i = draw.randrange(len(flags))
                for side, y in enumerate(switch(a, flags[i])):
                    pool.append((y, frozenset(c for c in when_a if c[i] == side)))

        def restrict(y, combination):
            for flag, side in zip(flags, combination, strict=True):
                y = switch(y, flag)[side]
            return y

        return [
            merge(y, *(restrict(x, c) for c in sorted(everything - when)))
            for y, when in pool[-5:]
        ]

    check_all_flags(check, function, normal(3), 3, dynamic=False)


def test_fetching_a_dead_tensor_fails(check, refused):
    def function(x, p):
        return -switch(x, p)[1]

    check(function, normal(3), True)
    refused(function, normal(3), False, mentions=["main_y0", "dead"], when="run")


def test_switch_takes_only_a_scalar(refused):
    def function(x, p):
        return merge(*switch(x, tf.placeholder_with_default(p, None)))

    refused(function, normal(2), [True, False], mentions="shape")


def test_constant_predicate_hides_unsupported_ops(check, either):
    def function(x):
        training = tf.placeholder_with_default(False, [])
        return tf.cond(
            training, lambda: tf.py_func(np.negative, [x], tf.float32), lambda: x + 1
        )

    check(function, normal(3))


def test_assertion_stays_in_its_branch(check, refused, either):
    def function(x, p):
        def guarded():
            with tf.control_dependencies([tf.Assert(x > 0, ["not positive"])]):
                return tf.sqrt(x)

        return tf.cond(p, guarded, lambda: x)

    check(function, -1.0, False, more_calls=[(4.0, True)])
    refused(function, -1.0, True, mentions="not positive", when="run")
