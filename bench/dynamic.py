"""Times each model with run-time sizes beside its build for those very sizes."""

import argparse
import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from bench.case import Case
from bench.executable import Executable
from bench.export import export
from bench.models import MODELS
from bench.report import milliseconds, processor, table
from bench.timing import confined_to, seconds_per_call

BATCHES = (1, 7)
RUNS = 3


def list_trials() -> list[tuple[str, tuple[int, ...], tuple[int, ...]]]:
    """A model, the shape of its input, and the axes that are left unknown."""
    # The batch of matmul_1000 is also its inner size.
    trials = [
        (name, (batch, *model.input_shape[1:]), (0,))
        for name, model in MODELS.items()
        if name != "matmul_1000"
        for batch in BATCHES
    ]
    square, unet = MODELS["matmul_1000"].input_shape, MODELS["unet"].input_shape
    return [*trials, ("matmul_1000", square, (0,)), ("unet", unet, (1, 2))]


def compare(firn: Path, case: Case, shape: tuple[int, ...], threads: int) -> list[str]:
    builds = [Executable.compile(firn, case, shape), Executable.compile(firn, case)]
    with confined_to(threads):
        calls = [build.prepare(case, threads) for build in builds]
        runs = [
            [seconds_per_call(call, 0.05, 3) for call in calls] for _ in range(RUNS)
        ]
    fixed, free = map(statistics.median, zip(*runs, strict=True))
    return [milliseconds(fixed), milliseconds(free), f"{free / fixed:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.dynamic", description=__doc__
    )
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="default: all")
    add("--threads", type=int, default=1, metavar="N")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()

    rows = []
    for name, shape, unknown in list_trials():
        if options.models and name not in options.models:
            continue
        with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
            case = Case(Path(folder))
            export(replace(MODELS[name], input_shape=shape), case, unknown=unknown)
            sizes = [
                f"{size}{'?' * (axis in unknown)}" for axis, size in enumerate(shape)
            ]
            rows.append([name, ", ".join(sizes)])
            rows[-1] += compare(options.firn, case, shape, options.threads)
        print(*rows[-1], file=sys.stderr)
    print(f"Processor: {processor()}. Milliseconds; ? marks a run-time size.\n")
    print(table(["model", "input", "static", "dynamic", "dynamic / static"], rows))


if __name__ == "__main__":
    main()
