"""Writes the measurements as Markdown."""

import platform
import statistics
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from bench.case import EngineError
from bench.executable import Executable

# Seconds per call, or a word on why there is no time.
Outcome = float | str


@dataclass
class Race:
    """One model at one thread count."""

    firn: Outcome
    peers: dict[str, Outcome]

    @property
    def ratio(self) -> float | None:
        """The best peer's time over firn's, so above 1 where firn is faster."""
        times = [time for time in self.peers.values() if not isinstance(time, str)]
        if isinstance(self.firn, str) or not times:
            return None
        return min(times) / self.firn


@dataclass
class Rounded:
    """firn in a lower precision: its time at each thread count, and its error."""

    times: dict[int, Outcome]
    error: float | None = None


@dataclass
class ModelResult:
    name: str
    executable: Executable | None = None
    races: dict[int, Race] = field(default_factory=dict)
    bf16: Rounded | None = None


def explain(engine: str, error: EngineError) -> str:
    """Says on stderr why the engine has no time; returns the word for the table."""
    detail = textwrap.shorten(error.detail, 400)
    print(f"  {engine} {error.verdict}: {detail}", file=sys.stderr)
    return error.verdict


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def milliseconds(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else f"{outcome * 1e3:.4g}"


def latency_section(results: list[ModelResult], threads: int) -> str:
    races = {result.name: result.races[threads] for result in results}
    rows = [
        [
            name,
            *map(milliseconds, [race.firn, *race.peers.values()]),
            f"{race.ratio:.2f}" if race.ratio else "",
        ]
        for name, race in races.items()
    ]
    header = ["model", "firn", *results[0].races[threads].peers, "best peer / firn"]
    parts = [f"## Milliseconds per call, {threads} thread{'s' * (threads != 1)}"]
    parts.append(table(header, rows))
    if ratios := [race.ratio for race in races.values() if race.ratio]:
        parts.append(
            f"Geometric mean of best peer / firn, over {len(ratios)} of {len(races)} "
            f"models: {statistics.geometric_mean(ratios):.2f}"
        )
    return "\n\n".join(parts)


def bf16_section(results: list[ModelResult]) -> str:
    rows = []
    for result in results:
        if not (rounded := result.bf16):
            continue
        for threads, time in rounded.times.items():
            exact = result.races[threads].firn
            gain = Race(time, {"float32": exact}).ratio
            rows.append([result.name, str(threads), *map(milliseconds, [exact, time])])
            rows[-1].append(f"{gain:.2f}" if gain else "")
            rows[-1].append("" if rounded.error is None else f"{rounded.error:.1e}")
    header = ["model", "threads", "float32", "bf16", "float32 / bf16", "error"]
    return f"## Milliseconds per call of firn, in bf16\n\n{table(header, rows)}"


def compile_section(results: list[ModelResult]) -> str:
    rows = [
        [result.name, f"{built.compile_seconds:.2f}", f"{built.size_bytes // 1024:,}"]
        for result in results
        if (built := result.executable)
    ]
    header = ["model", "compile time (s)", "executable (KiB)"]
    return f"## Compiling with firn\n\n{table(header, rows)}"


def render(results: list[ModelResult], *, dynamic_batch: bool) -> str:
    batch = "known only at run time" if dynamic_batch else "fixed"
    return "\n\n".join(
        [
            f"Processor: {processor()}. float32, with the batch size {batch}.",
            *(latency_section(results, threads) for threads in results[0].races),
            *([bf16_section(results)] if results[0].bf16 else []),
            compile_section(results),
        ]
    )
