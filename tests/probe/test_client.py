import gzip
import json
import socket
import ssl
import subprocess
import sys
import threading
import tomllib
import tracemalloc

import pytest
import trustme

from models import FetchError, Verdict
from probe import client, verdicts
from tests.support.raw_server import OK, raw_server
from tests.support.server import ROOT
from tests.support.site import Reply, redirect


def get(url, **options):
    return client.shared().get(url, **{"timeout": 20, "limit": 100_000} | options)


def error_of(url, **options):
    with pytest.raises(FetchError) as caught:
        get(url, **options)
    return caught.value


def test_the_user_agent_names_this_release():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert client.USER_AGENT.endswith(f" Linkloupe/{version.rpartition('.')[0]}")


def test_redirects_are_followed_as_a_browser_does(site):
    site["/a/old"] = redirect("../städte".encode().decode("latin-1"))
    site["/st%C3%A4dte"] = "here"
    response = get(site.url("/a/old#part"))
    assert (response.url, response.body) == (site.url("/st%C3%A4dte#part"), b"here")
    assert response.redirects == (site.url("/a/old#part"),)


def test_cookies_last_for_one_chain_only(site):
    hand_out = Reply(status=302, headers={"Location": "/", "Set-Cookie": "a=1"})
    site["/"] = lambda request: "in" if request.headers["Cookie"] == "a=1" else hand_out
    assert get(site.url()).body == get(site.url()).body == b"in"
    assert [request.headers["Cookie"] for request in site.requests] == [None, "a=1", None, "a=1"]


@pytest.mark.parametrize(
    ("location", "code"),
    [
        ("/", "redirect_loop"),
        ("http://[x/", "redirect_invalid"),
        ("file:///etc/hosts", "url_scheme"),
    ],
)
def test_a_redirect_that_leads_nowhere_is_named(site, location, code):
    site["/"] = redirect(location)
    assert error_of(site.url()).code == code


def test_every_hop_obeys_the_blocked_domains(requests_mock, configure):
    configure(blocked_domains="blocked.example")
    requests_mock.get(
        "https://a.example/", status_code=301, headers={"Location": "//x.blocked.example"}
    )
    assert error_of("https://a.example/").code == "domain_not_allowed"
    assert requests_mock.call_count == 1


@pytest.mark.parametrize(
    ("status", "headers", "transient", "wait"),
    [
        (404, {}, False, None),
        (503, {"Retry-After": "7"}, True, 7),
        (503, {"Retry-After": "soon"}, True, None),
        (
            503,
            {
                "Date": "Mon, 04 Jan 2021 10:00:00 GMT",
                "Retry-After": "Mon, 04 Jan 2021 10:00:09 GMT",
            },
            True,
            9,
        ),
    ],
)
def test_a_status_says_whether_and_when_to_try_again(
    requests_mock, status, headers, transient, wait
):
    requests_mock.get("https://a.example/", status_code=status, headers=headers)
    with pytest.raises(FetchError, match=str(status)) as caught:
        get("https://a.example/").raise_for_status()
    assert (caught.value.code, caught.value.transient, caught.value.retry_after) == (
        "http_status",
        transient,
        wait,
    )


def test_a_post_is_not_redirected(requests_mock):
    requests_mock.post("https://a.example/", status_code=307, headers={"Location": "/other"})
    assert client.shared().post("https://a.example/", b"{}", {"X-Id": "1"}, 5).status == 307
    [sent] = requests_mock.request_history
    assert (sent.body, sent.headers["X-Id"]) == (b"{}", "1")


def test_a_proxy_in_the_environment_is_not_used(site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.origin)
    get(site.url("/direct"))
    assert site.requests[0].target == "/direct"


@pytest.mark.parametrize("status", [200, 302])
def test_a_compressed_bomb_costs_no_more_than_the_limit(site, status):
    headers = {"Content-Encoding": "gzip", "Location": "/end"}
    site["/"] = Reply(gzip.compress(bytes(50_000_000), 1), status, headers=headers)
    site["/end"] = bytes(100_001)
    tracemalloc.start()
    response = get(site.url())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(response.body), response.truncated) == (100_000, True)
    assert peak < 5_000_000


def test_large_bodies_wait_on_disk(site):
    site["/"] = Reply(gzip.compress(bytes(5_000_000), 1), headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    held = [get(site.url(), limit=10**7) for _ in range(4)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000
    assert all(response.body == response.body == bytes(5_000_000) for response in held)


def test_a_body_of_exactly_the_limit_is_whole(site):
    site["/"] = "12345"
    assert not get(site.url(), limit=5).truncated


def test_gets_run_concurrently(site):
    together = threading.Barrier(4, timeout=20)
    site["/"] = lambda request: str(together.wait())
    started = [client.shared().start(site.url(), timeout=30, limit=10) for _ in range(4)]
    assert {future.result().body for future in started} == {b"0", b"1", b"2", b"3"}


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (b"", "connection"),
        (b"\x1b[2Jnot HTTP\r\n\r\n", "connection"),
        (OK[:-1], "connection"),
        (OK.replace(b"OK\r\n", b"OK\r\nContent-Encoding: gzip\r\n"), "bad_response"),
    ],
)
def test_a_broken_answer_is_a_named_error(answer, code):
    with raw_server(answer) as url:
        error = error_of(url)
    assert error.code == code
    assert error.detail.isprintable()


def test_a_refused_connection_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert error_of(f"http://127.0.0.1:{closed.getsockname()[1]}/").code == "refused"


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A server context for a name, from an authority that the client trusts or not."""
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def context(name, authority=trusted):
        made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(made)
        return made

    return context


def test_https_verifies_the_name_and_the_issuer(secure):
    with raw_server(OK, tls=secure("127.0.0.1")) as url:
        assert get(url).body == b"hi"
    with raw_server(OK, tls=secure("other.test")) as url:
        wrong_name = error_of(url)
    with raw_server(OK, tls=secure("127.0.0.1", trustme.CA())) as url:
        unknown_issuer = error_of(url)
    assert wrong_name.code == unknown_issuer.code == "certificate"
    assert verdicts.judge_error(wrong_name).verdict is Verdict.BROKEN
    assert verdicts.judge_error(unknown_issuer).verdict is Verdict.BLOCKED


UNDER_GEVENT = """
from gevent import monkey; monkey.patch_all()
import json, sys
from models import FetchError
from probe import client

def outcome(url, **options):
    try:
        return client.shared().get(url, limit=10**6, **options).body[:2].decode()
    except FetchError as error:
        return error.code

head, body, partial = sys.argv[1:]
print(json.dumps([outcome(head, timeout=0.4), outcome(body, timeout=0.4),
                  outcome(partial, timeout=60, body_timeout=0.4)]))
"""


def test_the_deadline_ends_an_answer_that_drips_for_ever():
    endless = OK.replace(b"2\r\n", b"999999\r\n")
    with (
        raw_server(b"HTTP/1.1 200 OK\r\nX-Wait:", drip=True) as head,
        raw_server(endless, drip=True) as body,
        raw_server(endless, drip=True) as partial,
    ):
        command = [sys.executable, "-c", UNDER_GEVENT, head, body, partial]
        output = subprocess.check_output(command, cwd=ROOT, timeout=50)
    assert json.loads(output) == ["timeout", "timeout", "hi"]
