"""Random graphs against TensorFlow. FIRN_RANDOM_GRAPHS=FIRST:END runs other seeds."""

import os

import pytest

from commands import runnable_cpus
from random_graphs import RandomGraph

SEEDS = range(*map(int, os.environ.get("FIRN_RANDOM_GRAPHS", "0:60").split(":")))
CPUS = runnable_cpus()


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(check, seed):
    graph = RandomGraph(seed)
    check(
        graph,
        *graph.feeds[0],
        more_calls=graph.feeds[1:],
        dynamic=graph.shapes,
        tolerance=1e-4,
        flags=["--cpu", CPUS[seed % len(CPUS)]],
        threads=1 + seed % 2,
    )
