"""What the benchmarks share: the test web, a server, and measures of a process tree."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
from tabulate import tabulate

from tests.support.server import ROOT, Server, free_port

SHARED = Path(os.environ.get("BENCH_DATA", ROOT.parent / "shared"))
PEERS = ROOT / "bench" / ".peers"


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


def report(title, rows, headers=("measure", "result", "target")):
    print(f"\n{title}\n{tabulate(rows, headers, 'github', disable_numparse=True)}", flush=True)
