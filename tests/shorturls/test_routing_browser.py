"""The rule editor, the password and the QR code's style, in a browser."""

from playwright.sync_api import expect

from tests.support.site import html, picture


def test_an_owner_routes_protects_and_styles_a_short_url(page, server, api, site):
    for path in ("/web", "/ios", "/android", "/de"):
        site[path] = html(path)
    api.post("short-urls", json={"url": site.url("/old"), "code": "get"})
    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))

    def stored():
        found = api.get("short-urls/get").json()
        return [each["url"].rpartition("/")[2] for each in (*found["rules"], found)]

    expect(page.get_by_label("iPhone and iPad")).to_be_hidden()
    page.get_by_text("Send some visitors elsewhere").click()
    for label, path in {"iPhone and": "/ios", "Android": "/android", "Everyone": "/web"}.items():
        page.locator("#phones").get_by_label(label).fill(site.url(path))
    page.get_by_role("button", name="Save targets").click()
    expect(page.locator("#routing > summary")).to_contain_text("2 rules")
    assert stored() == ["ios", "android", "web"]

    page.get_by_text("Rules by system").click()
    new = page.get_by_role("group", name="New rule")
    new.get_by_label("Countries").fill("de, UK")
    new.get_by_label("Share").fill("30")
    new.get_by_label("Goes to").fill(site.url("/de"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("Rule 3: Country: “UK”")).to_be_visible()
    new.get_by_label("Countries").fill("de, at")
    page.keyboard.press("Enter")
    expect(page.locator("#routing > summary")).to_contain_text("3 rules")
    expect(new.get_by_label("Goes to")).to_have_value("")
    page.get_by_label("Move up rule 3").click()
    second = page.get_by_role("group", name="Rule 2")
    expect(second.get_by_label("Countries")).to_have_value("DE, AT")
    expect(second.get_by_label("System")).to_have_value("")
    assert stored() == ["ios", "de", "android", "web"]

    trial = page.locator("#try-visitor")
    trial.get_by_label("System").select_option("android")
    trial.get_by_label("Country").fill("at")
    trial.get_by_role("button", name="Try").click()
    expect(page.locator("#tried p")).to_contain_text(["30% go to", "70% go to"])
    page.get_by_label("Remove rule 1").click()
    expect(page.locator("#routing > summary")).to_contain_text("2 rules")
    assert stored() == ["de", "android", "web"]

    page.get_by_text("QR code's colours and logo").click()
    page.locator("[name=qr_color]").fill("#003366")
    logo = {"name": "logo.png", "mimeType": "image/png", "buffer": picture((200, 200)).body}
    page.locator("#style-qr [type=file]").set_input_files(logo)
    page.get_by_role("button", name="Save QR code").click()
    expect(page.get_by_label("Remove the logo")).to_be_visible()
    page.locator("#password > summary").click()
    page.get_by_label("Password for visitors").fill("sesame")
    page.get_by_role("button", name="Set password").click()
    expect(page.get_by_role("button", name="Remove password")).to_be_visible()
    page.goto(server.url("/GET"))
    for password in ("wrong", "sesame"):
        expect(page.get_by_role("heading")).to_contain_text(
            "not right" if password == "sesame" else "needs a password"
        )
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
    page.wait_for_url(site.url("/web"))
