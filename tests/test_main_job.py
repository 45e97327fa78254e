"""The whole flow, in a real browser against the real server."""

import re
import threading

from playwright.sync_api import expect

from tests.support.server import PASSWORD
from tests.support.site import Reply, html


def paste(page, url):
    page.fill("#url", url)
    page.press("#url", "Enter")


def test_a_newcomer_pastes_a_url_and_watches_everything_arrive(server, site, page):
    anchors = "".join(f'<a href="/to/{n}">Link {n}</a>' for n in range(12))
    for n in range(1, 12):
        site[f"/to/{n}"] = html(f"Page {n}", body="<p>Here it is.</p>")
    url = site.article(body=anchors)
    page_gate, image_gate = threading.Event(), threading.Event()
    site["/article"] = Reply(site.routes["/article"], gate=page_gate)
    site.routes["/cover.png"].gate = image_gate
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))

    page.goto(re.search(r"one-time link: (\S+)", server.log)[1])
    page.fill("[name=name]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.wait_for_selector("html[data-connected]")
    page.evaluate("window.neverReloaded = true")
    paste(page, url)

    status = page.locator("#card [data-status]")
    expect(status).to_have_text("Fetching")
    page_gate.set()
    expect(status).to_have_text("Downloading")
    image_gate.set()
    expect(status).to_have_text("Ready")
    expect(page.locator("#toasts")).to_contain_text("Ready: Growing tomatoes")
    expect(page.locator("#card h2")).to_have_text("Growing tomatoes")
    expect(page.locator("#card .card-picture img")).to_have_js_property("naturalWidth", 1200)
    expect(page.locator("#audit")).to_contain_text("HTML5")
    expect(page.locator("#links .badge.good")).to_have_count(9)
    expect(page.locator("#links .badge.bad")).to_have_count(1)
    assert [site.hits(f"/to/{n}") for n in (9, 10, 11)] == [1, 0, 0]
    expect(page.locator("#history")).to_contain_text("Growing tomatoes")
    assert page.evaluate("window.neverReloaded")
    assert all(address.startswith(server.origin) for address in loaded)


def test_a_lost_connection_is_shown_and_caught_up(server, api, site, page):
    gate = threading.Event()
    site["/slow"] = Reply(html("Worth the wait"), gate=gate)
    server.sign_in(page)
    paste(page, site.url("/slow"))
    expect(page.locator("#card [data-status]")).to_have_text("Fetching")
    server.kill()
    expect(page.locator("#offline")).to_be_visible()
    gate.set()
    server.start()
    expect(page.locator("#card h2")).to_have_text("Worth the wait")
    expect(page.locator("#offline")).to_be_hidden()


def test_failures_name_their_cause_and_the_theme_is_remembered(server, api, site, page):
    server.sign_in(page)
    paste(page, site.url("/missing"))
    expect(page.locator("#card .notice")).to_contain_text("404")
    paste(page, "ftp://example.com/file")
    expect(page.locator("#paste [role=alert]")).to_contain_text("Only http and https")
    expect(page.locator("#url")).to_have_value("ftp://example.com/file")
    expect(page.locator("#card .notice")).to_contain_text("404")
    page.click("#theme-switch button")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.goto(server.url("/app/docs"))
    expect(page.locator("#api-docs")).to_contain_text("Submit a URL")
    expect(page.locator("html")).to_contain_class("dark-mode")


def test_the_forms_work_without_script(server, api, site, browser):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(server.url("/"))
    page.fill("[name=name]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    paste(page, site.article())
    page.wait_for_url("**/?entry=1")
    api.get("entries/1?wait=25")
    page.reload()
    expect(page.locator("#card h2")).to_have_text("Growing tomatoes")
