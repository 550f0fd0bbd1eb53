"""The command line and the table of the benchmarks of models with state."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import EngineError
from bench.executable import run
from bench.peers import in_new_process
from bench.report import Outcome, Race, explain, milliseconds, processor, table
from bench.timing import confined_to

# What an engine computed, and the seconds that it takes.
Timing = tuple[Any, float]


@dataclass(frozen=True)
class Benchmark:
    name: str
    # What one figure is the time of.
    unit: str
    tasks: Mapping[str, Any]
    # Saves a task as model.meta in a folder, with whatever else it needs.
    export: Callable[[Any, Path], None]
    # The words that compile it, given that folder.
    flags: Callable[[Path], Sequence[object]]
    time_firn: Callable[[Path, int], Timing]
    # Every engine must reproduce the result of the first.
    peers: Sequence[str]
    time_peer: Callable[[str, Any, int], Timing]

    def race(self, task: Any, folder: Path, threads: int) -> Race:
        times: dict[str, Outcome] = {}
        with confined_to(threads):
            results = {"firn": self.time_firn(folder, threads)}
            for peer in self.peers:
                try:
                    results[peer] = in_new_process(self.time_peer, peer, task, threads)
                except EngineError as error:
                    times[peer] = explain(peer, error)
        expected = results[self.peers[0]][0]
        for engine, (result, seconds) in results.items():
            times[engine] = seconds if np.allclose(result, expected, 1e-4) else "wrong"
        return Race(times["firn"], {peer: times[peer] for peer in self.peers})

    def main(self, description: str) -> None:
        parser = argparse.ArgumentParser(
            prog=f"python -m bench.{self.name}", description=description
        )
        add = parser.add_argument
        add(
            "models",
            nargs="*",
            metavar="MODEL",
            help=f"default: {' '.join(self.tasks)}",
        )
        add("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
        add("--firn", type=Path, default=Path("build/bin/firn"), help="the compiler")
        options = parser.parse_args()

        rows = []
        for name in options.models or self.tasks:
            with tempfile.TemporaryDirectory(prefix="firn-bench-") as path:
                folder = Path(path)
                in_new_process(self.export, self.tasks[name], folder)
                files = [folder / "model.meta", "-o", folder / "model"]
                run(options.firn, "compile", *files, *self.flags(folder))
                for threads in options.threads:
                    race = self.race(self.tasks[name], folder, threads)
                    times = map(milliseconds, [race.firn, *race.peers.values()])
                    rows.append([name, str(threads), *times, f"{race.ratio or 0:.2f}"])
                    print(*rows[-1], file=sys.stderr)
        print(f"Processor: {processor()}. Milliseconds per {self.unit}.\n")
        print(
            table(["model", "threads", "firn", *self.peers, "best peer / firn"], rows)
        )
