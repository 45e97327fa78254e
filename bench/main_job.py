"""From submit to ready against the round trips that it needs, and memory at rest."""

import statistics
import subprocess
import time

import requests

from bench import harness
from bench.harness import seconds

ROUNDS = 15


def main():
    with harness.testweb() as origin, harness.linkloupe() as (server, api):
        time.sleep(2)
        idle = harness.memory_mb(server.process.pid)
        plain, browser = requests.Session(), requests.Session()
        browser.headers.update(api.headers)

        def article(n):
            return f"{origin}/article/{n}?ms=100"

        def round_trips(n):
            plain.get(article(n))
            plain.get(f"{origin}/cover/{n}.png?ms=100")

        def by_api(n):
            entry = api.post("entries?wait=25", json={"url": article(n), "check": 0}).json()
            assert entry["preview"]["images"] and entry["preview"]["icon"]

        def by_preview(n):
            assert api.get("preview", params={"url": article(n)}).json()["images"]

        def by_page(n):
            shown = browser.post(server.url("/app/entries"), data={"url": article(n)})
            card = server.url(f"/app/entries/{shown.url.rpartition('=')[2]}/card")
            while 'data-status="ready"' not in browser.get(card).text:
                time.sleep(0.01)

        def by_command(n):
            assert server.run("inspect", article(n), "--json").returncode == 0

        ways = {
            "two round trips": round_trips,
            "POST entries": by_api,
            "GET preview": by_preview,
            "linkloupe inspect, start-up included": by_command,
            "the page's form": by_page,
        }
        medians = {
            name: statistics.median(seconds(lambda: way(100 * i + n)) for n in range(ROUNDS))  # noqa: B023
            for i, (name, way) in enumerate(ways.items())
        }
        floor = medians["two round trips"]
        rows = [
            (name, f"{took * 1000:.0f} ms, {took / floor:.2f}x", "" if "," in name else "1.5x")
            for name, took in medians.items()
        ]
        usage = seconds(lambda: subprocess.run([*server.command, "--help"], capture_output=True))
        rows += [
            ("linkloupe --help", f"{usage * 1000:.0f} ms", ""),
            ("memory, idle", f"{idle:.0f} MB", "100 MB"),
            (
                "memory, after this work",
                f"{harness.memory_mb(server.process.pid):.0f} MB",
                "130 MB",
            ),
        ]
    harness.report("From submit to ready", rows)


if __name__ == "__main__":
    main()
