"""10,000 monitors fall due at once over 50 hosts, while someone goes on submitting pages."""

import json
import sqlite3
import sys
import time
from contextlib import closing
from itertools import count
from statistics import median

from bench.harness import cpu_seconds, get_json, linkloupe, memory_mb, report, testweb
from probe.hosts import CAP

MONITORS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
HOSTS, LATENCY_MS, SAMPLES = 50, 100, 30
DOWN = {"kind": "down"}
RULES = ([DOWN], [DOWN, {"kind": "selector", "css": "h1", "test": "changed"}])
RULES = (*RULES, *RULES, [DOWN, {"kind": "preview_changed"}])

pages = count(1_000_000)


def submit(api, origin, latency_ms):
    """Seconds until a new page is ready."""
    url, began = f"{origin}/article/{next(pages)}?ms={latency_ms}", time.perf_counter()
    entry = api.post("entries?wait=25", json={"url": url, "check": 0}).json()
    assert entry["status"] == "ready", entry
    return time.perf_counter() - began


def add_monitors(database, port, due_at):
    with database:
        for number in range(MONITORS):
            host = f"127.0.0.{2 + number * HOSTS // MONITORS}"
            entry = database.execute(
                "INSERT INTO entries (user_id, url, domain, submitted_at) VALUES (1, ?, ?, 0)",
                [f"http://{host}:{port}/article/{number}?ms={LATENCY_MS}", host],
            )
            database.execute(
                """INSERT INTO monitors (user_id, entry_id, host, rules, created_at, next_run_at)
                   VALUES (1, ?, ?, ?, 0, ?)""",
                [entry.lastrowid, host, json.dumps(RULES[number % len(RULES)]), due_at],
            )


def main():
    with testweb() as origin, linkloupe() as (server, api):
        submit(api, origin, 0)
        spent = cpu_seconds(server.process.pid)
        idle = {0: median(submit(api, origin, 0) for _ in range(SAMPLES))}
        previews = (cpu_seconds(server.process.pid) - spent) / SAMPLES * MONITORS
        idle[LATENCY_MS] = median(submit(api, origin, LATENCY_MS) for _ in range(7))

        file = server.folder / "data" / "linkloupe.db"
        with closing(sqlite3.connect(file, timeout=30)) as database:
            add_monitors(database, origin.rpartition(":")[2], time.time())
            get_json(f"{origin}/reset")
            began, spent = time.time(), cpu_seconds(server.process.pid)
            loaded = {latency: [] for latency in idle}
            waiting = "SELECT 1 FROM monitors WHERE NOT paused AND next_run_at <= ? LIMIT 1"
            while database.execute(waiting, [began]).fetchall():
                for latency, times in loaded.items():
                    time.sleep(1)
                    times.append(submit(api, origin, latency))
            took, spent = time.time() - began, cpu_seconds(server.process.pid) - spent
            (once,) = database.execute(
                """SELECT count(*) FROM (SELECT 1 FROM monitor_runs GROUP BY monitor_id
                   HAVING sum(runs) = 1 AND min(outcome) = 'ok')"""
            ).fetchone()
        peak, memory = get_json(f"{origin}/stats")["peak_per_host"], memory_mb(server.process.pid)

    floor = max(MONITORS / HOSTS / CAP * LATENCY_MS / 1000, previews)
    rows = [
        ("ran exactly once, and found the page up", f"{once:,}", f"{MONITORS:,}"),
        (
            "time over the host cap's or the previews' CPU",
            f"{took / floor:.2f}x ({took:.0f} s over {floor:.0f} s)",
            "at most 2x",
        ),
        *(
            (
                f"a submission meanwhile, over idle ({latency} ms site)",
                f"{median(times) / idle[latency]:.2f}x (idle {idle[latency] * 1000:.0f} ms)",
                "at most 2x",
            )
            for latency, times in loaded.items()
        ),
        ("most requests at a time to a host", peak, f"at most {CAP}"),
        ("CPU a run, and memory", f"{spent / MONITORS * 1000:.1f} ms, {memory:.0f} MB", ""),
    ]
    report("Monitors: all test `down`, 40% a selector too and 20% their preview", rows)


if __name__ == "__main__":
    main()
