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


def test_another_page_that_is_merged_in_is_read_from_its_top(server, api, site, page):
    api.post("sites?wait=20", json={"url": site.article(), "render": "never"})
    server.sign_in(page)
    page.goto(server.url("/app/sites/1"))
    page.evaluate("Page.visit('/app/sites')")
    expect(page.locator("main")).to_be_focused()
