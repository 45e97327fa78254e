"""Link checks on the test web: verdicts, wall time against the floor, CPU and memory.

Name parts to run only those: `python -m bench.links verdicts 500 5000 cost`.
The part `5000` takes about ten minutes, as each of its runs has a floor of 25 seconds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from threading import Lock
from typing import NamedTuple

from bench.harness import cpu_seconds, get_json, linkloupe, memory_mb, npm_peer, report, testweb
from tests.support.server import COMMAND

SEEDS = (1, 2, 3, 4, 5)
LYCHEE = (Path(sys.executable).with_name("lychee"), "--no-progress", "--format", "json")
UNTHROTTLED = ("--host-request-interval", "0ms", "--max-concurrency", "512")
ENVIRONMENT = os.environ | {"LINKLOUPE_ALLOW_NETWORKS": "127.0.0.0/8"}


class Run(NamedTuple):
    verdicts: dict  # A peer's holds only those that it calls broken.
    seconds: float
    cpu: float
    megabytes: float


def spawn(*command):
    """Run a program, and give its output, wall time, CPU time and peak memory."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=ENVIRONMENT)
        usage = os.wait4(child.pid, 0)[2]
        seconds = time.perf_counter() - started
        output.seek(0)
        return json.load(output), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def command(url):
    output, *costs = spawn(*COMMAND, "check", url, "--format", "json")
    return Run({link["url"]: link["verdict"] for link in output["links"]}, *costs)


def lychee(url, *options):
    output, *costs = spawn(*LYCHEE, *options, url)
    failed = (link["url"] for links in output["error_map"].values() for link in links)
    return Run(dict.fromkeys(failed, "broken"), *costs)


def linkinator(url):
    program = npm_peer("linkinator") / "node_modules/.bin/linkinator"
    output, *costs = spawn(program, url, "--format", "json")
    return Run(
        {link["url"]: "broken" for link in output["links"] if link["state"] == "BROKEN"}, *costs
    )


@contextmanager
def through_api():
    """From submitting the page to its last stored verdict."""
    with linkloupe() as (server, api):

        def check(url):
            cpu, started = cpu_seconds(server.process.pid), time.perf_counter()
            entry = api.post("entries?wait=25", json={"url": url, "check": "all"}).json()
            while entry["links"]["running"]:
                entry = api.get(f"entries/{entry['id']}?wait=25").json()
            costs = (
                time.perf_counter() - started,
                cpu_seconds(server.process.pid) - cpu,
                memory_mb(server.process.pid),
            )
            verdicts = {}
            for offset in range(0, entry["links"]["total"], 1000):
                found = api.get(f"entries/{entry['id']}/links?limit=1000&offset={offset}").json()
                verdicts |= {link["url"]: link["verdict"] for link in found["items"]}
            return Run(verdicts, *costs)

        yield check


@contextmanager
def checker(name):
    if name == "API":
        with through_api() as check:
            yield check
    else:
        yield {
            "command": command,
            "lychee": lychee,
            "lychee, unthrottled": lambda url: lychee(url, *UNTHROTTLED),
            "linkinator": linkinator,
        }[name]


def side_by_side(function, jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(function, jobs))


def start_up(check, web):
    """What a page with one instant link costs: the least of three tries."""
    runs = [check(f"{web}/bench?links=1&latency=0&seed={seed}") for seed in (7, 8, 9)]
    return min(run.seconds for run in runs), min(run.cpu for run in runs)


def verdicts():
    def score(name):
        with testweb() as web, checker(name) as check:
            truth, found = get_json(f"{web}/verdicts.json"), check(f"{web}/verdicts").verdicts
            exact = sum(found.get(url) == verdict for url, verdict in truth.items())
            decoys = get_json(f"{web}/stats")["decoy_requests"]
            return name, f"{exact} of {len(truth)} exact, {decoys} decoys asked", "all, and none"

    report("Verdicts", side_by_side(score, ["API", "command"]))


def timed(name, links, seeds, ready):
    """For each seed: the time over the floor, the wrong verdicts, and the peak at one host."""
    results = []
    with testweb() as web, checker(name) as check:
        with ready:  # Start-up is measured while no other run is starting.
            idle = 0 if name == "API" else start_up(check, web)[0]
        for seed in seeds:
            facts = get_json(f"{web}/bench.json?links={links}&seed={seed}")
            get_json(f"{web}/reset")
            run = check(f"{web}/bench?links={links}&seed={seed}")
            unsaid = "ok" if name.startswith("lychee") else None
            wrong = sum(run.verdicts.get(url, unsaid) != v for url, v in facts["verdicts"].items())
            ratio = (run.seconds - idle) / facts["floor_by_cap"]["10"]["in_page_order"]
            results.append((ratio, wrong, get_json(f"{web}/stats")["peak_per_host"]))
    return results


def speed(links):
    ours, ready = ["API", "command"], Lock()
    results = {name: timed(name, links, SEEDS, ready) for name in (*ours, "lychee, unthrottled")}
    # Its throttle leaves the machine idle, so the seeds can run together.
    results["lychee"] = side_by_side(lambda seed: timed("lychee", links, [seed], ready)[0], SEEDS)
    ratios = {name: median(run[0] for run in runs) for name, runs in results.items()}
    rows = [
        (
            name,
            f"{ratios[name]:.2f}x",
            f"{ratios['lychee'] / ratios[name]:.1f}x",
            sum(run[1] for run in runs),
            max(run[2] for run in runs),
            "1.10x, over 3x, 0, 10" if name in ours else "",
        )
        for name, runs in results.items()
    ]
    headers = ("checker", "time over floor", "speed over lychee", "wrong", "peak a host", "target")
    report(f"{links:,} links, 50 hosts, 100 ms: median of {len(SEEDS)} seeds", rows, headers)


def cost():
    figures = {}
    for name in ("linkinator", "API", "command"):
        with testweb() as web, checker(name) as check:
            idle = start_up(check, web)[1]
            few, many = (check(f"{web}/bench?links={n}&latency=0") for n in (500, 5000))
            distinct = len(get_json(f"{web}/bench.json?links=5000&latency=0")["verdicts"])
            figures[name] = ((many.cpu - idle) / distinct * 1000, few.megabytes, many.megabytes)
    rows = [
        (
            name,
            f"{ms:.2f} ms",
            f"{ms / figures['linkinator'][0]:.2f}x",
            f"{few:.0f} MB, {many:.0f} MB",
            "" if name == "linkinator" else "2x, flat",
        )
        for name, (ms, few, many) in figures.items()
    ]
    headers = ("checker", "CPU a link", "over linkinator", "memory at 500, 5,000", "target")
    report("No latency", rows, headers)


PARTS = {"verdicts": verdicts, "500": lambda: speed(500), "5000": lambda: speed(5000), "cost": cost}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
