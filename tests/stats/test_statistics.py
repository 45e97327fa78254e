"""Statistics, clicks and their export, through the API and the pages."""

import csv
import io
import time

import pytest
import requests
from playwright.sync_api import expect
from pyquery import PyQuery

from models import DAY
from stats import service as stats_service
from tests.support.clicks import BROWSER, PERSON, add_short_url, click_on, store

PROMO = "/api/v1/short-urls/promo"
HOSTILE = '=1+1<img src=x onerror="alert(1)">'


@pytest.fixture
def promo(owner):
    return add_short_url(owner, "promo")


def post(web, *clicks):
    return web.post(f"{PROMO}/clicks", json={"clicks": clicks})


def clicked_days(web, **query):
    days = web.get(f"{PROMO}/stats", query_string=query).json["days"]
    return {day["date"]: day["clicks"] for day in days if day["clicks"]}


def test_a_click_at_17_utc_falls_on_the_next_day_at_utc_plus_8(web, promo):
    store(click_on(promo, "2025-03-01T17:00Z"))
    assert clicked_days(web) == {"2025-03-01": 1}
    assert clicked_days(web, tz="Asia/Shanghai") == {"2025-03-02": 1}
    assert clicked_days(web, tz="Asia/Shanghai", to="2025-03-01") == {}


def test_a_range_has_each_of_its_days_and_both_its_ends(web, promo):
    times = ("02-28T23:59:59", "03-01T00:00", "03-03T23:59:59", "03-04T00:00")
    store(*(click_on(promo, f"2025-{at}Z") for at in times))
    stats = web.get(f"{PROMO}/stats?from=2025-03-01&to=2025-03-03").json
    assert ([day["clicks"] for day in stats["days"]], stats["clicks"]) == ([1, 0, 1], 2)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("tz=Mars/Olympus", "IANA"),
        ("tz=../../etc/passwd", "IANA"),
        ("tz=Europe", "IANA"),
        ("tz=", "IANA"),
        ("from=2025-03-02&to=2025-03-01", "is after"),
        ("from=0001-01-01&to=9999-12-31", "1970"),
        ("from=1970-01-01&to=9000-01-01", "at most"),
        ("from=yesterday", "from"),
    ],
)
def test_a_bad_range_or_zone_is_refused_with_the_reason(web, promo, query, words):
    answer = web.get(f"{PROMO}/stats?{query}")
    assert answer.status_code == 422
    assert words in answer.json["error"]


def test_posted_clicks_are_classified_and_ranked(web, promo):
    person = {"ip": "8.8.8.8", "user_agent": BROWSER, "referrer": "https://news.example/a"}
    post(
        web,
        {"at": "2025-03-01T10:00:10Z", **person},
        {"at": "2025-03-01T10:00:00Z", **person, "query": "utm_medium=mail"},
        {"at": "2025-03-01T10:01:00Z", **person},
        {"user_agent": "curl/8.5.0", "referrer": "https://bots.example/"},
        {"user_agent": "Twitterbot/1.0"},
    )
    stats = web.get(f"{PROMO}/stats").json
    assert [stats[name] for name in ("clicks", "unique", "bots", "previews")] == [3, 2, 1, 1]
    assert stats["referrer"] == [{"value": "news.example", "clicks": 3}]
    assert stats["country"] == [{"value": "US", "clicks": 3}]
    assert stats["utm_medium"] == [{"value": "mail", "clicks": 1}]
    assert web.get(PROMO).json["clicks"] == 3


def test_a_repeated_id_is_ignored_for_that_short_url_only(web, owner, promo):
    assert post(web, {"id": "a"}, {"id": "a"}, {"id": 7}).json == {"added": 2, "ignored": 1}
    assert post(web, {"id": "7"}, {"id": "b"}).json == {"added": 1, "ignored": 1}
    add_short_url(owner, "other")
    web.post("/api/v1/short-urls/other/clicks", json={"clicks": [{"id": "a"}]})
    assert web.get("/api/v1/stats").json["clicks"] == 4


@pytest.mark.parametrize(
    "bad", [{"at": "soon"}, {"at": "2999-01-01T00:00Z"}, {"ip": "8.8"}, {"id": "\ud800"}, 5]
)
def test_one_bad_click_refuses_the_posting_whole(web, promo, bad):
    assert post(web, {"id": "good"}, bad).status_code == 422
    assert post(web, {"id": "good"}).json["added"] == 1


def test_too_many_posted_clicks_are_refused_with_the_limit(web, promo):
    assert "10,000" in post(web, *[{}] * 10_001).json["error"]


def test_overall_statistics_have_imported_totals_and_a_week_for_each_short_url(web, owner, promo):
    add_short_url(owner, "old/one", clicks=40, imported_clicks=40)
    store(click_on(promo, time.time() - 2 * DAY), click_on(promo, time.time() - 9 * DAY))
    stats = web.get("/api/v1/stats").json
    weeks = {one["code"]: [day["clicks"] for day in one["days"]] for one in stats["short_urls"]}
    assert weeks == {"old/one": [0] * 7, "promo": [0, 0, 0, 0, 1, 0, 0]}
    assert (stats["clicks"], stats["imported"]) == (42, 40)
    assert web.get("/api/v1/short-urls/old/one/stats").json["clicks"] == 40


def test_clicks_are_listed_newest_first_with_truncated_addresses(web, promo):
    post(web, *({"at": f"2025-03-0{day}T00:00Z", "ip": "8.8.8.8"} for day in (2, 3, 1)))
    found = web.get(f"{PROMO}/clicks?limit=2").json
    assert [(click["at"][:10], click["ip"], click["city"]) for click in found["items"]] == [
        ("2025-03-03", "8.8.8.0", None),
        ("2025-03-02", "8.8.8.0", None),
    ]
    assert found["total"] == 3


def test_the_export_has_every_click_once_and_no_formula(web, promo, monkeypatch):
    monkeypatch.setattr(stats_service, "EXPORT_PAGE", 2)
    store(*[click_on(promo, "2025-03-01T16:00Z", utm_source=HOSTILE)] * 5)
    answer = web.get(f"{PROMO}/clicks?format=csv&tz=Asia/Shanghai")
    rows = [(row["at"], row["utm_source"]) for row in csv.DictReader(io.StringIO(answer.text))]
    assert rows == [("2025-03-02T00:00:00.000+08:00", "'" + HOSTILE)] * 5


def test_a_stranger_sees_and_adds_nothing(client_of, stranger, promo):
    store(click_on(promo, time.time(), referrer="secret.example"))
    other, page = client_of(stranger), f"/app/short-urls/{promo.id}/stats"
    for path in (
        f"{PROMO}/stats",
        f"{PROMO}/clicks",
        page,
        f"{page}/summary",
        f"{page}/clicks.csv",
    ):
        assert other.get(path).status_code == 404
    assert post(other, {}).status_code == 404
    for path in ("/api/v1/stats", "/api/v1/clicks", "/app/stats", "/app/stats/clicks.csv"):
        assert "secret" not in other.get(path).text


def test_the_page_shows_strangers_text_as_text(web, promo):
    texts = dict.fromkeys(("referrer", "referrer_url", "utm_source", "user_agent"), HOSTILE)
    store(click_on(promo, time.time(), **texts))
    page = PyQuery(web.get("/app/stats").text, parser="html")
    assert page("#by-utm_source tbody th").text() == HOSTILE
    assert not page("main img, [onerror]")


@pytest.mark.parametrize(
    ("query", "unit", "columns"),
    [
        ("from=2025-03-30&to=2025-03-30", "hour", 23),
        ("from=2025-03-01&to=2025-03-31", "day", 31),
        ("from=2025-01-01&to=2025-12-31", "week", 53),
        ("from=2023-01-15&to=2025-12-31", "month", 36),
        ("from=1970-01-01&to=2025-12-31", "year", 56),
    ],
)
def test_the_chart_has_steps_that_suit_the_range(web, promo, query, unit, columns):
    store(click_on(promo, "2025-03-29T23:30Z"))
    web.set_cookie("tz", "Europe/Paris")
    page = PyQuery(web.get(f"/app/stats?{query}").text, parser="html")
    people = [int(cell.text) for cell in page(".chart-table tbody td:nth-child(2)")]
    assert (page("#totals h2").text(), len(people), sum(people)) == (
        f"Clicks by {unit}",
        columns,
        1,
    )


def test_a_visit_arrives_live_and_can_be_read_by_keyboard_and_exported(server, api, page):
    api.post("short-urls", json={"url": "https://example.com/", "code": "promo", "fetch": False})
    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))
    page.locator("#recent-clicks").get_by_role("link", name="Statistics").click()
    page.wait_for_selector("html[data-connected] #report")
    headers = PERSON | {"Referer": "https://news.example/"}
    requests.get(server.url("/promo"), headers=headers, allow_redirects=False)
    expect(page.locator("#latest")).to_contain_text("Firefox on Linux")
    expect(page.locator("#by-referrer")).to_contain_text("news.example")

    page.get_by_role("link", name="7 days").click()
    expect(page.locator(".chart-column")).to_have_count(7)
    page.locator(".chart-plot").press("End")
    expect(page.locator(".chart-tip")).to_contain_text("People: 1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "https://news.example/" in download.value.path().read_text()


def test_posted_people_use_up_a_click_limit(web, owner):
    add_short_url(owner, "promo", max_clicks=2)
    assert web.get("/promo", headers=PERSON).status_code == 302
    post(web, {})
    assert web.get("/promo", headers=PERSON).status_code == 410
