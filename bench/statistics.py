"""How statistics and the dashboard slow down as a hundred times as much is stored."""

import os
import random
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import median

import requests

import settings
from actions import accounts
from bench.harness import report
from clicks import filing
from store import db
from store.clicks import Click
from tests.support.clicks import add_short_url, store
from tests.support.server import PASSWORD, Server

SIZES = ((10_000, 1_000), (1_000_000, 100_000))  # Clicks over a year, and entries over a month.
ROUNDS = 15
YEAR = f"from={date.today() - timedelta(365)}&to={date.today() - timedelta(1)}"
ZONE = "Asia/Kathmandu"
PATHS = {
    "a year of one short URL, API": f"/api/v1/short-urls/code0/stats?{YEAR}&tz={ZONE}",
    "a year of all short URLs, API": f"/api/v1/stats?{YEAR}&tz={ZONE}",
    "a year of one short URL, page": f"/app/short-urls/1/stats?{YEAR}",
    "a year of all short URLs, page": f"/app/stats?{YEAR}",
    "dashboard, 30 days": "/app/dashboard",
    "dashboard, a year": "/app/dashboard?days=365",
    "dashboard of the instance": "/app/dashboard/instance",
}
dice = random.Random(1)


def skewed(name, different, count, unknown=0.0):
    """Values with a long tail, as real referrers and cities have."""
    values = [name.format(number) for number in range(different)]
    weights = list(accumulate(1 / rank for rank in range(1, different + 1)))
    return dice.choices([*values, ""], cum_weights=[*weights, weights[-1] / (1 - unknown)], k=count)


def add_clicks(user, total):
    codes = [add_short_url(user, f"code{number}").id for number in range(20)]
    count, start = 10_000, time.time() - 365 * 86400
    length = 365 * 86400 * count / total
    for batch in range(total // count):
        columns = {
            "short_url_id": dice.choices(codes, [80] + [1] * 19, k=count),
            "at": sorted(start + length * (batch + dice.random()) for _ in range(count)),
            "kind": dice.choices(("person", "bot", "preview"), (85, 10, 5), k=count),
            "country": skewed("C{}", 150, count),
            "city": skewed("City {}", 1000, count, 0.2),
            "browser": skewed("Browser {}", 15, count),
            "os": skewed("System {}", 6, count),
            "device": skewed("Device {}", 3, count),
            "referrer": skewed("site{}.example", 500, count, 0.5),
            "utm_source": skewed("source{}", 20, count, 0.7),
            "utm_medium": skewed("medium{}", 5, count, 0.7),
            "utm_campaign": skewed("campaign{}", 50, count, 0.7),
        }
        columns["is_unique"] = [int(kind == "person") for kind in columns["kind"]]
        store(*map(Click, *(columns.get(name, [""] * count) for name in Click._fields)))
        filing.catch_up()


def add_entries(user, count):
    """Each with a fetch that has ended, written as the job writes it."""
    now = time.time()
    causes = dice.choices([None, "timeout", "dns", "refused", "tls"], [88, 5, 4, 2, 1], k=count)
    with db.transaction():
        for number, domain in enumerate(skewed("site{}.example", count // 5, count)):
            at, url = now - 30 * 86400 * (1 - number / count), f"https://{domain}/{number}"
            status = "failed" if causes[number] else "ready"
            queued = {"url": url, "scope": 0, "render": "never", "created_at": at, "due_at": at}
            snapshot = db.insert("snapshots", status="fetching", requested_by=user.id, **queued)
            known = {"url": url, "domain": domain, "status": status, "latest_id": snapshot}
            db.insert("entries", user_id=user.id, submitted_at=at, **known)
            ended = {"fetched_at": at, "status": status, "failure_code": causes[number]}
            db.update("snapshots", snapshot, started_at=at - dice.lognormvariate(0, 0.8), **ended)


@contextmanager
def filled(clicks, entries):
    """A server that holds so much, and a session that is signed in to it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LINKLOUPE_DATA_DIR"] = str(Path(folder, "data"))
        settings.get.cache_clear()
        user = accounts.create("admin", PASSWORD, admin=True)
        add_clicks(user, clicks)
        add_entries(user, entries)
        session = requests.Session()
        session.headers["Authorization"] = f"Bearer {accounts.add_key(user)[1]}"
        session.cookies["tz"] = ZONE
        db.close()
        with Server(folder) as server:
            yield server, session


def milliseconds(server, session, path):
    started = time.perf_counter()
    session.get(server.url(path)).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main():
    with ExitStack() as stack:
        both = [stack.enter_context(filled(*size)) for size in SIZES]
        rows = []
        for name, path in PATHS.items():
            rounds = [[milliseconds(*one, path) for one in both] for _ in range(ROUNDS)]
            small, large = map(median, zip(*rounds, strict=True))
            rows.append((name, f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}x", "<= 3x"))
    title = "10,000 clicks and 1,000 entries, against 1,000,000 and 100,000"
    report(title, rows, ("measure", "small, ms", "large, ms", "ratio", "target"))


if __name__ == "__main__":
    main()
