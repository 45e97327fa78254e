"""Every feature through every interface, on a small instance and a large one, as a Markdown table.

A cell has the median milliseconds on each. In brackets, the large one is set against its floor: the
one named, or else an empty request or an empty Python.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from bench import harness
from bench.features import instance
from bench.features.table import FEATURES
from bench.features.ways import INTERFACES
from tests.support.provider import Provider

SMALL, LARGE = 1_000, 40_000
ROUNDS = 7
SECONDS_A_CELL = 2  # No round begins after that.


def cell(way, small, large):
    """The three take turns, so that noise falls on all alike."""
    rounds, spent = [], 0
    while len(rounds) < ROUNDS and spent < SECONDS_A_CELL:
        times = []
        for prepare, it in ((way.prepare, small), (way.prepare, large), (way.floor, large)):
            work = prepare(it)
            it.settle()
            times.append(harness.seconds(work))
            it.settle()
        rounds.append(times)
        spent += sum(times)
    few, many, floor = map(statistics.median_low, zip(*rounds, strict=True))
    against = f"{many / floor:.1f}x {way.floor.label}".strip()
    return f"{milliseconds(few)} / {milliseconds(many)} ({against})"


def milliseconds(seconds):
    return f"{seconds * 1000:,.{int(seconds < 0.00995)}f}"


def print_table(features, small, large):
    print(f"| | {' | '.join(INTERFACES)} |\n|---|---|---|---|")
    for name, ways in features.items():
        cells = {way.interface: cell(way, small, large) for way in ways}
        row = " | ".join([name, *(cells.get(it, "") for it in INTERFACES)])
        print(f"| {row} |".replace("  ", " "), flush=True)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="only the rows whose names hold one of these")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=LARGE, help="entries of the large one's admin")
    parser.add_argument("--keep", type=Path, help="a folder in which seeded databases are reused")
    given = parser.parse_args()
    words = [it.casefold() for it in given.rows or [""]]
    given.rows = {k: v for k, v in FEATURES.items() if any(it in k.casefold() for it in words)}
    if not given.rows:
        parser.error(f"no such row. There are: {'; '.join(FEATURES)}")
    return given


def main():
    given, began = arguments(), time.monotonic()
    sizes = (SMALL, given.size)
    with ExitStack() as stack:
        kept = given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kept.mkdir(parents=True, exist_ok=True)
        files = {size: instance.seeded(kept.resolve(), given.seed, size) for size in sizes}
        origin = stack.enter_context(harness.testweb())
        provider = stack.enter_context(closing(Provider()))
        both = [
            stack.enter_context(instance.running(files[size], given.seed, size, origin, provider))
            for size in sizes
        ]
        print(f"\n{SMALL:,} entries / {given.size:,}, seed {given.seed}\n")
        print_table(given.rows, *both)
    print(f"\nIt took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
