"""Auditing a whole site through the API, with the queue stepped by hand."""

import csv
import gc
import gzip
import io
import secrets
import time

import gevent
import pytest

import db
import parsing
import urls
from accounts import service as account_service
from models import DAY
from probe.audit.run import Audit
from sites import audits, reports
from sites.queries.problems import Filter
from tests.support import archives
from tests.support.site import Reply, picture, redirect

MENU = '<nav><a href="/">Home</a> <a href="/a">A</a> <a href="/b">B</a></nav>'


def page(title, body="", head=""):
    return (
        f'<!doctype html><title>{title}</title><meta name="description" content="On {title}">{head}'
        f"\n{MENU}\n<h1>{title}</h1>\n{body}"
    )


class Audited:
    def __init__(self, web, run_jobs, site):
        self.web, self.run_jobs, self.site = web, run_jobs, site

    def add(self, **options):
        body = {"url": self.site.url("/"), "render": "never", **options}
        answer = self.web.post("/api/v1/sites", json=body)
        assert answer.status_code == 202, answer.json
        return self.finish()

    def again(self):
        assert self.web.post("/api/v1/sites/1/audits").status_code == 202
        return self.finish()

    def finish(self):
        self.run_jobs("audit_site")
        return self.get("")["audit"]

    def get(self, path, **query):
        answer = self.web.get(f"/api/v1/sites/1{path}", query_string=query)
        assert answer.status_code == 200, answer.text
        return answer.json

    def problems(self, **query):
        found = self.get("/problems", **query)["items"]
        return {(it["kind"], it["url"].removeprefix(self.site.origin)): it for it in found}

    def errors(self):
        return {path: it["state"] for (_, path), it in self.problems(group="errors").items()}

    def alerts(self):
        return self.web.get("/api/v1/alerts").json["items"]


@pytest.fixture
def audited(web, run_jobs, site):
    site["/"] = page("Home")
    site["/a"] = page("A", '<a href="/gone">Gone</a>')
    site["/b"] = page("B", '<a href="/gone">Old</a> <a href="/a#none">Part</a>')
    return Audited(web, run_jobs, site)


def test_problems_are_grouped_by_cause_the_most_widespread_first(audited, site):
    audit = audited.add()
    assert (audit["status"], audit["pages"], audit["errors"]) == ("done", 3, 2)
    first, second = audited.get("/problems")["items"][:2]
    assert (first["url"], first["code"], first["count"]) == (site.url("/gone"), "not_found", 2)
    assert sorted(first["places"], key=str) == [
        {"page": site.url("/a"), "line": 4, "text": "Gone", "heading": "A"},
        {"page": site.url("/b"), "line": 4, "text": "Old", "heading": "B"},
    ]
    assert second["code"] == "fragment"
    pages = {it["url"]: it for it in audited.get("/pages")["items"]}
    figures = [pages[site.url("/b")][it] for it in ("depth", "links_in", "links_out", "errors")]
    assert figures == [1, 2, 5, 2]
    assert pages[site.url("/gone")]["status"] == 404


def test_three_broken_and_one_mended_make_one_alert(audited, site):
    audited.add()
    assert not audited.alerts()
    site["/"] = page("Home", '<a href="/x">x</a><a href="/y">y</a><img alt="" src="/z.png">')
    site["/gone"] = page("Back")
    audit = audited.again()
    assert (audit["new"], audit["fixed"], audit["errors"]) == (3, 1, 4)
    new = dict.fromkeys(("/x", "/y", "/z.png"), "new")
    assert audited.errors() == {**new, "/gone": "fixed", "/a#none": "known"}
    assert (audited.again()["new"], len(audited.alerts())) == (0, 1)
    assert "3 new errors" in audited.alerts()[0]["message"]


def test_an_alert_links_to_the_worst_errors_and_to_the_rest(audited, site, web):
    audited.add()
    site["/"] = page("Home", "".join(f'<a href="/lost{n}">x</a>' for n in range(7)))
    audited.again()
    row = parsing.parse(web.get("/app/alerts").data, "http://localhost/").tree(".alert")
    assert row(".broken-links a").attr("href").startswith(site.url("/lost"))
    assert len(row(".broken-links li")) == 5
    assert f"/lost0 on {urls.bare(site.url('/'))}" in row("li li").text()
    assert row("p a").text() == "And 2 more"


def test_the_notice_about_a_sitemap_of_another_host_names_no_option(audited, site):
    entry = "<url><loc>https://published.example/a</loc></url>"
    site["/sitemap.xml"] = Reply(f"<urlset>{entry}</urlset>", type="application/xml")
    assert audited.add()["notices"] == [
        "Skipped 1 page that the sitemap lists on https://published.example."
        " If that is this site's published address, audit it there."
    ]


def test_a_running_audit_names_only_pages_that_are_stored(audited, site, monkeypatch):
    for n in range(12):
        site[f"/{n or ''}"] = page(f"P{n}", f'<a href="/{n + 1}">On</a><img alt="" src="/no.png">')
    take, store, named = Audit._update, audits._Writer.store, []

    def take_while_the_crawl_goes_on(self):
        update = take(self)
        gevent.sleep(0.05)
        return update

    def store_and_read(self, update):
        store(self, update)
        found = reports.each_problem(1, Filter(), None)
        named.extend(place["page"] for it in found for place in it.places)

    monkeypatch.setattr("probe.audit.run.UPDATE_INTERVAL", 0.001)
    monkeypatch.setattr("probe.audit.run._PROBLEMS_PAUSE", 0)
    monkeypatch.setattr(Audit, "_update", take_while_the_crawl_goes_on)
    monkeypatch.setattr(audits._Writer, "store", store_and_read)
    audited.add()
    assert {type(it) for it in named} == {str}


def test_a_problem_is_fixed_only_if_its_place_was_checked_again(audited, site):
    audited.add()
    site["/b"] = Reply(status=403)
    assert audited.again()["fixed"] == 0
    assert audited.problems()["broken_link", "/a#none"]["rechecked"] is False
    site["/b"] = page("B")
    audited.again()
    assert audited.errors() == {"/gone": "known", "/a#none": "fixed"}
    assert not audited.alerts()


def test_each_kind_of_advice_is_found(audited, site):
    listed = "".join(f"<url><loc>{site.url(it)}</loc></url>" for it in ("/lone", "/b", "/old"))
    site["/sitemap.xml"] = Reply(f"<urlset>{listed}</urlset>", type="application/xml")
    site["/robots.txt"] = Reply("User-agent: Twitterbot\nDisallow: /lone", type="text/plain")
    site["/old"], site["/older"], site["/p.png"] = redirect("/a"), redirect("/old"), picture((9, 9))
    card = f'<meta property="og:image" content="{site.url("/p.png")}">'
    site["/"] = page("Home", '<a href="/old">1</a><a href="/older">2</a><a href="/c">3</a>', card)
    site["/a"] = page("Home", '<img src="/p.png">')
    site["/b"] = page(
        "B", head='<meta name=robots content=noindex><link rel=canonical href="/old">'
    )
    site["/c"] = '<!doctype html><link rel=canonical href="/gone"><p>Just some words.'
    site["/lone"] = page("Lone")
    audited.add()
    assert set(audited.problems(group="advice")) >= {
        *((f"missing_{it}", "/c") for it in ("title", "description", "h1")),
        *((f"duplicate_{it}", "/") for it in ("title", "description")),
        *((it, "/old") for it in ("internal_redirect", "canonical_redirect", "sitemap_redirect")),
        ("redirect_chain", "/older"),
        ("canonical_broken", "/gone"),
        ("missing_alt", "/a"),
        ("sitemap_noindex", "/b"),
        ("orphan_page", "/lone"),
        ("share_missing_image", "/"),
        ("share_image_too_small", "/p.png"),
        ("share_robots_disallowed", "/lone"),
    }
    audited.web.patch("/api/v1/sites/1", json={"muted": ["missing_alt"]})
    assert not audited.problems(kind="missing_alt")


def test_plain_http_on_a_secure_page_is_advice(web, run_jobs, mock_site):
    mock_site["/"] = '<title>x</title><img alt="" src="http://other.example/p.png">'
    secure = Audited(web, run_jobs, mock_site)
    secure.add(internal_only=True)
    assert ("insecure_link", "http://other.example/p.png") in secure.problems()


def test_ignoring_lasts_and_checking_again_is_at_once(audited, site, web):
    audited.add()
    gone = audited.problems()["broken_link", "/gone"]["id"]
    web.patch(f"/api/v1/sites/1/problems/{gone}", json={"ignored": True})
    assert (audited.again()["errors"], audited.errors()["/gone"]) == (1, "ignored")
    path = f"/api/v1/sites/1/problems/{audited.problems()['broken_link', '/a#none']['id']}/checks"
    assert web.post(path).json["state"] == "known"
    site["/b"] = page("B")
    assert web.post(path).json["state"] == "fixed"
    assert audited.get("")["audit"]["errors"] == 0


def test_an_unchanged_page_is_asked_for_conditionally_and_keeps_its_problems(audited, site):
    body, answers = page("A", '<a href="/gone">Gone</a>'), []

    def answer(request):
        answers.append(304 if request.headers["If-None-Match"] == '"1"' else 200)
        return Reply(body if answers[-1] == 200 else "", answers[-1], headers={"ETag": '"1"'})

    site["/a"] = answer
    audited.add()
    before = audited.problems()["broken_link", "/gone"]["places"]
    assert audited.again()["pages"] == audited.again()["pages"] == 3
    assert answers == [200, 304, 304]
    after = audited.problems()["broken_link", "/gone"]["places"]
    assert sorted(after, key=str) == sorted(before, key=str)


@pytest.mark.parametrize(("later", "alerts"), [(503, 1), (200, 0)])
def test_a_passing_outside_failure_is_confirmed_first(audited, site, other_site, later, alerts):
    audited.add()
    other_site["/"] = Reply(status=500, headers={"Retry-After": "9999"})
    site["/"] = page("Home", f'<a href="{other_site.url("/")}">Out</a>')
    assert (audited.again()["new"], audited.alerts()) == (1, [])
    other_site["/"] = Reply("Words", 404 if later == 503 else 200)
    db.run("UPDATE site_audits SET confirm_at = 1 WHERE confirm_at")
    audited.run_jobs("confirm_site_links")
    assert len(audited.alerts()) == audited.get("")["audit"]["new"] == alerts


def test_a_scheduled_site_that_cannot_be_audited_says_so_once(audited, site):
    audited.add(every=DAY)
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: /", type="text/plain")
    for _ in range(2):
        db.run("UPDATE sites SET next_audit_at = 1")
        audited.run_jobs("schedule_audit")
        audit = audited.finish()
    assert (audit["id"], audit["status"], "robots.txt" in audit["error"]) == (3, "failed", True)
    assert [it["kind"] for it in audited.alerts()] == ["audit_failed"]


def test_an_endless_calendar_ends_at_the_limit_and_is_named(audited, site):
    def month(request):
        number = int(request.target.partition("=")[2])
        return page(number, f'<a href="/calendar?month={number + 1}">Next</a>')

    site["/"], site["/calendar"] = page("Home", '<a href="/calendar?month=1">Dates</a>'), month
    audit = audited.add(max_pages=8)
    assert (audit["pages"], audit["limited"]) == (8, True)
    assert "/calendar?month=*" in audit["notices"][0]
    assert "/calendar?month=*" in audited.web.get("/app/sites/1").text


def test_headers_reach_only_the_site_and_are_never_shown(audited, site, other_site, web):
    other_site["/"] = "Words"
    site["/"] = page("Home", f'<a href="{other_site.url("/")}">Out</a>')
    audited.add(headers={"X-Key": "quokka"})
    assert {it.headers["X-Key"] for it in site.requests} == {"quokka"}
    assert {it.headers["X-Key"] for it in other_site.requests} == {None}
    for path in ("/api/v1/sites/1", "/api/v1/sites", "/app/sites/1/settings"):
        assert "quokka" not in web.get(path).text
    assert web.patch("/api/v1/sites/1", json={"url": other_site.url("/")}).status_code == 422
    web.post("/app/sites/1/settings", data={"headers": "", "max_pages": "5", "exclude": "/x\n\n"})
    assert [audited.get("")[it] for it in ("has_headers", "exclude")] == [True, ["/x"]]


def test_sites_and_their_requests_count_against_the_plan(audited, owner, site, web):
    limits = {"sites": 1, "link_checks": 2}
    account_service.set_rights(owner, plan="default", overrides=limits)
    assert "link checks" in audited.add()["error"]
    assert web.post("/api/v1/sites", json={"url": site.url("/a")}).status_code == 403
    assert web.post("/api/v1/sites/1/audits").status_code == 429


def test_exports_keep_fetched_text_as_text(audited, site, web):
    site["/"] = page("Home", '<a href="/x">=1+1 &lt;script&gt;</a>')
    audited.add()
    text = web.get("/api/v1/sites/1/problems?format=csv&kind=broken_link").text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert sorted(row["text"] for row in rows) == ["'=1+1 <script>", "Gone", "Old", "Part"]
    html = web.get("/api/v1/sites/1/problems?format=html").text
    assert "=1+1 &lt;script&gt;" in html
    assert "<script" not in html
    assert "/static/" not in html


def test_every_page_of_the_report_opens(audited, web):
    audited.add()
    audited.again()
    paths = ["", "?show=advice", "/pages?sort=-depth&q=a", "/cards", "/audits", "/problems/1"]
    for path in paths:
        assert web.get(f"/app/sites/1{path}").status_code == 200
    shown = [web.get(f"/app/sites/1/pages/{number}").text for number in (1, 2, 3, 4)]
    assert sum("Its links" in it and "Broken</span>" in it for it in shown) == 2


def test_a_finished_audit_leaves_memory_at_once(audited):
    def held():
        return sum(type(it) is Audit for it in gc.get_objects())

    before = held()
    audited.add()
    assert held() <= before


def test_old_audits_keep_only_their_totals(audited, web):
    audited.add()
    audited.again()
    audits.drop_old_details(time.time() + 40 * DAY)
    listed = audited.get("/audits")["items"]
    assert [(it["errors"], it["has_details"]) for it in listed] == [(2, True), (2, False)]
    assert web.get("/api/v1/sites/1/problems?audit=1").status_code == 410
    assert web.delete("/api/v1/sites/1").status_code == 204
    assert not db.value("SELECT count(*) FROM site_shared_links")


def test_a_site_travels_in_the_archive_without_its_headers(audited, site, web, client_of, stranger):
    audited.add(headers={"X-Key": "quokka"})
    site["/"] = page("Home", '<a href="/x">x</a>')
    audited.again()
    archive, theirs = archives.export(web), client_of(stranger)
    assert b"quokka" not in gzip.decompress(archive)
    theirs.post("/api/v1/import?wait=0", data=archive)
    audited.run_jobs("import_file")

    def problems(client, site_id):
        found = client.get(f"/api/v1/sites/{site_id}/problems").json["items"]
        return [it | {"id": None} for it in found]

    assert problems(theirs, 2) == problems(web, 1)
    assert theirs.get("/api/v1/sites/2").json["has_headers"] is False
    assert 'href="/app/sites/2"' in theirs.get("/app/alerts").text


def test_no_exclusion_can_stall_the_server(audited, site, web):
    site["/"] = page("Home", f'<a href="/{"a" * 60}!">Long</a>')
    audited.add(exclude=["/(a+)+b", "/g[o]ne$", "*#none"])
    assert list(audited.errors()) == [f"/{'a' * 60}!"]
    refused = web.patch("/api/v1/sites/1", json={"exclude": ["^(?!http://a)"]})
    assert "look around" in refused.json["error"]


def test_session_ids_end_at_the_limit_and_are_named(audited, site):
    paths = ["/", "/shop", "/news", "/help", "/about"]

    def answer(request):
        session = secrets.token_urlsafe(8)
        return "".join(f'<a href="{path}?sid={session}">Page</a>' for path in paths)

    for path in paths:
        site[path] = answer
    audit = audited.add(max_pages=10)
    assert (audit["pages"], audit["limited"]) == (10, True)
    assert "contain sid=*" in audit["notices"][0]
