"""probe/transport.py relies on private names. Each test shows that one is needed, and works."""

import ssl

import pytest
import requests
import trustme

from models import FetchError
from probe.client import Client
from probe.guard import Guard
from tests.support.raw_server import OK, raw_server

EARLY_HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + OK
MANY_HEADERS = OK.replace(b"OK\r\n", b"OK\r\n" + b"Set-Cookie: a=1\r\n" * 150)


def get(url, trusted=("127.0.0.1",)):
    return Client(Guard(hosts=trusted)).get(url, timeout=20, limit=10)


def test_early_hints_are_skipped_which_the_libraries_alone_do_not_do():
    with raw_server(EARLY_HINTS) as url:
        assert get(url).body == b"hi"
    with raw_server(EARLY_HINTS) as url, requests.Session() as plain:
        plain.trust_env = False
        assert plain.get(url, timeout=20).status_code == 103


def test_many_headers_are_accepted_which_the_libraries_alone_refuse():
    with raw_server(MANY_HEADERS) as url:
        assert get(url).body == b"hi"
    with raw_server(MANY_HEADERS) as url, requests.Session() as plain:
        plain.trust_env = False
        with pytest.raises(requests.ConnectionError, match="headers"):
            plain.get(url, timeout=20)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_every_connection_is_opened_through_the_guard(site, scheme):
    with pytest.raises(FetchError) as error:
        get(site.url().replace("http", scheme), trusted=())
    assert (error.value.code, site.requests) == ("private_address", [])


def test_the_authorities_are_loaded_once_for_all_connections(tmp_path, monkeypatch):
    authority, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    loads, load = [], ssl.SSLContext.load_verify_locations
    monkeypatch.setattr(
        ssl.SSLContext, "load_verify_locations", lambda *given: loads.append(load(*given))
    )
    client = Client(Guard(hosts=["127.0.0.1"]))
    for _ in range(3):
        with raw_server(OK, tls=server) as url:
            assert client.get(url, timeout=20, limit=10).body == b"hi"
    assert len(loads) == 1
