"""Measures each model's peak memory beside its weights and arena, and the time to
create an instance."""

import argparse
import ctypes
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench.case import INPUT, OUTPUT, Case
from bench.executable import run
from bench.export import export
from bench.report import milliseconds, processor, table
from bench.selection import add_model_options, choose_models

INSTANCES = 21
HEADER = [
    "model",
    "weights",
    "arena",
    "peak",
    "excess",
    "arrays",
    "first create",
    "create",
]


def read_plan(plan: Path) -> tuple[int, int]:
    """The bytes of the packed weights, and of the arena."""
    weights = arena = 0
    with plan.open() as lines:
        for line in lines:
            if resource := re.match(r'\s*\S+: "0x', line):
                weights += (len(line) - resource.end()) // 2
            elif entry := re.match(r"\s*plan\.entry .* arena (\d+)", line):
                arena = max(arena, int(entry[1]))
    return weights, arena


def time_creation(library: Path, threads: int) -> list[float]:
    """The seconds that each of several instances takes."""
    model = ctypes.CDLL(str(library))
    create, destroy = model.model_create, model.model_destroy
    # A firn_options: the threads, and zeros for the defaults.
    options = (ctypes.c_int32 * 8)(threads)
    instance, times = ctypes.c_void_p(), []
    for _ in range(INSTANCES):
        start = time.perf_counter()
        status = create(options, ctypes.byref(instance))
        times.append(time.perf_counter() - start)
        if status != 0:
            raise RuntimeError(f"{library}: creating an instance gave status {status}")
        destroy(instance)
    return times


def measure(firn: Path, case: Case, threads: int) -> list[str]:
    files = ("model", "model.so", "plan.mlir", "peak")
    executable, library, plan, report = (case.folder / name for name in files)
    command = [firn, "compile", case.graph, "--input", INPUT, "--output", OUTPUT]
    run(*command, "-o", executable)
    run(*command, "-o", library)
    run(*command, "-o", plan, "--emit", "plan")

    call = ["--input", f"{INPUT}={case.input}", "--output", f"{OUTPUT}=/dev/null"]
    call += ["--threads", str(threads), "--repeat", "3"]
    run("time", "-f", "%M", "-o", report, executable, *call)
    peak = int(report.read_text()) * 1024
    weights, arena = read_plan(plan)
    times = time_creation(library, threads)
    # The excess includes the input and the output, which are the caller's.
    arrays = case.input.stat().st_size + case.expected.stat().st_size
    sizes = (weights, arena, peak, peak - weights - arena, arrays)
    return [
        *(f"{size / 1e6:.1f}" for size in sizes),
        *map(milliseconds, (times[0], statistics.median(times))),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.memory", description=__doc__)
    add_model_options(parser)
    add = parser.add_argument
    add("--threads", type=int, default=2, metavar="N")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()

    rows = []
    for name, architecture in choose_models(parser, options).items():
        with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
            case = Case(Path(folder))
            export(architecture, case, unknown=[])
            rows.append([name, *measure(options.firn, case, options.threads)])
        print(*rows[-1], file=sys.stderr)
    print(f"Processor: {processor()}. Megabytes and milliseconds.\n")
    print(table(HEADER, rows))


if __name__ == "__main__":
    main()
