"""A running server on a copy of a seeded database, and the things in it that the rows name."""

import itertools
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urlsplit

import requests

from bench.seeds.generator import RARE, Generator
from bench.sites import served
from tests.support.clicks import PERSON
from tests.support.server import PASSWORD, ROOT, Api, Server

ENTRIES_A_SITE_PAGE = 50
_numbers = itertools.count(1000)


def seeded(kept, seed, size):
    """The database for this seed and size in the folder `kept`, which is made if it is missing."""
    folder = Path(kept, f"{seed}-{size}")
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=kept) as unfinished:
            server = Server(unfinished)
            fill = [sys.executable, "-m", "bench.seeds.instance", str(seed), str(size)]
            subprocess.run(fill, env=server.env, cwd=ROOT, check=True)
            (server.folder / "data").rename(folder)
    with tempfile.TemporaryDirectory() as other:  # Any command migrates it.
        Server(other, data_dir=folder).run("user", "list").check_returncode()
    return folder / "linkloupe.db"


@contextmanager
def running(database, seed, size, origin, provider):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder, "data").mkdir()
        copy = shutil.copy(database, Path(folder, "data"))
        with closing(sqlite3.connect(copy)) as connection, connection:
            # No generated address is ever fetched.
            connection.execute("UPDATE monitors SET next_run_at = unixepoch() + 86400, wanted = 0")
        server = stack.enter_context(Server(folder, **provider.settings, oidc_admit_all="true"))
        yield Instance(server, Generator(seed), size, origin, provider, stack)


def browser():
    session = requests.Session()
    session.trust_env = False
    session.headers.update(PERSON)
    return session


def checked(response):
    assert response.ok, f"{response.url}: {response.status_code} {response.text[:300]}"
    return response


class Instance:
    """Its attributes are what a row may name in braces. Each is made when it is first needed."""

    rare = quote(RARE[0])
    year = f"from={date.today() - timedelta(365)}&to={date.today()}"

    def __init__(self, server, made, size, origin, provider, stack):
        self.server, self.made, self.size = server, made, size
        self.origin, self.provider, self._stack = origin, provider, stack
        self.database = server.folder / "data/linkloupe.db"
        self.api, self.browser = server.ask_for_key(), browser()
        self.key = self.api.key
        self.browser.post(server.url("/app/sign-in"), {"name": "admin", "password": PASSWORD})
        self.common, self.second = made.words["en"][0], made.words["en"][8]
        self.foreign = quote(made.words["ja"][8][:2])
        self.host, self.short_domain = made.hosts[0].removeprefix("www."), made.short_domains[0]
        self.tag, self.campaign = made.tags[0], made.campaigns[0]

    def __getitem__(self, name):
        return next(_numbers) if name == "n" else getattr(self, name)

    def fill_in(self, value):
        """Texts get their names filled in, and functions are called with the instance."""
        if isinstance(value, dict):
            return {name: self.fill_in(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(self.fill_in, value)]
        if callable(value):
            return value(self)
        return value.format_map(self) if isinstance(value, str) else value

    def call(self, request, body=None):
        return checked(
            self.api.request(*self.fill_in(request).split(), json=self.fill_in(body))
        ).json()

    def read(self, sql, *params):
        with closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(sql, params).fetchall()

    def settle(self):
        """Wait for the fetches that a call left running, or they would slow the next one."""
        while self.read("SELECT 1 FROM snapshots WHERE fetched_at IS NULL LIMIT 1"):
            time.sleep(0.01)

    def api_in(self, workspace):
        """The key is made on the page, as the API's way counts towards the limit on sign-ins."""
        made = self.browser.post(self.server.url("/app/account/keys"), {"workspace": workspace})
        return Api(self.server.origin, re.search(r"ll_[\w-]{40}", checked(made).text)[0])

    def new_workspace(self):
        """An API session in an empty workspace."""
        return self.api_in(self.call("POST workspaces", {"name": "Bench {n}"})["id"])

    def new_rows(self, count):
        """A shortener's file with addresses and codes that are not here yet."""
        batch = self["n"]
        pages = (self.made.page(f"{batch}-{n}") for n in range(count))
        return self.made.export(pages, time.time(), f"i{batch}-")

    @cached_property
    def _fetched(self):
        made = self.call("POST short-urls", {"url": "{origin}/article/1"})
        self.settle()
        return made

    @cached_property
    def entry(self):
        return self._fetched["entry_id"]

    @cached_property
    def code(self):
        return self._fetched["code"]

    @cached_property
    def short_url(self):
        return self.read("SELECT id FROM short_urls WHERE code = ?", self.code)[0][0]

    @cached_property
    def card(self):
        return urlsplit(self.call("GET short-urls/{code}")["card"]["image"]).path

    @cached_property
    def routed(self):
        rules = [{"when": {"os": [it]}, "url": "{origin}/article/2"} for it in ("ios", "android")]
        made = self.call("POST short-urls", {"url": "{origin}/article/3", "rules": rules})
        return made["code"]

    @cached_property
    def _busiest(self):
        sql = "SELECT id, code FROM short_urls WHERE user_id = 1 AND domain = ''"
        return self.read(f"{sql} ORDER BY clicks DESC LIMIT 1")[0]

    @cached_property
    def busy(self):
        return self._busiest[0]

    @cached_property
    def busy_code(self):
        return self._busiest[1]

    @cached_property
    def linked(self):
        body = {"url": "{origin}/bench?latency=0", "check": "all"}
        return self.call("POST entries?wait=25", body)["id"]

    @cached_property
    def monitor(self):
        rules = [{"kind": "down"}, {"kind": "selector", "css": "h1", "test": "changed"}]
        body = {"url": "{origin}/article/1?ms=50", "every": 86400, "rules": rules}
        return self.call("POST monitors?wait=25", body)["id"]

    @cached_property
    def hundred(self):
        """The ids of a hundred entries."""
        return [it["id"] for it in self.call("GET entries?limit=100&offset=400")["items"]]

    @cached_property
    def workspace(self):
        """The one that holds most."""
        return self.read("SELECT min(id) FROM users WHERE role = 'workspace'")[0][0]

    @cached_property
    def report(self):
        dates = dict(pair.split("=") for pair in self.year.split("&"))
        return urlsplit(self.call("POST reports", {"tag": "{tag}", **dates})["url"]).path

    @cached_property
    def archive(self):
        """That of a workspace with 200 short URLs, which are not watched."""
        api = self.new_workspace()
        checked(api.post("import", data=self.new_rows(200)))
        return checked(api.get("export?format=archive")).content

    @cached_property
    def backup(self):
        self.server.run("backup", "kept.db").check_returncode()
        return self.server.folder / "kept.db"

    @cached_property
    def folder(self):
        """A site of 100 pages, for what is timed as it reads one."""
        return self._write_site("small-site", 100)

    @cached_property
    def small_site(self):
        return self._stack.enter_context(served(self.folder))

    @cached_property
    def site(self):
        """An audited one that grows with the instance."""
        pages = max(20, self.size // ENTRIES_A_SITE_PAGE)
        url = self._stack.enter_context(served(self._write_site("site", pages)))
        options = {"internal_only": True, "render": "never", "max_pages": 2 * pages}
        site = self.call("POST sites", {"url": url, **options})
        while site["audit"]["running"]:
            site = self.call(f"GET sites/{site['id']}?wait=25")
        assert site["audit"]["pages"] >= pages, site
        return site["id"]

    @cached_property
    def problem(self):
        return self.call("GET sites/{site}/problems?limit=1")["items"][0]["id"]

    def _write_site(self, name, count):
        """Each page links to the next and to a dozen others, and one in four to a missing one."""
        made, root = self.made, self.server.folder / name
        root.mkdir()
        root.parent.chmod(0o755)  # nginx reads it as another user.
        names = ["index.html", *(f"{made.words['en'].one()}-{n}.html" for n in range(1, count))]
        for number, file in enumerate(names):
            targets = [names[(number + 1) % count], *made.dice.choices(names, k=12)]
            targets += [f"gone-{made.tags.one()}.html"] * (made.dice.random() < 0.25)
            body = "".join(f'<p>{made.text("en", 40)} <a href="{it}">More</a>' for it in targets)
            title = made.text("en", 3)
            page = f'<!doctype html><meta charset="utf-8"><title>{title}</title><h1>{title}</h1>'
            (root / file).write_text(page + body)
        return root
