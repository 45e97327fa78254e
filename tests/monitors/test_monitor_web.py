import sqlite3
import threading
from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect

import db
from tests.support.monitoring import Clock
from tests.support.server import eventually
from tests.support.site import Reply, html

PRICE = {"kind": "selector", "css": ".price", "test": "changed"}


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"every": 59}, "interval_too_short"),
        ({"every": 10**30}, "interval_invalid"),
        ({"rules": []}, "rule_invalid"),
        ({"rules": [{"kind": "script"}]}, "invalid_input"),
        ({"rules": [{"kind": "down", "css": "p"}]}, "rule_invalid"),
        ({"rules": [PRICE | {"css": "p["}]}, "selector_invalid"),
        ({"rules": [PRICE | {"test": "above", "value": "lots"}]}, "rule_invalid"),
        ({"webhook_url": "file:///etc/passwd"}, "url_scheme"),
        ({"email": True}, "email_unavailable"),
    ],
)
def test_a_bad_monitor_is_refused_and_leaves_nothing(client_of, stranger, site, given, code):
    answer = client_of(stranger).post("/api/v1/monitors", json={"url": site.url(), **given})
    assert (answer.status_code, answer.json["code"]) == (422, code)
    assert db.value("SELECT count(*) FROM entries") == 0


def test_monitors_and_alerts_are_their_owners_alone(web, client_of, owner, stranger, site):
    made = Clock(owner).monitor(site.url("/nothing"), {"kind": "down", "failures": 1})
    other = client_of(stranger)
    for method, path in [
        *((verb, f"/api/v1/monitors/{made}") for verb in ("GET", "PATCH", "DELETE")),
        *(("POST", f"/api/v1/monitors/{made}/{part}") for part in ("run", "test")),
        *(("GET", f"/api/v1/monitors/{made}/{part}") for part in ("runs", "values")),
        *(("GET", f"/app/monitors/{made}{part}") for part in ("", "/edit", "/values.csv")),
        ("PATCH", "/api/v1/alerts/1"),
    ]:
        assert other.open(path, method=method).status_code == 404, path
    assert other.get(f"/api/v1/alerts?monitor_id={made}").json["total"] == 0
    assert web.patch("/api/v1/alerts/1", json={"read": True}).json["read_at"]
    assert web.get("/api/v1/alerts?unread=true").json["total"] == 0
    assert web.delete(f"/api/v1/monitors/{made}").status_code == 204
    assert db.value("SELECT count(*) FROM alerts, monitor_runs") == 0


def test_values_are_charted_and_exported_as_text(web, owner, site):
    clock = Clock(owner)
    site["/"] = html(body='<p class="price">$1,299.00</p>')
    made = clock.monitor(site.url(), PRICE)
    site["/"] = html(body='<p class="price">=1+1 &lt;b&gt;</p>')
    clock.advance()
    lines = web.get(f"/api/v1/monitors/{made}/values?format=csv").text.splitlines()
    assert lines[1].endswith('"$1,299.00",1299.0') and "\"'=1+1" in lines[2]
    shown = web.get(f"/app/monitors/{made}").text
    assert "<polyline" in shown and "1+1 &lt;b&gt;" in shown


def test_the_form_works_without_script_and_keeps_what_was_typed(web, site):
    site["/"] = html(body='<p class="price">1.299,00 €</p>')
    form = {"url": site.url(), "every": 3600, "css": ".price", "attribute": "", "test": "below"}
    assert (
        "<b>1,299</b>" in web.post("/app/monitors/new", data=form | {"value": "", "try": ""}).text
    )
    refused = web.post("/app/monitors/new", data=form | {"value": "cheap"})
    assert refused.status_code == 422 and 'value="cheap"' in refused.text
    assert web.post("/app/monitors/new", data=form | {"value": "1000"}).status_code == 303
    assert web.get("/api/v1/monitors/1").json["rules"] == [PRICE | {"test": "below", "value": 1000}]


def test_schedules_deliveries_and_the_fallback_survive_kill_9(server, api, site):
    site["/hook"] = Reply(gate=(gate := threading.Event()))
    given = {"url": site.article(), "webhook_url": site.url("/hook")}
    made = api.post("monitors?wait=20", json=given).json()
    short = api.post(
        "short-urls?wait=20", json={"url": made["url"], "fallback_url": site.url("/b")}
    )
    site["/article"] = Reply("Gone", 404)
    for _ in range(2):
        api.post(f"short-urls/{short.json()['code']}/check?wait=20")
        state = api.post(f"monitors/{made['id']}/run?wait=20").json()["state"]
    assert state == "down"

    def location():
        address = short.json()["short_url"] + "?q=1"
        return requests.get(address, allow_redirects=False).headers["Location"]

    assert location() == site.url("/b")
    eventually(lambda: site.hits("/hook"))
    server.kill()
    gate.set()
    site.article()
    with closing(sqlite3.connect(server.folder / "data" / "linkloupe.db")) as file, file:
        file.execute("UPDATE monitors SET next_run_at = next_run_at - 86400")
    server.start()
    eventually(lambda: site.hits("/hook") == 3)
    ids = [request.headers["Webhook-Id"] for request in site.requests if request.method == "POST"]
    assert ids[0] == ids[1] != ids[2]
    eventually(lambda: location() == site.url("/article?q=1"))


def test_a_selector_is_tried_as_it_is_typed_and_its_alert_arrives_live(server, api, site, page):
    site["/"] = html(body='<p class="price">$1,299.00</p>')
    server.sign_in(page)
    page.goto(server.url("/app/monitors"))
    page.fill("#new-monitor [name=url]", site.url())
    page.press("#new-monitor [name=url]", "Enter")
    page.click("#selectors > summary")
    page.fill("[name=css]", ".price")
    expect(page.locator(".picked")).to_contain_text("As a number: 1,299")
    page.press("[name=css]", "Enter")
    expect(page.locator("#monitor")).to_contain_text("$1,299.00")
    site["/"] = html(body='<p class="price">$999.00</p>')
    page.click("#run-now")
    expect(page.locator("#bell")).to_have_text("1")
    expect(page.locator(".change-after")).to_contain_text("$999.00")


def test_monitoring_previews_a_new_entry_but_not_a_one_time_one(web, site):
    web.post("/api/v1/short-urls", json={"url": site.url("/once"), "fetch": False})
    for path in ("/once", "/new"):
        web.post("/api/v1/monitors", json={"url": site.url(path)})
    statuses = [web.get(f"/api/v1/entries/{n}").json["status"] for n in (1, 2)]
    assert statuses == ["saved", "queued"]


def test_the_form_refuses_what_the_api_refuses(web, site):
    form = {"url": site.url(), "every": "3600", "kind": "down", "failures": "many"}
    page = web.post("/app/monitors/new", data=form)
    assert page.status_code == 422 and "Not a valid integer" in page.text
    assert web.get("/api/v1/monitors").json["total"] == 0
