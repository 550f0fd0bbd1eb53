"""How one call's time is measured, and on which cores."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A batch of calls lasts at least this long, so that the clock does not matter.
BATCH_SECONDS = 0.2
# Noise only ever adds time, so the fastest of these batches is the one reported.
BATCHES = 7


def repeating(call: Callable[[], object]) -> Callable[[int], None]:
    def repeat(calls: int) -> None:
        for _ in range(calls):
            call()

    return repeat


def seconds_per_call(
    repeat: Callable[[int], object],
    batch_seconds: float = BATCH_SECONDS,
    batches: int = BATCHES,
) -> float:
    """`repeat(n)` makes n calls. Its fixed costs, such as start-up, are left out."""

    def elapsed(calls: int) -> float:
        start = time.perf_counter()
        repeat(calls)
        return time.perf_counter() - start

    first_call = min(elapsed(1) for _ in range(batches))
    calls = 2
    while min(elapsed(1 + calls) for _ in range(2)) - first_call < batch_seconds:
        calls *= 2
    return (min(elapsed(1 + calls) for _ in range(batches)) - first_call) / calls


@contextmanager
def confined_to(cores: int) -> Iterator[None]:
    """Processes started inside get this many cores, whatever threads they create."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
