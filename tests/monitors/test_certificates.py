import ssl
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from models import DAY
from tests.support.forked import ForkedServer
from tests.support.site import Reply, html, redirect


@pytest.fixture
def secure(site, monkeypatch, tmp_path):
    """Turns the site into one with TLS, and gives a function that replaces its certificate."""
    trusted, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    site.use_tls(context)
    site["/"] = site["/other"] = Reply(html(), headers={"Connection": "close"})

    def renew(days, authority=trusted):
        expiry = datetime.now(UTC) + timedelta(days=days)
        authority.issue_cert("127.0.0.1", not_after=expiry).configure_cert(context)

    return renew


def test_a_certificate_is_reported_once_14_days_before_it_expires(clock, site, secure):
    secure(days=15.5)
    clock.monitor(site.url()), clock.monitor(site.url("/other"))
    assert [clock.advance(DAY) for _ in range(3)] == [[], ["certificate"], []]
    assert "The certificate of 127.0.0.1 expires on" in clock.alerts[0].message
    secure(days=90)
    assert [clock.advance(DAY), clock.advance(75 * DAY)] == [[], ["certificate"]]


def test_short_lived_certificates_are_not_reported_at_each_renewal(clock, site, secure):
    secure(days=6)
    site["/moved"] = redirect("/")
    clock.monitor(site.url("/moved"))
    assert clock.advance() == ["certificate"]
    secure(days=7)
    assert clock.advance() + clock.advance() == []


def test_an_unknown_authority_has_one_alert_and_one_when_it_ends(clock, site, secure):
    secure(days=90)
    clock.monitor(site.url())
    secure(days=90, authority=trustme.CA())
    assert [kind for _ in range(5) for kind in clock.advance()] == ["cannot_tell"]
    assert "not trusted" in clock.alerts[0].message
    secure(days=90)
    assert clock.advance() == ["recovered"]


def test_the_real_server_reads_the_certificate(site, secure, tmp_path):
    secure(days=10)
    with ForkedServer(tmp_path / "server") as server:
        api = server.add_user()
        assert api.post("monitors?wait=20", json={"url": site.url()}).json()["state"] == "ok"
        assert [alert["kind"] for alert in api.get("alerts").json()["items"]] == ["certificate"]
