"""Diagonals and bands of matrices."""

import pytest
import tensorflow.compat.v1 as tf

from harness import integers, normal

raw = tf.raw_ops


def test_main_diagonal(check):
    def diagonals(x):
        part = raw.MatrixDiagPart(input=x)
        return [
            part,
            raw.MatrixDiag(diagonal=x),
            raw.MatrixSetDiag(input=x, diagonal=-part),
            raw.Diag(diagonal=part),
            raw.DiagPart(input=raw.Diag(diagonal=part) + 1),
        ]

    more = [(integers(-9, 9, 1, 6, 2),), (integers(-9, 9, 2, 0, 3),)]
    check(diagonals, integers(-9, 9, 2, 5, 19), more_calls=more)


@pytest.mark.parametrize("align", [None, "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"])
def test_bands(check, align):
    version, more = ("V3", {"align": align}) if align else ("V2", {})

    def band(x, k):
        def call(name, **inputs):
            return getattr(raw, name + version)(k=k, **inputs, **more)

        part = call("MatrixDiagPart", input=x, padding_value=7.0)
        yield part
        # TensorFlow cannot infer this op's shape from a band of known rank.
        shapeless = tf.placeholder_with_default(part + 1, shape=None)
        yield call("MatrixSetDiag", input=x, diagonal=shapeless)
        for rows, columns in [(-1, -1), (tf.shape(x)[1], tf.shape(x)[2])]:
            sizes = {"num_rows": rows, "num_cols": columns}
            yield call("MatrixDiag", diagonal=part, padding_value=9.0, **sizes)

    check(
        lambda x: [y for k in (-1, (-2, 3), (1, 3), (-3, -1)) for y in band(x, k)],
        normal(2, 4, 6),
        more_calls=[(normal(1, 7, 4),), (normal(1, 5, 5),)],
    )


def test_band_part(check):
    x = normal(2, 5, 19)
    check(tf.linalg.band_part, x, 1, -1, more_calls=[(x, -1, 0), (x, 0, 19), (x, 2, 3)])


def test_refusals(refused):
    x = normal(3, 4)
    refused(tf.linalg.band_part, x, 4, 0, mentions="num_lower is 4")
    refused(lambda x: tf.linalg.diag_part(x, k=4), x, dynamic=True, mentions="outside")
    refused(tf.linalg.set_diag, x, normal(4), dynamic=True, mentions="diagonals")
    refused(lambda x, n: tf.linalg.diag(x, num_rows=n), x, 3, mentions="do not fit")
