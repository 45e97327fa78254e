"""A year's history: a file to import, and then a finished fetch for each entry."""

import csv
import io
import json
import random
import sqlite3
import time
from datetime import UTC, datetime
from itertools import accumulate

SYLLABLES = [a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "an", "er", "il")]
RARE = ("quokka", "東京", "c++")  # Each is in five titles, whatever the size.


def library(size):
    """A shortener's export: a year of links with Zipf-distributed words, on loopback hosts."""
    chance = random.Random(size)
    words = ["guide", "notes"]
    words += ["".join(chance.choices(SYLLABLES, k=chance.randint(2, 4))) for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    rare = dict(zip(chance.sample(range(size), 15), RARE * 5, strict=True))
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["code", "url", "title", "description", "tags", "created", "clicks", "watch"])
    for n in range(size):
        some = chance.choices(words, cum_weights=weights, k=20)
        host = f"127.0.{int(chance.paretovariate(0.5)) % 250}.{n % 8 + 1}:9"
        when = datetime.fromtimestamp(time.time() - 365 * 86400 * (1 - n / size), UTC)
        title, description = " ".join([*some[:6], rare.get(n, "")]), " ".join(some[6:19])
        url = f"https://{host}/{some[0]}/{n}"
        writer.writerow([f"c{n}", url, title, description, some[19], when, n % 90, "false"])
    return file.getvalue().encode()


def add_fetches(server):
    """Give each entry a finished fetch, as the dashboard and the list find them after real use."""
    found = json.dumps({"preview": {"title": "A title", "quality": "full"}})
    with sqlite3.connect(server.folder / "data" / "linkloupe.db", timeout=30) as connection:
        connection.executescript(
            f"""BEGIN IMMEDIATE;
            INSERT INTO snapshots (id, url, scope, render, requested_by, status, created_at, due_at)
                SELECT id, url, 0, 'auto', user_id, 'fetching', submitted_at, 0 FROM entries;
            UPDATE entries SET latest_id = id, snapshot_id = iif(id % 10, id, NULL),
                status = iif(id % 10, 'ready', 'failed'), fetch_when_shown = 0;
            UPDATE snapshots SET status = iif(id % 10, 'ready', 'failed'), found = '{found}',
                failure_code = iif(id % 10, NULL, 'timeout'), failure_error = 'Too slow.',
                started_at = created_at, fetched_at = created_at + (id % 97 + 5) / 50.0;"""
        )
    connection.close()
