"""What the benchmarks share: the test web, a server, and measures of a process tree."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import psutil
from tabulate import tabulate

from tests.support.clicks import BROWSER
from tests.support.server import ROOT, Server, free_port

SHARED = Path(os.environ.get("BENCH_DATA", ROOT.parent / "shared"))
PEERS = ROOT / "bench" / ".peers"
WRK_SECONDS = 2


def shared(name):
    if not (SHARED / name).exists():
        sys.exit(f"This benchmark needs {name}. Set BENCH_DATA to the folder that holds it.")
    return SHARED / name


def get_json(url):
    with urlopen(url) as response:
        return json.load(response)


@contextmanager
def testweb():
    """Run the test web, and give the origin of its first host."""
    port = free_port()
    command = [sys.executable, shared("testweb/testweb.py"), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield f"http://127.0.0.2:{port}"
        finally:
            process.kill()


@contextmanager
def linkloupe(**settings):
    """Run a fresh server, and give it with its admin's API session."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        yield server, server.add_user()


def npm_peer(package):
    """Install an npm package if need be, and give the folder that holds its node_modules."""
    if not (PEERS / "node_modules" / package).exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", PEERS, package], check=True)
    return PEERS


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(*works, rounds=21, before=lambda: None):
    """The median time of each, taking turns so that noise falls on all alike."""

    def timed(work):
        before()
        return seconds(work)

    times = [[timed(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


class Round(NamedTuple):
    answered: int
    rate: float
    p99: float  # Milliseconds.
    sustained: float = 0  # The rate if the time to file the clicks for statistics is added.


def wrk(url, *options, user_agent=BROWSER):
    load = ["-t1", "-c32", f"-d{WRK_SECONDS}s", "--latency", "-H", f"User-Agent: {user_agent}"]
    load += ["-H", "Accept-Language: en"]
    output = subprocess.check_output(["wrk", *load, *options, url], text=True)
    assert "Non-2xx" not in output, output
    amount, unit = re.search(r"99%\s+([\d.]+)(\w+)", output).groups()
    return Round(
        int(re.search(r"(\d+) requests in", output)[1]),
        float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1]),
        float(amount) * {"us": 0.001, "ms": 1, "s": 1000}[unit],
    )


def cpu_seconds(pid):
    return _total(pid, lambda process: sum(process.cpu_times()[:4]))


def memory_mb(pid):
    """Proportional set size of a process and its descendants."""
    return _total(pid, lambda process: process.memory_full_info().pss / 1e6)


def _total(pid, measure):
    root, total = psutil.Process(pid), 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += measure(process)
    return total


def compared(name, ours, theirs, target, unit="/s"):
    return name, f"{ours:,.1f} and {theirs:,.1f} {unit}", f"{ours / theirs:.3f}", target


def report(title, rows, headers=("measure", "result", "target")):
    print(f"\n{title}\n{tabulate(rows, headers, 'github', disable_numparse=True)}", flush=True)
