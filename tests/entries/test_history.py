"""Searching and filtering the history, and an entry's timeline."""

import io
import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import db
from entries.queries import history, search
from models import Window
from tests.support.site import Reply, html
from transfer import service as transfer_service
from transfer.files import Options

LIBRARY = [
    {"url": "https://docs.example.com/cpp", "title": "Modern C++ tips", "tags": ["code"]},
    {"url": "https://example.org/c", "title": "C for beginners", "tags": ["Code", "to read"]},
    {"url": "https://example.net/wiki/東京", "description": "100% of the_facts"},
    {"url": "https://example.net/trip", "title": "今日は東京へ", "description": "Un CAFÉ crème"},
    {"url": "https://bücher.example/", "title": 'Die Straße AND "quotes"', "tags": ["книги"]},
    {"url": "https://notexample.com/", "title": "Ｆｕｌｌ – Łódź, مَرْحَبًا, ends in 京"},
]


def add(user, items):
    file = io.BytesIO(json.dumps(items).encode())
    return transfer_service.import_file(
        user, file, Options(), dry_run=False, origin="http://localhost"
    )


def found(client, **query):
    answer = client.get("/api/v1/entries", query_string=query)
    assert answer.status_code == 200, answer.text
    return [item["id"] for item in answer.json["items"]]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("c++", [1]),
        ("++", [1]),
        ("+", [1]),
        ("example.com", [1, 6]),
        ("東京", [3, 4]),
        ("京", [3, 4, 6]),
        ("cafe creme", [4]),
        ("STRASSE", [5]),
        ("bücher", [5]),
        ("xn--bcher", [5]),
        ("КНИГИ", [5]),
        ("full", [6]),
        ("lodz مرحبا", [6]),
        ("“full - lodz”", [6]),
        ("100%", [3]),
        ("_", [3]),
        ("AND", [5]),
        ('"', [5]),
        ("tips modern", [1]),
        ('"tips modern"', []),
        ('"modern c++"', [1]),
        ("to read", [2]),
        ("https://example.net/wiki/東京", [3]),
        ("zq", []),
        ("tip*", []),
        ("'; --\0", []),
        ("   ", [1, 2, 3, 4, 5, 6]),
    ],
)
def test_search_finds_any_script_and_punctuation(web, owner, query, ids):
    add(owner, LIBRARY)
    assert found(web, q=query) == ids


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(title=st.text(min_size=1, max_size=12), data=st.data())
def test_any_part_of_a_title_finds_it(owner, title, data):
    add(owner, ["https://example.org/"])
    db.update("entries", 1, title=title)
    folded = search.fold(title)
    start = data.draw(st.integers(0, len(folded)))
    part = folded[start : start + data.draw(st.integers(1, 5))]
    assert history.page(owner.id, history.Filter(q=part), Window())[1] == 1


def test_many_matches_come_newest_first_with_their_total(web, owner, monkeypatch):
    monkeypatch.setattr(search, "MANY", 3)
    add(owner, LIBRARY)
    answer = web.get("/api/v1/entries?q=example&offset=1&limit=2").json
    assert ([item["id"] for item in answer["items"]], answer["total"]) == ([2, 3], 6)


@pytest.mark.parametrize("path", ["entries", "short-urls"])
def test_a_short_url_is_found_as_it_is_shown_and_by_its_card(web, site, path):
    def total(query):
        return web.get(f"/api/v1/{path}", query_string={"q": query}).json["total"]

    for code in ("Sale", "other"):
        web.post("/api/v1/short-urls", json={"url": site.url(f"/{len(code)}"), "code": code})
    for typed in ("/Sale", "localhost/Sale", "127 https://localhost/Sale/?utm_source=x"):
        assert total(typed) == 1
    for title, totals in (("Zebra", [1, 0]), ("Okapi", [0, 1]), (None, [0, 0])):
        web.patch("/api/v1/short-urls/Sale", json={"card": {"title": title}})
        assert [total("zebra"), total("okapi")] == totals


def test_an_imported_title_and_note_outlast_a_fetch_until_they_are_cleared(
    web, owner, site, run_jobs
):
    add(owner, [{"url": site.article(), "title": "Balcony plan", "note": "Before April"}])
    web.get("/app/entries/1")
    run_jobs()
    entry = web.get("/api/v1/entries/1").json
    assert (entry["title"], entry["description"]) == ("Balcony plan", "Before April")
    assert found(web, q="balcony april tomatoes") == [1]
    for where in (
        "/app/entries/1",
        *(f"/app/export?format={it}" for it in ("json", "csv", "html")),
    ):
        assert "Before April" in web.get(where).text

    changed = web.patch("/api/v1/entries/1", json={"title": None}).json
    assert (changed["title"], changed["description"]) == (entry["preview"]["title"], "Before April")
    assert found(web, q="balcony") == []
    assert web.patch("/api/v1/entries/1", json={"title": "x" * 1001}).status_code == 422


def test_search_follows_fetches_and_tags(web, site, run_jobs):
    web.post("/api/v1/entries", json={"url": site.article(), "check": 0})
    assert found(web, q="tomatoes") == []
    run_jobs()
    assert found(web, q="tomatoes stake") == [1]
    web.patch("/api/v1/entries/1", json={"tags": ["garden"]})
    assert found(web, q="garden") == [1]
    web.patch("/api/v1/entries/1", json={"tags": []})
    assert found(web, q="garden") == []


def test_search_never_shows_another_users_entries(web, owner, stranger, client_of):
    add(owner, LIBRARY)
    for query in ({"q": "example"}, {"q": "京"}, {"q": "e"}, {"tag": "code"}, {"deleted": "all"}):
        assert found(web, **query)
        assert found(client_of(stranger), **query) == []


@pytest.mark.parametrize("many", [0, search.MANY])
def test_filters_combine(web, owner, site, run_jobs, monkeypatch, many):
    monkeypatch.setattr(search, "MANY", many)
    add(owner, LIBRARY)
    site["/bare"] = html("Only a title")
    for url in (site.article(), site.url("/bare"), site.url("/missing")):
        web.post("/api/v1/entries", json={"url": url, "check": 0, "render": "never"})
    run_jobs()
    assert found(web, status="failed") == [9]
    assert found(web, quality="full", status="", tag="") == [7]
    assert found(web, domain="https://www.Example.com/") == [1]
    assert found(web, domain="bücher.example") == [5]
    for query, total in {"domain=example.com": 1, "domain=example.net": 2, "tag=code": 2}.items():
        assert web.get(f"/api/v1/entries?{query}").json["total"] == total
    assert found(web, domain="exa\0mple") == []
    assert found(web, tag="CODE") == [1, 2]
    assert found(web, tag="code", q="begin", status="saved") == [2]


@pytest.mark.parametrize("query", ["status=nice", "deleted=maybe", "q=" + "a+" * 50])
def test_a_bad_filter_is_named(web, query):
    for path in ("/api/v1/entries", "/"):
        answer = web.get(f"{path}?{query}")
        assert answer.status_code == 422
        assert query.partition("=")[0] + ":" in answer.text


def test_a_page_past_the_end_shows_the_last_one(web, owner):
    add(owner, [f"https://example.org/{n}" for n in range(21)])
    assert re.findall(r'id="row-(\d+)"', web.get("/?page=9").text) == ["21"]


def test_the_timeline_shows_each_submission_and_what_changed(web, site, run_jobs):
    def then(path, body):
        web.post(f"/api/v1/{path}", json=body | {"check": 0})
        run_jobs()

    then("entries", {"url": site.article(title="Before")})
    then("entries", {"url": site.url("/article")})
    site["/article"] = Reply("Gone", 404)
    then("entries/1/refresh", {})
    site.article(title="<After>")
    then("entries/1/refresh", {})

    snapshots = web.get("/api/v1/entries/1/snapshots").json
    assert [item["status"] for item in snapshots["items"]] == ["ready", "failed", "ready"]
    assert snapshots["items"][2]["preview"]["title"] == "Before"
    page = web.get("/app/entries/1/timeline").text
    steps = re.findall("<strong>(Submitted|Refreshed)", page)
    assert steps == ["Refreshed", "Refreshed", "Submitted", "Submitted"]
    assert "<del>Before</del> <ins>&lt;After&gt;</ins>" in page
    assert "Reused a snapshot" in page
