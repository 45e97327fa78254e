"""Every live page, left open in a real browser while things change, against a fresh load of it.

The pages are found from the app's routes, so a new one is compared without being listed here.
"""

import difflib
import time
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.clicks import BROWSER
from tests.support.populate import done, populate
from tests.support.routes import calls
from tests.support.site import Reply, anchors, html

# Live pages that no plain route shows.
MORE_PAGES = ["/?entry=1", "/app/short-urls?view=expiring"]
# The words, field values and links of the page as it stands, and as the server gives it now.
# Left out are times, the machine's load, and what script fills in.
BOTH = """async () => {
  const lines = (page) => {
    const parts = ["title", "main", "bell"].map((id) => page.getElementById(id)?.cloneNode(true));
    return parts.filter(Boolean).flatMap((part) => {
      const all = (selector) => [...part.querySelectorAll(selector)];
      all("time, noscript, #vitals, #picked, .picked, input[name^=_]").forEach((it) => it.remove());
      const others = all("input, a").map((it) => it.value ?? it.getAttribute("href"));
      const words = part.textContent.split("\\n");
      return [...words, ...others].map((line) => line?.trim()).filter(Boolean);
    });
  };
  const fresh = Page.parse(await (await fetch(location.href)).text());
  return [lines(document), lines(fresh)];
}"""
# Only markup is compared, and drawing dozens of pages after each event is most of their cost.
UNDRAWN = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("html { display: none }");
  document.adoptedStyleSheets = [sheet];
}"""


def differences(page):
    shown, fresh = page.evaluate(BOTH)
    return list(difflib.unified_diff(shown, fresh, page.url, "a fresh load", n=1, lineterm=""))


def assert_current(pages, after):
    deadline = None
    while stale := {page: found for page in pages if (found := differences(page))}:
        deadline = deadline or time.monotonic() + 20
        report = "\n".join(line for found in stale.values() for line in found[:30])
        assert time.monotonic() < deadline, f"After {after}:\n{report}"
        pages = list(stale)
        pages[0].wait_for_timeout(200)


@pytest.fixture
def api(server, page):
    made = server.add_user()
    server.add_session(page)
    return made


def show(page, url):
    page.goto(url)
    page.wait_for_selector("html[data-connected]")
    return page


def live_paths(app, server, page):
    paths = {call.path for call in calls(app) if call.method == "GET" and not call.is_api}
    for path in MORE_PAGES + sorted(paths):
        answer = page.request.get(server.url(path), max_redirects=0)
        if answer.status == 200 and (body := answer.body().lstrip()).startswith(b"<!doctype html>"):
            outside_header = body.partition(b"<body")[0] + body.partition(b"<main")[2]
            if b"data-live=" in outside_header or b"data-every=" in outside_header:
                yield path


def test_each_live_page_equals_a_fresh_load_after_its_events(app, server, api, site, page):
    populate(api, site)
    paths = list(live_paths(app, server, page))
    assert {"/", "/app/entries/1", "/app/short-urls/1", "/app/monitors/1"} < set(paths)
    page.context.add_init_script(UNDRAWN)
    pages = [page.context.new_page() for _ in paths]
    page.close()
    for each, path in zip(pages, paths, strict=True):
        each.goto(server.url(path), wait_until="commit")
    for each in pages:
        each.wait_for_selector("html[data-connected]", state="attached")
    monitored = done(api.get("monitors/1"))["entry_id"]

    site.article(title="Pruning roses", body=anchors(*(f"/gone/{n}" for n in range(14))))
    done(api.post("entries/1/refresh?wait=25"))
    done(api.post("entries?wait=25", json={"url": site.url("/article"), "check": "all"}))
    done(api.patch("entries/1", json={"tags": ["roses"]}))
    site["/shop"] = Reply(status=500)
    for _ in range(2):
        done(api.post("monitors/1/run?wait=25"))
    done(api.post("short-urls/tomatoes/clicks", json={"clicks": [{"user_agent": BROWSER}]}))
    assert_current(pages, "a refresh, a link check, an outage and a click")

    for code in ("once", "off", done(api.get("short-urls"))["items"][0]["code"]):
        assert api.delete(f"short-urls/{code}").ok
    soon = datetime.now(UTC) + timedelta(seconds=3)
    done(api.patch("short-urls/tomatoes", json={"expires_at": soon.isoformat()}))
    pages[0].wait_for_timeout(3000)
    assert_current(pages, "an expiry")

    assert api.delete("short-urls/tomatoes").ok
    assert_current(pages, "deleting a short URL")
    for action in ("delete", "purge"):
        done(api.post("entries/bulk", json={"action": action, "ids": [1, monitored]}))
    assert_current(pages, "purging entries, and a monitor with them")
    expect(pages[paths.index("/app/monitors/1")].locator("h1")).to_have_text("Not found")


def test_a_page_with_typed_input_stays_when_its_thing_is_deleted(server, api, site, page):
    done(api.post("short-urls", json={"url": site.article(), "code": "brief"}))
    show(page, server.url("/app/short-urls/1")).fill("[name=max_clicks]", "7")
    assert api.delete("short-urls/brief").ok
    expect(page.get_by_text("This has been deleted")).to_be_visible()
    expect(page.locator("[name=max_clicks]")).to_have_value("7")


def test_the_chips_and_pages_of_the_link_table_agree_with_its_rows(server, api, site, page):
    site["/"] = html(body=anchors(*(f"/gone/{n}" for n in range(26)), "mailto:a@example.com"))
    done(api.post("entries?wait=25", json={"url": site.url(), "check": 3}))
    show(page, server.url("/?entry=1"))
    page.click("#links-show-broken")
    expect(page.locator("#link-rows tbody tr")).to_have_count(3)
    done(api.post("entries?wait=25", json={"url": site.url(), "check": "all"}))
    expect(page.locator("#links-show-broken:focus")).to_have_text("Broken 26")
    expect(page.locator("#row-1")).to_contain_text("26 broken")

    page.click("#links [rel=next]")
    expect(page.locator("#link-rows tbody tr")).to_have_count(1)
    page.wait_for_timeout(300)
    page.click("#link-rows [name=ignore]")
    expect(page.locator("#links-show-broken")).to_have_text("Broken 25")
    expect(page.locator("#link-rows tbody tr")).to_have_count(25)

    page.get_by_role("link", name="External").click()
    expect(page.locator("#links-show-all")).to_have_text("All 1")
    expect(page.locator("#links-show-broken")).to_have_text("Broken 0")


def test_next_shows_the_top_of_the_list_and_back_returns_to_the_place(server, api, site, page):
    site["/"] = html(body=anchors(*(f"/gone/{n}" for n in range(60))))
    done(api.post("entries?wait=25", json={"url": site.url(), "check": 0}))
    show(page, server.url("/app/entries/1")).locator("[rel=next]").scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    page.click("[rel=next]")
    expect(page.locator(".pager")).to_contain_text("26–50")
    expect(page.locator("#link-rows tbody tr").first).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".pager")).to_contain_text("1–25")
    assert page.evaluate("scrollY") == place


def test_purging_the_entry_on_show_leaves_the_history(server, api, site, page):
    done(api.post("entries?wait=25", json={"url": site.article()}))
    assert api.delete("entries/1").ok
    show(page, server.url("/?entry=1&deleted=true")).get_by_text("Select", exact=True).click()
    page.check("#pick-1")
    page.locator("#bulk [value=purge]").evaluate("button => button.click()")
    expect(page.locator("#toasts")).to_have_text("Purged 1 entry for good.")
    expect(page).to_have_url(server.url("/?deleted=true"))
    expect(page.locator("#card")).to_have_count(0)
