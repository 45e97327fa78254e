"""Run the bombs. Takes NAMEs, of cases or of their files.

Each case has a fresh server. The kernel refuses it memory past the cap, and keeps its high-water
mark. Linux only.
"""

import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import requests

from bench import harness
from bench.bombs import bodies, command, imports, pages, providers, sites  # noqa: F401
from bench.bombs.trial import CASES, LONGEST_REFUSAL, MOST_MB, Trial
from tests.support.server import PASSWORD, Server
from tests.support.site import Site

LONGEST_STALL = 1


def cap_memory(server):
    """All that the worker allocates counts, also what it never touches."""
    root = psutil.Process(server.process.pid)
    most = MOST_MB * 10**6 - root.memory_info().rss
    root.children()[0].rlimit(psutil.RLIMIT_DATA, (most, most))


def peak_mb(server):
    root = psutil.Process(server.process.pid)
    statuses = (Path(f"/proc/{it.pid}/status").read_text() for it in (root, *root.children()))
    return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) / 1000


def longest_redirect(server, done):
    longest = 0
    while not done.wait(0.02):
        started = time.monotonic()
        with suppress(requests.RequestException):
            # Not always a redirect, as the last routes of a walk disable it.
            assert (
                requests.get(server.url("/up"), allow_redirects=False, timeout=10).status_code < 500
            )
        longest = max(longest, time.monotonic() - started)
    return longest


def measure(name):
    run, own_settings = CASES[name]
    with TemporaryDirectory() as folder, closing(Site()) as site, ThreadPoolExecutor(1) as pool:
        settings = {"admin_password": PASSWORD, "allowed_domains": "127.0.0.1", "page_timeout": 10}
        settings |= {key: str(value).format(site.origin) for key, value in own_settings.items()}
        with Server(folder, **settings) as server:
            cap_memory(server)
            api = server.ask_for_key()
            api.post("short-urls", json={"url": site.url("/up"), "code": "up", "fetch": False})
            trial, done = Trial(name, server, api, site), threading.Event()
            stall = pool.submit(longest_redirect, server, done)
            try:
                run(trial)
            finally:
                done.set()
            if "Traceback" in server.log:
                trial.faults += 1
                print(server.log[-3000:])
            peak, stall = max(peak_mb(server), trial.peak_mb), stall.result()
    met = peak < MOST_MB and stall < LONGEST_STALL and not trial.faults
    times = [f"{max(each):.2f} s" if each else "" for each in (trial.refusals, trial.work)]
    figures = len(trial.refusals + trial.work), *times, f"{peak:.0f} MB", f"{stall * 1000:.0f} ms"
    return name.replace("_", " "), *figures, "yes" if met else "NO"


def main(*wanted):
    files = {name: run.__module__.rpartition(".")[2] for name, (run, _) in CASES.items()}
    if unknown := set(wanted) - {*files, *files.values()}:
        sys.exit(f"There is no {unknown.pop()}. Choose from {', '.join(files)}.")
    harness.report(
        f"Bombs. Targets: a refusal in {LONGEST_REFUSAL} s, under {MOST_MB} MB,"
        f" and no redirect waits {LONGEST_STALL} s",
        [measure(name) for name in CASES if not wanted or {name, files[name]} & set(wanted)],
        ("case", "bombs", "slowest refusal", "slowest work", "memory", "slowest redirect", "met"),
    )


main(*sys.argv[1:])
