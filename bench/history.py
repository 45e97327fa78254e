"""Importing and exporting 100,000 rows against a tenth of that, and searching them. Takes ROWS."""

import os
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import psutil

import db
import settings
from bench.harness import linkloupe, report, seconds, side_by_side
from bench.seeds.generator import RARE, Generator
from entries.queries import history
from models import Window

SEED = 1
SEARCHES = (*RARE, "the", "the new", "ma", "e", "https")


def watched(server, work):
    """Run `work`, and give its seconds, the redirects' times meanwhile, and the memory it added."""
    worker = psutil.Process(server.process.pid).children()[0]
    visitor, waits = HTTPConnection("127.0.0.1", server.port), []
    before = peak = worker.memory_info().rss

    def visit():
        visitor.request("GET", "/steady")
        answer = visitor.getresponse()
        answer.read()
        assert answer.status == 302

    with ThreadPoolExecutor() as pool:
        running = pool.submit(seconds, work)
        while not running.done():
            waits.append(seconds(visit))
            peak = max(peak, worker.memory_info().rss)
            time.sleep(0.02)
    return running.result(), sorted(waits), (peak - before) / 1e6


def move(server, api, size):
    """Import a shortener's file and export it in each format."""
    api.post("short-urls", json={"url": "http://127.0.0.1:9/", "code": "steady", "fetch": False})
    api.get("export?format=csv")
    made = Generator(SEED)
    content = made.export(made.pages(size), time.time())

    def bring():
        assert api.post("import", data=content, timeout=600).json()["imported"] == size

    def take(format):
        with api.get(f"export?format={format}", stream=True) as answer:
            assert sum(chunk.count(b"\n") for chunk in answer.iter_content(65536)) > size

    watched(server, lambda: time.sleep(0.5))  # The first clicks load their classifier.
    results = {"import": watched(server, bring)}
    for format in ("csv", "json", "html"):
        results[f"export {format}"] = watched(server, lambda format=format: take(format))
    return results


def moving_rows(tenth, large):
    for name, (took, waits, memory) in large.items():
        ratio = took / 10 / tenth[name][0]
        yield f"{name}: time a row", f"{ratio:.2f}x ({took:.1f} s in all)", "about 1x"
        p99, longest = waits[len(waits) * 99 // 100] * 1000, waits[-1] * 1000
        yield f"{name}: redirects", f"p99 {p99:.0f} ms, longest {longest:.0f} ms", "all answered"
        if name != "import":
            yield f"{name}: memory", f"+{memory:.1f} MB against +{tenth[name][2]:.1f}", "flat"


def search_rows(server, api):
    """Each search in the store, against the statements that it ran; and the whole request."""
    os.environ[settings.PREFIX + "DATA_DIR"] = str(server.folder / "data")
    bare = sqlite3.connect(db.path())
    for query in SEARCHES:
        statements = []

        def ours(query=query):
            return history.find(1, history.Filter(q=query), Window(0, 20))

        db.connection().set_trace_callback(statements.append)
        matches = ours()[1]
        db.connection().set_trace_callback(None)
        own = [sql for sql in statements if not sql.startswith("--")]
        found, sql, request = side_by_side(
            ours,
            lambda own=own: [bare.execute(sql).fetchall() for sql in own],
            lambda query=query: api.get("entries", params={"q": query, "limit": 20}),
            rounds=7,
        )
        times = (f"{it * 1000:.2f}" for it in (sql, found, request))
        yield query, f"{matches:,}", *times, f"{found / sql:.2f}x", f"{request / sql:.2f}x"


def main(rows=100_000):
    with linkloupe() as (server, api):
        tenth = move(server, api, rows // 10)
    with linkloupe() as (server, api):
        moved = move(server, api, rows)
        report(f"Moving {rows:,} rows, against {rows // 10:,}", moving_rows(tenth, moved))
        headers = ("search", "matches", "SQL ms", "search ms", "request ms", "search", "request")
        title = "Searches against their bare SQL (target: at most 2x)"
        report(title, search_rows(server, api), headers)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
