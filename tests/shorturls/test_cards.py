"""What crawlers are shown for a short URL, and how its owner changes that."""

import base64
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

import db
import parsing
from admin.queries import dashboard
from entries import service as entry_service
from models import DAY
from shorturls import cards, crawlers
from shorturls.queries import short_urls
from tests.support.clicks import BROWSER, PERSON
from tests.support.site import Reply, html, picture

CRAWLER = {"User-Agent": "facebookexternalhit/1.1"}
ADDRESS = "/api/v1/short-urls/promo"


@pytest.fixture(autouse=True)
def empty_page_cache():
    """Each test's database gives out the same ids."""
    crawlers._pages.clear()


@pytest.fixture
def shorten(web, run_jobs):
    def make(url, **options):
        made = web.post("/api/v1/short-urls", json={"url": url, "code": "promo", **options})
        assert made.status_code in (200, 202), made.json
        run_jobs()
        return web.get(ADDRESS).json

    return make


@pytest.fixture
def crawl(app):
    return lambda path="/promo": app.test_client().get(path, headers=CRAWLER)


@pytest.fixture
def refresh(web, run_jobs):
    def again(short_url):
        web.post(f"/api/v1/entries/{short_url['entry_id']}/refresh", json={"check": 0})
        run_jobs()

    return again


def tags(response):
    assert response.status_code == 200
    meta = parsing.parse(response.text.encode(), "http://localhost/").meta
    return {name: values[0] for name, values in meta.items()}


def colour_at(crawl, address):
    image = Image.open(io.BytesIO(crawl(address).data))
    assert (image.format, image.size) == ("JPEG", (1200, 630))
    return tuple(round(value / 128) for value in image.getpixel((600, 300)))


TEAL, RED = (0, 1, 1), (2, 0, 0)


@pytest.mark.parametrize(
    ("user_agent", "known"),
    [
        ("WhatsApp/2.23.20.0 A", True),
        ("TelegramBot (like TwitterBot)", True),
        ("Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", True),
        ("http.rb/5.1.1 (Mastodon/4.2.0; +https://social.example/)", True),
        ("Mozilla/5.0 (compatible; Bluesky Cardyb/1.1)", True),
        ("Mozilla/5.0 (compatible; Googlebot/2.1)", True),
        ("Pinterest/0.2 (+https://www.pinterest.com/)", True),
        (f"{BROWSER} (compatible; SnapURLPreview/1.0)", True),
        ("Synapse (bot; +https://github.com/matrix-org/synapse)", True),
        ("facebookexternalhit/1.1;line-poker/1.0", True),
        ("Viber", True),
        ("GoogleMessages/20.2", True),
        ("Mozilla/5.0 (compatible; ZulipURLPreview/9.0; +https://zulip.com)", True),
        ("Mozilla/5.0 (compatible; SummalyBot/5.1.0)", True),
        ("Pleroma 2.6.0; https://social.example <admin@social.example>; Bot", True),
        *((f"{BROWSER} {app}", False) for app in ("Viber/22.1", "Line/14.1", "[Pinterest/iOS]")),
        *((f"{BROWSER} {app}", False) for app in ("[LinkedInApp]", "Twitter", "Slack/4.3", "FBAN")),
        ("curl/8.5.0", False),
    ],
)
def test_only_exact_tokens_make_a_crawler(user_agent, known):
    assert crawlers.known(user_agent) is known


def test_a_crawler_gets_the_card_and_a_person_the_redirect(app, site, shorten, crawl):
    shorten(site.article())
    served = crawl("/promo?utm_source=a&b")
    found = tags(served)
    assert (found["og:title"], found["og:url"]) == ("Growing tomatoes", "http://localhost/promo")
    assert colour_at(crawl, found["og:image"]) == TEAL
    assert f'href="{site.url("/article")}?utm_source=a&amp;b"' in served.text
    assert "no-store" in served.headers["Cache-Control"]
    assert served.headers["Content-Security-Policy"].startswith("sandbox")
    assert "utm_source" not in crawl().text
    assert app.test_client().get("/promo", headers=PERSON).status_code == 302


def test_hits_on_a_ready_card_cause_no_fetch(site, shorten, crawl, run_jobs):
    shorten(site.article())
    before = len(site.requests)
    assert {crawl().status_code for _ in range(1000)} == {200}
    run_jobs()
    assert len(site.requests) == before


@pytest.mark.parametrize(("fallback", "status"), [("redirect", 302), ("404", 404)])
@pytest.mark.parametrize("reply", [Reply(status=404), html("No image")], ids=["failed", "bare"])
def test_without_a_card_the_fallback_decides_and_one_attempt_is_queued(
    site, shorten, crawl, run_jobs, configure, fallback, status, reply
):
    configure(crawler_fallback=fallback)
    site["/"] = reply
    shorten(site.url())
    for _ in range(3):
        assert crawl().status_code == status
        run_jobs()
    assert site.hits("/") == 2


def test_a_card_appears_once_the_cool_down_has_passed(site, shorten, crawl, run_jobs):
    shorten(site.url("/article"))
    crawl(), run_jobs()
    site.article()
    db.run("UPDATE submissions SET at = at - ?", [cards.FIRST_COOL_DOWN])
    crawl(), run_jobs()
    assert tags(crawl())["og:title"] == "Growing tomatoes"


@pytest.mark.parametrize(
    ("options", "search", "social"),
    [
        ({}, True, True),
        ({"card": {"title": "Mine"}}, True, False),
        ({"card": {"title": "Mine"}, "max_clicks": 5}, False, False),
        ({"card": {"title": "Mine"}, "fetch": False}, False, False),
    ],
)
def test_search_engines_get_a_canonical_link_unless_it_is_secret(
    app, site, shorten, crawl, options, search, social
):
    link = f'<link rel="canonical" href="{shorten(site.article(), **options)["url"]}">'
    searched = app.test_client().get("/promo", headers={"User-Agent": "Googlebot/2.1"})
    assert (link in searched.text, link in crawl().text) == (search, social)


@pytest.mark.parametrize(("age", "title"), [(540, "Growing tomatoes"), (60 * DAY, "Growing beans")])
def test_a_new_short_url_reuses_a_card_for_ten_minutes(
    web, owner, site, shorten, crawl, run_jobs, age, title
):
    entry_service.submit(owner, site.article(), check=0)
    run_jobs()
    db.run("UPDATE snapshots SET fetched_at = fetched_at - ?", [age])
    shorten(site.article(title="Growing beans"))
    assert tags(crawl())["og:title"] == title
    shown = parsing.parse(web.get("/app/short-urls/1").data, "http://localhost/").tree("#card-age")
    assert "The page was fetched" in shown.text()
    site.article(title="Growing peas")
    web.post(shown("form").attr("action"))
    run_jobs()
    assert tags(crawl())["og:title"] == "Growing peas"


def test_saving_the_pages_own_words_makes_a_card(web, site, shorten, crawl):
    site["/"] = html("No image")
    shorten(site.url())
    assert crawl().status_code == 302
    web.post("/app/short-urls/1/card", data={"title": "", "description": "", "image": ""})
    assert tags(crawl())["og:title"] == "No image"


def test_the_editor_saves_the_pages_own_words_untouched(server, api, site, page):
    site["/"] = html("No image")
    made = api.post("short-urls?wait=25", json={"url": site.url()}).json()
    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))
    page.click("#card-title")
    page.click("#save-card")
    expect(page.locator("#card-editor .badge")).to_have_text("Edited")
    served = requests.get(made["short_url"], headers=CRAWLER, allow_redirects=False)
    assert tags(served)["og:title"] == "No image"


def test_an_app_gives_crawlers_the_card_that_its_script_sets(api, site):
    site.article()
    generic = (
        '<meta property=og:title content="The site"><meta property=og:image content=/cover.png>'
    )
    later = '<div id="root"></div><script>setTimeout(() => {%s}, 200)</script>'
    site["/a"] = html(head=generic, body=later % 'document.querySelector("meta").content = "Own"')
    site["/b"] = html("App", body=later % 'document.title = "Words only"')
    for path, title, kind in [
        ("/a", "Own", "summary_large_image"),
        ("/b", "Words only", "summary"),
    ]:
        made = api.post("short-urls?wait=25", json={"url": site.url(path)}).json()
        found = tags(requests.get(made["short_url"], headers=CRAWLER, allow_redirects=False))
        assert (found["og:title"], found["twitter:card"]) == (title, kind)


def test_a_refresh_reaches_the_crawlers_page(site, shorten, crawl, refresh):
    short_url = shorten(site.article())
    crawl()
    site.article(title="Growing beans")
    refresh(short_url)
    assert tags(crawl())["og:title"] == "Growing beans"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (Reply("<title>Just a moment...</title>"), 200),
        (Reply("<title>Just a moment...</title>", 403), 200),
        (Reply("<title>Before you continue</title><button>Accept all</button>"), 200),
        (Reply("<p>Sign in to continue</p><input type=password>"), 302),
        (Reply("<title>Page not found</title>"), 302),
        (Reply("<title>Welcome to nginx!</title>"), 302),
    ],
)
def test_a_stand_in_withdraws_a_card_unless_the_page_is_still_behind_it(
    site, shorten, crawl, refresh, reply, answer
):
    short_url = shorten(site.article())
    crawl()
    site["/article"] = reply
    refresh(short_url)
    assert crawl().status_code == answer
    assert answer == 302 or tags(crawl())["og:title"] == "Growing tomatoes"


@pytest.mark.parametrize(("status", "answer"), [(404, 302), (403, 302), (400, 200)])
def test_a_card_is_withdrawn_when_its_page_is_gone_or_closed(
    site, shorten, crawl, refresh, run_jobs, status, answer
):
    short_url = shorten(site.article())
    crawl()
    for later in (status, 400):
        site["/article"] = Reply(status=later)
        refresh(short_url)
        assert crawl().status_code == answer
    site.article()
    refresh(short_url)
    assert crawl().status_code == 200


@pytest.mark.parametrize("taker_has_it", [False, True])
@pytest.mark.parametrize(("status", "answer"), [(403, 302), (400, 200)])
def test_handing_a_short_url_over_does_not_bring_a_withdrawn_card_back(
    owner, stranger, site, shorten, crawl, refresh, run_jobs, status, answer, taker_has_it
):
    short_url = shorten(site.article())
    if taker_has_it:
        entry_service.submit(stranger, short_url["url"], check=0)
        run_jobs()
    for later in (status, 400):
        site["/article"] = Reply(status=later)
        refresh(short_url)
    short_urls.hand_over(owner.id, stranger.id)
    assert crawl().status_code == answer
    run_jobs()
    assert crawl().status_code == answer


def test_fetches_from_before_a_hand_over_stay_on_the_old_owners_dashboard(
    owner, stranger, site, shorten, refresh
):
    short_url = shorten(site.article())
    site["/article"] = Reply(status=403)
    refresh(short_url)
    short_urls.hand_over(owner.id, stranger.id)
    today = (time.time() // DAY) * DAY
    around = [today - DAY, today + 2 * DAY]
    assert [dashboard.fetches(it.id, around)[0].failed for it in (owner, stranger)] == [1, 0]


@pytest.mark.parametrize("change", [{"disabled": True}, {"expires_at": "2001-01-01T00:00:00Z"}])
def test_a_code_that_is_not_live_shows_nothing(web, site, shorten, crawl, change):
    shorten(site.article())
    crawl()
    assert web.patch(ADDRESS, json=change).status_code == 200
    assert crawl().status_code == 410
    assert "tomatoes" not in crawl().text


def test_a_click_limit_shows_only_the_owners_card(web, site, shorten, crawl):
    shorten(site.article())
    crawl()
    web.patch(ADDRESS, json={"max_clicks": 1})
    unedited = crawl()
    web.patch(ADDRESS, json={"card": {"title": "For you"}})
    assert tags(crawl())["og:title"] == "For you"
    for served in (unedited, crawl()):
        assert "Location" not in served.headers
        assert 'method="post"' in served.text
        assert not any(word in served.text for word in ("tomatoes", "Water", "127.0.0.1", ".jpg"))


def test_edits_lie_over_the_page_and_stay_text(web, site, shorten, crawl):
    title = '"><script>x()</script><!--onward-->'
    shorten(site.article(), card={"title": title})
    found = tags(crawl())
    assert (found["og:title"], found["og:description"][:5]) == (title, "Water")
    assert "<script" not in crawl().text
    card = web.patch(ADDRESS, json={"card": {"description": "Mine"}}).json["card"]
    assert (card["title"], card["description"]) == (title, "Mine")
    web.patch(ADDRESS, json={"card": {"title": None}})
    assert tags(crawl())["og:title"] == "Growing tomatoes"


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_an_image_may_be_uploaded_fetched_or_chosen(web, site, shorten, crawl, format):
    url = site.article()
    site["/cover.png"] = picture(format=format)
    short_url = shorten(url)
    site["/red.png"] = red = picture((400, 400), "red", format)
    uploaded = web.put(f"{ADDRESS}/card/image", data=red.body).json["image"]
    assert colour_at(crawl, uploaded) == RED
    assert tags(crawl())["og:image"] == uploaded
    copy = web.get(f"/api/v1/entries/{short_url['entry_id']}").json["preview"]["images"][0]["url"]
    inline = "data:image/png;base64," + base64.b64encode(red.body).decode()
    for given, colour in [(copy, TEAL), (site.url("/red.png"), RED), (None, TEAL), (inline, RED)]:
        web.patch(ADDRESS, json={"card": {"image": given}})
        assert colour_at(crawl, tags(crawl())["og:image"]) == colour


def test_a_phones_photo_in_webp_is_taken(web, site, shorten, crawl):
    shorten(site.article())
    photo = picture((4032, 3024), "red", "WEBP").body
    assert colour_at(crawl, web.put(f"{ADDRESS}/card/image", data=photo).json["image"]) == RED


def test_an_upload_goes_when_its_short_url_does(web, site, shorten, crawl):
    pages_own = shorten(site.article())["card"]["image"]
    uploaded = web.put(f"{ADDRESS}/card/image", data=picture(colour="red").body).json["image"]
    assert crawl(uploaded).status_code == 200
    web.delete(ADDRESS)
    assert (crawl(uploaded).status_code, crawl(pages_own).status_code) == (404, 200)


@pytest.mark.parametrize(
    ("card", "code"),
    [
        ({"title": "x" * 201}, "text_too_long"),
        ({"title": "New", "image": "data:image/png;base64,AAAA"}, "image_unusable"),
        ({"title": "\0"}, "invalid_input"),
        ({"image": "data:oops"}, "image_unusable"),
        ({"image": "file:///picture.png"}, "url_scheme"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(web, site, shorten, card, code):
    before = shorten(site.article())
    assert web.patch(ADDRESS, json={"card": card, "disabled": True}).json["code"] == code
    assert web.get(ADDRESS).json == before


def test_a_stranger_cannot_see_or_edit_a_card(client_of, stranger, site, shorten):
    shorten(site.article())
    other, form = client_of(stranger), "/app/short-urls/1/card"
    tried = [other.get(form), other.post(form), other.post(f"{form}/reset")]
    tried.append(other.put(f"{ADDRESS}/card/image", data=picture().body))
    assert {response.status_code for response in tried} == {404}


def test_a_crawler_waits_for_the_running_fetch_but_not_for_ever(server, api, site):
    url, gate = site.article(), threading.Event()
    site["/article"] = Reply(site.routes["/article"], gate=gate)
    made = api.post("short-urls", json={"url": url})
    assert made.status_code == 202

    def visit():
        return requests.get(made.json()["short_url"], headers=CRAWLER, allow_redirects=False)

    with ThreadPoolExecutor(2) as pool:
        early = pool.submit(visit)
        time.sleep(crawlers.WAIT * 0.75)
        late = pool.submit(visit)
        assert early.result().status_code == 302
        gate.set()
        assert tags(late.result())["og:title"] == "Growing tomatoes"
    assert api.post("short-urls", json={"url": url}).status_code == 200


def test_a_rendered_page_is_shown_inert_and_its_card_edited_live(server, api, site, page):
    site["/"] = html(
        body='<img src="/none" onerror="fetch(\'/ran\')"><script>fetch("/ran");'
        'document.body.append("Built by script");'
        "document.head.innerHTML += '<meta property=og:image content=/cover.png>'</script>"
    )
    site.article()
    made = api.post("short-urls?wait=25", json={"url": site.url()}).json()
    before = len(site.requests)
    crawler = page.context.browser.new_page(user_agent=CRAWLER["User-Agent"])
    crawler.goto(made["short_url"], wait_until="networkidle")
    assert "Built by script" in crawler.inner_text("main")
    assert len(site.requests) == before

    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))
    page.fill("#card-title", "My own title")
    red = {"name": "red.png", "mimeType": "image/png", "buffer": picture(colour="red").body}
    page.set_input_files("#card-editor [type=file]", red)
    expect(page.locator("#unfurled-title")).to_have_text("My own title")
    assert page.get_attribute("#unfurled-image", "src").startswith("blob:")
    page.click("#save-card")
    expect(page.locator("#card-editor .badge")).to_have_text("Edited")
    card = api.get(f"short-urls/{made['code']}").json()["card"]
    assert card["title"] == "My own title"
    expect(page.locator("#unfurled-image")).to_have_js_property("src", card["image"])
    page.click("text=Remove my changes")
    expect(page.locator("#unfurled-title")).to_have_text("A page")
