"""The fixtures of the end-to-end tests; harness.py describes their arguments."""

import os
from functools import partial

import numpy as np
import pytest

# TensorFlow reads these as it loads. oneDNN's kernels vary with the processor,
# and the oracle should not.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
pytest.register_assert_rewrite("harness")

import harness
from commands import runnable_cpus


@pytest.fixture(autouse=True)
def fixed_seed():
    np.random.seed(0)


@pytest.fixture
def check(tmp_path):
    return partial(harness.check, tmp_path)


@pytest.fixture
def refused(tmp_path):
    return partial(harness.refused, tmp_path)


@pytest.fixture(params=runnable_cpus())
def cpu(request):
    """Repeats a test for each instruction set that this machine can run."""
    return request.param
