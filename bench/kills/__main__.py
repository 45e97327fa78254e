"""Run the kills. Takes KILLS under mixed load, and then NAMEs: `mixed`, or those of jobs."""

import sys

from bench import harness
from bench.kills import jobs, mixed


def main(kills=50, *names):
    if unknown := set(names) - {"mixed", *jobs.CASES}:
        sys.exit(f"There is no {unknown.pop()}. Choose from mixed, {', '.join(jobs.CASES)}.")
    if "mixed" in names or not names:
        mixed.main(int(kills))
    for name in (it for it in jobs.CASES if it in names or not names):
        title = f"Kills during: {name.replace('_', ' ')}"
        harness.report(title, list(jobs.measure(name)), ("measure", "result", "target", "met"))


main(*sys.argv[1:])
