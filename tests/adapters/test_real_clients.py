"""The Python clients of YOURLS, a browser, and raw requests, against the real server."""

import json
import socket
import uuid
from urllib.parse import urlsplit

import pyourls3
import pytest
import requests
import yourls
from pyourls3.exceptions import Pyourls3APIError

from tests.support.clicks import PERSON


def test_the_yourls_package_shortens_expands_and_counts(server, api, site):
    address = server.url("/yourls-api.php")
    client = yourls.YOURLSClient(address, signature=api.key)
    made = client.shorten(site.url("/a?b=1&c=2"), keyword="first", title="Grüße")
    assert (made.shorturl, made.keyword, made.title) == (server.url("/first"), "first", "Grüße")
    assert client.shorten(made.url).shorturl == made.shorturl
    other = client.shorten(site.url("/b"))
    assert requests.get(made.shorturl, headers=PERSON, allow_redirects=False).status_code == 302

    assert client.expand("first") == client.expand(made.shorturl) == site.url("/a?b=1&c=2")
    assert client.url_stats("first").clicks == 1
    for name, first in {"top": made, "bottom": other, "last": other}.items():
        links, totals = client.stats(name, limit=2)
        assert links[0].shorturl == first.shorturl
        assert totals == client.db_stats() == yourls.DBStats(total_clicks=1, total_links=2)
    assert len(client.stats("rand", limit=2)[0]) == 2

    assert yourls.YOURLSClient(address, username="any", password=api.key).expand("first")
    for error, attempt in [
        (yourls.YOURLSKeywordExistsError, lambda: client.shorten(site.url("/c"), keyword="first")),
        (yourls.YOURLSNoLoopError, lambda: client.shorten(made.shorturl)),
        (yourls.YOURLSNoURLError, lambda: client.shorten("")),
        (yourls.YOURLSHTTPError, lambda: client.expand("missing")),
        (yourls.YOURLSHTTPError, yourls.YOURLSClient(address, signature="wrong").db_stats),
    ]:
        with pytest.raises(error):
            attempt()


def test_pyourls3_shortens_expands_and_counts(server, api, site):
    client = pyourls3.Yourls(server.url(), key=api.key)
    made = client.shorten(site.url("/a"), keyword="first", title="A title")
    assert made["shorturl"] == client.shorten(site.url("/a"))["shorturl"] == server.url("/first")
    assert client.expand("first") == site.url("/a")
    assert client.url_stats(made["shorturl"])["title"] == "A title"
    by_password = pyourls3.Yourls(server.url(), user="any", passwd=api.key)
    assert by_password.stats() == {"total_links": 1, "total_clicks": 0}
    for attempt in [
        lambda: client.expand("missing"),
        lambda: client.url_stats("missing"),
        lambda: client.shorten(site.url("/b"), keyword="first"),
        lambda: pyourls3.Yourls(server.url(), key="wrong"),
    ]:
        with pytest.raises(Pyourls3APIError):
            attempt()


def test_no_key_reaches_the_log_even_from_a_malformed_request(start_server, api_of, site):
    server = start_server(log_level="DEBUG")
    key = api_of(server).key
    query = {"apiKey": key, "longUrl": site.url("/"), "format": "txt"}
    assert requests.get(server.url("/rest/v3/short-urls/shorten"), query).ok
    for head in (
        f"GET /yourls-api.php?signature={key}&title=two words HTTP/1.1\r\nHost: x",
        f"GET /yourls-api.php?signature={key}",
        f"GET /rest/v3/tags HTTP/1.1\r\nHost: x\r\nX-Api-Key {key}",
    ):
        with socket.create_connection(("127.0.0.1", urlsplit(server.origin).port)) as sock:
            sock.sendall(f"{head}\r\n\r\n".encode())
            assert b" 400 " in sock.recv(100)
    assert "Invalid request" in server.log and key not in server.log


def test_the_page_gives_a_key_and_a_sharex_file_that_work(server, api, site, page):
    server.add_session(page)
    page.goto(server.url("/app/account/connect"))
    page.get_by_role("button", name="Create a key").click()
    key = page.inner_text("#new-key")
    assert str(uuid.UUID(key)) == key
    with page.expect_download() as download:
        page.get_by_role("link", name="Download Linkloupe.sxcu").click()
    uploader = json.loads(download.value.path().read_text())
    fields = {
        name: (None, value.replace("{input}", site.url("/shared")))
        for name, value in uploader["Arguments"].items()
    }
    short_url = requests.post(uploader["RequestURL"], files=fields).json()["shorturl"]

    # As Shlink's web client does, from a page of another origin.
    page.goto(site.url("/"))
    answers = page.evaluate(
        """async ([base, key]) => {
          const send = async (path, more) => {
            const answer = await fetch(`${base}rest/v3/${path}`, {
              headers: { "X-Api-Key": key, "Content-Type": "application/json" }, ...more });
            return answer.json();
          };
          const [{ shortCode }] = (await send("short-urls")).shortUrls.data;
          return send(`short-urls/${shortCode}`, { method: "PATCH", body: '{"tags": ["a"]}' });
        }""",
        [server.url(), key],
    )
    assert (answers["shortUrl"], answers["tags"]) == (short_url, ["a"])
