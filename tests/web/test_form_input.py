"""What is typed into a form survives refusals, other forms and the end of a session."""

import pytest
from playwright.sync_api import expect

from models import Refusal
from tests.support.clicks import BROWSER
from tests.support.server import eventually
from tests.support.site import html, picture
from web import form_markup

SETTINGS = "/app/short-urls/1"
SAVE = "#settings > div > button"


@pytest.fixture
def short_url(api, site):
    return api.post("short-urls", json={"url": site.article(), "code": "mine"}).json()


@pytest.fixture(params=[True, False], ids=["script", "no script"])
def tab(request, browser, server, api):
    """A signed-in page, with or without script."""
    opened = (
        request.getfixturevalue("page")
        if request.param
        else browser.new_page(java_script_enabled=False)
    )
    server.add_session(opened)
    return opened


def test_a_refused_form_stays_filled_in_and_can_be_mended(tab, server, api, short_url):
    tab.goto(server.url(SETTINGS))
    tab.fill("#settings [name=max_clicks]", "7")
    tab.fill("#settings [name=fallback_url]", "ftp://example.com/<b>é")
    tab.click(SAVE)
    expect(tab.locator(".form-notice, .toast.bad")).to_contain_text("http")
    expect(tab.locator("#settings [name=fallback_url]")).to_have_value("ftp://example.com/<b>é")
    tab.fill("#settings [name=fallback_url]", "")
    tab.click(SAVE)
    eventually(lambda: api.get("short-urls/mine").json()["max_clicks"] == 7)


def test_a_limit_that_ends_a_live_link_asks_first(tab, server, api, short_url):
    for _ in range(2):
        api.request("GET", "../../mine", headers={"User-Agent": BROWSER}, allow_redirects=False)
    tab.goto(server.url(SETTINGS))
    tab.fill("#settings [name=max_clicks]", "1")
    tab.press("#settings [name=max_clicks]", "Enter")
    expect(tab.get_by_role("alert")).to_contain_text("has had 2 clicks")
    assert api.get("short-urls/mine").json()["max_clicks"] is None
    tab.get_by_role("button", name="Save and end it").click()
    eventually(lambda: api.get("short-urls/mine").json()["max_clicks"] == 1)


def test_input_outlives_the_session(tab, server, api, short_url):
    tab.goto(server.url(SETTINGS))
    tab.fill("#settings [name=max_clicks]", "7")
    cookies = tab.context.cookies()
    tab.context.clear_cookies()
    tab.click(SAVE)
    expect(tab.get_by_role("alert")).to_contain_text("You are signed out")
    tab.context.add_cookies(cookies)
    tab.wait_for_timeout(300)  # Or it is a double click.
    tab.locator(SAVE).or_(tab.get_by_role("button", name="Send it again")).click()
    eventually(lambda: api.get("short-urls/mine").json()["max_clicks"] == 7)


def test_a_stale_admin_form_gives_no_rights_back(tab, server, api, api_of):
    api_of(server, "second")
    tab.goto(server.url("/app/admin/users/2"))
    assert api.patch("users/2", json={"role": "member"}).ok
    tab.fill("#rights [name=entries]", "50")
    tab.click("#rights button")
    expect(tab.locator(".toast")).to_contain_text("saved")
    person = api.get("users/2").json()
    assert (person["role"], person["overrides"]) == ("member", {"entries": 50})


def test_handing_over_asks_first(tab, server, api, api_of, short_url):
    second = api_of(server, "second")
    tab.goto(server.url("/app/admin/users/1"))
    tab.fill("[name=to]", "second")
    tab.press("[name=to]", "Enter")
    expect(tab.get_by_role("alert")).to_contain_text("1 short URL")
    assert second.get("short-urls").json()["total"] == 0
    tab.click("[name=_confirmed]")
    eventually(lambda: second.get("short-urls").json()["total"] == 1)


def test_saving_one_form_keeps_the_input_of_another(page, server, api, short_url):
    server.add_session(page)
    page.goto(server.url(SETTINGS))
    page.fill("#card-title", "Typed")
    page.set_input_files("#card-editor [name=file]", upload((600, 315)))
    page.fill("#settings [name=max_clicks]", "7")
    page.click(SAVE)
    expect(page.locator(".toast")).to_have_text("Saved")
    page.fill("#settings [name=max_clicks]", "8")
    page.click("#save-card")
    expect(page.locator(".toast").last).to_have_text("The card is saved.")
    expect(page.locator("#settings [name=max_clicks]")).to_have_value("8")
    expect(page.locator("#card-editor [name=file]")).to_have_value("")
    card = api.get("short-urls/mine").json()["card"]
    assert card["title"] == "Typed" and card["image"]


def upload(size):
    return {"name": "a.png", "mimeType": "image/png", "buffer": picture(size).body}


def card_image(api):
    return api.get("short-urls/mine").json()["card"]["image"]


def test_the_second_of_two_card_uploads_is_told_of_the_first(tab, page, server, api, short_url):
    other = page.context.new_page()
    if tab is not page:
        server.add_session(other)
    for each, size in ((tab, (600, 315)), (other, (800, 420))):
        each.goto(server.url(SETTINGS))
        each.set_input_files("#card-editor [name=file]", upload(size))
    other.click("#save-card")
    expect(other.locator(".toast")).to_have_text("The card is saved.")
    theirs = card_image(api)
    tab.click("#save-card")
    expect(tab.get_by_role("alert")).to_contain_text("“Image” is another choice now")
    assert card_image(api) == theirs
    tab.set_input_files("#card-editor [name=file]", upload((600, 315)))
    tab.wait_for_timeout(300)  # Or it is a double click.
    tab.click("#save-card")
    eventually(lambda: card_image(api) != theirs)


def test_a_thumbnail_of_a_new_target_replaces_an_upload(page, server, api, site, short_url):
    site["/1.png"], site["/2.png"] = picture((900, 500)), picture((700, 400))
    images = "".join(f'<meta property="og:image" content="/{n}.png">' for n in (1, 2))
    site["/next"] = html("Next", images)
    server.add_session(page)
    page.goto(server.url(SETTINGS))
    page.set_input_files("#card-editor [name=file]", upload((600, 315)))
    page.click("#save-card")
    expect(page.locator(".toast")).to_have_text("The card is saved.")
    uploaded = card_image(api)
    page.fill("#settings [name=url]", site.url("/next"))
    page.click(SAVE)
    second = page.get_by_title("The page's image 2")
    wanted = second.locator("input").get_attribute("value")
    second.click()
    page.click("#save-card")
    eventually(lambda: card_image(api) != uploaded)
    assert wanted.removeprefix("/images/").removesuffix(".webp") in str(card_image(api))


def untouched(web, form_id):
    element = form_markup.parse(web.get(SETTINGS).text).get_element_by_id(form_id)
    form = form_markup.Form(element, SETTINGS)
    return {name: form.values(name) for name in form.controls}


@pytest.mark.parametrize("failure", [Refusal("busy", "Busy.", 503), RuntimeError()])
def test_nothing_is_saved_unchecked_if_the_forms_page_fails(app, web, site, monkeypatch, failure):
    def fail(**_):
        raise failure

    web.post("/api/v1/short-urls", json={"url": site.url("/old"), "code": "mine"})
    data = untouched(web, "settings") | {"max_clicks": "7"}
    web.patch("/api/v1/short-urls/mine", json={"url": site.url("/new")})
    with monkeypatch.context() as broken:
        broken.setitem(app.view_functions, "short_urls.detail", fail)
        answer = web.post(SETTINGS, data=data)
    assert answer.status_code == 503 and "Send it again" in answer.text
    assert web.post(SETTINGS, data=data, headers={"X-In-Place": "1"}).status_code == 303
    saved = web.get("/api/v1/short-urls/mine").json
    assert (saved["url"], saved["max_clicks"]) == (site.url("/new"), 7)


def test_a_stale_remove_button_takes_no_other_rule(web, site):
    def rules(*systems):
        return {
            "rules": [{"when": {"os": [name]}, "url": site.url(f"/{name}")} for name in systems]
        }

    web.post("/api/v1/short-urls", json={"url": site.url("/"), "code": "mine"} | rules("ios"))
    data = untouched(web, "rules") | {"remove": "1"}
    assert web.patch("/api/v1/short-urls/mine", json=rules("android", "ios")).status_code == 200
    assert web.post(f"{SETTINGS}/rules", data=data).status_code == 409
    assert len(web.get("/api/v1/short-urls/mine").json["rules"]) == 2


def test_ticks_and_pasted_text_survive_paging_and_tagging(page, server, api, site):
    rows = "\n".join(site.url(f"/{number}") for number in range(22))
    assert api.post("import", data=rows.encode()).ok
    server.sign_in(page)
    page.fill("#url", "half an addr")
    page.get_by_text("Select", exact=True).click()
    page.locator(".pick").first.check()
    page.click("[rel=next]")
    expect(page.locator(".pick")).to_have_count(2)
    page.locator(".pick").first.check()
    page.click("#bulk summary:has-text('Tag')")
    page.fill("#bulk-tags", "both")
    page.press("#bulk-tags", "Enter")
    expect(page.locator(".toast")).to_have_text("Tagged 2 entries.")
    expect(page.locator("#picked")).to_have_text("2 selected")
    page.fill("#q", "both")
    expect(page).to_have_url(server.url("/?q=both"))
    expect(page.locator("#url")).to_have_value("half an addr")


@pytest.mark.parametrize("tab", [False], indirect=True)
def test_ticks_survive_paging_without_script(tab, server, api, site):
    rows = "\n".join(site.url(f"/{number}") for number in range(22))
    assert api.post("import", data=rows.encode()).ok
    tab.goto(server.url("/"))
    tab.get_by_text("Select", exact=True).click()
    tab.locator(".pick").first.check()
    tab.get_by_role("button", name="Next").click()
    expect(tab.get_by_text("Also selected on other pages: 1")).to_be_visible()
    tab.locator(".pick").first.check()
    tab.get_by_role("button", name="Previous").click()
    expect(tab.locator(".pick").first).to_be_checked()
    tab.click("#bulk [value=delete]")
    expect(tab.locator(".toast")).to_contain_text("2 entries")
    expect(tab.locator(".pick:checked, .carried-ticks")).to_have_count(0)


def test_undo_stays_until_it_has_worked(page, server, api, site):
    api.post("entries", json={"url": site.article()})
    server.sign_in(page)
    page.hover("#row-1")
    page.click("#row-1 .row-action button")
    page.route("**/undo", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".toast.bad")).to_be_visible()
    page.wait_for_timeout(300)  # Or it is a double click.
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#row-1")).to_be_visible()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
