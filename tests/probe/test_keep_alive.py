"""Connections are reused, in whatever order links come, and idle ones are closed."""

import gzip
import random
import resource
import socket
import ssl
from contextlib import ExitStack, closing

import pytest
import trustme

from models import Link, LinkKind
from probe import client, guard, keep_alive, scheduler
from tests.support.raw_server import OK
from tests.support.server import eventually
from tests.support.site import Handler, Reply, Site

BODY = b"x" * 9000  # More than one buffered read takes from a TLS record.
PACKED = gzip.compress(BODY)
STATUS = b"HTTP/1.1 200 OK\r\n"
SIZED = STATUS + b"Content-Length: 9000\r\n\r\n" + BODY
GZIP = STATUS + b"Content-Encoding: gzip\r\n"
CHUNK = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n"
# Each first answer, and how many connections it and a second request take.
FIRST_ANSWERS = {
    "interim": (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\n" + SIZED, 1),
    "trailer": (STATUS + CHUNK % (len(BODY), BODY) + b"0\r\nDigest: a\r\n\r\n", 1),
    "gzip": (GZIP + b"Content-Length: %d\r\n\r\n%s" % (len(PACKED), PACKED), 1),
    "chunked gzip": (GZIP + CHUNK % (len(PACKED), PACKED) + b"0\r\n\r\n", 1),
    "surplus": (SIZED + b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", 2),
}


@pytest.fixture
def dialled(monkeypatch):
    """Every socket that the guard opens."""
    opened, dial = [], guard._dial

    def record(*args):
        opened.append(sock := dial(*args))
        return sock

    monkeypatch.setattr(guard, "_dial", record)
    return opened


@pytest.fixture
def sites():
    with ExitStack() as stack:
        made = [stack.enter_context(closing(Site(f"127.0.0.{n}"))) for n in range(2, 10)]
        for site in made:
            site["/"] = "fine"
        yield made


def get(url, limit=100):
    return client.shared().get(url, timeout=20, limit=limit)


def still_open(dialled):
    return [sock.fileno() >= 0 for sock in dialled]


@pytest.mark.parametrize("reply", [Reply("fine"), Reply(""), Reply(status=204), Reply("no", 404)])
def test_one_connection_serves_a_hosts_requests_in_turn(site, dialled, reply):
    site["/"] = reply
    assert [get(site.url()).status for _ in range(3)] == [reply.status] * 3
    assert len(dialled) == 1


def test_a_connection_with_an_unread_body_is_closed_and_not_reused(site, dialled):
    site["/large"], site["/"] = "x" * 1000, "fine"
    assert get(site.url("/large")).truncated
    assert get(site.url()).body == b"fine"
    assert still_open(dialled) == [False, True]


@pytest.mark.parametrize("name", FIRST_ANSWERS)
def test_no_part_of_an_answer_is_taken_for_the_next(name, site, dialled, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    site.use_tls(context)
    first, connections = FIRST_ANSWERS[name]
    answers = iter([first, OK])
    monkeypatch.setattr(Handler, "do_GET", lambda self: self.wfile.write(next(answers)))
    assert get(site.url(), len(BODY)).body == BODY
    assert (get(site.url()).body, len(dialled)) == (b"hi", connections)


def test_a_connection_that_ended_while_idle_is_not_written_to(site, dialled):
    site["/"] = "fine"
    get(site.url())
    dialled[0].shutdown(socket.SHUT_RD)
    assert get(site.url()).body == b"fine"
    assert (still_open(dialled), len(site.requests)) == ([False, True], 2)


def test_idle_connections_are_closed_after_a_while(site, dialled, monkeypatch):
    monkeypatch.setattr(keep_alive, "IDLE_SECONDS", 0.05)
    for count in (1, 2):
        get(site.url())
        eventually(lambda: not any(still_open(dialled)))
        assert len(dialled) == count


def test_a_quarter_of_the_descriptors_may_be_idle_and_the_oldest_go(sites, dialled, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (8, 8))
    for number in (0, 1, 0, 2):
        get(sites[number].url())
    assert still_open(dialled) == [True, False, True]


def test_a_check_of_more_hosts_than_are_kept_connects_once_to_each(sites, dialled, monkeypatch):
    monkeypatch.setattr(keep_alive, "MAX_IDLE", keep_alive.MAX_IDLE // scheduler.FAST_WORKERS)
    monkeypatch.setattr(scheduler, "FAST_WORKERS", 1)
    monkeypatch.setattr(scheduler, "MAX_WORKERS", 1)
    addresses = [site.url(f"/?{n}") for site in sites for n in range(5)]
    random.Random(1).shuffle(addresses)
    links = [Link(url, "", LinkKind.ANCHOR, True) for url in addresses]
    verdicts = [judgement.verdict for _, judgement in scheduler.check_all(client.shared(), links)]
    assert (verdicts, len(dialled)) == (["ok"] * 40, len(sites))


def test_an_address_is_sent_with_its_escapes_kept_and_other_characters_escaped(site):
    get(site.url("/a%2fb|c/100%?q=[1]&r=%7e+?"))
    [request] = site.requests
    assert request.target == "/a%2fb%7Cc/100%25?q=%5B1%5D&r=%7e+?"
    assert request.headers["Host"] == site.url().split("/")[2]
