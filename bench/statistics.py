"""A year's report for a tag of 200 short URLs. Takes the number of their clicks."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import requests

import db
from accounts import service as account_service
from bench.harness import report, seconds
from bench.seeds.generator import YEAR, Generator, Tail
from bench.seeds.instance import add_clicks, clock
from tests.support.clicks import add_short_url
from tests.support.server import PASSWORD, Server

SEED, ROUNDS, TAGGED = 1, 15, 200
DATES = {"from": str(date.today() - timedelta(365)), "to": str(date.today() - timedelta(1))}
ZONE = "Asia/Kathmandu"


@contextmanager
def filled(clicks):
    """A server that holds so many, and a session that is signed in to it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LINKLOUPE_DATA_DIR"] = str(Path(folder, "data"))
        user, made = account_service.create("admin", PASSWORD, admin=True), Generator(SEED)
        with clock() as now:
            now[0] = time.time() - YEAR
            tagged = [add_short_url(user, f"code{n}", tags=("big",)) for n in range(TAGGED)]
        add_clicks(made, Tail(made.dice, tagged, exponent=0), clicks)
        session = requests.Session()
        session.headers["Authorization"] = f"Bearer {account_service.add_key(user)[1]}"
        session.cookies["tz"] = ZONE
        db.close()
        with Server(folder) as server:
            yield server, session


def main(clicks=1_000_000):
    with filled(clicks) as (server, session):

        def get(path, query):
            session.get(server.url(path), params=query).raise_for_status()

        wanted = {"tag": "big", **DATES}
        made = session.post(server.url("/api/v1/reports"), json=wanted | {"tz": ZONE})
        rows = []
        for name, *request in (
            ("report link", urlsplit(made.json()["url"]).path, None),
            ("statistics, API", "/api/v1/stats", wanted | {"tz": ZONE}),
            ("statistics, page", "/app/stats", wanted),
        ):
            times = [1000 * seconds(partial(get, *request)) for _ in range(ROUNDS)]
            rows.append((name, f"{times[0]:.1f}", f"{median(times):.1f}", "< 150"))
    title = f"A year of a tag of {TAGGED} short URLs and {clicks:,} clicks"
    report(title, rows, ("measure", "first, ms", "median, ms", "target"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
