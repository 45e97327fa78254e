"""The history, importing, exporting and the bookmarklets, in a real browser."""

import json
import re
import threading

import pytest
import requests
from playwright.sync_api import expect

from tests.support.forked import ForkedServer
from tests.support.server import PASSWORD
from tests.support.site import Reply, html


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """One server and one sign-in for all these tests."""
    with ForkedServer(tmp_path_factory.mktemp("server")) as server, requests.Session() as visitor:
        session, visitor.trust_env = server.add_user(), False
        visitor.post(server.url("/app/sign-in"), data={"name": "admin", "password": PASSWORD})
        cookies = [
            {"name": k, "value": v, "url": server.origin} for k, v in visitor.cookies.items()
        ]
        yield server, session, cookies


@pytest.fixture
def server(stage):
    return stage[0]


@pytest.fixture
def api(stage, page):
    """The page is on the home page of an empty history."""
    server, session, cookies = stage
    for short_url in session.get("short-urls").json()["items"]:
        session.delete(f"short-urls/{short_url['code']}")
    session.post("entries/bulk", json={"action": "purge", "filter": {"deleted": "all"}})
    page.context.add_cookies(cookies)
    page.goto(server.url())
    page.wait_for_selector("html[data-connected]")
    return session


@pytest.fixture
def library(api, page, site):
    titles = ["Modern C++", "東京の天気", *(f"Note {n}" for n in range(23))]
    items = [
        {"url": site.url(f"/{n}"), "title": title, "tags": ["notes"] * (n > 1), "fetch": False}
        for n, title in enumerate(titles)
    ]
    assert api.post("import", json=items).json()["imported"] == 25
    expect(page.locator("#history-list")).to_contain_text("25 entries")


def titles(page):
    return expect(page.locator("#history .row-title"))


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name, exact=True).click()


def test_search_and_filters_work_as_one_types_and_live_in_the_address(page, library):
    page.locator("#q").press_sequentially("c++")
    titles(page).to_have_text(["Modern C++"])
    expect(page.locator("#q")).to_be_focused()
    page.fill("#q", "東京")
    titles(page).to_have_text(["東京の天気"])
    page.fill("#q", "note 2")
    page.get_by_text("Filter", exact=True).click()
    page.select_option("[name=status]", "failed")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(page).to_have_url(re.compile(r"\?q=note\+2&status=failed$"))
    page.reload()
    expect(page.locator("[name=status]")).to_have_value("failed")
    page.get_by_text("clear the search and filters").click()
    page.locator("#history .tag").first.click()
    expect(page.locator("#history-list")).to_contain_text("23 entries")
    page.go_back()
    expect(page.locator("#history-list")).to_contain_text("25 entries")


def test_a_late_answer_does_not_undo_a_newer_filter(page, library):
    held = []
    page.route(re.compile(r"\?q=note$"), lambda route: held.append(route))
    page.get_by_text("Filter", exact=True).click()
    with page.expect_request(re.compile(r"\?q=note$")):
        page.fill("#q", "note")
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # The next request waits for its timer, so the late answer is first.
    page.select_option("[name=status]", "failed")
    with page.expect_request_finished(lambda request: request.url.endswith("?q=note")):
        held[0].continue_()
    page.clock.resume()
    expect(page).to_have_url(re.compile(r"\?q=note&status=failed$"))


def test_all_that_match_can_be_deleted_brought_back_and_purged(page, library):
    def on_all_matches(action):
        page.check("#pick-all")
        expect(page.locator("#picked")).to_have_text("23 selected")
        page.locator("#bulk").get_by_text(action, exact=True).click()

    expect(page.locator(".bulk-bar")).to_be_hidden()
    page.fill("#q", "notes")
    expect(page.locator("#history-list")).to_contain_text("23 entries")
    page.get_by_text("Select", exact=True).click()
    on_all_matches("Delete")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    press(page, "Undo")
    expect(page.locator("#picked")).to_have_text("None selected")
    on_all_matches("Delete")
    page.get_by_role("link", name="23 deleted").click()
    on_all_matches("Purge")
    press(page, "Purge for good")
    expect(page.get_by_text("Nothing is deleted")).to_be_visible()
    page.get_by_text("Back to the history").click()
    titles(page).to_have_count(2)


def test_ticked_entries_can_be_tagged_and_exported(page, api, library):
    page.get_by_text("Select", exact=True).click()
    page.locator(".pick").nth(0).click()
    page.locator(".pick").nth(2).click(modifiers=["Shift"])
    page.locator("#bulk").get_by_text("Export").click()
    with page.expect_download() as download:
        press(page, "JSON")
    assert len(json.loads(download.value.path().read_text())["items"]) == 3
    page.locator("#bulk").get_by_text("Tag", exact=True).click()
    page.fill("#bulk-tags", "picked")
    page.press("#bulk-tags", "Enter")
    expect(page.locator("#history .tag", has_text="picked")).to_have_count(3)


def test_an_entry_can_be_tagged_deleted_and_restored_on_its_own_page(page, api, site, server):
    entry = api.post("entries?wait=20", json={"url": site.article()}).json()
    page.goto(server.url(f"/app/entries/{entry['id']}/timeline"))
    press(page, "Refresh")
    expect(page.locator("#timeline")).to_contain_text("The preview did not change.")
    page.get_by_text("Edit", exact=True).click()
    page.fill("#tags", "garden, summer")
    page.get_by_label("Your note").fill("For the balcony")
    press(page, "Save")
    expect(page.locator("#card .card-own")).to_have_text("Your note For the balcony")
    expect(page.locator("#card .tag")).to_have_text(["garden", "summer"])
    page.get_by_label("More actions").click()
    press(page, "Delete")
    expect(page.locator("#timeline")).to_contain_text("Deleted")
    press(page, "Undo")
    expect(page.locator("#timeline")).not_to_contain_text("Deleted")


def test_pasting_many_urls_shows_their_progress(page, api, site):
    gate = threading.Event()
    site["/slow"] = Reply(html("Slow"), gate=gate)
    pasted = "\n".join([site.article("/one"), site.article("/two"), site.url("/slow")])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", pasted)
    page.press("#url", "ControlOrMeta+v")
    press(page, "Inspect 3")
    expect(page.locator("#batch progress")).to_have_attribute("value", "2")
    gate.set()
    expect(page.locator("#batch")).to_contain_text("Fetched 3 of 3 URLs")
    expect(page.locator("input#url")).to_have_value("")


def test_a_file_is_tried_imported_previewed_and_exported(page, api, site, server):
    content = f"Keyword;URL\nbrowser;{site.article()}\nbad;nonsense\n".encode()
    page.goto(server.url("/app/import"))
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    press(page, "Dry run")
    expect(page.locator("#report")).to_contain_text("nothing has changed")
    expect(page.locator(".import-errors td").first).to_have_text("3")
    assert api.get("entries").json()["total"] == 0
    press(page, "Import 1 row")
    expect(page.locator("#report")).to_contain_text("Imported 1 row")
    assert not site.requests
    page.get_by_text("See the history").click()
    titles(page).to_have_text(["Growing tomatoes"])
    page.locator(".history-foot").get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert server.url("/browser") in download.value.path().read_text()


def test_the_history_works_without_script(browser, stage, library, server):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.context.add_cookies(stage[2])
    page.goto(server.url())
    page.fill("#q", "c++")
    page.press("#q", "Enter")
    titles(page).to_have_text(["Modern C++"])
    page.get_by_text("Select", exact=True).click()
    page.check(".pick")
    press(page, "Delete", "#bulk")
    expect(page.get_by_text("Deleted 1 entry.")).to_be_visible()
    page.context.close()


@pytest.mark.parametrize("action", ["Inspect", "Shorten"])
def test_a_bookmarklet_works_under_a_strict_content_policy(page, api, site, server, action):
    page.goto(server.url("/app/bookmarklets"))
    script = page.get_by_role("link", name=f"{action} this page").get_attribute("href")
    policy = {"Content-Security-Policy": "default-src 'none'"}
    site["/strict"] = Reply(html("A strict page"), headers=policy)
    address = site.url("/strict?a=1&b=%20#part")
    page.goto(address)
    with page.context.expect_page() as opened:
        page.evaluate(script.removeprefix("javascript:"))
    window = opened.value
    expect(window.get_by_role("button", name=action)).to_be_focused()
    assert api.get("entries").json()["total"] == 0
    window.keyboard.press("Enter")
    expect(window.locator("#card h2")).to_have_text("A strict page")
    assert api.get("entries").json()["items"][0]["url"] == address
    if action == "Shorten":
        [made] = api.get("short-urls").json()["items"]
        expect(window.locator("#made strong")).to_have_text(made["short_url"])


def test_the_app_is_installable_and_takes_a_shared_url(page, api, site, server):
    devtools = page.context.new_cdp_session(page)
    manifest = devtools.send("Page.getAppManifest")
    assert manifest["errors"] == []
    faults = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {fault["errorId"] for fault in faults} <= {"in-incognito"}
    target = json.loads(manifest["data"])["share_target"]
    page.goto(server.url(f"{target['action']}?{target['params']['text']}=Look: {site.article()}!"))
    press(page, "Inspect")
    expect(page.locator("#card h2")).to_have_text("Growing tomatoes")


def test_saving_an_entry_keeps_what_was_changed_elsewhere(page, api, site, server):
    path = f"entries/{api.post('entries?wait=20', json={'url': site.article()}).json()['id']}"
    page.goto(server.url(f"/app/{path}"))
    page.wait_for_selector("html[data-connected]")
    for number in "12":
        page.get_by_text("Edit", exact=True).click()
        page.fill("#tags", f"here{number}")
        api.patch(path, json={"title": f"Title {number}", "description": f"Note {number}"})
        expect(page.locator("#card .card-own")).to_contain_text(f"Note {number}")
        press(page, "Save")
        expect(page.locator("#card .tag")).to_have_text([f"here{number}"])
        entry = api.get(path).json()
        assert (entry["title"], entry["description"]) == (f"Title {number}", f"Note {number}")
