"""Times firn beside its peers, and prints the results as Markdown."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench.case import Case, EngineError
from bench.executable import Executable
from bench.export import export
from bench.models import MODELS
from bench.peers import PEERS, Peer
from bench.report import ModelResult, Outcome, Race, explain, render
from bench.timing import confined_to


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help=f"default: {' '.join(MODELS)}")
    add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--dynamic-batch", action="store_true", help="leave the batch size unknown")
    add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
    options = parser.parse_args()
    if unknown := [name for name in options.models if name not in MODELS]:
        parser.error(f"no model is named {unknown[0]}; choose from {' '.join(MODELS)}")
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


def benchmark(name: str, case: Case, options: argparse.Namespace) -> ModelResult:
    print(f"Timing {name}", file=sys.stderr)
    export(MODELS[name], case, unknown=[0] if options.dynamic_batch else [])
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
    return result


def main() -> None:
    options = parse_options()
    results = []
    for name in options.models or MODELS:
        with tempfile.TemporaryDirectory(prefix="firn-bench-") as folder:
            results.append(benchmark(name, Case(Path(folder)), options))
    print(render(results, dynamic_batch=options.dynamic_batch))


if __name__ == "__main__":
    main()
