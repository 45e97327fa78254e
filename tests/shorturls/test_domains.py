"""Short domains: each has its own codes, and serves nothing of the app."""

import base64
import csv
import io
import re
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import pytest
import segno
from playwright.sync_api import expect
from pyquery import PyQuery

from accounts import service as account_service
from shorturls import crawlers
from shorturls.queries import short_urls
from tests.support import routes
from tests.support.clicks import PERSON
from tests.support.site import picture
from workspaces import service as workspace_service

API = "/api/v1"
ELSEWHERE = "http://127.0.0.1:9"
HOSTS = (None, "a.test", "b.test")


@pytest.fixture(autouse=True)
def two_domains(web, configure):
    configure(base_url="https://app.test")
    crawlers._pages.clear()
    for host in HOSTS[1:]:
        assert web.post(f"{API}/domains", json={"host": host}).status_code == 201


@pytest.fixture
def shorten(web):
    def make(domain, client=web, **options):
        body = {"url": f"{ELSEWHERE}/{domain}", "code": "sale", "domain": domain, "fetch": False}
        return client.post(f"{API}/short-urls", json=body | options)

    return make


@pytest.fixture
def sales(shorten):
    """The code `sale` on each domain."""
    return {host: shorten(host).json for host in HOSTS}


@pytest.fixture
def visit(app):
    def ask(host, path="/sale", method="GET", headers=PERSON):
        return app.test_client().open(path, method=method, headers=headers | {"Host": host})

    return ask


def test_the_picture_of_a_card_names_the_domain_of_its_short_url(web, sales):
    for host in sales:
        short_url = short_urls.by_code("sale", host or "")
        page = PyQuery(web.get(f"/app/short-urls/{short_url.id}").text)
        assert page(".unfurled figcaption span").eq(0).text() == (host or "app.test")


def test_one_code_leads_to_another_page_on_each_domain(sales, visit):
    assert [(it["domain"], it["short_url"]) for it in sales.values()] == [
        (None, "https://app.test/sale"),
        ("a.test", "https://a.test/sale"),
        ("b.test", "https://b.test/sale"),
    ]
    leads = {"a.test": "a.test", "B.Test.:8443": "b.test", "app.test": None, "other.test": None}
    for host, domain in leads.items():
        assert visit(host).location == f"{ELSEWHERE}/{domain}"


def test_a_code_is_taken_and_retired_on_its_own_domain_only(web, shorten, visit):
    shorten("a.test")
    assert shorten("a.test").json["code"] == "code_taken"
    assert web.delete(f"{API}/short-urls/sale").status_code == 404
    assert web.delete(f"{API}/short-urls/sale?domain=a.test").status_code == 204
    assert [visit(host).status_code for host in ("a.test", "b.test", "app.test")] == [410, 404, 404]
    assert [shorten(host).status_code for host in HOSTS] == [200, 409, 200]


def test_the_same_url_gets_the_same_code_on_the_same_domain_only(web):
    made = [
        web.post(f"{API}/short-urls", json={"url": ELSEWHERE, "domain": host}).json["short_url"]
        for host in (*HOSTS, "A.TEST")
    ]
    assert (len(set(made)), made[1]) == (3, made[3])


def test_the_root_and_unknown_codes_have_targets(web, visit):
    assert [visit("a.test", path).status_code for path in ("/", "/nothing")] == [404, 404]
    targets = {"root_url": f"{ELSEWHERE}/home", "not_found_url": f"{ELSEWHERE}/lost"}
    assert web.patch(f"{API}/domains/a.test", json=targets).json.items() >= targets.items()
    assert [visit("a.test", path).location for path in ("/", "/nothing")] == [*targets.values()]
    assert visit("b.test", "/").status_code == 404
    web.patch(f"{API}/domains/a.test", json={"root_url": None})
    assert [visit("a.test", path).status_code for path in ("/", "/nothing")] == [404, 302]


@pytest.mark.parametrize("method", ["GET", "POST", "PATCH", "OPTIONS"])
def test_a_domain_serves_neither_the_app_nor_the_api(web, visit, method):
    web.patch(f"{API}/domains/a.test", json={"not_found_url": ELSEWHERE})
    key = {"Authorization": web.environ_base["HTTP_AUTHORIZATION"]}
    paths = ("/", "/app/sign-in", "/app/live", f"{API}/me", "/images/x", "/static/../app/admin")
    for path in paths:
        answer = visit("a.test", path, method, key)
        assert (answer.status_code, "/app/" in answer.text) == (404, False), path


def test_no_route_of_the_app_or_the_adapters_answers_on_a_domain(app, web, visit):
    key = web.environ_base["HTTP_AUTHORIZATION"]
    headers = {"Authorization": key, "X-Api-Key": key.split()[1]}
    answering = {
        call.path
        for call in routes.calls(app)
        if visit("a.test", call.path, call.method, headers).status_code != 404
    }
    assert answering == {"/static/logo.svg", "/robots.txt", "/favicon.ico"}


@pytest.mark.parametrize("option", [{"password": "sesame"}, {"max_clicks": 1}])
def test_a_password_form_and_a_button_work_on_a_domain(app, shorten, visit, option):
    shorten("a.test", **option)
    page = PyQuery(visit("a.test").text)
    assert page("form[method=post]:not([action]) button")
    assert {visit("a.test", it.get("href")).status_code for it in page("link")} == {200}
    send = partial(app.test_client().post, "/sale", data={"password": "sesame"})
    assert send(headers=PERSON | {"Host": "b.test"}).status_code == 404
    assert send(headers=PERSON | {"Host": "a.test"}).location == f"{ELSEWHERE}/a.test"


def test_a_card_and_its_image_are_on_the_domain(shorten, visit):
    image = "data:image/png;base64," + base64.b64encode(picture((600, 315)).body).decode()
    made = shorten("a.test", card={"title": "Spring sale", "image": image}).json
    card = PyQuery(visit("a.test", headers={"User-Agent": "Twitterbot/1.0"}).data)
    assert card("[property='og:url']").attr("content") == "https://a.test/sale"
    address = urlsplit(card("[property='og:image']").attr("content"))
    assert (address.netloc, address.geturl()) == ("a.test", made["card"]["image"])
    assert visit("a.test", address.path).content_type == "image/jpeg"
    style = PyQuery(visit("a.test", "/nothing").data)("[rel=stylesheet]").attr("href")
    assert visit("a.test", style).mimetype == "text/css"


def test_every_route_of_a_code_takes_its_domain(app, web, shorten):
    shorten("a.test")
    spec = web.get(f"{API}/openapi.json").json["paths"]
    rules = [it for it in app.url_map.iter_rules() if re.match(f"{API}/.*<path:code>", it.rule)]
    assert len(rules) > 10
    for rule in sorted(rules, key=lambda rule: rule.endpoint == "api_short_urls.delete"):
        named = spec[rule.rule.replace("<path:code>", "{code}")]["parameters"]
        assert "domain" in [each["name"] for each in named], rule
        path, (method,) = (
            rule.rule.replace("<path:code>", "sale"),
            rule.methods - {"HEAD", "OPTIONS"},
        )
        body = {"admin": {"disabled": False}, "clicks": {"clicks": []}}
        sent = next((value for word, value in body.items() if word in path), {})
        assert web.open(path, method=method, json=sent).status_code == 404, rule
        assert web.open(f"{path}?domain=a.test", method=method, json=sent).status_code != 404, rule


def test_the_buttons_of_a_page_act_on_its_own_domain(web, sales, visit):
    page = f"/app/short-urls/{short_urls.by_code('sale', 'a.test').id}"
    assert PyQuery(web.get(page).data)("h1").text() == "a.test/sale"
    web.post(page, data={"url": f"{ELSEWHERE}/new"})
    assert visit("a.test").location == f"{ELSEWHERE}/new"
    web.post(f"{page}/disable")
    web.post("/app/admin/short-urls/disable", data={"code": "sale", "domain": "b.test"})
    assert [visit(host).status_code for host in ("a.test", "b.test")] == [410, 410]
    web.post(f"{page}/delete")
    assert short_urls.by_code("sale", "a.test") is None
    assert visit("app.test").location == f"{ELSEWHERE}/None"


def test_ticked_short_urls_are_extended_on_their_own_domains(web, sales):
    for host in HOSTS:
        short_urls.update(short_urls.by_code("sale", host or "").id, expires_at=1)
    boxes = PyQuery(web.get("/app/short-urls?view=expiring&domain=b.test").data)(
        ".rows [name=code]"
    )
    web.post("/app/short-urls/extend", data={"code": [it.get("value") for it in boxes], "days": ""})
    assert [short_urls.by_code("sale", host or "").expires_at for host in HOSTS] == [1, 1, None]


def test_the_qr_code_holds_the_domain(web, sales):
    expected = io.BytesIO()
    segno.make_qr("https://a.test/sale", error="m").save(expected, "png", scale=16, light="white")
    assert web.get(f"{API}/short-urls/sale/qr?format=png&domain=a.test").data == expected.getvalue()


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("domain=a.test", ["a.test"]),
        ("domain=default", [None]),
        ("q=b.test", ["b.test"]),
        ("q=a.test/sale", ["a.test"]),
        ("q=https://a.test/sale", ["a.test"]),
        ("q=sale", ["b.test", "a.test", None]),
    ],
)
def test_lists_and_searches_know_the_domain(web, shorten, query, found):
    for host in HOSTS:
        shorten(host, url=ELSEWHERE)
    assert [it["domain"] for it in web.get(f"{API}/short-urls?{query}").json["items"]] == found


def test_statistics_know_the_domain(web, sales, visit):
    visit("a.test")
    figures = [web.get(f"{API}/short-urls/sale/stats?domain={host or ''}").json for host in HOSTS]
    assert [each["clicks"] for each in figures] == [0, 1, 0]
    assert web.get(f"{API}/clicks").json["items"][0]["domain"] == "a.test"
    [row] = csv.DictReader(io.StringIO(web.get(f"{API}/clicks?format=csv").text))
    assert (row["domain"], row["code"]) == ("a.test", "sale")
    assert "a.test/sale" in web.get("/app/stats").text


def test_forms_offer_the_domains_and_remember_each_persons_choice(web, client_of, stranger):
    def chosen(client, path="/app/short-urls"):
        return PyQuery(client.get(path).data)("select[name=domain] [selected]").attr("value")

    web.post("/app/short-urls", data={"url": ELSEWHERE, "code": "x", "domain": "b.test"})
    assert short_urls.by_code("x", "b.test")
    assert [chosen(web), chosen(web, "/app/send"), chosen(client_of(stranger))] == [
        *["b.test"] * 2,
        None,
    ]
    assert web.post(f"{API}/short-urls", json={"url": ELSEWHERE}).json["domain"] is None
    sent = {"url": ELSEWHERE, "action": "shorten", "domain": "a.test"}
    assert "https://a.test/" in web.post("/app/send", data=sent, follow_redirects=True).text
    web.post("/app/entries/1/shorten", data={"domain": ""})
    assert chosen(web) is None


def test_a_form_shortens_on_the_domain_that_it_showed_whatever_another_tab_chose(web):
    web.post("/app/short-urls", data={"url": ELSEWHERE, "domain": "a.test"})
    [form] = PyQuery(web.get("/app/short-urls").text, parser="html")("#shorten")
    web.post("/app/short-urls", data={"url": ELSEWHERE, "domain": "b.test"})
    web.post("/app/short-urls", data=dict(form.form_values()) | {"url": ELSEWHERE, "code": "x"})
    assert short_urls.by_code("x", "a.test")


def test_without_a_domain_no_page_offers_one(web, shorten):
    for host in HOSTS[1:]:
        web.delete(f"{API}/domains/{host}")
    shorten(None, disabled=True)
    for path in ("/app/short-urls", "/app/send", "/app/entries/1"):
        assert not PyQuery(web.get(path).data)("select[name=domain]")
    assert "domain" not in web.get(f"{API}/clicks?format=csv").text


def test_a_workspaces_domain_is_for_it_alone_even_once_it_is_deleted(
    web, owner, client_of, shorten, run_jobs
):
    workspace = workspace_service.create(owner, "Brand")
    inside = client_of(account_service.space_of(owner, workspace.id))
    assert web.patch(f"{API}/domains/a.test", json={"workspace": owner.id}).status_code == 422
    changed = web.patch(f"{API}/domains/a.test", json={"workspace": workspace.id})
    assert changed.json["workspace"] == workspace.id
    assert shorten("a.test").json["code"] == shorten("c.test").json["code"] == "domain_unavailable"
    assert "a.test" not in web.get("/app/short-urls").text
    assert shorten("a.test", inside).status_code == 200
    workspace_service.delete(owner, workspace.id)
    run_jobs()
    assert shorten("a.test", code="other").json["code"] == "domain_unavailable"


@pytest.mark.parametrize(
    ("host", "outcome"),
    [
        (" HTTPS://Go.Brand.Test./ ", "go.brand.test"),
        ("bücher.test", "xn--bcher-kva.test"),
        ("A.test", "domain_exists"),
        ("app.test", "own_host"),
        *[
            (host, "host_invalid")
            for host in (
                *("", "brand", "127.0.0.1", "0x7f.1", "[::1]", "c.test:80", "c.test/x", "*.test"),
                *("me@c.test", "c..test", "-c.test", "c .test", "c\0.test", "\ud800.test"),
                "c" * 64 + ".test",
            )
        ],
    ],
    ids=ascii,
)
def test_a_host_name_is_normalised_or_refused(web, host, outcome):
    answer = web.post(f"{API}/domains", json={"host": host}).json
    assert answer.get("host", answer.get("code")) == outcome


def test_no_target_leads_back_to_a_short_domain(web, shorten):
    assert shorten(None, url="https://a.test/sale").json["code"] == "own_short_url"
    for url in ("https://a.test/", "https://b.test/x", "https://app.test/sale"):
        refused = web.patch(f"{API}/domains/a.test", json={"not_found_url": url})
        assert refused.json["code"] == "own_short_url"


def test_removing_a_domain_asks_about_its_short_urls_and_keeps_them_retired(web, sales, visit):
    assert web.delete(f"{API}/domains/a.test").json["code"] == "domain_in_use"
    assert web.delete(f"{API}/domains/a.test?delete_short_urls=true").status_code == 204
    assert [it["host"] for it in web.get(f"{API}/domains").json["items"]] == ["b.test"]
    assert visit("a.test").location == f"{ELSEWHERE}/None"
    web.post(f"{API}/domains", json={"host": "a.test"})
    assert visit("a.test").status_code == 410


def test_the_database_itself_refuses_a_retired_code(web, sales):
    stored = short_urls.by_code("sale", "a.test")
    short_urls.delete(stored.id)
    with pytest.raises(Exception, match="used before"):
        short_urls.add([stored])
    short_urls.add([replace(stored, domain="c.test")])


def test_a_base_url_that_becomes_a_domain_still_serves_the_app(configure, visit):
    configure(base_url="https://a.test")
    assert visit("a.test", "/app/sign-in").status_code == 200


def test_the_bookmarklet_offers_the_domains_of_the_space_that_is_chosen(server, api, page):
    workspace = api.post("workspaces", json={"name": "Brand"}).json()["id"]
    api.post("domains", json={"host": "a.test", "workspace": workspace}).raise_for_status()
    server.add_session(page)
    page.goto(server.url(f"/app/send?action=shorten&workspace=personal&url={ELSEWHERE}"))
    expect(page.get_by_label("Short domain")).to_be_hidden()
    page.get_by_label("Keep it in").select_option(str(workspace))
    page.get_by_label("Short domain").select_option("a.test")
    page.get_by_role("button", name="Shorten").click()
    expect(page.locator("#made")).to_contain_text("//a.test:")
