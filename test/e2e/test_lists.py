"""TensorArrays, TensorLists, stacks and optionals."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal

raw = tf.raw_ops
FLOAT = tf.float32


@pytest.fixture(params=["arrays", "lists"])
def _either_kind(request):
    """tf.TensorArray is a resource under v1 control flow, and a list under v2."""
    was_v2 = tf.control_flow_v2_enabled()
    choose = {False: tf.disable_control_flow_v2, True: tf.enable_control_flow_v2}
    choose[request.param == "lists"]()
    yield
    choose[was_v2]()


either_kind = pytest.mark.usefixtures("_either_kind")


def fill(array, count, element):
    """Writes `element(i)` at each i below `count`, in a loop."""
    return tf.while_loop(
        lambda i, _: i < count,
        lambda i, array: (i + 1, array.write(i, element(i))),
        (0, array),
    )[1]


def reserve(count, shape=-1):
    return raw.TensorListReserve(
        element_shape=shape, num_elements=count, element_dtype=FLOAT
    )


def empty(shape=-1, limit=-1, dtype=FLOAT):
    return raw.EmptyTensorList(
        element_shape=shape, max_num_elements=limit, element_dtype=dtype
    )


def push(handle, x):
    return raw.TensorListPushBack(input_handle=handle, tensor=x)


def pop(handle):
    return raw.TensorListPopBack(
        input_handle=handle, element_shape=-1, element_dtype=FLOAT
    )


def put(handle, i, x, **more):
    return raw.TensorListSetItem(input_handle=handle, index=i, item=x, **more)


def get(handle, i, shape=-1):
    return raw.TensorListGetItem(
        input_handle=handle, index=i, element_shape=shape, element_dtype=FLOAT
    )


def stack(handle, shape=-1):
    return raw.TensorListStack(
        input_handle=handle, element_shape=shape, element_dtype=FLOAT
    )


def unstack(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=-1)


def concat(handle):
    return list(raw.TensorListConcat(input_handle=handle, element_dtype=FLOAT))


@either_kind
def test_maps_scans_and_their_gradients(check):
    def model(x, w):
        mapped = tf.map_fn(lambda row: tf.tanh(row @ w), x)
        sums = tf.scan(lambda total, row: total * 0.5 + row, mapped, reverse=True)
        nested = tf.map_fn(lambda row: tf.map_fn(tf.cumsum, row), x)
        return [sums, nested, tf.gradients(tf.reduce_sum(sums**2), [x, w])]

    check(
        model,
        normal(5, 3, 4),
        normal(4, 4),
        more_calls=[(normal(1, 1, 4), normal(4, 2))],
        tolerance=1e-4,
    )


@either_kind
def test_only_the_last_element(check):
    def model(x, count):
        sums = tf.scan(lambda total, row: tf.tanh(total + row), x)
        array = tf.TensorArray(FLOAT, tf.shape(x)[0], element_shape=[70])
        partly = fill(array, count, lambda i: x[i] * 2).stack()
        return [sums[-1], partly[-1], partly[1]]

    x = normal(6, 70)
    check(model, x, 6, dynamic="batch", more_calls=[(x, 2), (x, 0), (x[:2], 2)])


@either_kind
def test_growth_to_a_length_that_data_decides(check):
    def model(x, bound):
        _, _, array = tf.while_loop(
            lambda i, x, _: tf.reduce_sum(tf.abs(x)) < bound,
            lambda i, x, array: (i + 1, x * 1.1, array.write(i, x)),
            (0, x, tf.TensorArray(FLOAT, 0, dynamic_size=True)),
        )
        return [array.stack(), array.size()]

    x = normal(2, 3)
    check(model, x, 1e4, more_calls=[(x, 30.0)], tolerance=1e-4)


@either_kind
def test_elements_of_differing_shapes(check):
    def model(x, count):
        def new():
            return tf.TensorArray(
                FLOAT, count, infer_shape=False, clear_after_read=False
            )

        array = fill(new(), count, lambda i: x[: (i * 3) % 7])
        squares = fill(new(), count, lambda i: x[: i + 1, : i + 1])
        return [array.concat(), array.read(2), squares.read(1), squares.gather([2, 2])]

    check(model, normal(7, 5), 3, more_calls=[(normal(7, 5), 40)])


@either_kind
def test_scatter_gather_and_split(check):
    def model(x, order, lengths):
        def new(size):
            return tf.TensorArray(
                FLOAT, size, infer_shape=False, clear_after_read=False
            )

        shuffled = new(4).scatter(order, x)
        pieces = new(3).split(x, lengths)
        halves = new(2).split(x, [2, 2])
        outputs = [shuffled.stack(), shuffled.gather(order[:2]), shuffled.concat()]
        outputs += [pieces.read(0), pieces.read(1), pieces.concat(), halves.read(1)]
        total = tf.reduce_sum(outputs[1] ** 2) + tf.reduce_sum(outputs[5] ** 3)
        return [outputs, tf.gradients(total, x)]

    check(model, normal(4, 3), [2, 0, 3, 1], [1, 0, 3], dynamic=[[4, None], [4], [3]])


@either_kind
def test_a_write_in_one_branch(check):
    def model(x, keep):
        def step(i, count, array):
            return i + 1, *tf.cond(
                keep[i],
                lambda: (count + 1, array.write(count, x[i])),
                lambda: (count, array),
            )

        array = tf.TensorArray(FLOAT, 0, dynamic_size=True)
        loop = tf.while_loop(lambda i, *_: i < tf.size(keep), step, (0, 0, array))
        return loop[2].stack()

    check(model, normal(6, 2), [False, True, True, False, True, True])


@either_kind
def test_a_condition_that_reads(check):
    def model(x):
        array = tf.TensorArray(FLOAT, tf.size(x)).unstack(x)
        return tf.while_loop(lambda i: array.read(i) < 1, lambda i: i + 1, [0])

    check(model, [0.0, 0.5, -3.0, 2.0, 0.0])


@either_kind
def test_gradient_of_a_loop_whose_shapes_grow(check):
    def model(x, count):
        _, y = tf.while_loop(
            lambda i, _: i < count,
            lambda i, y: (i + 1, tf.tanh(tf.concat([y, x * y[-1]], 0))),
            (0, x),
            (tf.TensorShape([]), tf.TensorShape([None, 3])),
        )
        return [y, tf.gradients(tf.reduce_sum(y), x)]

    check(model, normal(2, 3), 4, dynamic=[[None, 3], []], tolerance=1e-4)


@either_kind
def test_gradients_of_nested_control_flow(check):
    def model(x, count):
        def step(i, y):
            y = tf.cond(
                tf.reduce_sum(y) > 0,
                lambda: tf.sin(y) * tf.reduce_max(y) - 1,
                lambda: tf.exp(y * x),
            )
            _, y = tf.while_loop(
                lambda j, _: j < i, lambda j, y: (j + 1, tf.tanh(y * x + y)), (0, y)
            )
            return i + 1, y

        _, y = tf.while_loop(lambda i, _: i < count, step, (0, x))
        return [y, tf.gradients(tf.reduce_sum(y), x)]

    x = normal(2, 3)
    check(model, x, 5, more_calls=[(-x, 2), (x, 0)], tolerance=1e-4)


def test_lists_are_values(check):
    def model(x, y, i):
        first = unstack(x)
        second = put(first, i, y)
        shorter, last = pop(second)
        longer = raw.TensorListResize(input_handle=shorter, size=6)
        far = put(first, i + 5, y, resize_if_index_out_of_bounds=True)
        both = raw.TensorListConcatLists(
            input_a=first, input_b=second, element_dtype=FLOAT
        )
        scattered = raw.TensorListScatterIntoExistingList(
            input_handle=first, tensor=x[:2], indices=[4, i]
        )
        total = tf.add_n([first, second, raw.ZerosLike(x=first)])
        lists = [first, second, push(shorter, -y), longer, far, both, scattered, total]
        return [[stack(each) for each in lists], last, x]

    check(model, normal(4, 3), normal(3), 1)


def test_unwritten_elements_are_zeros(check):
    def model(x, count):
        declared = reserve(count, [2, -1])
        return [
            get(declared, 1, [-1, 3]),
            stack(declared, [2, 4]),
            stack(put(declared, 1, x)),
            stack(empty([2, 5])),
            raw.TensorListElementShape(input_handle=declared, shape_type=tf.int64),
            raw.TensorListElementShape(input_handle=empty(), shape_type=tf.int32),
            raw.TensorListLength(input_handle=declared),
        ]

    check(model, normal(2, 3), 3)


def test_unwritten_element_has_the_shape_that_its_reader_expects(check):
    def model(x, y, i):
        one = put(reserve(3), 1, x)
        return [
            raw.TensorListGetItem(
                input_handle=handle,
                index=i,
                element_shape=tf.shape(y),
                element_dtype=FLOAT,
            )
            for handle in (one, put(one, 2, x[1:]))
        ]

    x, y = normal(2), normal(5)
    check(model, x, y, 0, more_calls=[(x, y, 1), (x, y, 2)])


@pytest.mark.parametrize("picks", [[1], [2, 0, 2]])
def test_gradient_of_a_few_elements_of_differing_shapes(check, picks):
    def model(x):
        handle = reserve(4)
        for i in range(4):
            handle = put(handle, i, tf.sin(x[: i + 1]))
        elements = [
            raw.TensorListGetItem(
                input_handle=handle, index=i, element_shape=-1, element_dtype=FLOAT
            )
            for i in picks
        ]
        return tf.gradients(elements, x)

    check(model, normal(5))


@either_kind
def test_gradient_of_a_loop_that_reads_elements_of_differing_shapes(check):
    def model(x, count):
        array = tf.TensorArray(FLOAT, count, infer_shape=False, clear_after_read=False)
        array = fill(array, count, lambda i: tf.sin(x[: i + 1]))
        _, total = tf.while_loop(
            lambda i, _: i < count,
            lambda i, total: (i + 2, total + tf.reduce_sum(array.read(i) ** 2)),
            (1, tf.reduce_sum(array.read(1))),
        )
        return tf.gradients(total, x)

    check(model, normal(6), 5, more_calls=[(normal(3), 2)])


@either_kind
def test_gradient_of_branches_with_a_loop_on_each_side(check):
    def model(x, flag):
        def iterate():
            return tf.while_loop(
                lambda i, _: i < 3, lambda i, y: (i + 1, tf.sin(y) * x), (0, x)
            )[1]

        def accumulate():
            return tf.scan(tf.multiply, x)

        y = tf.cond(
            x[0, 0] > 0,
            lambda: tf.cond(flag, iterate, accumulate),
            lambda: tf.cond(flag, accumulate, iterate),
        )
        return tf.gradients(y, x)

    x = normal(3, 2)
    check(model, x, True, more_calls=[(x, False), (-x, True), (-x, False)])


@either_kind
def test_map_to_single_strings(check):
    def model(words):
        return tf.map_fn(lambda row: row[1], words)

    check(model, np.array([["a", "bc"], ["d", ""], ["e", "f" * 40]]))


def test_list_of_lists_has_a_maximum(refused):
    def model(x):
        inner = push(empty(), x)
        outer = push(push(empty(limit=1, dtype=tf.variant), inner), inner)
        _, last = raw.TensorListPopBack(
            input_handle=outer, element_shape=-1, element_dtype=tf.variant
        )
        return pop(last)[1]

    refused(model, normal(2), mentions="maximum of 1")


def test_pushes_and_overwrites_of_differing_shapes(check):
    def model(x, y):
        three = push(push(push(empty(), x), y), x[:1])
        two, last = pop(three)
        return [concat(three), last, concat(push(put(two, 0, y), x)), get(two, 0)]

    check(model, normal(2, 3), normal(5, 3))


def test_optionals(check):
    def model(x, p):
        optional = tf.cond(
            p, lambda: raw.OptionalFromValue(components=[x * 2]), raw.OptionalNone
        )
        has = raw.OptionalHasValue(optional=optional)
        value = tf.cond(
            has,
            lambda: raw.OptionalGetValue(
                optional=optional, output_types=[FLOAT], output_shapes=[None]
            )[0],
            lambda: x[:1],
        )
        return [has, value]

    check(model, normal(3, 2), True, more_calls=[(normal(3, 2), False)])


class Array:
    """A TensorArray resource, whichever control flow is enabled."""

    def __init__(self, size):
        self.handle, self.flow = raw.TensorArrayV3(size=size, dtype=FLOAT)

    def write(self, i, x):
        self.flow = raw.TensorArrayWriteV3(
            handle=self.handle, index=i, value=x, flow_in=self.flow
        )
        return self

    def read(self, i):
        return raw.TensorArrayReadV3(
            handle=self.handle, index=i, flow_in=self.flow, dtype=FLOAT
        )


def read_twice(x, i):
    array = Array(2).write(1, x)
    return array.read(1) + array.read(i)


@pytest.mark.parametrize(
    ("model", "mentions"),
    [
        (lambda x, i: Array(1).write(i, x).read(0), "index 1 is not in [0, 1)"),
        (lambda x, i: Array(2).write(1, x).write(i, x).read(1), "cannot be written"),
        (lambda x, i: Array(2).write(0, x).read(i), "has not been written"),
        (read_twice, "clear_after_read"),
        (lambda x, i: get(unstack(x), i + 2), "index 3 is not in [0, 3)"),
        (lambda x, i: pop(reserve(i - 1, [2]))[1], "empty list"),
        (lambda x, i: stack(reserve(-i, [2])), "cannot have -1 elements"),
        (lambda x, i: stack(push(push(empty(), x), x[:i])), "sizes 1 and 3"),
        (lambda x, i: stack(push(push(empty(limit=i), x), x)), "maximum of 1"),
        (lambda x, i: stack(push(empty([3, 2]), x[:i])), "size 1 where 3"),
    ],
)
def test_errors_at_run_time(refused, model, mentions):
    refused(model, normal(3, 2), 1, mentions=mentions, when="run")


def test_elements_of_differing_ranks_are_refused(refused):
    refused(
        lambda x: get(push(push(empty(), x), x[0]), 0),
        normal(3, 2),
        mentions=["TensorListPushBack", "[3, 2] and [2]", "rank"],
        when="compile",
    )


def test_a_list_cannot_leave_an_entry(refused):
    refused(unstack, np.float32([1, 2]), mentions="variant", when="compile")
