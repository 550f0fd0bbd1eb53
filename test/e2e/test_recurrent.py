"""The fused recurrent cells."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from harness import normal

raw = tf.raw_ops
BATCH, INPUTS, CELLS = 3, 5, 19
NAMES = ("x", "cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b")


def lstm_arrays(*steps):
    return [
        normal(*steps, BATCH, INPUTS),
        normal(BATCH, CELLS) * 3,
        normal(BATCH, CELLS),
        normal(INPUTS + CELLS, 4 * CELLS) / 3,
        *normal(3, CELLS),
        normal(4 * CELLS),
    ]


def named(tensors):
    return dict(zip(NAMES, tensors, strict=True))


def test_lstm_cell(check):
    def model(*tensors):
        return [
            list(raw.LSTMBlockCell(**named(tensors), **options))
            for options in (
                {},
                {"use_peephole": True, "forget_bias": 0.25, "cell_clip": -1},
            )
        ]

    check(model, *lstm_arrays())


@pytest.mark.parametrize("op", [raw.BlockLSTM, raw.BlockLSTMV2])
def test_lstm_sequence(check, op):
    def model(steps, *tensors):
        plain = op(seq_len_max=6, **named(tensors))
        short = op(seq_len_max=steps, **named(tensors), use_peephole=True, cell_clip=2)
        # TensorFlow clears only these two after the last step.
        return [list(plain), short.cs, short.h, [each[:steps] for each in short]]

    arrays = lstm_arrays(6)
    check(model, np.int64(4), *arrays, more_calls=[(np.int64(0), *arrays)])


def test_lstm_sequence_beyond_its_input(refused):
    refused(
        lambda steps, *tensors: raw.BlockLSTM(seq_len_max=steps, **named(tensors)).h,
        np.int64(7),
        *lstm_arrays(6),
        mentions=["BlockLSTM", "seq_len_max 7"],
    )


def gru(x, h, w_ru, w_c, b_ru, b_c):
    return list(raw.GRUBlockCell(x=x, h_prev=h, w_ru=w_ru, w_c=w_c, b_ru=b_ru, b_c=b_c))


def gru_arrays(rows=INPUTS + CELLS):
    return [
        normal(BATCH, INPUTS),
        normal(BATCH, CELLS),
        normal(INPUTS + CELLS, 2 * CELLS) / 3,
        normal(rows, CELLS) / 3,
        normal(2 * CELLS),
        normal(CELLS),
    ]


def test_gru_cell(check):
    check(gru, *gru_arrays())


def test_gru_cell_with_wrong_weights(refused):
    refused(gru, *gru_arrays(rows=7), mentions=["GRUBlockCell", "w_c"], dynamic=True)


def differentiate(outputs, inputs):
    total = sum(tf.reduce_sum(tf.sin(output)) for output in outputs)
    return tf.gradients(total, list(inputs))


@pytest.mark.parametrize("peepholes", [False, True])
def test_lstm_cell_gradient(check, peepholes):
    def model(*tensors):
        given = named(tensors) | {"use_peephole": peepholes}
        saved = raw.LSTMBlockCell(**given)._asdict()
        h = saved.pop("h")
        return raw.LSTMBlockCellGrad(**given, **saved, cs_grad=h * 2, h_grad=1 - h)

    check(model, *lstm_arrays())


@pytest.mark.parametrize("op", [raw.BlockLSTM, raw.BlockLSTMV2])
def test_lstm_sequence_gradient(check, op):
    def model(steps, *tensors):
        plain = op(seq_len_max=6, **named(tensors))
        short = op(seq_len_max=steps, **named(tensors), use_peephole=True)
        return [differentiate([y.cs, y.h], tensors) for y in (plain, short)]

    check(model, np.int64(4), *lstm_arrays(6), tolerance=1e-4)


def test_gru_cell_gradient(check):
    def model(*tensors):
        names = "x", "h_prev", "w_ru", "w_c", "b_ru", "b_c"
        given = dict(zip(names, tensors, strict=True))
        r, u, c, h = raw.GRUBlockCell(**given)
        return raw.GRUBlockCellGrad(**given, r=r, u=u, c=c, d_h=1 - h)

    weights = [normal(INPUTS + CELLS, n * CELLS) / 3 for n in (2, 1)]
    biases = normal(2 * CELLS), normal(CELLS)
    check(model, normal(BATCH, INPUTS), normal(BATCH, CELLS), *weights, *biases)
