"""Compiles a case with firn, and times the executable from outside."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.case import INPUT, OUTPUT, Case, EngineError
from bench.timing import seconds_per_call


def run(*words: object) -> None:
    command = [str(word) for word in words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise EngineError("refused" if done.returncode == 1 else "failed", done.stderr)


@dataclass(frozen=True)
class Executable:
    path: Path
    compile_seconds: float
    size_bytes: int

    @classmethod
    def compile(cls, firn: Path, case: Case, shape: Sequence[int] = ()) -> "Executable":
        """A `shape` narrows the one that the graph gives its input."""
        path = case.folder / ("narrowed" if shape else "model")
        sizes = "=" + ",".join(map(str, shape)) if shape else ""
        entry = ["--input", INPUT + sizes, "--output", OUTPUT]
        start = time.perf_counter()
        run(firn, "compile", case.graph, "-o", path, *entry)
        return cls(path, time.perf_counter() - start, path.stat().st_size)

    def prepare(self, case: Case, threads: int) -> Callable[[int], None]:
        """Checks the output, and returns a function that makes a number of calls."""

        def repeat(calls: int, output: Path = Path(os.devnull)) -> None:
            call = [
                "--input",
                f"{INPUT}={case.input}",
                "--output",
                f"{OUTPUT}={output}",
            ]
            run(self.path, "--threads", threads, "--repeat", calls, *call)

        repeat(1, case.folder / "output.npy")
        case.verify(np.load(case.folder / "output.npy"))
        return repeat

    def measure(self, case: Case, threads: int) -> float:
        """Seconds per call, or EngineError."""
        return seconds_per_call(self.prepare(case, threads))
