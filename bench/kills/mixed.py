"""`kill -9` at random moments under mixed load: nothing acknowledged is lost."""

import itertools
import random
import sqlite3
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import requests

from bench import harness
from tests.support.clicks import PERSON
from tests.support.server import Api, eventually
from tests.support.site import Reply, Site

LINKS = 15
FINISH_SECONDS = 90


class Load:
    """Each kind of work gives the things that the server has just acknowledged."""

    def __init__(self, server, key, site):
        self.server, self.key, self.site = server, key, site
        self.numbers, self.stop = itertools.count(), threading.Event()
        self.acknowledged, self.errors, self.visits = defaultdict(list), [], 0

    def repeat(self, work, pause):
        api = Api(self.server.origin, self.key)
        api.hooks["response"].append(lambda answer, **_: answer.raise_for_status())
        while not self.stop.wait(pause):
            try:
                self.acknowledged[work.__name__] += work(api, next(self.numbers))
            except requests.HTTPError as error:
                self.errors.append(error.response.text)
            except requests.RequestException:
                time.sleep(0.1)

    def entries(self, api, n):
        url = self.site.url(f"/article?{n}")
        api.post("entries", json={"url": url, "check": "all"})
        return [url]

    def short_urls(self, api, n):
        return [api.post("short-urls", json={"url": self.site.url(f"/linked?{n}")}).json()["code"]]

    def imported(self, api, n):
        urls = [self.site.url(f"/linked?{n}-{row}") for row in range(3)]
        api.post("import", data="\n".join(urls))
        return urls

    def monitors(self, api, n):
        body = {"url": self.site.url(f"/gone?{n}"), "rules": [{"kind": "down", "failures": 1}]}
        body |= {"webhook_url": self.site.url("/linked")}
        return [api.post("monitors", json=body).json()["id"]]

    def clicks(self, api, n):
        options = {"headers": PERSON, "allow_redirects": False}
        visit = requests.get(self.server.url("/clicked"), timeout=30, **options)
        visit.raise_for_status()
        return [n]


def every(api, path):
    items = []
    while page := api.get(path, params={"limit": 1000, "offset": len(items)}).json()["items"]:
        items += page
    return items


def unfinished(api):
    entries, alerts = every(api, "entries"), every(api, "alerts")
    alerted = {alert["monitor_id"] for alert in alerts if alert["delivered_at"]}
    articles = [it["links"] for it in entries if "article?" in it["url"] and not it["failure"]]
    return {
        "fetches": sum(it["status"] not in ("saved", "ready", "failed") for it in entries),
        "link checks": sum(links["running"] or links["checked"] < LINKS for links in articles),
        "alerts": sum(monitor["id"] not in alerted for monitor in every(api, "monitors")),
    }


def given_up(api):
    failures = (entry["failure"] or {} for entry in every(api, "entries"))
    return sum(failure.get("code") == "interrupted" for failure in failures)


def lost(api, acknowledged):
    urls = {entry["url"] for entry in every(api, "entries")}
    kept = {
        "entries": urls,
        "imported": urls,
        "short_urls": {it["code"] for it in every(api, "short-urls")},
        "monitors": {it["id"] for it in every(api, "monitors")},
    }
    missing = {name: len(set(acknowledged[name]) - found) for name, found in kept.items()}
    counted = api.get("short-urls/clicked/stats").json()["clicks"]
    return missing | {"clicks": max(0, len(acknowledged["clicks"]) - counted)}


def soundness(server):
    with closing(sqlite3.connect(server.folder / "data/linkloupe.db")) as database:
        (verdict,) = database.execute("PRAGMA integrity_check").fetchone()
        return f"{verdict}, {len(database.execute('PRAGMA foreign_key_check').fetchall())}"


def main(kills):
    chance, logged = random.Random(1), 0
    with (
        closing(Site()) as site,
        harness.linkloupe() as (server, api),
        ThreadPoolExecutor(8) as pool,
    ):
        site["/linked"] = Reply("Here", delay=0.02)
        url = site.article(body="".join(f'<a href="/linked?{n}">{n}</a>' for n in range(LINKS)))
        api.post("short-urls", json={"url": url, "code": "clicked"})
        load = Load(server, api.key, site)
        plan = [(load.entries, 0.2), (load.short_urls, 0.2), (load.imported, 0.4)]
        plan += [(load.monitors, 0.5), *[(load.clicks, 0.005)] * 2]
        working = [pool.submit(load.repeat, *each) for each in plan]
        try:
            for _ in range(kills):
                time.sleep(chance.uniform(0, 1.5))
                server.kill()
                logged += server.log.count("Traceback")
                server.start()
        finally:
            load.stop.set()
        for each in working:
            each.result()
        started = time.monotonic()
        with suppress(AssertionError):
            eventually(lambda: time.sleep(1) or not any(unfinished(api).values()), FINISH_SECONDS)
        rows = [
            (f"{name} lost", f"{count} of {len(load.acknowledged[name]):,}", "0")
            for name, count in lost(api, load.acknowledged).items()
        ]
        later = f"{time.monotonic() - started:.0f} s later"
        rows += [(f"{name} unfinished {later}", str(n), "0") for name, n in unfinished(api).items()]
        rows += [
            ("fetches given up, as cut off too often", str(given_up(api)), ""),
            ("error answers, and logged faults", f"{len(load.errors)}, {logged}", "0, 0"),
            ("integrity check, and broken references", soundness(server), "ok, 0"),
        ]
    harness.report(f"{kills} kills under mixed load", rows)
