"""The fast path must read a request as gunicorn does, or leave it to gunicorn."""

import http.client
import socket
import time

import pytest
from gunicorn.config import Config
from gunicorn.http import RequestParser, wsgi
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runtime import fast_path
from tests.support.clicks import BROWSER

NAMES = ["Host", "host", "User-Agent", "X-Forwarded-For", "X_Forwarded_For", "Connection", "A b"]
NAMES += ["Content-Length", "Transfer-Encoding", "Expect", "Content-Type", "Script-Name", ""]
VALUES = ["a", " a ", "\ta", "", "close", " Keep-Alive", "upgrade", "0", "5", "chunked", "é\x85"]
VALUES += ["a\n", "a\rb", "a\r\n b", "\0", "\x7f", "100-continue"]
HEADS = st.builds(
    "{} /{} {}\r\n{}\r\n{}".format,
    st.sampled_from(["GET"] * 6 + ["HEAD", "POST", "get"]),
    st.lists(st.sampled_from([*"ab/?#%;&=+:@", "%41", "%2F", "%c3%a9", "é", " "]), max_size=5).map(
        "".join
    ),
    st.sampled_from(["HTTP/1.1"] * 8 + ["HTTP/1.0", "HTTP/1.11"]),
    st.lists(
        st.builds("{}:{}\r\n".format, st.sampled_from(NAMES), st.sampled_from(VALUES)), max_size=3
    ).map("".join),
    st.sampled_from([""] * 8 + ["\r\n", "GET"]),
)


def request(path="/code", method="GET", *fields):
    fields = ("Host: a", f"User-Agent: {BROWSER}", "Accept-Language: en", *fields)
    return "\r\n".join((f"{method} {path} HTTP/1.1", *fields, "\r\n"))


@settings(max_examples=400)
@given(HEADS, st.sampled_from(["python", "auto"]))
@example(request("//a/%c3%a9;b??c=%20"), "auto")
@example(request("/a?"), "python")
def test_a_request_that_it_takes_is_read_as_gunicorn_reads_it(head, parser_name):
    data = head.encode("latin-1")
    if (ours := fast_path.parse(data, {})) is None:
        return
    config = Config()
    config.set("http_parser", parser_name)
    parser = RequestParser(config, [data], ("127.0.0.1", 1))
    parsed = next(parser)
    theirs = wsgi.create(parsed, None, ("127.0.0.1", 1), ("127.0.0.1", 2), config)[1]
    shared = ("HTTP_", "CONTENT_", "REQUEST_METHOD", "QUERY_STRING", "PATH_INFO")
    assert ours == {key: value for key, value in theirs.items() if key.startswith(shared)}
    assert parsed.body.read() == b"" and parser.unreader.take_buffered() == b""
    assert parsed.should_close() == (ours.get("HTTP_CONNECTION", "").lower() == "close")


def test_it_takes_a_browsers_request():
    head = request("/a%20b?c=d", "GET", "Connection: keep-alive", 'Sec-CH-UA: "Not=A?Brand";v="24"')
    environ = fast_path.parse(head.encode(), {"REMOTE_ADDR": "127.0.0.1"})
    assert (environ["PATH_INFO"], environ["QUERY_STRING"]) == ("/a b", "c=d")
    assert (environ["HTTP_USER_AGENT"], environ["REMOTE_ADDR"]) == (BROWSER, "127.0.0.1")


@pytest.mark.parametrize(
    "head",
    [
        request("/code", "GET", "Content-Length: 0"),
        request("/code", "GET", "Transfer-Encoding: chunked"),
        request("/code", "GET", "HOST: b"),
        request("/code", "GET", "X_Forwarded_For: 192.0.2.1"),
        request("/code", "GET", "Connection: Upgrade"),
        request("/code", "GET", *(f"X-{number}: a" for number in range(100))),
        request("/" + "a" * 8200),
        request() * 2,
        request()[:-1],
    ],
    ids=range(9),
)
def test_it_leaves_any_other_to_gunicorn(head):
    assert fast_path.parse(head.encode(), {}) is None


def test_it_sends_no_header_that_would_split_the_response():
    def application(environ, start_response):
        start_response("302 Found", [("Location", "/\r\nSet-Cookie: a=b")])
        return []

    with pytest.raises(ValueError, match="control character"):
        fast_path.respond(application, {}, close=False)


def test_one_connection_mixes_both_paths_and_each_click_counts_once(server, api):
    target = "https://example.com/page"
    api.post("short-urls", json={"url": target, "code": "code", "fetch": False}).raise_for_status()
    with (
        socket.create_connection(("127.0.0.1", server.port), 30) as client,
        client.makefile("rb") as answers,
    ):

        def send(*parts):
            for part in parts:
                client.sendall(part.encode())
                time.sleep(0.02)

        def answer():
            status, headers = answers.readline().split()[1], http.client.parse_headers(answers)
            answers.read(int(headers["Content-Length"]))
            del headers["Date"]
            return int(status), dict(headers)

        send(request())
        fast = answer()
        assert (fast[0], fast[1]["Location"]) == (302, target)
        send(request()[:20], request()[20:])  # gunicorn's, as it arrives in pieces.
        assert answer() == fast
        send(request("/health"))
        assert answer()[0] == 200
        send(request("/code", "POST", "Content-Length: 4") + "a=bc" + request() * 2)
        assert [answer()[0], answer(), answer()] == [303, fast, fast]
        send(request("/code", "HEAD"))
        assert answer() == fast
        send(request("/code", "GET", "Connection: close"))
        assert answer() == (302, fast[1] | {"Connection": "close"})
        assert answers.read() == b""
    assert api.get("short-urls/code").json()["clicks"] == 6
