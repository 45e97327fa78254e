"""Each flow of accounts and plans, in a real browser against the real server."""

import re

import pytest
import requests
from playwright.sync_api import expect

from tests.support.server import PASSWORD, Api
from tests.support.site import html


@pytest.fixture
def other(browser):
    """A second person's browser."""
    context = browser.new_context()
    yield context.new_page()
    context.close()


def join(page, link, name, email=""):
    page.goto(link)
    page.fill("[name=name]", name)
    page.fill("[name=email]", email)
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.wait_for_selector("html[data-connected]")


def set_up(page, server):
    join(page, re.search(r"http\S+/app/setup/\S+", server.log)[0], "admin")


def press(page, name):
    page.locator("button, summary").get_by_text(name, exact=True).click()


def toasts(page):
    return expect(page.locator("#toasts"))


def test_a_person_registers_manages_keys_and_their_password_and_leaves(start_server, page, other):
    server = start_server(signup="open")
    page.goto(server.url("/"))
    join(page, server.url(page.get_attribute("main a[href*=register]", "href")), "ada")
    page.goto(server.url("/app/account"))

    page.fill("#profile [name=email]", "ada@example.com")
    press(page, "Save the profile")
    toasts(page).to_contain_text("profile is saved")
    other.goto(server.url("/app/sign-in"))
    other.fill("[name=name]", "ada@example.com")
    other.fill("[name=password]", PASSWORD)
    other.press("[name=password]", "Enter")
    other.wait_for_selector("html[data-connected]")

    page.select_option("[name=scope]", "previews")
    press(page, "Create a key")
    api = Api(server.origin, page.inner_text("#new-key"))
    assert api.post("preview?url=example.com", data=html("Hi")).json()["title"] == "Hi"
    assert api.get("entries").status_code == 403
    press(page, "Revoke")
    press(page, "Revoke the key")
    toasts(page).to_contain_text("revoked")
    expect(page.locator("#new-key")).to_have_count(0)
    assert api.post("preview?url=example.com").status_code == 401

    page.fill("#password [name=password]", PASSWORD)
    page.fill("[name=new_password]", "another password")
    press(page, "Change the password")
    toasts(page).to_contain_text("other devices are signed out")
    expect(page.locator("[name=new_password]")).to_have_value("")
    expect(other.locator("h1")).to_have_text("Sign in")  # Its open page notices by itself.

    press(page, "Delete the account")
    page.fill("#leave [name=password]", "another password")
    press(page, "Delete for good")
    expect(page.locator("h1")).to_have_text("Sign in")
    expect(page.get_by_label("Account and tools")).to_have_count(0)
    toasts(page).to_contain_text("account is deleted")


def test_an_admin_invites_limits_resets_and_sees_off_a_colleague(start_server, page, other, site):
    server = start_server(plans='{"trial": {"entries": 5}}')
    site.routes["/"] = html("Handbook")
    set_up(page, server)
    page.goto(server.url("/app/admin"))
    page.select_option("#invite [name=plan]", "trial")
    press(page, "Make a link")
    join(other, page.inner_text("#invitation-link"), "ada")
    api = Api(server.origin, server.run("key", "add", "ada").stdout.strip())
    api.post("short-urls", json={"url": site.url("/"), "code": "book"}).raise_for_status()

    page.fill("#people-search", "ad")
    page.get_by_role("link", name="ada", exact=True).click()
    page.fill("#rights [name=entries]", "1")
    press(page, "Save")
    expect(page.locator("#usage-entries")).to_contain_text("1 of 1")
    other.fill("#url", site.url("/second"))
    other.press("#url", "Enter")
    expect(other.locator("body")).to_contain_text("you have used 1")

    press(page, "Reset the password")
    other.goto(page.inner_text("#reset-link"))
    other.fill("[name=password]", "another password")
    press(other, "Save and sign in")
    other.wait_for_selector("html[data-connected]")

    page.fill("[name=to]", "admin")
    press(page, "Hand them over")
    press(page, "Hand over to admin")
    toasts(page).to_contain_text("Handed over 1 short URL")
    press(page, "Disable")
    press(page, "Disable the account")
    other.wait_for_selector("html:not([data-connected])")
    toasts(page).to_contain_text("ada is disabled")
    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.locator("#people h2")).to_have_text("1 account")
    assert requests.get(server.url("/book"), allow_redirects=False, timeout=60).status_code == 302

    page.goto(server.url("/app/admin/short-urls"))
    page.get_by_role("button", name="Disable /book").click()
    expect(page.locator("#all-short-urls .badge")).to_contain_text("Disabled")
    assert requests.get(server.url("/book"), allow_redirects=False, timeout=60).status_code == 410


def test_a_guest_previews_and_audits_live_until_told_to_slow_down(start_server, page, site):
    server = start_server(guests="true", plans='{"guest": {"submissions_per_minute": 1}}')
    site.routes["/"] = html("For anyone", body="<h1>Hello</h1><a href=/>Home</a>")
    refused = []
    page.on("response", lambda answer: answer.status == 403 and refused.append(answer.url))
    page.goto(server.url("/"))
    page.fill("#url", site.url("/"))
    press(page, "Inspect")
    page.wait_for_selector("[data-status=ready]")
    expect(page.locator("main")).to_contain_text("HTML5")
    expect(page.locator("main")).not_to_contain_text(re.compile("Shorten|Monitors"))
    page.fill("#url", site.url("/again"))
    page.press("#url", "Enter")
    expect(page.locator("body")).to_contain_text("Try again in")
    assert not refused
