"""Previews a second with 0, 1 and 2 workers on Redis, and what each costs the web process.

Takes the number of previews.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from bench import harness
from tests.support.redis import Redis
from tests.support.server import Api

CLIENTS = 20


def preview_many(server, key, origin, numbers):
    def client(share):
        api = Api(server.origin, key)
        for n in numbers[share::CLIENTS]:
            host = origin.replace("127.0.0.2", f"127.0.0.{2 + n % 50}")
            body = {"url": f"{host}/article/{n}", "check": 0}
            assert api.post("entries?wait=25", json=body).json()["preview"]["images"]

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


def measure(origin, count, previews):
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis(folder) as redis,
        harness.linkloupe(**redis.settings) as (server, api),
    ):
        pids = [server.process.pid, *(redis.add_worker(server).pid for _ in range(count))]
        preview_many(server, api.key, origin, range(previews, previews + 2 * CLIENTS))
        before, started = [*map(harness.cpu_seconds, pids)], time.perf_counter()
        preview_many(server, api.key, origin, range(previews))
        rate = previews / (time.perf_counter() - started)
        web, *workers = (
            (harness.cpu_seconds(pid) - earlier) * 1000 / previews
            for pid, earlier in zip(pids, before, strict=True)
        )
    feeds = f"{sum(workers) / web:.1f}" if count else ""
    return count, f"{rate:.1f}", f"{web:.1f} ms", f"{sum(workers):.1f} ms" if count else "", feeds


def main(previews=300):
    with harness.testweb() as origin:
        rows = [measure(origin, count, previews) for count in (0, 1, 2)]
    headers = ("workers", "previews a second", "web CPU each", "worker CPU each", "workers fed")
    harness.report("Workers on Redis", rows, headers)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
