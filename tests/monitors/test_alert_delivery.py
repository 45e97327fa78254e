import asyncio
import base64
import hmac
import json
import sqlite3
import ssl
import threading
from contextlib import closing

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from pyquery import PyQuery

import db
from accounts import service as account_service
from models import DAY
from tests.support.forked import ForkedServer
from tests.support.monitoring import ORIGIN, Mailbox, mail_server
from tests.support.server import eventually
from tests.support.site import Reply, anchors, html

AT_ONCE = {"kind": "down", "failures": 1}


def posts(site):
    return [request for request in site.requests if request.method == "POST"]


def test_a_webhook_is_signed_and_suits_slack_and_discord(clock, site, web):
    site["/hook"] = Reply(status=204)
    made = clock.monitor(site.article(), "preview_changed", webhook_url=site.url("/hook"))
    ping = "&lt;!channel&gt; @everyone &lt;@U1&gt; [pay](http://evil.test) "
    site.article(title=ping + "😀&amp;" * 900)
    clock.advance()
    (request,) = posts(site)
    secret = web.get("/api/v1/alerts/settings").json["webhook_secret"].removeprefix("whsec_")
    signed = f"{request.headers['Webhook-Id']}.{request.headers['Webhook-Timestamp']}.".encode()
    expected = hmac.digest(base64.b64decode(secret), signed + request.body, "sha256")
    assert request.headers["Webhook-Signature"] == "v1," + base64.b64encode(expected).decode()
    body = json.loads(request.body)
    for text in (body["text"], body["content"]):
        assert not any(live in text for live in ("<!channel", "@everyone", "<@U1", "]("))
        assert f"{ORIGIN}/app/monitors/{made}" in text
    assert len(body["content"].encode("utf-16-le")) <= 4000
    assert body["allowed_mentions"] == {"parse": []}
    assert "@everyone" in body["alert"]["message"]
    assert clock.alerts[0].delivered_at == clock.now


def test_delivery_backs_off_keeps_its_id_and_shows_its_last_error(clock, site, web):
    site["/hook"] = Reply("try later", 503, "text/plain")
    clock.monitor(site.url("/nothing"), AT_ONCE, webhook_url=site.url("/hook"))
    counts = [(clock.advance(seconds), len(posts(site)))[1] for seconds in (0, 4, 1, 14, 1)]
    assert counts == [1, 1, 2, 2, 3]
    (alert,) = web.get("/api/v1/alerts").json["items"]
    assert (alert["delivered_at"], "503" in alert["last_error"]) == (None, True)
    assert "try later" in web.get("/app/alerts").text
    site["/hook"] = "ok"
    clock.advance(60), clock.advance(3600)
    assert len(posts(site)) == 4
    assert len({request.headers["Webhook-Id"] for request in posts(site)}) == 1
    assert clock.alerts[0].delivered_at and not clock.alerts[0].last_error


def test_delivery_gives_up_after_days_and_can_be_retried_by_hand(clock, site, web):
    clock.monitor(site.url("/nothing"), AT_ONCE, webhook_url=site.url("/hook"))
    for _ in range(10):
        clock.advance(DAY)
    assert len(posts(site)) == 8
    site["/hook"] = "ok"
    web.post(f"/api/v1/alerts/{clock.alerts[0].id}/retry")
    clock.advance()
    assert clock.alerts[0].delivered_at


def kinds_sent(site):
    return [json.loads(request.body)["alert"]["kind"] for request in posts(site)]


def test_an_alert_never_overtakes_an_earlier_one_on_its_channel(clock, site):
    replies = iter([Reply(status=503)] * 2)
    site["/hook"] = lambda request: next(replies, "ok")
    clock.monitor(site.url("/article"), AT_ONCE, webhook_url=site.url("/hook"))
    clock.advance(0)
    site.article()
    assert clock.advance() == ["recovered"]
    assert all("503" in alert.last_error for alert in clock.alerts)
    clock.advance()
    assert kinds_sent(site) == ["down", "down", "down", "recovered"]


def test_a_message_that_the_receiver_rejects_holds_up_no_other(clock, site):
    site["/hook"] = lambda request: Reply(status=200 if kinds_sent(site)[-1] != "down" else 400)
    clock.monitor(site.url("/article"), AT_ONCE, webhook_url=site.url("/hook"))
    site.article()
    clock.advance()
    assert [bool(alert.delivered_at) for alert in clock.alerts] == [True, False]


def test_a_delivery_under_way_finishes_during_a_graceful_stop(server, api, site):
    site["/hook"] = Reply(gate=(gate := threading.Event()))
    for path in ("/one", "/two"):
        given = {"url": site.url(path), "rules": [AT_ONCE], "webhook_url": site.url("/hook")}
        api.post("monitors?wait=20", json=given)
    eventually(lambda: posts(site))
    threading.Timer(2.5, gate.set).start()  # By then gunicorn has no request left to wait for.
    assert server.stop() == 0
    with closing(sqlite3.connect(server.folder / "data" / "linkloupe.db")) as file:
        assert file.execute("SELECT count(delivered_at) FROM deliveries").fetchone() == (2,)
    assert len(posts(site)) == 2


def test_a_webhook_goes_through_the_guard(clock, site, web, configure):
    made = clock.monitor(site.article(), webhook_url=site.url("/hook"))
    configure(allow_networks="")
    (result,) = web.post(f"/api/v1/monitors/{made}/test").json["items"]
    assert "private" in result["error"]
    assert not posts(site)


def test_email_goes_to_the_accounts_own_address(clock, site, web, configure, owner):
    db.update("users", owner.id, email="owner@example.com")
    with mail_server() as (port, mailbox):
        configure(smtp_host="127.0.0.1", smtp_port=port, smtp_security="none")
        site["/"] = html("Ä =?utf-8?q?x=0ABcc:_a@example.com?=")
        given = {"url": site.url(), "rules": [AT_ONCE], "email": "other@example.com"}
        assert web.post("/api/v1/monitors", json=given).json["code"] == "email_not_own"
        web.post("/api/v1/monitors", json=given | {"email": True})
        db.run("UPDATE entries SET title = 'Ä =?utf-8?q?x=0ABcc:_a@example.com?='")
        site["/"] = Reply("Gone", 410)
        clock.advance()
    (mail,) = mailbox
    assert (mail["To"], mail["Bcc"]) == ("owner@example.com", None)
    assert mail["Subject"].startswith("Down: Ä")
    assert "410 Gone" in mail.get_content()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_email_signs_in_only_over_a_trusted_connection(
    site, web, configure, owner, monkeypatch, tmp_path
):
    db.update("users", owner.id, email="owner@example.com")
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"sesame")

    with mail_server(tls_context=context, auth_required=True, authenticator=check) as (port, box):
        configure(smtp_host="127.0.0.1", smtp_port=port)
        configure(smtp_user="alerts@example.com", smtp_password="sesame")
        assert "certificate" in web.post("/api/v1/alerts/settings/test").json["items"][0]["error"]
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert web.post("/api/v1/alerts/settings/test").json["items"][0]["error"] is None
    assert [mail["From"] for mail in box] == ["alerts@example.com"]


def test_apprise_is_for_admins(clock, site, client_of, stranger):
    address = site.url("/hook").replace("http", "json")
    given = {"url": site.url(), "apprise_url": address}
    assert client_of(stranger).post("/api/v1/monitors", json=given).status_code == 403
    clock.monitor(site.url("/nothing"), AT_ONCE, apprise_url=address)
    clock.advance()
    assert "404" in clock.alerts[0].last_error
    site["/hook"] = "ok"
    clock.advance()
    assert clock.alerts[0].delivered_at
    assert "The page is down" in json.loads(posts(site)[-1].body)["message"]


def test_order_holds_through_a_receiver_that_rejects_everything_for_a_while(clock, site):
    site["/hook"] = Reply(status=400)
    clock.monitor(site.url("/article"), AT_ONCE, webhook_url=site.url("/hook"))
    for _ in range(4):
        clock.advance()
    site.article()
    assert clock.advance() == ["recovered"]
    site["/hook"], before = "ok", len(posts(site))
    clock.advance(10), clock.advance(DAY)
    assert kinds_sent(site)[before:] == ["down", "recovered"]


def test_a_rejected_alert_is_never_sent_after_a_later_one(clock, site):
    site["/hook"] = lambda request: Reply(status=200 if kinds_sent(site)[-1] != "down" else 400)
    clock.monitor(site.url("/article"), AT_ONCE, webhook_url=site.url("/hook"))
    site.article()
    clock.advance(), clock.advance(DAY)
    assert kinds_sent(site) == ["down", "recovered"]


def test_mail_keeps_its_order_through_a_temporary_refusal(clock, site, configure, owner):
    class Greylisting(Mailbox):
        refusals = iter(["451 Try later"])

        async def handle_DATA(self, *args):
            return next(self.refusals, None) or await super().handle_DATA(*args)

    db.update("users", owner.id, email="owner@example.com")
    clock.user = account_service.get(owner.id)
    with mail_server(Greylisting()) as (port, mailbox):
        configure(smtp_host="127.0.0.1", smtp_port=port, smtp_security="none")
        clock.monitor(site.url("/article"), AT_ONCE, email=True)
        site.article()
        clock.advance(), clock.advance()
    assert [mail["Subject"].partition(":")[0] for mail in mailbox] == ["Down", "Recovered"]


@pytest.mark.parametrize("cure", ["retry", "test", "address"])
def test_a_failing_channel_shows_until_a_delivery_works(clock, site, web, cure):
    def notices():
        pages = ("/app/monitors", f"/app/monitors/{made}", "/app/alerts", "/app/alerts/bell")
        words = ("Delivery failing", "last delivery by webhook failed", "> is failing", "failing")
        return [word in web.get(page).text for page, word in zip(pages, words, strict=True)]

    site["/hook"] = Reply(status=503)
    made = clock.monitor(site.url("/nothing"), AT_ONCE, webhook_url=site.url("/hook"))
    clock.advance(0)
    assert all(notices())
    site["/hook"] = "ok"
    if cure == "retry":
        clock.advance()
    elif cure == "test":
        web.post(f"/api/v1/monitors/{made}/test")
    else:
        web.patch(f"/api/v1/monitors/{made}", json={"webhook_url": site.url("/other")})
    assert not any(notices())


def test_a_condition_is_met_or_ended_and_neither_red_nor_green(clock, site, web):
    site["/hook"], site["/"] = "ok", html(body="<b>In stock</b>")
    rule = {"kind": "selector", "css": "b", "test": "contains", "value": "in stock"}
    clock.monitor(site.url(), rule, webhook_url=site.url("/hook"))
    assert "Condition met" in web.get("/app/monitors").text
    site["/"] = html(body="<b>Sold out</b>")
    clock.advance()
    headings = [json.loads(request.body)["text"].partition(":")[0] for request in posts(site)]
    assert headings == ["Condition met", "Condition ended"]
    badges = PyQuery(web.get("/app/alerts/list").text)(".alert .badge")
    assert [badge.get("class").split() for badge in badges] == [["badge"], ["badge", "changed"]]


def test_every_link_of_an_alert_can_be_opened(clock, site, web):
    site["/"] = anchors()
    clock.monitor(site.url(), "broken_links")
    site["/"] = anchors(*(f"/lost-{n}" for n in range(8)))
    clock.advance()
    more = PyQuery(web.get("/app/alerts/list").text)("a:contains('And 3 more')").attr("href")
    assert site.url("/lost-7") in web.get(more).text


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_stop_during_slow_deliveries_sends_each_once_on_every_channel(site, tmp_path):
    """The real server, with a webhook, Apprise, and mail over STARTTLS with a login."""

    class Slow(Mailbox):
        async def handle_DATA(self, *args):
            reply = await super().handle_DATA(*args)
            await asyncio.sleep(2)
            return reply

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"apikey", b"sesame"))

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site["/hook"] = site["/apprise"] = Reply(delay=2)
    secure = {"require_starttls": True, "auth_required": True, "authenticator": check}
    with mail_server(Slow(), tls_context=context, **secure) as (port, mailbox):
        login = {"smtp_user": "apikey", "smtp_password": "sesame", "smtp_from": "a@example.org"}
        server = ForkedServer(tmp_path / "server", smtp_host="127.0.0.1", smtp_port=port, **login)
        server.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        with server:
            api = server.add_user()
            api.patch("users/1", json={"email": "admin@example.com"})
            channels = {"webhook_url": site.url("/hook"), "email": True}
            channels["apprise_url"] = site.url("/apprise").replace("http", "json")
            api.post("monitors", json={"url": site.url("/lost"), "rules": [AT_ONCE], **channels})
            eventually(lambda: mailbox and len(posts(site)) == 2)
            assert server.stop() == 0
            server.start()
            assert api.get("alerts").json()["items"][0]["delivered_at"]
    assert (len(mailbox), site.hits("/hook"), site.hits("/apprise")) == (1, 1, 1)
