"""Statistics by tag, domain and campaign, the period before, and report links."""

import random
import time
from collections import Counter

import pytest
from pyquery import PyQuery

import db
from accounts.queries import users
from admin.queries import retention
from models import BOT, DAY, PERSON
from shorturls import service as short_url_service
from shorturls.queries import short_urls
from stats import reset, rollups, service, tag_rollups
from stats.queries import rollups as rollup_queries
from stats.queries import selections, tag_sums
from stats.service import Subject
from tests.support.clicks import add_short_url, click_on, store
from tests.support.people import visitor
from web import days

MARCH = "from=2025-03-01&to=2025-03-31"


@pytest.fixture
def links(owner):
    a = add_short_url(owner, "a", tags=("spring",))
    b = add_short_url(owner, "b", tags=("Spring", "print"))
    c = add_short_url(owner, "c")
    secret = {"address": "203.0.113.0", "target": "https://example.com/private"}
    store(
        *[click_on(a, "2025-02-10T12:00Z")] * 4,
        click_on(a, "2025-03-02T12:00Z", utm_campaign="sale", country="DE", **secret),
        click_on(b, "2025-03-03T12:00Z", utm_campaign="sale"),
        click_on(b, "2025-03-04T12:00Z", utm_campaign="other"),
        *[click_on(c, "2025-03-05T12:00Z", utm_campaign="sale")] * 5,
    )
    return a, b, c


@pytest.mark.parametrize(
    ("query", "top"),
    [
        ("", [("c", 5), ("b", 2), ("a", 1)]),
        ("tag=spring", [("b", 2), ("a", 1)]),
        ("tag=none", []),
        ("domain=default&tag=print", [("b", 2)]),
        ("domain=other.test", []),
        ("utm_campaign=sale", [("c", 5), ("b", 1), ("a", 1)]),
        ("utm_campaign=other&tag=spring", [("b", 1)]),
    ],
)
def test_figures_clicks_and_top_follow_the_filters_and_the_period(web, links, query, top):
    total = sum(count for _, count in top)
    stats = web.get(f"/api/v1/stats?{MARCH}&{query}").json
    assert [(it["code"], it["clicks"]) for it in stats["top"]] == top
    assert stats["clicks"] == sum(day["clicks"] for day in stats["days"]) == total
    clicks = web.get(f"/api/v1/clicks?{MARCH}&{query}").json
    assert (Counter(it["code"] for it in clicks["items"]), clicks["total"]) == (dict(top), total)
    assert len(web.get(f"/app/stats/clicks.csv?{MARCH}&{query}").text.splitlines()) == total + 1
    page = PyQuery(web.get(f"/app/stats?{MARCH}&{query}").text)
    assert page("[data-figure=people]").text() == str(total or "")  # Zeros alone are not shown.
    assert page("#leaders .row-title").text().split() == [f"/{code}" for code, _ in top]


def test_each_figure_is_compared_with_the_period_before(web, links):
    previous = web.get(f"/api/v1/stats?{MARCH}&tag=spring").json["previous"]
    assert (previous["from"], previous["to"], previous["clicks"]) == ("2025-01-29", "2025-02-28", 4)
    page = PyQuery(web.get(f"/app/stats?{MARCH}&tag=spring").text)
    assert page("[data-change=people]").text() == "−25% from 4"
    assert page("[data-change=bots]").text() == "No change"
    assert "tag=spring" in page(".period a").attr("href")
    assert web.get("/api/v1/stats").json["previous"] is None


def test_nothing_is_compared_with_a_period_without_clicks(web, links):
    page = PyQuery(web.get(f"/app/stats?{MARCH}&tag=print").text)
    assert page("[data-figure=people]").text() == "2"
    assert not page("[data-change], .compared")


def test_visitors_are_not_compared_with_a_time_before_they_were_counted(web, owner):
    old = add_short_url(owner, "old", visitors_since=time.time() - 40 * DAY)
    store(*[click_on(old, time.time() - age * DAY) for age in (35, 10)])
    assert not PyQuery(web.get("/app/stats?days=30").text)("[data-change=visitors]")
    assert PyQuery(web.get("/app/stats?days=7").text)("[data-change=visitors]")


def test_a_campaigns_figures_say_when_single_clicks_are_gone(web, links):
    rollups.drop_before(time.time())
    assert web.get("/api/v1/stats?utm_campaign=sale").json["notices"]
    assert web.get(f"/api/v1/stats?{MARCH}&tag=spring").json["top"][0]["clicks"] == 2


def test_a_campaigns_clicks_follow_their_short_urls_to_a_new_owner(web, links, owner, stranger):
    store(click_on(add_short_url(stranger, "d"), "2025-03-06T12:00Z", utm_campaign="sale"))
    assert web.get("/api/v1/stats?utm_campaign=sale").json["clicks"] == 7
    short_urls.hand_over(stranger.id, owner.id)
    assert web.get("/api/v1/stats?utm_campaign=sale").json["clicks"] == 8
    assert web.get("/api/v1/clicks?utm_campaign=sale").json["total"] == 8


@pytest.mark.parametrize("length", [3, 40, 200])
def test_the_most_clicked_are_exact_though_most_are_not_counted(owner, monkeypatch, length):
    monkeypatch.setattr(rollup_queries, "MAX_UNSUMMED", 8)
    monkeypatch.setattr(selections, "FEW_CLICKS", 0)
    monkeypatch.setattr(selections, "SCOPES_PER_QUERY", 2)
    monkeypatch.setattr(selections, "CLICKS_AT_ONCE", 3)
    dice, period = random.Random(length), days.latest(length, days.zone("UTC"))
    found = [add_short_url(owner, f"c{n}") for n in range(30)]
    clicks = [
        click_on(it, time.time() - dice.uniform(0, 200 * DAY), kind=dice.choice([PERSON, BOT]))
        for it in dice.choices(found, [1 / rank for rank in range(1, 31)], k=400)
    ]
    store(*clicks)
    people = Counter(
        it.short_url_id for it in clicks if it.at >= period.start and it.kind == PERSON
    )
    report = service.report(Subject(owner), period.edges, top=12)
    expected = sorted(((count, id_) for id_, count in people.items()), reverse=True)[:12]
    assert [(it.people, it.short_url.id) for it in report.top] == expected


def test_a_tags_sums_stay_exact_through_every_change(owner, monkeypatch):
    monkeypatch.setattr(tag_sums, "MAX_UNSUMMED", 0)
    monkeypatch.setattr(selections, "FEW_CLICKS", 0)
    monkeypatch.setattr(selections, "SCOPES_PER_QUERY", 2)
    dice, period = random.Random(1), days.latest(150, days.zone("Asia/Kathmandu"))
    found = {code: add_short_url(owner, code, tags=("t",)) for code in "abcdef"}
    tagged, clicks = {it.id for it in found.values()}, []

    def click(count):
        for link in dice.choices(
            list(found.values()), [30, 20, 10, 5, 2, 1][: len(found)], k=count
        ):
            at = time.time() - dice.uniform(0, 170 * DAY)
            clicks.append(click_on(link, at, country=dice.choice(["DE", "FR", ""])))
        store(*clicks[-count:])

    def retag(code, *tags):
        short_url_service.change(owner, code, {"tags": tags})
        (tagged.add if "t" in tags else tagged.discard)(found[code].id)

    def delete(code):
        short_url_service.delete(owner, code)
        tagged.discard(found.pop(code).id)

    def clear(code):
        reset.reset(owner, found[code].id)
        clicks[:] = [it for it in clicks if it.short_url_id != found[code].id]

    for change, *arguments in [
        (click, 200),
        (click, 30),
        (retag, "a", "other"),
        (retag, "a", "other", "t"),
        (delete, "b"),
        (clear, "c"),
        (click, 60),
    ]:
        change(*arguments)
        mine = [it for it in clicks if it.short_url_id in tagged and it.at >= period.start]
        by_day = Counter(days.date_of(it.at, period.zone) for it in mine)
        for _ in ("stale", "refreshed"):
            report = service.report(Subject(owner, tag="t"), period.edges, top=2)
            assert [step.people for step in report.steps] == [by_day[it] for it in period.dates]
            assert report.total.dimensions["country"] == Counter(
                it.country for it in mine if it.country
            )
            leading = Counter(it.short_url_id for it in mine).most_common(2)
            assert [it.people for it in report.top] == [count for _, count in leading]
            assert tag_rollups.catch_up(60)
    assert db.value("SELECT count(*) FROM tag_sums WHERE NOT stale") > 100


def test_an_erased_owner_leaves_no_tag_behind(owner, stranger, monkeypatch):
    monkeypatch.setattr(rollup_queries, "MAX_UNSUMMED", 0)
    for user in (owner, stranger):
        store(click_on(add_short_url(user, user.name, tags=(user.name,)), time.time()))
    rollups.flush()
    users.begin_erasure(stranger.id)
    while retention.due_erasures(0):
        retention.erase_some(stranger.id)
    assert db.column("SELECT DISTINCT tag FROM tag_sums") == [owner.name]


def test_a_report_link_shows_figures_to_anyone_until_it_is_revoked(app, web, links):
    body = {"tag": "spring", "from": "2025-03-01", "to": "2025-03-31", "title": "<b>Acme</b>"}
    made = web.post("/api/v1/reports", json=body).json
    assert web.get("/api/v1/reports").json == {"items": [made], "total": 1}
    answer = visitor(app).get(made["url"] + "?days=all&tag=print&all=target")
    page = PyQuery(answer.text)
    assert (page("h1").text(), page("[data-figure=people]").text()) == ("<b>Acme</b>", "3")
    assert page("#leaders tbody th").text() == "/b /a"
    assert not page("a, form")
    assert not [word for word in ("203.0.113", "example.com") if word in answer.text]
    assert web.delete(f"/api/v1/reports/{made['id']}").status_code == 204
    assert visitor(app).get(made["url"]).status_code == 404


def test_a_report_of_codes_is_made_on_the_page_and_loses_a_deleted_one(app, web, links):
    web.post("/app/reports", data={"tag": "", "codes": "a, /c", "title": "", "from": "", "to": ""})
    url = PyQuery(web.get("/app/reports").text)("a.row-title").attr("href")
    assert PyQuery(visitor(app).get(url).text)("[data-figure=people]").text() == "10"
    web.delete("/api/v1/short-urls/c")
    assert PyQuery(visitor(app).get(url).text)("[data-figure=people]").text() == "5"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "either a tag or codes"),
        ({"tag": "spring", "codes": ["a"]}, "either a tag or codes"),
        ({"tag": "sprng"}, "sprng"),
        ({"codes": ["a", "nope"]}, "nope"),
        ({"tag": "spring", "from": "2025-02-02", "to": "2025-02-01"}, "swap"),
        ({"tag": "spring", "to": "9000-01-01"}, "at most"),
    ],
)
def test_a_report_that_could_not_be_shown_is_refused(web, links, body, words):
    assert words in web.post("/api/v1/reports", json=body).json["error"]
