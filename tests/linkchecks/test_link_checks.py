"""Stored checks, through the API and the page."""

import csv
import io
import threading

import pytest
from playwright.sync_api import expect

import db
from tests.support.server import eventually
from tests.support.site import Reply, anchors, html, redirect


@pytest.fixture
def shelf(site):
    """A page of 25 links, of which the third and the thirteenth are dead."""
    site["/ok"] = "fine"
    site["/"] = anchors(*(f"/{'dead' if n in (2, 12) else 'ok'}?{n}" for n in range(25)))
    return site


@pytest.fixture
def call(web, run_jobs):
    """Make an API call, let its work finish, and give the first entry's totals."""

    def run(method, path, client=web, **body):
        answer = client.open(f"/api/v1/{path}", method=method, json=body)
        assert answer.status_code < 300, answer.json
        run_jobs()
        return client.get("/api/v1/entries/1").json["links"]

    return run


def asked(site):
    return [r.target for r in site.requests if r.target.startswith(("/ok", "/dead"))]


def listed(web, query=""):
    return web.get(f"/api/v1/entries/1/links?{query}").json


def test_only_what_was_asked_for_is_checked_and_only_once(call, shelf, web):
    totals = call("POST", "entries", url=shelf.url())
    assert (totals["total"], totals["checked"], totals["broken"]) == (25, 10, 1)
    assert totals["running"] is False
    checked = [link["verdict"] != "unchecked" for link in listed(web)["items"]]
    assert checked == [True] * 10 + [False] * 15
    assert call("POST", "entries", url=shelf.url())["checked"] == len(asked(shelf)) == 10
    assert call("POST", "entries/1/link-checks")["checked"] == 20
    assert call("POST", "entries/1/link-checks", count=2)["checked"] == len(asked(shelf)) == 22
    assert call("POST", "entries/1/link-checks", count="all")["checked"] == 25
    assert call("POST", "entries/1/link-checks", count=10**30)["checked"] == len(asked(shelf)) == 25


def test_the_first_number_is_a_setting_and_may_be_nothing(call, shelf, configure):
    configure(first_links=3)
    assert call("POST", "entries", url=shelf.url(), check=0)["checked"] == 0
    assert call("POST", "entries", url=shelf.url())["checked"] == 3


def test_a_link_tells_its_status_reason_redirect_and_archive(call, site, web):
    site["/"] = anchors("/moved", "mailto:a@example.com")
    site["/moved"] = redirect("/dead")
    call("POST", "entries", url=site.url())
    dead, mail = listed(web)["items"]
    assert (dead["http_status"], dead["error"], dead["text"]) == (404, "404 Not Found", "Link 0")
    assert (dead["final_url"], dead["internal"]) == (site.url("/dead"), True)
    assert dead["archive_url"] == f"https://web.archive.org/web/{site.url('/moved')}"
    assert (mail["verdict"], mail["archive_url"]) == ("skipped", None)


@pytest.mark.parametrize(
    ("query", "total", "first"),
    [
        ("verdict=broken", 1, "Link 2"),
        ("verdict=unchecked&offset=3", 15, "Link 13"),
        ("internal=true&verdict=ok&offset=2", 9, "Link 3"),
        ("offset=24", 25, "Link 24"),
    ],
)
def test_the_list_filters_and_pages(call, shelf, web, query, total, first):
    call("POST", "entries", url=shelf.url())
    found = listed(web, query)
    assert (found["total"], found["items"][0]["text"]) == (total, first)


def test_failed_links_alone_are_checked_again(call, shelf):
    call("POST", "entries", url=shelf.url(), check="all")
    shelf["/dead"] = "mended"
    totals = call("POST", "entries/1/link-checks", failed=True)
    assert (totals["ok"], totals["broken"], len(asked(shelf))) == (25, 0, 27)


def test_an_ignored_link_stays_ignored_across_checks(call, shelf, web):
    call("POST", "entries", url=shelf.url())
    dead = shelf.url("/dead?2")
    assert call("PATCH", "entries/1/links", url=dead, ignored=True)["broken"] == 0
    totals = call("POST", "entries/1/refresh")
    assert (totals["checked"], totals["skipped"], asked(shelf).count("/dead?2")) == (10, 1, 1)
    assert call("PATCH", "entries/1/links", url=dead, ignored=False)["checked"] == 9
    assert call("POST", "entries/1/link-checks", count=1)["broken"] == 1


def test_a_link_can_be_ignored_before_it_is_in_a_snapshot(call, shelf):
    call("POST", "entries", url=shelf.url())
    call("PATCH", "entries/1/links", url=shelf.url("/dead?new"), ignored=True)
    shelf["/"] = anchors("/dead?new")
    assert call("POST", "entries/1/refresh")["skipped"] == 1


def test_a_refresh_checks_afresh_and_a_quiet_one_keeps_no_old_verdict(call, shelf):
    call("POST", "entries", url=shelf.url(), check="all")
    assert call("POST", "entries/1/refresh")["checked"] == 10
    shelf["/"] = anchors("/ok?new", "/dead?2")
    totals = call("POST", "entries/1/refresh", check=0)
    assert (totals["total"], totals["checked"], totals["broken"]) == (2, 0, 0)


def test_a_failed_fetch_ends_the_check_and_keeps_the_verdicts(call, shelf):
    call("POST", "entries", url=shelf.url())
    shelf["/"] = Reply(status=404)
    totals = call("POST", "entries/1/refresh", check="all")
    assert (totals["checked"], totals["running"]) == (10, False)


def test_verdicts_belong_to_the_entry_that_asked(call, shelf, client_of, stranger, run_jobs):
    call("POST", "entries", url=shelf.url())
    other = client_of(stranger)
    theirs = other.post("/api/v1/entries", json={"url": shelf.url(), "check": 0}).json
    assert theirs["links"]["checked"] == 0
    for method, path in [("GET", "links"), ("GET", "links.csv"), ("POST", "link-checks")]:
        for root in ("/api/v1", "/app"):
            assert other.open(f"{root}/entries/1/{path}", method=method).status_code == 404
    assert other.delete("/api/v1/entries/1/link-checks").status_code == 404


def test_the_plans_quota_cuts_a_submission_short_and_refuses_more(
    call, shelf, client_of, stranger, configure
):
    configure(plans='{"default": {"link_checks": 4}}')
    member = client_of(stranger)
    totals = call("POST", "entries", client=member, url=shelf.url())
    assert (totals["checked"], totals["limited"]) == (4, True)
    assert member.post("/api/v1/entries/1/link-checks").json["code"] == "quota_exceeded"


def test_a_pages_text_stays_text(call, site, web):
    site["/"] = html(body="<a href='/dead'>=1+1 &lt;img src=x&gt;</a><a href='steam://run'>Go</a>")
    call("POST", "entries", url=site.url())
    rows = list(
        csv.DictReader(io.StringIO(web.get("/api/v1/entries/1/links.csv?verdict=broken").text))
    )
    assert [(row["text"], row["http_status"]) for row in rows] == [("'=1+1 <img src=x>", "404")]
    shown = web.get("/app/entries/1/links").text
    assert "&lt;img" in shown and "<img" not in shown and 'href="steam' not in shown


def test_removing_an_entry_leaves_nothing(call, shelf):
    call("POST", "entries", url=shelf.url())
    call("PATCH", "entries/1/links", url=shelf.url("/dead?2"), ignored=True)
    db.run("DELETE FROM entries")
    for table in ("link_checks", "link_verdicts", "link_ignores"):
        assert not db.rows(f"SELECT * FROM {table}")


@pytest.fixture
def held(site):
    """Fifteen links that answer, then thirty that wait for the gate."""
    gate = threading.Event()
    site["/ok"], site["/held"] = "fine", Reply(gate=gate)
    site["/"] = anchors("/dead", *(f"/{'ok' if n < 15 else 'held'}?{n}" for n in range(1, 45)))
    yield gate
    gate.set()


def test_a_check_stops_on_request_and_resumes_after_a_kill(server, api, site, held):
    def totals(wait=0):
        return api.get(f"entries/1?wait={wait}").json()["links"]

    assert api.post("entries", json={"url": site.url(), "check": "all"}).status_code == 202
    eventually(lambda: totals()["checked"] == 15 and site.hits("/held") == 10)
    assert api.delete("entries/1/link-checks").json()["links"]["running"] is False
    assert api.post("entries/1/link-checks", json={"count": 20}).status_code == 202
    server.kill()
    held.set()
    server.start()
    assert (totals(25)["checked"], totals()["running"]) == (35, False)
    assert (len(asked(site)), site.hits("/held")) == (15, 30)


def test_the_table_fills_live_and_its_buttons_work(server, api, site, held, page):
    server.sign_in(page)
    page.fill("#url", site.url())
    page.press("#url", "Enter")
    panel = page.locator("#links")
    expect(panel).to_contain_text("10 of 45 checked")
    page.evaluate("window.neverReloaded = true")
    panel.get_by_role("button", name="Check all").click()
    expect(panel).to_contain_text("15 of 45 checked")
    for name in ("Stop", "Check next 10"):
        page.wait_for_timeout(300)  # Sooner, it would be the second half of a double click.
        panel.get_by_role("button", name=name).click()
    held.set()
    expect(panel).to_contain_text("25 of 45 checked")
    panel.get_by_role("link", name="Broken").click()
    expect(panel.locator("tbody tr")).to_have_count(1)
    expect(panel).to_contain_text("1 broken link")
    panel.get_by_role("button", name="Ignore").click()
    expect(panel).to_contain_text("0 broken links")
    panel.get_by_role("link", name="Skipped").click()
    panel.get_by_role("button", name="Stop ignoring").click()
    expect(panel).to_contain_text("1 broken link")
    assert page.evaluate("window.neverReloaded")
