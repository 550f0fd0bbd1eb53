"""Serialized tf.Example and SequenceExample records for tests."""

import numpy as np
import tensorflow.compat.v1 as tf


def feature(values):
    """The dtype follows the values; None gives a Feature of no kind."""
    message = tf.train.Feature()
    if values is None:
        return message
    array = np.asarray(values)
    if array.dtype.kind in "SU":
        kind, array = message.bytes_list, array.astype(bytes)
    else:
        kind = message.float_list if array.dtype.kind == "f" else message.int64_list
    kind.SetInParent()
    kind.value.extend(array.ravel().tolist())
    return message


def features(named):
    return tf.train.Features(feature={key: feature(x) for key, x in named.items()})


def batch(*records):
    """NumPy drops a string's final zero bytes, so an unknown field ends each."""
    return np.array([record + b"\x78\x01" for record in records], dtype=bytes)


def example(**named):
    return tf.train.Example(features=features(named)).SerializeToString()


def sequence(context, **lists):
    message = tf.train.SequenceExample(context=features(context))
    for key, steps in lists.items():
        message.feature_lists.feature_list[key].feature.extend(map(feature, steps))
    return message.SerializeToString()
