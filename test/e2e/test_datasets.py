"""The sources and transformations of tf.data, and the iterators that read them."""

import os

import numpy as np
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf

from commands import Call, CommandError, compile_model, run_model
from harness import integers, normal
from pipelines import Dataset, RandomPipelines, check_datasets

experimental = tf.data.experimental
WORDS = ["a b c", "", "dd e", "\xff\0f", "a long line that is more than a word"]


def in_step(dataset):
    """Keeps TensorFlow from computing elements ahead of their use."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)


def test_sources(session):
    check_datasets(
        session,
        Dataset.range(4),
        Dataset.range(9, -3, -4),
        Dataset.range(3, 3),
        Dataset.range(-(2**62), 2**61, 2**61),
        Dataset.range(3, output_type=tf.float32),
        Dataset.from_tensors((normal(2, 3), "one")),
        Dataset.from_tensor_slices((normal(5, 2, 3), WORDS, normal(5) > 0)),
        Dataset.from_tensor_slices(normal(3, 0, dtype=np.complex128)),
        Dataset.from_tensor_slices(normal(0, 2)),
        Dataset.from_tensor_slices(np.zeros((100, 3), np.float16)).take(2),
        Dataset.from_tensor_slices(WORDS).enumerate(5),
        experimental.from_list([([1], "a"), ([2], "b")]),
    )


def test_positions(session):
    five = Dataset.range(5)
    check_datasets(
        session,
        *(five.take(count) for count in (-1, 0, 3, 9)),
        *(five.skip(count) for count in (-1, 0, 3, 9)),
        *(five.repeat(count).take(12) for count in (-1, 0, 1, 2)),
        five.take(0).repeat(),
        five.shard(3, 1),
        five.take_while(lambda x: x % 3 < 2),
        five.batch(2).concatenate(five.batch(3, drop_remainder=True)),
        Dataset.zip((five, Dataset.from_tensor_slices(WORDS).skip(1), five.batch(1))),
        five.apply(experimental.assert_cardinality(5)),
    )


def test_batches(session):
    words = Dataset.from_tensor_slices((WORDS, normal(5, 2)))
    blocks = Dataset.range(5).map(
        lambda n: (n, tf.fill([n % 3, 4 - n], tf.as_string(n)), tf.range(n))
    )
    padding = np.int64(0), "pad", np.int64(-1)
    check_datasets(
        session,
        words.batch(2),
        words.batch(2, drop_remainder=True).batch(2),
        words.batch(2**40),
        words.batch(3, num_parallel_calls=2).unbatch(),
        words.apply(experimental.map_and_batch(lambda word, x: (x * 2, word), 3)),
        blocks.padded_batch(2),
        blocks.padded_batch(3, ([], [3, None], [6]), padding, drop_remainder=True),
    )


def test_functions_capture_tensors_tables_and_variables(session):
    matrix = tf.constant(normal(20, 30))
    computed = tf.tanh(tf.Variable(normal(30), use_resource=True))
    count = tf.Variable(0, use_resource=True)
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["a", "e"], [1, 2]), -1
    )
    suffix = tf.constant(["!", "?"])
    inner = Dataset.from_tensor_slices(WORDS).map(lambda word: word + suffix)
    check_datasets(
        session,
        Dataset.from_tensor_slices(normal(5, 20))
        .batch(2)
        .map(lambda x: x @ matrix + computed),
        Dataset.from_tensor_slices(WORDS).map(
            lambda line: table.lookup(tf.string_split([line]).values)
        ),
        Dataset.range(4).map(lambda _: count.assign_add(3)),
        Dataset.range(3).flat_map(inner.take),
        Dataset.range(4).map(lambda n: Dataset.range(n).reduce(n, tf.add)),
    )


def test_captured_variable_is_read_for_each_element(session):
    gain = tf.Variable(1, dtype=tf.int64, use_resource=True)
    dataset = Dataset.range(1, 9).map(lambda x: x * gain)
    iterator = tf.data.make_initializable_iterator(in_step(dataset))
    session.entry("init", ops=[gain.initializer, iterator.initializer])
    session.entry("next", outputs=[iterator.get_next()])
    session.entry("raise", ops=[gain.assign_add(10)])
    session.check("init", "next", "next", "raise", "next")


def test_interleaving(session):
    def inner(x):
        return Dataset.range(x % 4).map(lambda y: 10 * x + y)

    nine = Dataset.range(9)
    check_datasets(
        session,
        nine.flat_map(inner),
        nine.interleave(inner, 3, 2),
        nine.interleave(inner, 100),
        nine.interleave(inner, 4, 2, num_parallel_calls=2, deterministic=True),
        nine.apply(experimental.parallel_interleave(inner, 3, 2)),
        nine.apply(experimental.parallel_interleave(inner, 4)),
        *(nine.interleave(inner, num_parallel_calls=n) for n in (None, 1, -1)),
    )


def test_slices_of_a_list_of_datasets(session):
    parts = [Dataset.range(3).batch(2), Dataset.range(3, 9).batch(3)]
    named = Dataset.from_tensor_slices((parts, ["a", "b"]))
    check_datasets(
        session,
        Dataset.from_tensor_slices(parts).interleave(lambda part: part, 2),
        named.repeat(2).flat_map(lambda part, name: part.map(lambda x: (name, x))),
    )


def test_shuffles_have_tensorflows_order(session):
    nine = Dataset.range(9)
    unfused = tf.data.Options()
    unfused.experimental_optimization.shuffle_and_repeat_fusion = False
    twice = nine.shuffle(4, 1).repeat(2).take(99).repeat(2)
    words = Dataset.from_tensor_slices(WORDS).map(lambda w: tf.string_split([w]).values)
    check_datasets(
        session,
        nine.shuffle(4, 1).repeat(2),
        nine.shuffle(2**20, 2, reshuffle_each_iteration=False).repeat(2),
        nine.shuffle(tf.data.UNKNOWN_CARDINALITY, 3),
        nine.apply(experimental.shuffle_and_repeat(5, 3, seed=4)),
        nine.shuffle(9, 5).cache().repeat(2),
        nine.take(2).flat_map(lambda _: nine.shuffle(9, 6)).repeat(2),
        twice,
        twice.with_options(unfused),
        words.shuffle(3, 7).repeat(3),
    )


def test_sampling(session):
    parts = [Dataset.range(4), Dataset.range(10, 19)]
    check_datasets(
        session,
        Dataset.random(3).take(3).repeat(2),
        Dataset.sample_from_datasets(parts, [0.4, 0.6], seed=1),
        Dataset.sample_from_datasets(parts, seed=2, stop_on_empty_dataset=True),
        Dataset.choose_from_datasets(parts, Dataset.range(2).repeat(7), False),
    )


def test_seeded_random_ops_start_afresh_with_the_iterator(session):
    noise = Dataset.range(2).map(lambda _: tf.random.uniform([2], seed=3))
    dataset = noise.repeat(2).concatenate(noise).batch(9)
    iterator = tf.data.make_initializable_iterator(dataset)
    session.entry("start", ops=[iterator.initializer])
    session.entry("next", outputs=[iterator.get_next()])
    session.check("start", "next", "start", "next")


def test_other_random_ops_do_not_repeat(session):
    noise = Dataset.range(2).map(lambda _: tf.random.uniform([], dtype=tf.float64))
    dataset = noise.repeat(2).concatenate(noise).batch(9)
    session.entry("main", outputs=[dataset.get_single_element()])
    assert len(np.unique(session.run("main", "main"))) == 12


def test_shuffle_without_a_seed(session):
    passes = Dataset.range(50).shuffle(50).repeat(2).batch(50).batch(2)
    session.entry("main", outputs=[experimental.get_single_element(passes)])
    [first], [second] = session.run("main", "main")
    rows = [*first.tolist(), *second.tolist()]
    assert all(sorted(row) == list(range(50)) for row in rows)
    assert len({tuple(row) for row in rows}) == 4


def test_cache_computes_once_and_writes_no_file(session):
    count = tf.Variable(0, use_resource=True)
    counted = Dataset.range(3).map(lambda _: count.assign_add(1))
    cached = counted.cache(str(session.folder / "cache")).repeat(2).batch(6)
    session.add_initializer()
    session.entry("main", outputs=[experimental.get_single_element(cached)])
    assert session.run("init", "main")[1][0].tolist() == [1, 2, 3, 1, 2, 3]
    assert not list(session.folder.glob("cache*"))


def test_scans_windows_and_groups(session):
    def grow(state, x):
        state = tf.concat([state, [x]], 0)
        return state, tf.as_string(state)

    pairs = Dataset.from_tensor_slices((WORDS, normal(5, 2)))
    rows = Dataset.range(12).map(lambda n: tf.range(n * 5 % 7))
    check_datasets(
        session,
        Dataset.range(4).scan(tf.zeros([0], tf.int64), grow),
        pairs.window(3, 1)
        .shuffle(3, 1)
        .flat_map(lambda a, b: Dataset.zip((a, b)).batch(3)),
        Dataset.range(-9, 9).group_by_window(
            lambda x: x * 7 % 5 - 2,
            lambda key, group: group.batch(9).map(lambda x: (key, x)),
            window_size_func=lambda key: key + 3,
        ),
        rows.bucket_by_sequence_length(tf.size, [2, 5], [3, 2, 2]),
    )


def test_windows_slide_over_a_long_span(session):
    pairs = Dataset.range(400_000).window(2, 1, 200_000, drop_remainder=True)
    total = pairs.flat_map(lambda pair: pair).reduce(np.int64(0), tf.add)
    session.entry("main", outputs=[total])
    assert session.run("main") == [[sum(range(400_000))]]


def test_reducing_groups(session):
    divisor, gain = (tf.Variable(np.int64(n)).read_value() for n in (3, 10))
    reducer = experimental.Reducer(
        lambda key: (tf.zeros([0], tf.int64), tf.as_string(key)),
        lambda state, x: (tf.concat([state[0], [x * gain]], 0), state[1] + "!"),
        lambda numbers, text: (text, numbers + divisor),
    )
    group = experimental.group_by_reducer(lambda x: 1 - x % divisor, reducer)
    check_datasets(session, *(Dataset.range(n).apply(group) for n in (0, 8)))


def test_sparse_and_ragged_elements(session):
    lines = Dataset.from_tensor_slices(WORDS)
    sparse = tf.sparse.from_dense(integers(0, 2, 4, 3, 2))
    ragged = tf.ragged.constant([[[1, 2], []], [], [[3], [4, 5, 6], [7]]])
    blocks = Dataset.range(5).map(lambda n: tf.fill([n % 3, n], n))
    spec = tf.SparseTensorSpec([None] * 3, tf.int64)
    unbounded = tf.raw_ops.DenseToSparseBatchDataset(
        input_dataset=experimental.to_variant(blocks),
        batch_size=2,
        row_shape=[4, -1],
        output_types=[tf.variant],
        output_shapes=[[3]],
    )
    check_datasets(
        session,
        lines.map(lambda line: tf.string_split([line])).batch(2),
        lines.batch(3).map(tf.string_split).unbatch(),
        Dataset.from_tensor_slices(sparse).shuffle(4, 1).batch(2).batch(2),
        lines.map(tf2.strings.split).ragged_batch(2),
        lines.batch(2).map(tf2.strings.split).batch(2),
        Dataset.from_tensor_slices(ragged).repeat(2).batch(4).unbatch(),
        Dataset.range(4).map(lambda n: tf.fill([n, 2], n)).ragged_batch(3, True),
        blocks.sparse_batch(2, [4, 5]),
        experimental.from_variant(unbounded, spec),
        lines.sparse_batch(3, np.int64([])),
    )


def test_parse_example_dataset(session):
    def example(number):
        record = tf.train.Example()
        features = record.features.feature
        features["ids"].int64_list.value.extend(range(number))
        features["words"].bytes_list.value.extend([b"w"] * (3 - number))
        features["x"].float_list.value.extend([number, 0.5])
        return record.SerializeToString()

    features = {
        "x": tf.io.FixedLenFeature([2], tf.float32),
        "words": tf.io.RaggedFeature(tf.string),
        "ids": tf.io.VarLenFeature(tf.int64),
        "absent": tf.io.FixedLenFeature([], tf.string, "none"),
    }
    records = Dataset.from_tensor_slices([*map(example, range(4))]).batch(3)
    check_datasets(session, records.apply(experimental.parse_example_dataset(features)))


def test_cardinality(check):
    def count(n):
        some = tf2.data.Dataset.range(n)
        unknown = some.filter(lambda _: True)
        datasets = [
            *(some.batch(3), some.batch(3, True).unbatch(), some.map(tf.square)),
            *(some.repeat(), some.repeat(2), some.repeat().take(4), some.skip(2)),
            *(some.shard(3, 1), some.window(3, 2), some.window(3, 2, 2, True)),
            *(some.concatenate(some), some.shuffle(2).cache(), unknown.take(2)),
            *(unknown.repeat(), tf2.data.Dataset.zip(some, some.take(3).repeat())),
        ]
        return [dataset.cardinality() for dataset in datasets]

    check(count, np.int64(7), more_calls=[[np.int64(0)], [np.int64(2)]])


FIRST, LAST = map(int, os.environ.get("FIRN_RANDOM_PIPELINES", "0:3").split(":"))


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_random_pipelines(session, seed):
    pipelines = RandomPipelines(seed)
    check_datasets(session, *(pipelines.make(steps=5) for _ in range(6)))


# Iterators


def test_one_shot_iterator_is_shared_by_entries(session):
    dataset = Dataset.from_tensor_slices(WORDS).repeat().batch(2)
    iterator = tf.data.make_one_shot_iterator(dataset)
    session.entry("words", outputs=[iterator.get_next()])
    session.entry("sizes", outputs=[tf.strings.length(iterator.get_next())])
    session.check("words", "sizes", "words", "words")


def test_iterator_keeps_copies_of_what_was_fed(session):
    words, size = tf.placeholder(tf.string, [None]), tf.placeholder(tf.int64, [])
    rows = Dataset.range(9).map(lambda i: words[i % tf.size(words, out_type=tf.int64)])
    iterator = tf.data.make_initializable_iterator(rows.batch(size))
    session.entry("next", outputs=[iterator.get_next()])
    session.entry("start", [words, size], ops=[iterator.initializer])
    session.check(
        *(("start", WORDS, np.int64(4)), "next", "next", "next"),
        *(("start", ["x"], np.int64(2)), "next"),
    )


def test_rank_comes_from_the_initializer(session):
    iterator = tf.data.Iterator.from_structure(tf.int64)
    rows = tf.placeholder(tf.int64, [])
    start = iterator.make_initializer(Dataset.range(9).batch(rows))
    session.entry("next", outputs=[iterator.get_next()])
    session.refused("next", mentions="has no known rank")
    session.entry("start", [rows], ops=[start])
    session.check(("start", np.int64(4)), "next", "next")


def test_feedable_iterator(session):
    handle = tf.placeholder(tf.string, [])
    fed = tf.data.Iterator.from_string_handle(handle, tf.int64, [])
    handles = [
        tf.data.make_one_shot_iterator(dataset).string_handle()
        for dataset in (
            Dataset.range(3),
            Dataset.range(10, 20),
            Dataset.range(3).batch(2),
        )
    ]
    session.entry("handles", outputs=handles)
    session.entry("next", [handle], [fed.get_next()])
    low, high, batches = [("next", name) for name in session.run("handles")[0]]
    results = session.run("handles", low, high, high, low)[1:]
    assert [int(x) for [x] in results] == [0, 10, 11, 1]
    session.refused("handles", ("next", "other"), mentions="not the handle of")
    session.refused("handles", batches, mentions="int64[], but the dataset gives")


def test_dataset_chosen_in_a_branch(check):
    def total(x, twice):
        rows = Dataset.from_tensor_slices(x)
        chosen = tf.cond(twice, lambda: rows.repeat(2).batch(3), lambda: rows.batch(1))
        return chosen.reduce(0.0, lambda s, batch: s / 2 + tf.reduce_sum(batch))

    check(total, normal(5, 2), True, more_calls=[(normal(5, 2), False)])


def test_loops_over_datasets_in_a_function(check):
    @tf2.function
    def loops(x):
        dataset = tf2.data.Dataset.from_tensor_slices(x).shuffle(4, 1).batch(2)
        sums = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        text = ""
        for _ in tf.range(2):
            for batch in dataset:
                sums = sums.write(sums.size(), tf.reduce_sum(batch, 0))
                text += tf.as_string(tf.shape(batch)[0])
        steps = 0
        for index, batch in dataset.repeat().enumerate():
            steps += tf.size(batch)
            if index > 4:
                break
        for batch in iter(dataset.take(2)):
            steps += tf.argmax(batch[0], output_type=tf.int32)
        return sums.stack(), text, steps

    check(loops, normal(5, 3), more_calls=[[normal(8, 3)]])


def test_nested_loops_and_datasets_that_loops_make(check):
    @tf2.function
    def loops(n):
        numbers = tf2.data.Dataset.range(n)
        total = np.int64(0)
        for window in numbers.window(3, 2):
            for x in window:
                total = 2 * total + x
        joined = numbers
        for i in tf.range(n):
            joined = joined.concatenate(numbers.take(i).map(lambda x, i=i: x * i))
        iterator = iter(numbers)
        pulled = numbers.take(2).map(lambda x: x + iterator.get_next())
        return total, *(d.batch(99).get_single_element() for d in (joined, pulled))

    check(loops, np.int64(6))


def test_loop_and_map_share_a_variable(session):
    step = tf.Variable(np.int64(1), use_resource=True)
    rows = tf.Variable(normal(3, 50), use_resource=True)

    def body(total, x):
        with tf.control_dependencies([step.assign_add(1), rows.assign(rows + x)]):
            return total + x

    scaled = Dataset.range(3).map(lambda i: rows[i] * tf.cast(step, tf.float32))
    session.add_initializer()
    session.entry("main", outputs=[in_step(scaled).reduce(tf.zeros(50), body)])
    session.check("init", "main", "main")


def test_saved_model_that_keeps_a_dataset(tmp_path):
    module = tf2.Module()
    module.dataset = tf2.data.Dataset.range(9).map(tf.square).shuffle(9, 3).cache()
    read = tf2.function(lambda: {"y": module.dataset.batch(9).get_single_element()})
    tf2.saved_model.save(module, tmp_path / "saved", read.get_concrete_function())
    expected = tf2.saved_model.load(tmp_path / "saved").signatures["serving_default"]()
    executable = compile_model(tmp_path / "saved", tmp_path / "model")
    for [y] in run_model(executable, [Call("serving_default", {}, ["y"])] * 2):
        assert y.tolist() == expected["y"].numpy().tolist()


def test_shuffles_of_tensorflow_1(tmp_path):
    """The orders are those that TensorFlow 1.14 gives."""

    def apply(op, dataset, **inputs):
        variant = experimental.to_variant(dataset)
        result = op(
            input_dataset=variant, output_types=[tf.int64], output_shapes=[[]], **inputs
        )
        return experimental.from_variant(result, dataset.element_spec)

    def shuffled(_=None):
        op = tf.raw_ops.ShuffleDataset
        return apply(op, Dataset.range(5), buffer_size=5, seed=87654321, seed2=7)

    with tf.Graph().as_default() as graph:
        twice, fusion = shuffled().repeat(2), ["shuffle_and_repeat_fusion"]
        datasets = [
            apply(tf.raw_ops.OptimizeDataset, twice, optimizations=fusion),
            twice,
            Dataset.range(1).flat_map(shuffled).repeat(2),
        ]
        tf.stack([d.batch(10).get_single_element() for d in datasets], name="y")
    definition = graph.as_graph_def()
    definition.versions.producer = 38
    model = tmp_path / "model.pb"
    model.write_bytes(definition.SerializeToString())
    executable = compile_model(model, tmp_path / "model", "--output", "y")
    [[orders]] = run_model(executable, [Call("main", {}, ["y"])])
    assert orders.tolist() == [
        [2, 4, 3, 0, 1, 3, 0, 2, 1, 4],
        [2, 4, 0, 3, 1, 4, 3, 1, 0, 2],
        [2, 4, 0, 3, 1, 4, 3, 1, 0, 2],
    ]


def test_errors(session):
    three = Dataset.range(3)
    unstarted = tf.data.make_initializable_iterator(three)
    size = tf.placeholder(tf.int64, [])
    cases = {
        "end of sequence": three.skip(3),
        "different shapes": three.map(tf.range).batch(3),
        "larger than the padded size 1": three.map(tf.range).padded_batch(3, [1]),
        "larger than the 1 of the row": three.map(tf.range)
        .sparse_batch(3, [1])
        .map(lambda x: x.values),
        "division by zero": three.map(lambda x: 1 // x),
        "must be greater than 0, not 0": three.batch(size),
        "said to have 4": three.apply(experimental.assert_cardinality(4)).batch(9),
    }
    for number, dataset in enumerate(cases.values()):
        iterator = tf.data.make_initializable_iterator(dataset)
        with tf.control_dependencies([iterator.initializer]):
            session.entry(f"case{number}", [size], [iterator.get_next()])
    cases["has not been initialized"] = unstarted.get_next
    cases["was empty"] = three.take(0).get_single_element
    cases["more than one"] = three.get_single_element
    for number, make in list(enumerate(cases.values()))[-3:]:
        session.entry(f"case{number}", [size], [make()])
    executable = session.compile("--emit", "exe")
    for number, text in enumerate(cases):
        with pytest.raises(CommandError, match=text) as raised:
            run_model(executable, [session.make_call((f"case{number}", np.int64(0)))])
        assert raised.value.status == 1


def test_ignore_errors_keeps_a_zip_in_step(session):
    quotients = Dataset.range(-2, 3).map(lambda x: 6 // x)
    check_datasets(session, Dataset.zip((quotients, Dataset.range(9))).ignore_errors())


def test_what_a_failure_costs(session):
    def failing(period):
        return Dataset.range(20).map(lambda x: x + 0 // (x % period - 1))

    def inner(x):
        return failing(4).take(6 // (x - 1) % 9).map(lambda y: y + 100 * x)

    unfused = tf.data.Options()
    unfused.experimental_optimization.map_and_batch_fusion = False
    datasets = [
        failing(4).skip(3),
        failing(4).shard(3, 2),
        *(
            failing(7).window(*sizes).flat_map(lambda window: window.batch(9))
            for sizes in [(3, 2), (2, 1, 3, True), (1, 4)]
        ),
        failing(7).batch(3),
        failing(7).prefetch(1).batch(3),
        failing(7).batch(3).with_options(unfused),
        *(Dataset.range(5).interleave(inner, 2, 2, calls) for calls in (None, 2)),
    ]
    check_datasets(session, *(dataset.ignore_errors() for dataset in datasets))


def test_a_map_that_reads_another_iterator_to_its_end(session):
    def read(keeps_cardinality):
        iterator = tf.data.make_one_shot_iterator(Dataset.range(5))
        nine = (tf2.data.Dataset if keeps_cardinality else Dataset).range(9)
        return nine.map(lambda _: iterator.get_next()).batch(9).get_single_element()

    session.entry("ends", outputs=[read(False)])
    session.entry("fails", outputs=[read(True)])
    session.check("ends")
    session.refused("fails", mentions="read past the end of another dataset")


def test_what_is_not_supported_is_named(session):
    generated = Dataset.from_generator(lambda: [1], tf.int32, [])
    session.entry("main", outputs=[generated.unique().get_single_element()])
    session.refused("main", mentions="op GeneratorDataset is not supported")


def test_unique_and_rebatch(session):
    numbers = Dataset.range(200).map(lambda x: x * x % 37)
    check_datasets(
        session,
        numbers.unique().repeat(2),
        numbers.map(lambda x: tf.cast(x, tf.int32)).unique(),
        numbers.map(tf.as_string).unique().batch(5),
        numbers.take(23).batch(7).rebatch(3),
        numbers.take(23).batch(2).rebatch(5, drop_remainder=True),
    )


def test_table_from_a_dataset(session):
    pairs = Dataset.range(300).map(lambda i: ("w" + tf.as_string(i), i * 2))
    table = tf.lookup.StaticHashTable(
        tf.data.experimental.DatasetInitializer(pairs), -1
    )
    x = tf.placeholder(tf.string, [None], "x")
    session.entry("init", ops=[table.initializer])
    session.entry("find", [x], [table.lookup(x), table.size()])
    session.check("init", ("find", ["w7", "w300", "w299"]))


def test_a_pipeline_that_is_too_long_does_not_compile(refused):
    def model():
        types = {"output_types": [tf.int64], "output_shapes": [[]]}
        one = tf.constant(1, tf.int64)
        steps = tf.raw_ops.RangeDataset(start=one, stop=one + 1, step=one, **types)
        for _ in range(1025):
            steps = tf.raw_ops.TakeDataset(input_dataset=steps, count=one, **types)
        return tf.raw_ops.DatasetToSingleElement(dataset=steps, **types)

    refused(model, when="compile", mentions="at most 1024 steps")
