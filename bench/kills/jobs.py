"""Each long job, killed several times just after it has stored a part of its work."""

import json
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import requests

from bench import harness
from bench.kills.mixed import every, soundness
from stats.queries.spans import quarter
from tests.support.server import PASSWORD, Api, eventually
from tests.support.site import Reply, Site, anchors

KILLS, FINISH_SECONDS = 4, 180
CASES = {}


def case(function):
    """A case yields what it measured, as a name, the result and the target."""
    CASES[function.__name__] = function


class Run:
    def __init__(self, server, api, site):
        self.server, self.api, self.site = server, api, site
        self.kills = self.logged = 0
        api.hooks["response"].append(lambda answer, **_: answer.raise_for_status())

    def count(self, rows):
        """The number of some rows, named as after FROM. It leaves recovery to the server."""
        address = f"file:{self.server.folder}/data/linkloupe.db?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def read_log(self):
        if faults := self.server.log.count("Traceback"):
            self.logged += faults
            print(self.server.log)

    def interrupt(self, changing, pending, request=None):
        """Kill whenever the number of rows `changing` has changed, while some are `pending`.

        A request that was cut off is sent again, as its client would.
        """

        def send():
            with suppress(requests.ConnectionError):
                return request()

        def is_done():
            return (not request or sent.done()) and not self.count(pending)

        with ThreadPoolExecutor(1) as pool:
            for kills_left in range(KILLS, -1, -1):
                before, sent = self.count(changing), request and pool.submit(send)
                if kills_left:
                    eventually(lambda n=before: self.count(changing) != n or is_done(), 90)
                    time.sleep(random.uniform(0, 0.02))
                if not kills_left or is_done():
                    break
                self.server.kill()
                self.kills += 1
                self.read_log()
                if sent:
                    sent.result()
                self.server.start()
            with suppress(AssertionError):
                eventually(is_done, FINISH_SECONDS)
            if sent:
                sent.result()
        return "left unfinished", self.count(pending), 0

    def add_links(self, api, number, clicked=0, clicks=0):
        """Entries with a tagged short URL each, the first of which get clicks over a year."""
        api.post("import", data=self.links(number), timeout=300)
        now = datetime.now(UTC)
        times = [(now - timedelta(days=n * 365 / clicks)).isoformat() for n in range(clicks)]
        for n in range(clicked):
            api.post(f"short-urls/c{n}/clicks", json={"clicks": [{"at": at} for at in times]})

    def links(self, number):
        url, own = self.site.url("/page"), {"tags": ["spring"], "watch": False}
        rows = (
            {"url": f"{url}?{n}", "short_urls": [own | {"code": f"c{n}"}]} for n in range(number)
        )
        return json.dumps(list(rows))

    def add_workspace(self):
        made = self.api.post("workspaces", json={"name": "Team"}).json()["id"]
        body = {"name": "admin", "password": PASSWORD, "workspace": made}
        return made, Api(self.server.origin, self.api.post("keys", json=body).json()["key"])


def ended_tag_sums():
    """Those of a span that has not ended are left stale and empty until it has."""
    return f"tag_sums WHERE start + span <= {quarter(time.time())}"


def clicks(api, **wanted):
    since = f"{datetime.now(UTC) - timedelta(days=400):%Y-%m-%d}"
    return api.get("stats", params={"from": since, **wanted}).json()["clicks"]


@case
def site_audit(run, pages=1500):
    def page(request):
        n = int(request.target.partition("?")[2] or 0)
        further = (f"/?{it}" for it in range(n * 10 + 1, min(n * 10 + 11, pages)))
        return Reply(anchors(*further, *[f"/gone?{n}"] * (n % every_nth == 0)), delay=0.02)

    run.site["/"], every_nth = page, 100
    run.api.post("sites", json={"url": run.site.url(), "render": "never", "max_pages": 2 * pages})
    yield run.interrupt("site_pages", "site_audits WHERE finished_at IS NULL")
    every_nth = 50
    run.api.post("sites/1/audits")
    yield run.interrupt("site_pages", "site_audits WHERE finished_at IS NULL")
    second, first = every(run.api, "sites/1/audits")
    yield "pages read", (first["pages"], second["pages"]), (pages, pages)
    yield "errors", (first["errors"], second["errors"]), (pages // 100, pages // 50)
    yield "new errors, and alerts", (second["new"], run.count("alerts")), (pages // 100, 1)


@case
def large_import(run, rows=20_000):
    made = run.api.post("import?wait=0", data=run.links(rows)).json()["id"]
    yield run.interrupt("entries", "imports WHERE outcome IS NULL")
    report = run.api.get(f"import/{made}").json()
    yield "entries, and short URLs", (run.count("entries"), run.count("short_urls")), (rows, rows)
    yield "rows imported or skipped", report["imported"] + report["skipped"], rows
    yield "found by a search", run.api.get("entries?q=page").json()["total"], rows


@case
def archive_import(run, rows=2000):
    with harness.linkloupe() as (_, source):
        run.add_links(source, rows, clicked=10, clicks=2000)
        archive = source.get("export?format=archive").content
    run.api.post("import?wait=0", data=archive)
    tables = "(SELECT 1 FROM entries UNION ALL SELECT 1 FROM short_urls)"
    run.interrupt(tables, "imports WHERE outcome IS NULL AND NOT EXISTS (SELECT 1 FROM clicks)")
    yield run.interrupt("clicks", "imports WHERE outcome IS NULL")
    yield "entries, and short URLs", (run.count("entries"), run.count("short_urls")), (rows, rows)
    yield "clicks, and their tag's", (clicks(run.api), clicks(run.api, tag="spring")), (20_000,) * 2


@case
def move(run, rows=3000):
    run.add_links(run.api, rows, clicked=40, clicks=500)
    team_id, team = run.add_workspace()
    body = {"ids": list(range(1, rows + 1)), "to": team_id}

    def request():
        if run.count(left):
            run.api.post("entries/move", json=body)

    left = "entries WHERE user_id = 1"
    yield run.interrupt(left, left, request)
    yield "short URLs left behind", run.count("short_urls WHERE user_id = 1"), 0
    yield "clicks here, and there", (clicks(run.api), clicks(team)), (0, 20_000)
    yield "their tag's clicks", clicks(team, tag="spring"), 20_000
    yield "found by a search", team.get("entries?q=page").json()["total"], rows


@case
def erase_workspace(run, rows=3000):
    team_id, team = run.add_workspace()
    run.add_links(team, rows, clicked=10, clicks=2000)
    run.api.post("short-urls", json={"url": run.site.url(), "fetch": False})
    left = "clicks", "click_sums", ended_tag_sums()
    run.api.delete(f"workspaces/{team_id}")
    yield run.interrupt("entries", f"users WHERE id = {team_id}")
    with suppress(AssertionError):
        eventually(lambda: time.sleep(1) or not any(map(run.count, left)), FINISH_SECONDS)
    yield "others' entries, and short URLs", (run.count("entries"), run.count("short_urls")), (1, 1)
    yield "clicks, sums and tags' sums left", tuple(map(run.count, left)), (0, 0, 0)


@case
def tag_sums(run, rows=40):
    run.add_links(run.api, rows, clicked=rows, clicks=1000)
    eventually(lambda: run.count("tag_sums"), 90)
    for n in range(10):
        run.api.patch(f"short-urls/c{n}", json={"tags": ["autumn"]})
    due = f"{ended_tag_sums()} AND stale"
    yield run.interrupt(due, due)
    counted = tuple(clicks(run.api, tag=tag) for tag in ("spring", "autumn"))
    yield "each tag's clicks", counted, (30_000, 10_000)


@case
def bulk_actions(run, rows=6000):
    def act(action, **body):
        return lambda: run.api.post("entries/bulk", json={"action": action, "filter": {}, **body})

    run.site["/page"] = Reply(anchors(), delay=0.05)
    urls = [run.site.url(f"/page?{n}") for n in range(rows)]
    run.api.post("import", data="\n".join(urls))
    untagged = "entries WHERE id NOT IN (SELECT entry_id FROM entry_tags)"
    yield run.interrupt("entry_tags", untagged, act("tag", tags=["autumn"]))
    yield "found by the tag's name", run.api.get("entries?q=autumn").json()["total"], rows
    run.api.post("entries/bulk", json={"action": "refresh", "urls": urls[:300]})
    unfetched = "entries WHERE status NOT IN ('saved', 'ready', 'failed')"
    yield run.interrupt(unfetched, unfetched)
    fetched = run.count("entries WHERE status = 'ready'"), run.count("snapshots")
    yield "refreshed, and snapshots", fetched, (300, 300)
    yield run.interrupt("entries", "entries", act("purge"))


@case
def alert_delivery(run, monitors=40):
    run.site["/hook"] = Reply("Thanks", delay=0.3)
    rules = {"rules": [{"kind": "down", "failures": 1}], "webhook_url": run.site.url("/hook")}
    for n in range(monitors):
        run.api.post("monitors", json={"url": run.site.url(f"/gone?{n}"), **rules})
    waiting = "deliveries WHERE due_at IS NOT NULL"
    eventually(lambda: run.count("alerts") >= monitors, 90)
    yield run.interrupt(waiting, waiting)
    posts = [it for it in run.site.requests if it.method == "POST"]
    order = [json.loads(it.body)["alert"]["id"] for it in posts]
    ids = {it.headers["Webhook-Id"] for it in posts}
    yield "alerts, and Webhook-Ids received", (run.count("alerts"), len(ids)), (monitors, monitors)
    yield "in order", order == sorted(order), True
    # Nobody can know whether a request that was cut off had arrived.
    yield "sent again, but for one at each kill", max(0, len(posts) - monitors - run.kills), 0


def measure(name):
    with closing(Site()) as site, harness.linkloupe() as (server, api):
        run = Run(server, api, site)
        rows = [*CASES[name](run)]
        run.read_log()
        rows.append(("logged faults", run.logged, 0))
        rows.append(("integrity check, and broken references", soundness(server), "ok, 0"))
    yield "kills", run.kills, "some", "yes" if run.kills else "NO"
    for what, result, target in rows:
        yield what, result, target, "yes" if result == target else "NO"
