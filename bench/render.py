"""Rendering against npm's prerender, and crawler pages against the redirect."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import requests

from bench import harness
from tests.support.server import eventually

RENDERS = 7
PAUSE = 0.5  # Between renders, so that neither side pays for the other's tidying up.
IDLE_SECONDS = 8  # Longer than a round, so that our browser stays warm between renders.
CRAWLER = "facebookexternalhit/1.1"


@contextmanager
def prerender():
    """Run prerender with its defaults on our Chromium, and give its address."""
    port, debugging_port = harness.free_port(), harness.free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = {
            "host": "127.0.0.1",
            "port": port,
            "browserDebuggingPort": debugging_port,
            "chromeLocation": shutil.which("chromium") or shutil.which("chromium-browser"),
            "extraChromeFlags": [
                "--no-sandbox",
                f"--user-data-dir={profile}",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*",
            ],
        }
        with subprocess.Popen(
            ["node", "-e", f"require('prerender')({json.dumps(options)}).start()"],
            cwd=harness.npm_peer("prerender"),
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                next(line for line in process.stdout if "Started Chrome" in line)
                yield f"http://127.0.0.1:{port}"
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def timed(function, *arguments):
    time.sleep(PAUSE)
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def our_render(api, web, n):
    """The whole job: the plain fetch, the render, and the image stored."""
    entry = api.post("entries?wait=25", json={"url": f"{web}/spa/{n}", "check": 0}).json()
    assert entry["preview"]["title"] == f"App {n}", entry
    assert entry["preview"]["image"] == f"{web}/cover/{n}.png", entry


def their_render(peer, web, n):
    with urlopen(f"{peer}/render?url={web}/spa/{n}") as answer:
        assert f"/cover/{n}.png" in answer.read().decode()


def rendering(server, api, web):
    api.post("entries?wait=25", json={"url": f"{web}/article/0", "check": 0})
    before = harness.memory_mb(server.process.pid)
    with prerender() as peer:
        their_render(peer, web, 0)
        our_render(api, web, 0)
        rounds = [
            (timed(our_render, api, web, n), timed(their_render, peer, web, n))
            for n in range(1, RENDERS + 1)
        ]
    ours, theirs = medians(rounds)
    eventually(lambda: harness.memory_mb(server.process.pid) < before * 1.5)
    time.sleep(1)
    after = harness.memory_mb(server.process.pid)
    yield harness.compared(
        "submit to ready / prerender's render", ours * 1000, theirs * 1000, "<= 0.5", "ms"
    )
    yield harness.compared("memory after the browser / before it", after, before, "about 1", "MB")


def crawling(api, web):
    made = api.post("short-urls", json={"url": f"{web}/spa/1"}).json()
    url = made["short_url"]
    assert made["card"]["image"] in requests.get(url, headers={"User-Agent": CRAWLER}).text
    requests.get(f"{web}/reset")
    rounds = [(harness.wrk(url, user_agent=CRAWLER).rate, harness.wrk(url).rate) for _ in range(3)]
    yield harness.compared("crawler pages / redirects", *medians(rounds), ">= 0.5", "a second")
    yield "fetches that they caused", str(harness.get_json(f"{web}/stats")["requests"]), "", "0"


def medians(rounds):
    return map(statistics.median, zip(*rounds, strict=True))


def main():
    with harness.testweb() as web, harness.linkloupe(render_idle=IDLE_SECONDS) as (server, api):
        rows = [*rendering(server, api, web), *crawling(api, web)]
    harness.report("Rendering and crawler pages", rows, ("measure", "medians", "ratio", "target"))


if __name__ == "__main__":
    main()
