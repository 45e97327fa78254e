"""Every feature through every interface, on a small instance and on ten times a heavy user's.

Takes the large instance's number of entries; it gets 25 clicks for each.
"""

import itertools
import os
import statistics
import sys
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta

import requests

import settings
from bench import harness
from bench.history import add_fetches, library, seconds
from bench.statistics import add_clicks
from store import db, short_urls, users
from tests.support.clicks import BROWSER
from tests.support.server import PASSWORD

SMALL, LARGE, CLICKS_AN_ENTRY = 1_000, 200_000, 25
ROUNDS = 5
YEAR = f"from={date.today() - timedelta(365)}&to={date.today()}"
numbers = itertools.count(1000)


class Instance:
    def __init__(self, server, api, origin, busy):
        self.server, self.origin = server, origin
        self.session = requests.Session()
        self.session.headers.update({**api.headers, "User-Agent": BROWSER})
        self.session.post(server.url("/app/sign-in"), {"name": "admin", "password": PASSWORD})
        del self.session.headers["Authorization"]
        self.api = api
        links = {"url": f"{origin}/bench?latency=0", "check": "all"}
        article = api.post("short-urls?wait=25", json={"url": f"{origin}/article/1"}).json()
        rules = [{"kind": "down"}, {"kind": "selector", "css": "h1", "test": "changed"}]
        watch = {"url": article["url"], "every": 86400, "rules": rules}
        self.names = {
            "entry": article["entry_id"],
            "code": article["code"],
            "linked": api.post("entries?wait=25", json=links).json()["id"],
            "monitor": api.post("monitors", json=watch).json()["id"],
            "busy": busy,
            "origin": origin,
            "year": YEAR,
        }

    def fill_in(self, template):
        return template.format(n=next(numbers), **self.names)

    def page(self, path, form=None, **options):
        data = form and {name: self.fill_in(value) for name, value in form.items()}
        url = self.server.url(self.fill_in(path))
        self.session.request(
            "POST" if form else "GET", url, data=data, **options
        ).raise_for_status()

    def call(self, request, body=None):
        method, path = self.fill_in(request).split(" ")
        text = self.fill_in(body).replace("(", "{").replace(")", "}") if body else None
        self.api.request(method, path, data=text).raise_for_status()

    def command(self, line):
        assert self.server.run(*self.fill_in(line).split(), input=PASSWORD).returncode in (0, 1)


def page(*args, **options):
    return "page", lambda instance: instance.page(*args, **options)


def api(*args):
    """JSON bodies have round brackets in place of braces, which name what is filled in."""
    return "API", lambda instance: instance.call(*args)


def command(line):
    return "command", lambda instance: instance.command(line)


ARTICLE = "{origin}/article/{n}"
CRAWLER = {"User-Agent": "Twitterbot/1.0"}
FEATURES = {
    "floor: an empty request": [api("GET ../../health"), command("--help")],
    "preview a new page": [
        api(f"GET preview?url={ARTICLE}"),
        command(f"inspect {ARTICLE}"),
    ],
    "submit": [
        page("/app/entries", {"url": ARTICLE}),
        api("POST entries", f'("url": "{ARTICLE}", "check": 0)'),
    ],
    "read an entry": [page("/app/entries/{entry}"), api("GET entries/{entry}")],
    "share check": [page("/app/entries/{entry}/share"), api("GET entries/{entry}/share-check")],
    "timeline": [page("/app/entries/{entry}/timeline"), api("GET entries/{entry}/snapshots")],
    "check 450 links": [
        api("POST entries?wait=25", '("url": "{origin}/bench?latency=0&seed={n}", "check": "all")'),
        command("check {origin}/bench?latency=0&seed={n}"),
    ],
    "broken links": [
        page("/app/entries/{linked}?verdict=broken"),
        api("GET entries/{linked}/links?verdict=broken"),
    ],
    "history": [page("/"), api("GET entries?limit=20")],
    "history, page 40": [page("/?page=40"), api("GET entries?limit=20&offset=780")],
    "search, rare word": [page("/?q=quokka"), api("GET entries?limit=20&q=quokka")],
    "search, common word": [page("/?q=notes"), api("GET entries?limit=20&q=notes")],
    "filter by status": [page("/?status=failed"), api("GET entries?limit=20&status=failed")],
    "filter by tag": [page("/?tag=notes"), api("GET entries?limit=20&tag=notes")],
    "tag": [api("PATCH entries/{entry}", '("tags": ["t{n}"])')],
    "import a row": [api("POST import", ARTICLE)],
    "export a search": [
        page("/app/export?format=csv&q=quokka"),
        api("GET export?format=json&q=quokka"),
    ],
    "shorten": [
        page("/app/short-urls", {"url": ARTICLE}),
        api("POST short-urls", f'("url": "{ARTICLE}", "fetch": false)'),
    ],
    "list short URLs": [page("/app/short-urls"), api("GET short-urls?limit=20")],
    "a short URL": [page("/app/short-urls/{busy}"), api("GET short-urls/code0")],
    "QR code": [api("GET short-urls/{code}/qr")],
    "redirect": [page("/{code}", allow_redirects=False)],
    "crawler's card": [page("/{code}", headers=CRAWLER, allow_redirects=False)],
    "a year of one code": [
        page("/app/short-urls/{busy}/stats?{year}"),
        api("GET short-urls/code0/stats?{year}&tz=America/St_Johns"),
    ],
    "a year of all codes": [page("/app/stats?{year}"), api("GET stats?{year}")],
    "latest clicks": [api("GET short-urls/code0/clicks")],
    "list monitors": [page("/app/monitors"), api("GET monitors")],
    "a monitor": [page("/app/monitors/{monitor}"), api("GET monitors/{monitor}")],
    "run a monitor": [api("POST monitors/{monitor}/run?wait=25")],
    "alerts": [page("/app/alerts"), api("GET alerts")],
    "needs attention": [page("/app/monitors/attention"), api("GET alerts/attention")],
    "dashboard": [page("/app/dashboard"), api("GET dashboard")],
    "the instance": [page("/app/dashboard/instance"), api("GET status"), api("GET metrics")],
    "account": [page("/app/account"), api("GET me"), command("key add admin")],
    "users": [page("/app/admin"), api("GET users"), command("user list")],
    "any user's short URLs": [page("/app/admin/short-urls")],
    "back up": [command("backup copy.db")],
}


@contextmanager
def filled(origin, entries):
    with harness.linkloupe() as (server, session):
        session.post("import", data=library(entries), timeout=900).raise_for_status()
        server.stop()
        add_fetches(server)
        os.environ["LINKLOUPE_DATA_DIR"] = str(server.folder / "data")
        settings.get.cache_clear()
        add_clicks(users.get(1), entries * CLICKS_AN_ENTRY)
        busy = short_urls.by_code("code0").id
        db.close()
        yield Instance(server.start(), session, origin, busy)


def main(large=LARGE):
    with harness.testweb() as origin, ExitStack() as stack:
        both = [stack.enter_context(filled(origin, size)) for size in (SMALL, large)]
        rows = []
        for feature, ways in FEATURES.items():
            for interface, use in ways:
                rounds = [
                    [seconds(lambda one=one, use=use: use(one)) for one in both]
                    for _ in range(1 if feature == "back up" else ROUNDS)
                ]
                few, many = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
                rows.append((feature, interface, f"{few:.1f}", f"{many:.1f}", f"{many / few:.1f}x"))
    title = f"{SMALL:,} entries and short URLs against {large:,}, with 25 clicks for each"
    harness.report(title, rows, ("feature", "through", "small, ms", "large, ms", "ratio"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
