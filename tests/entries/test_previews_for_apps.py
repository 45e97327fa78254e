"""`GET preview` for chat apps: text first, the cache, players, languages and screenshots."""

import io
import json
import threading
from dataclasses import replace

import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

import db
import jobs
from accounts import plans
from tests.support.site import Reply, html, picture, redirect

PLAYER = "https://video.test/embed/1"


@pytest.fixture
def ask(web, run_jobs):
    """Ask for a preview, let its fetch run, and ask again."""

    def twice(url, client=web, headers=None, refresh=False, **options):
        query = {"url": url, "wait": 0, "render": "never", **options}
        first = client.get("/api/v1/preview", query_string=query | {"refresh": refresh})
        run_jobs()
        if first.status_code not in (200, 202):
            return first
        return client.get("/api/v1/preview", query_string=query, headers=headers)

    return twice


@pytest.fixture
def held(site):
    """An article all of whose other files wait for the event."""
    gate, url = threading.Event(), site.article(body='<link rel="stylesheet" href="/own.css">')
    for path in ("/cover.png", "/icon.png"):
        site[path] = replace(site.routes[path], gate=gate)
    site["/robots.txt"] = Reply(type="text/plain", gate=gate)
    site["/own.css"] = Reply(type="text/css", gate=gate)
    yield url, gate
    gate.set()


def test_nothing_but_the_page_holds_up_its_text(api, site, held):
    url, gate = held
    text = api.get("preview", params={"url": url, "images": "false"})
    waited = api.get("preview", params={"url": url, "wait": 0.05})
    gate.set()
    whole = api.get("preview", params={"url": url})

    assert [each.status_code for each in (text, waited, whole)] == [200, 202, 200]
    assert {each.json()["title"] for each in (text, waited, whole)} == {"Growing tomatoes"}
    assert [len(each.json()["images"]) for each in (text, waited, whole)] == [0, 0, 1]
    assert (text.json()["final_url"], text.json()["content_type"]) == (url, "text/html")
    assert "ETag" not in waited.headers
    assert site.hits("/article") == 1


def test_nor_do_the_images_of_other_pages_on_its_host(api, held):
    for number in range(jobs.WHOLE_HOST + 5):
        query = {"url": f"{held[0]}?{number}", "images": "false", "wait": 4}
        assert api.get("preview", params=query).status_code == 200


def test_the_card_fills_in_before_its_picture_and_plays_after_a_click(
    server, api, site, held, page
):
    url, gate = held
    site["/article"] = site.routes["/article"] + f'<meta name="twitter:player" content="{PLAYER}">'
    loaded = []

    def player(route):
        loaded.append(route.request.url)
        script = "try { parent.document.title = 'reached' } catch { document.write('Playing') }"
        route.fulfill(content_type="text/html", body=f"<body><script>{script}</script>")

    page.route(PLAYER, player)
    server.add_session(page)
    page.goto(server.url(f"/app/entries/{api.post('entries', json={'url': url}).json()['id']}"))
    expect(page.locator("#card h2")).to_have_text("Growing tomatoes")
    expect(page.locator("#card .shimmer")).to_be_visible()
    assert loaded == []

    page.get_by_role("link", name="Play").click()
    gate.set()
    expect(page.locator(".card-picture img")).to_be_attached()
    expect(page.frame_locator("iframe[sandbox]").locator("body")).to_contain_text("Playing")
    assert loaded == [PLAYER]
    page.get_by_role("button", name="Close").click()
    expect(page.locator("iframe")).to_have_count(0)


def test_a_cached_answer_has_validators(ask, site):
    url = site.article()
    answer = ask(url)
    assert answer.cache_control.private and 590 < answer.cache_control.max_age <= 600
    unchanged = {"If-None-Match": answer.headers["ETag"]}
    assert ask(url, headers=unchanged).status_code == 304

    site.article(title="Growing beans")
    assert ask(url).json["title"] == "Growing tomatoes"
    assert ask(url, refresh=True, headers=unchanged).json["title"] == "Growing beans"


def test_a_lasting_failure_is_remembered_for_a_minute(ask, site):
    url = site.url("/article")
    assert [ask(url).json["code"] for _ in range(2)] == ["http_status"] * 2
    assert site.hits("/article") == 1
    site.article()
    db.run("UPDATE snapshots SET fetched_at = fetched_at - 61")
    assert ask(url).status_code == 200


def test_refresh_passes_a_remembered_failure(ask, site):
    assert ask(site.url("/article")).status_code == 502
    assert ask(site.article(), refresh=True).status_code == 200


def test_a_passing_failure_is_not_remembered(ask, site):
    site["/article"] = Reply(status=503, headers={"Retry-After": "100"})
    assert ask(site.url("/article")).status_code == 202
    assert ask(site.article()).status_code == 200


def test_only_fetches_count_towards_the_rate(ask, site, client_of, stranger):
    client, url = client_of(stranger), site.article()
    limit = plans.for_user(stranger).limit("submissions_per_minute")
    assert {ask(url, client).status_code for _ in range(limit + 1)} == {200}
    statuses = [ask(site.url(f"/{n}"), client).status_code for n in range(limit)]
    assert statuses == [502] * (limit - 1) + [429]
    assert ask(url, client).status_code == 200


def test_each_language_has_a_cache_of_its_own(ask, site):
    site["/"] = lambda request: html(request.headers["Accept-Language"])
    for _ in range(2):
        titles = [ask(site.url(), language=it).json["title"] for it in ("de", "fr-CH,fr;q=0.9")]
        assert titles == ["de", "fr-CH,fr;q=0.9"]
        assert ask(site.url()).json["title"].startswith("en-US")
    assert site.hits("/") == 3
    assert {ask(site.url(), language=it).status_code for it in ("de\n", "dé", "de\r\nX: 1")} == {
        422
    }


@pytest.fixture
def provider(configure, site, other_site, tmp_path):
    """`other_site` is the listed provider of the videos on `site`."""
    endpoint = {"schemes": [site.url("/watch/*")], "url": other_site.url("/oembed.{format}")}
    (tmp_path / "providers.json").write_text(json.dumps([{"endpoints": [endpoint]}]))
    configure(oembed_providers=tmp_path / "providers.json")
    answer = {"type": "video", "title": "A film", "html": f'<iframe src="{PLAYER}"></iframe>'}
    answer |= {"width": 640, "height": 360, "thumbnail_url": other_site.url("/still.png")}
    other_site["/oembed.json"] = Reply(json.dumps(answer), type="application/json")
    other_site["/still.png"] = picture()
    return other_site


@pytest.mark.parametrize("page_status", [200, 403, 429])
def test_a_listed_provider_gives_the_preview_even_of_a_walled_page(
    ask, site, provider, page_status
):
    site["/watch/1"], site["/short"] = Reply(html("Videos"), page_status), redirect("/watch/1")
    shown = ask(site.url("/short")).json
    assert (shown["title"], len(shown["images"])) == ("A film", 1)
    assert shown["embed"] == {"kind": "iframe", "url": PLAYER, "width": 640, "height": 360}
    assert bool(shown["notices"]) == (page_status != 200)


def test_a_walled_page_has_no_audit_and_no_share_verdict(web, run_jobs, site, provider):
    site["/watch/1"] = Reply(status=403)
    entry = f"entries/{web.post('/api/v1/entries', json={'url': site.url('/watch/1')}).json['id']}"
    run_jobs()
    assert web.get(f"/api/v1/{entry}").json["audit"] is None
    assert web.get(f"/api/v1/{entry}/share-check").json["problems"][0]["code"] == "page_unread"
    assert "A film" in web.get(f"/app/{entry}").text
    assert "cannot be audited" in web.get(f"/app/{entry}").text


def test_a_provider_hides_no_missing_page_and_its_own_failure_changes_nothing(ask, site, provider):
    assert ask(site.url("/watch/gone")).status_code == 502
    provider["/oembed.json"], site["/watch/1"] = Reply(status=500), html("Videos")
    assert ask(site.url("/watch/1")).json["title"] == "Videos"


def test_a_provider_is_asked_through_the_guard(ask, site, provider, configure):
    configure(allow_networks="127.0.0.1/32")
    site["/watch/1"] = Reply(status=403)
    assert ask(site.url("/watch/1")).status_code == 502
    assert provider.requests == []


def test_a_screenshot_is_one_render_in_the_language_asked_for(server, api, api_of, site, chromium):
    paint = "if (navigator.language == 'de') document.body.style.background = '#f00'"
    site["/"] = html(body=f"<p>Words.</p><script>{paint}</script>")
    member = api_of(server, "member", admin=False)
    for used, render in enumerate(("never", "always"), 1):
        query = {"url": site.url(), "screenshot": "true", "language": "de", "render": render}
        address = member.get("preview", params=query).json()["screenshot"]
        assert member.get("preview", params=query).json()["screenshot"] == address
        shot = Image.open(io.BytesIO(requests.get(address).content)).convert("RGB")
        assert shot.size == (1200, 675)
        assert shot.getpixel((600, 400)) == pytest.approx((255, 0, 0), abs=10)
        assert member.get("me").json()["usage"]["renders"]["used"] == used
    visits = [it.headers for it in site.requests if "text/html" in it.headers["Accept"]]
    assert [it["Accept-Language"] for it in visits] == ["de"] * 4


def test_without_a_browser_the_preview_says_why_it_has_no_screenshot(ask, site, configure):
    configure(chromium_path="/nonexistent")
    shown = ask(site.article(), screenshot=True).json
    assert (shown["title"], shown["screenshot"]) == ("Growing tomatoes", None)
    assert "install Chromium" in shown["notices"][0]


def test_the_card_editor_offers_a_screenshot_where_there_is_no_image(server, api, site, page):
    site["/"] = html(body="<p>Words.</p>")
    short_url = api.post("short-urls", json={"url": site.url()}).json()
    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))
    page.get_by_role("button", name="Use a screenshot").click()
    expect(page.locator("#unfurled-image")).to_be_visible()
    expect(page.get_by_role("button", name="Use a screenshot")).to_have_count(0)
    assert api.get(f"short-urls/{short_url['code']}").json()["card"]["image"]
