"""Times firn beside its peers, and prints the results as Markdown."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench.case import Case, EngineError
from bench.executable import Executable
from bench.export import export
from bench.peers import PEERS, Peer
from bench.report import ModelResult, Outcome, Race, Rounded, explain, render
from bench.selection import add_model_options, choose_models
from bench.timing import confined_to


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add_model_options(parser)
    add = parser.add_argument
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--dynamic-batch", action="store_true", help="leave the batch size unknown")
    add("--precision", choices=["f32", "bf16"], help="time firn in bf16 as well")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()
    options.models = choose_models(parser, options)
    cores = len(os.sched_getaffinity(0))
    if not all(1 <= threads <= cores for threads in options.threads):
        parser.error(f"--threads must be from 1 to {cores}, the cores available")
    if not options.firn.is_file():
        parser.error(f"there is no compiler at {options.firn}; run `make build`")
    return options


def attempt(title: str, engine: Executable | Peer, case: Case, threads: int) -> Outcome:
    try:
        with confined_to(threads):
            return engine.measure(case, threads)
    except EngineError as error:
        return explain(title, error)


def time_bf16(case: Case, options: argparse.Namespace) -> Rounded:
    try:
        built = Executable.compile(options.firn.absolute(), case, precision="bf16")
        times = {n: attempt("firn in bf16", built, case, n) for n in options.threads}
        return Rounded(times, case.measure_error(built.compute(case, 1)))
    except EngineError as error:
        return Rounded(dict.fromkeys(options.threads, explain("firn in bf16", error)))


def benchmark(name: str, case: Case, options: argparse.Namespace) -> ModelResult:
    print(f"Timing {name}", file=sys.stderr)
    export(options.models[name], case, unknown=[0] if options.dynamic_batch else [])
    result = ModelResult(name)
    firn: Outcome = ""
    try:
        result.executable = Executable.compile(options.firn.absolute(), case)
    except EngineError as error:
        firn = explain("firn", error)
    peers = [PEERS[key] for key in options.peers]
    for threads in options.threads:
        if result.executable:
            firn = attempt("firn", result.executable, case, threads)
        times = {peer.title: attempt(peer.title, peer, case, threads) for peer in peers}
        result.races[threads] = Race(firn, times)
    if options.precision == "bf16":
        result.bf16 = time_bf16(case, options)
    return result


def main() -> None:
    options = parse_options()
    results = []
    for name in options.models:
        with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
            results.append(benchmark(name, Case(Path(folder)), options))
    print(render(results, dynamic_batch=options.dynamic_batch))


if __name__ == "__main__":
    main()
