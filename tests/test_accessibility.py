"""Every page of a populated instance, in a real browser: axe-core, the console and a phone's width.

The pages are found from the app's routes, so a new one is examined without being listed here.
"""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.support.clicks import BROWSER
from tests.support.routes import calls
from tests.support.server import Server, eventually
from tests.support.site import Reply, Site, html, redirect

LOOKS = [("light", 1100), ("dark", 390)]
LONG = "Unbroken" * 20
AXE_FAULTS = """async () => {
  for (const animation of document.getAnimations()) animation.cancel();
  const runOnly = axe._audit.rules
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .filter(({ enabled, tags }) => enabled && !tags.includes("experimental"))
    .map(({ id }) => id);
  const { violations } = await axe.run({ runOnly, resultTypes: ["violations"], preload: false });
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
  );
}"""


class Examiner:
    """Drives a browser page, and gathers what is wrong with all that it is shown."""

    def __init__(self, page, server):
        self.page, self.server, self.faults = page, server, []
        page.add_init_script(AXE_SCRIPT)
        page.on("console", self._hear)

    def visit(self, path, status=200):
        assert self.page.goto(self.server.url(path)).status == status, path
        self.examine()

    def examine(self):
        self.page.evaluate(
            "for (const fold of document.querySelectorAll('details:not(.menu)')) fold.open = true"
        )
        for scheme, width in LOOKS:
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size({"width": width, "height": 800})
            found = self.page.evaluate(AXE_FAULTS)
            if (needed := self.page.evaluate("document.documentElement.scrollWidth")) > width:
                found.append(f"it is {needed} px wide")
            self.faults += [f"{self.page.url}, {scheme}, {width} px: {fault}" for fault in found]

    def _hear(self, note):
        # Chromium logs the status of an error page itself, which `visit` checks.
        own_status = note.location["url"] == self.page.url and "status of 4" in note.text
        if note.type == "error" and not own_status:
            self.faults.append(f"{self.page.url}: the console says {note.text}")


def done(response):
    assert response.ok, response.text
    return response.json()


def add_entries(api, site):
    """A page with a link of each verdict, one with no tags, and one that fails."""
    site["/private"], site["/moved"] = Reply(status=403), redirect("/article")
    site["/bare"] = html(LONG, body='<img src="/cover.png" alt="">')
    targets = ["/moved", "/private", f"/{LONG}", "mailto:post@example.com"]
    links = "".join(f'<a href="{target}">{target}</a>' for target in targets)
    article = site.article(title=f"Growing tomatoes {LONG}", body=links)
    for url in (article, site.url("/bare"), site.url("/missing")):
        done(api.post("entries?wait=25", json={"url": url, "tags": ["garden"], "render": "never"}))


def add_monitor(api, site):
    """A monitor with charted values and an alert."""
    site["/shop"] = html(body="<b>12.50</b>")
    rules = [{"kind": "down"}, {"kind": "selector", "css": "b", "test": "changed"}]
    done(api.post("monitors?wait=25", json={"url": site.url("/shop"), "rules": rules}))
    eventually(lambda: done(api.get("monitors/1"))["state"] == "ok")
    site["/shop"] = html(body="<b>9.90</b>")
    done(api.post("monitors/1/run?wait=25"))
    eventually(lambda: done(api.get("alerts"))["total"])


def add_short_urls(api, site):
    now = datetime.now(UTC)
    for code, options in {
        "tomatoes": {"expires_at": (now + timedelta(days=2)).isoformat()},
        "once": {"max_clicks": 1},
        "off": {"disabled": True},
        LONG[:64]: {},
    }.items():
        done(api.post("short-urls", json={"url": site.url("/article"), "code": code, **options}))
    clicks = [
        {"at": (now - timedelta(days=age)).isoformat(), "user_agent": agent}
        | {"referrer": f"https://{LONG[:60]}.example/", "query": f"utm_source={LONG}"}
        for age, agent in enumerate([BROWSER, "Slackbot-LinkExpanding 1.0", "curl/8.5", BROWSER])
    ]
    done(api.post("short-urls/tomatoes/clicks", json={"clicks": clicks}))


@pytest.fixture(scope="module")
def populated(chromium, tmp_path_factory):
    """The real server, with a thing of each kind at id 1."""
    site = Site()
    with Server(tmp_path_factory.mktemp("populated"), signup="open", guests="true") as server:
        api = server.add_user()
        for add in (add_entries, add_monitor, add_short_urls):
            add(api, site)
        yield server
    site.close()


@pytest.fixture
def visitor(populated, page):
    examiner = Examiner(page, populated)
    yield examiner
    assert not examiner.faults, "\n".join(examiner.faults)


@pytest.fixture
def admin(visitor):
    visitor.server.sign_in(visitor.page)
    return visitor


def test_every_route_that_gives_a_page(admin, app):
    def is_page(path):
        answer = admin.page.request.get(admin.server.url(path), max_redirects=0)
        assert answer.status < 500, path
        return answer.status == 200 and answer.body().lstrip().startswith(b"<!doctype html>")

    paths = {call.path for call in calls(app) if call.method == "GET" and not call.is_api}
    pages = set(filter(is_page, paths - {"/app/docs"}))
    assert {"/", "/app/entries/1", "/app/short-urls/1", "/app/monitors/1"} < pages
    for path in sorted(pages):
        admin.visit(path)


def test_the_api_reference(admin):
    admin.page.goto(admin.server.url("/app/docs"))
    admin.page.wait_for_selector(".opblock")
    admin.examine()


def test_pages_that_report_trouble(admin):
    for path in ("/app/entries/2/share", "/?entry=3", "/?q=nothing"):
        admin.visit(path)
    admin.visit("/app/entries/999", status=404)


def test_an_import_report_and_an_open_menu(admin):
    page, rows = admin.page, f"https://example.com/{LONG}\nftp://example.com/\n"
    page.goto(admin.server.url("/app/import"))
    page.set_input_files(
        "#file", {"name": "list.txt", "mimeType": "text/plain", "buffer": rows.encode()}
    )
    page.click("[name=dry_run]")
    page.wait_for_selector(".figures")
    page.click("header .menu summary")
    admin.examine()


def test_inviting_someone(admin):
    admin.page.goto(admin.server.url("/app/admin"))
    admin.page.click("#invite .primary")
    link = admin.page.inner_text("#invitation-link")
    admin.examine()
    admin.page.context.clear_cookies()
    admin.visit(urlsplit(link).path)


def test_what_a_visitor_without_an_account_sees(visitor):
    visitor.visit("/")
    visitor.visit("/once")
    visitor.visit("/off", status=410)
