"""Run the kills. Takes KILLS under mixed load, and then NAMEs: `mixed`, or those of jobs."""

import sys

from bench import harness
from bench.kills import jobs, mixed


def main(kills=50, *names):
    if unknown := set(names) - {"mixed", *jobs.CASES}:
        sys.exit(f"There is no {unknown.pop()}. Choose from mixed, {', '.join(jobs.CASES)}.")
    if "mixed" in names or not names:
        mixed.main(int(kills))
    chosen = [name for name in jobs.CASES if name in names or not names]
    harness.report(
        "Kills in the middle of each job",
        [row for name in chosen for row in jobs.measure(name)],
        ("job", "measure", "result", "target", "met"),
    )


main(*sys.argv[1:])
