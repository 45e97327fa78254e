"""The pages of short URLs, with and without a browser."""

import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from shorturls import service as short_url_service
from shorturls.queries import short_urls
from web.schemas import iso

TARGET = "http://127.0.0.1:9/page"


def test_a_refused_form_says_why_and_keeps_what_was_typed(web):
    page = web.post("/app/short-urls", data={"url": TARGET, "code": "a?b", "max_clicks": "3"})
    assert page.status_code == 422
    assert all(part in page.text for part in ("not URL-safe", f'"{TARGET}"', 'value="3"'))


@pytest.mark.parametrize(
    "bad",
    [
        {"expires_at": "soon"},
        {"expires_at": "2020-01-01T00:00"},
        {"max_clicks": "0"},
        {"max_clicks": "x"},
    ],
)
def test_a_form_with_a_bad_value_makes_nothing(web, bad):
    assert web.post("/app/short-urls", data={"url": TARGET, **bad}).status_code == 422
    assert short_urls.select("") == []


def test_an_expiry_is_typed_and_shown_in_the_viewers_zone(web):
    web.set_cookie("tz", "Asia/Shanghai")
    form = {"url": TARGET, "code": "sale", "expires_at": "2040-01-02T01:00"}
    page = web.post("/app/short-urls", data=form, follow_redirects=True)
    assert short_urls.by_code("sale").expires_at == datetime(2040, 1, 1, 17, tzinfo=UTC).timestamp()
    assert 'value="2040-01-02T01:00"' in page.text


def test_saving_the_settings_as_they_are_changes_nothing(web, owner):
    made = short_url_service.create(owner, TARGET, {"expires_at": 2_208_988_830.5})
    form = {"url": TARGET, "expires_at": "2040-01-01T00:00", "watch": ["false", "true"]}
    assert web.post(f"/app/short-urls/{made.id}", data=form).status_code == 303
    assert short_urls.by_id(made.id) == made


def test_a_newly_typed_past_expiry_is_refused_on_an_edit_but_taken_by_the_api(web, owner):
    made = short_url_service.create(owner, TARGET)
    path, form = f"/app/short-urls/{made.id}", {"url": TARGET, "expires_at": "2020-01-01T00:00"}
    refused = web.post(path, data=form)
    assert (refused.status_code, "Expiry: That time has passed" in refused.text) == (422, True)
    changed = web.patch(f"/api/v1/short-urls/{made.code}", json={"expires_at": form["expires_at"]})
    assert changed.json["state"] == "expired"
    assert web.post(path, data=form | {"max_clicks": "3"}).status_code == 303
    assert short_urls.by_id(made.id).max_clicks == 3


def test_checkboxes_switch_both_ways(web, owner):
    made = short_url_service.create(owner, TARGET)
    for form, expected in (
        ({"watch": "false", "fetch": ["true", "false"]}, (False, False)),
        ({"fetch": "true"}, (False, True)),
        ({"watch": ["false", "true"], "fetch": "true"}, (True, True)),
    ):
        web.post(f"/app/short-urls/{made.id}", data=form)
        saved = short_urls.by_id(made.id)
        assert (saved.watch, saved.fetch) == expected


def test_what_an_import_stored_can_be_saved_again(server, api, page):
    rows = (
        "url,code,max_clicks,expires_at,fallback_url\n"
        f"{TARGET},big,2147483647,1970-01-01T01:00:30Z,{TARGET}/2\n"
    )
    assert api.post("import", data=rows).json()["short_urls"] == 1
    before = api.get("short-urls/big").json()
    assert (before["max_clicks"], before["state"]) == (2147483647, "expired")
    assert api.patch("short-urls/big", json={"max_clicks": 2147483647}).json() == before
    page.context.add_cookies([{"name": "tz", "value": "America/New_York", "url": server.url("/")}])
    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))
    page.check("#settings [type=checkbox][name=fetch]")
    page.click("#settings button")
    expect(page.get_by_text("Saved", exact=True).last).to_be_visible()
    assert api.get("short-urls/big").json() == before | {"fetch": False}


def test_a_stored_address_that_would_now_be_refused_hinders_no_save(web, owner, configure):
    own = "https://go.example/abc"
    made = short_url_service.create(owner, own, {"fallback_url": own, "fetch": False})
    configure(base_url="https://go.example")
    same = {"url": own, "fallback_url": own, "max_clicks": 2}
    assert web.post(f"/app/short-urls/{made.id}", data=same).status_code == 303
    assert web.patch(f"/api/v1/short-urls/{made.code}", json=same).status_code == 200


@pytest.mark.parametrize("typed", ["sale", "http://localhost/sale", "localhost/sale"])
def test_a_short_url_is_found_by_its_code_or_its_whole_address(web, owner, typed):
    for code in ("sale", "other"):
        short_url_service.create(owner, TARGET, {"fetch": False}, code=code)
    listed = web.get("/app/short-urls", query_string={"q": typed}).text
    assert "Copy /sale" in listed and "Copy /other" not in listed


def test_an_address_that_others_cannot_open_says_so(web, owner, configure):
    path = f"/app/short-urls/{short_url_service.create(owner, TARGET, {'fetch': False}).id}"
    assert "works only on this machine" in web.get(path).text
    configure(base_url="https://go.example.com")
    assert "works only on this machine" not in web.get(path).text


def test_the_share_check_leads_to_a_card_to_mend_and_share(server, api, page, site):
    api.post("entries?wait=20", json={"url": site.article()})
    page.add_init_script("navigator.share = async ({ url }) => { window.shared = url }")
    server.add_session(page)
    page.goto(server.url("/app/entries/1/share"))
    page.get_by_role("button", name="Shorten and edit the card").click()
    expect(page.locator("#card-editor")).to_be_in_viewport()

    page.focus("#card-title")
    page.keyboard.press("End")
    page.keyboard.type(" well")
    page.get_by_role("link", name="Edit", exact=True).click()  # A jump must keep what is typed.
    page.press("#card-description", "ArrowLeft")
    page.click("#save-card")
    expect(page.locator("#card-editor .badge")).to_have_text("Edited")
    expect(page.locator("#card-title")).to_have_value("Growing tomatoes well")
    expect(page.locator("#card-description")).to_have_value("")  # It still follows the page.

    page.get_by_role("button", name="Share").click()
    [made] = api.get("short-urls").json()["items"]
    assert page.evaluate("window.shared") == made["short_url"]


def test_shortening_an_entry_and_looking_after_its_short_url(server, api, page, site):
    entry = api.post("entries?wait=20", json={"url": site.article()}).json()
    server.add_session(page)
    page.goto(server.url(f"/app/entries/{entry['id']}"))
    page.click("#shorten")
    page.click("#short-url")
    address = api.get("short-urls").json()["items"][0]["short_url"]
    expect(page.get_by_role("button", name="Copy").first).to_have_attribute("data-copy", address)

    page.fill("#settings [name=max_clicks]", "1")
    page.click("#settings button")
    expect(page.locator("#short-summary")).to_contain_text("0 of 1 click")

    visitor = page.context.new_page()  # A headless browser is taken for a bot.
    visitor.goto(address)
    visitor.get_by_role("button", name="Open the link").click()
    expect(visitor).to_have_url(site.url("/article"))
    assert visitor.goto(address).status == 410
    visitor.close()
    expect(page.locator("#short-summary")).to_contain_text("Used up")

    page.locator("#short-summary").get_by_text("Delete", exact=True).click()
    assert api.get("short-urls").json()["total"] == 1
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("No short URLs yet")).to_be_visible()

    for code in ("one", "two"):
        body = {"url": TARGET, "code": code, "fetch": False, "expires_at": iso(time.time() - 60)}
        api.post("short-urls", json=body)
    page.get_by_role("link", name="Expiring or expired").click()
    page.check("#choose-all")
    page.get_by_role("button", name="Extend").click()
    expect(page.get_by_text("Nothing is about to expire")).to_be_visible()
    assert [item["state"] for item in api.get("short-urls").json()["items"]] == ["live"] * 2


def test_every_csv_from_a_page_opens_as_utf_8_in_excel(web, owner):
    made = short_url_service.create(owner, TARGET, {"fetch": False})
    for path in ("export?format=csv", "stats/clicks.csv", f"entries/{made.entry_id}/links.csv"):
        assert web.get(f"/app/{path}").text.startswith("\ufeff")
    assert web.get("/api/v1/clicks?format=csv").text.startswith("at,")
