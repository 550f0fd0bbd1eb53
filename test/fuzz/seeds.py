"""Writes the fuzzers' first inputs: the files that the end-to-end tests make.

    seeds.py FOLDER [PYTEST ARGUMENTS]

The tests run with a compiler that fails at once, so each gets as far as saving its
model. Their verdicts mean nothing here.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
LARGEST = 32 << 10
TABLE_MAGIC = bytes.fromhex("57fb808b247547db")


def save_case(folder, function, *arrays, **_):
    """Takes the place of the `check` and `refused` fixtures."""
    import harness

    folder = Path(tempfile.mkdtemp(dir=folder))
    feed = [harness.as_array(value) for value in arrays]
    for name, dynamic in {"fixed": False, "dynamic": True}.items():
        graph, _ = harness.build_graph(function, feed, {name: dynamic})
        harness.save_graph(graph, folder / f"{name}.pb")
    for i, array in enumerate(feed):
        np.save(folder / f"{i}.npy", array)
        if array.dtype.kind == "S":
            for j, text in enumerate(array.flat[:20]):
                (folder / f"{i}.{j}.record").write_bytes(text)


class SaveCases:
    @staticmethod
    def pytest_collection_finish():
        harness = sys.modules["harness"]
        harness.check = harness.refused = save_case


def classify(file, test):
    """The fuzzer that a file of this test is for, and the bytes as it takes them."""
    data = file.read_bytes()
    if file.suffix in {".pb", ".pbtxt", ".meta"}:
        return "graph", data
    if file.suffix == ".npy":
        return "npy", data
    if file.name == "checkpoint" or data.endswith(TABLE_MAGIC):
        shards = sorted(file.parent.glob(f"{file.stem}.data-*"))[:1]
        return "checkpoint", data + b"".join(shard.read_bytes() for shard in shards)
    if "csv" in test or file.suffix == ".gz":
        return "csv", data
    return ("example" if file.suffix == ".record" else None), data


def main(folder, *arguments):
    os.environ["FIRN"] = shutil.which("false")
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--quiet", "--tb=no", "-rN", "--disable-warnings"]
        # The Python package's tests need a build, which there may not be.
        options += ["--continue-on-collection-errors", "-p", "no:cacheprovider"]
        options += [f"--basetemp={scratch}", "-o", "tmp_path_retention_policy=all"]
        pytest.main([*options, *(arguments or [ROOT / "test/e2e"])], [SaveCases()])
        files = [*Path(scratch).rglob("*"), *(ROOT / "test/lit/import").glob("*.pbtxt")]
        for file in files:
            if not file.is_file() or file.stat().st_size > LARGEST:
                continue
            fuzzer, data = classify(file, str(file.parent).removeprefix(scratch))
            if fuzzer and len(data) <= LARGEST:
                seed = Path(folder, fuzzer, hashlib.sha1(data).hexdigest())
                seed.parent.mkdir(parents=True, exist_ok=True)
                seed.write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
