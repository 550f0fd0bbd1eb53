"""Compiles a case with firn, and times the executable from outside."""

import functools
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.case import INPUT, OUTPUT, Array, Case, EngineError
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
    precision: str = "f32"

    @classmethod
    def compile(
        cls, firn: Path, case: Case, shape: Sequence[int] = (), precision: str = "f32"
    ) -> "Executable":
        """A `shape` narrows the one that the graph gives its input."""
        path = case.folder / (("narrowed_" if shape else "model_") + precision)
        sizes = "=" + ",".join(map(str, shape)) if shape else ""
        entry = ["--input", INPUT + sizes, "--output", OUTPUT]
        start = time.perf_counter()
        run(firn, "compile", case.graph, "-o", path, *entry, "--precision", precision)
        return cls(path, time.perf_counter() - start, path.stat().st_size, precision)

    def repeat(
        self, case: Case, threads: int, calls: int, output: Path = Path(os.devnull)
    ) -> None:
        call = ["--input", f"{INPUT}={case.input}", "--output", f"{OUTPUT}={output}"]
        run(self.path, "--threads", threads, "--repeat", calls, *call)

    def compute(self, case: Case, threads: int) -> Array:
        self.repeat(case, threads, 1, case.folder / "output.npy")
        return np.asarray(np.load(case.folder / "output.npy"))

    def prepare(self, case: Case, threads: int) -> Callable[[int], None]:
        """Checks a float32 output; returns a function that makes a number of calls."""
        if self.precision == "f32":
            case.verify(self.compute(case, threads))
        return functools.partial(self.repeat, case, threads)

    def measure(self, case: Case, threads: int) -> float:
        """Seconds per call, or EngineError."""
        return seconds_per_call(self.prepare(case, threads))
