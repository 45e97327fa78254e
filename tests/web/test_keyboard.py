"""Where the focus is after an action, for someone who uses only a keyboard."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def entry_page(server, api, site, page):
    api.post("entries?wait=20", json={"url": site.article(), "render": "never"})
    server.sign_in(page)
    page.goto(server.url("/app/entries/1"))
    return page


def test_shortening_leads_to_copy_and_copying_keeps_the_focus(entry_page):
    page, copy = entry_page, entry_page.locator(".short-on-card [data-copy]")
    page.press("#shorten", "Enter")
    expect(copy).to_be_focused()
    page.evaluate("delete Navigator.prototype.clipboard")  # As on a plain-HTTP host.
    page.keyboard.press("Enter")
    expect(page.locator("#toasts")).to_contain_text("Copied")
    expect(copy).to_be_focused()


def test_a_menu_gives_the_focus_back_and_closes_when_it_is_left(entry_page):
    page, edit = entry_page, entry_page.locator("#card summary", has_text="Edit")
    edit.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("garden\n")
    expect(page.locator("#card .tag")).to_have_text("garden")
    expect(edit).to_be_focused()

    edit.press("Space")
    expect(page.locator("#tags")).to_be_visible()
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#tags")).to_be_hidden()


def test_the_next_row_takes_the_focus_of_a_deleted_one(server, api, site, page):
    for path in "/a", "/b", "/c":
        api.post("entries?wait=20", json={"url": site.url(path)})
    server.sign_in(page)
    page.press("#row-2 .row-action button", "Enter")
    expect(page.locator("#row-2")).to_have_count(0)
    expect(page.locator("#row-1 :focus")).to_have_count(1)
    page.wait_for_timeout(320)  # A quicker Enter counts as a double press.
    page.press(".toast button", "Enter")
    expect(page.locator("#row-2")).to_have_count(1)
    expect(page.locator("main")).to_be_focused()


def test_the_next_page_of_a_long_list_takes_the_focus_to_its_top(server, api, site, page):
    site["/"] = "<title>Links</title>" + "".join(f"<a href=/{n}>{n}</a>" for n in range(60))
    api.post("entries?wait=20", json={"url": site.url(), "render": "never", "check": 0})
    server.sign_in(page)
    page.goto(server.url("/app/entries/1"))
    page.press("[rel=next]", "Enter")
    expect(page.locator(".pager")).to_contain_text("26–50")
    expect(page.locator("#links tbody :focus")).to_be_in_viewport()


def test_an_empty_section_and_a_refused_address_are_ready_for_typing(server, api, page):
    server.sign_in(page)
    for section in "sites", "monitors", "short-urls":
        page.goto(server.url(f"/app/{section}"))
        expect(page.locator(".address-box input")).to_be_focused()
    api.post("short-urls", json={"url": "https://example.com/", "fetch": False})
    page.keyboard.type("no address\n")
    expect(page.locator("#shorten .notice")).to_be_visible()
    expect(page.locator(".address-box input")).to_be_focused()


def test_another_page_that_is_merged_in_is_read_from_its_top(server, api, site, page):
    api.post("sites?wait=20", json={"url": site.article(), "render": "never"})
    server.sign_in(page)
    page.goto(server.url("/app/sites/1"))
    page.evaluate("Page.visit('/app/sites')")
    expect(page.locator("main")).to_be_focused()
