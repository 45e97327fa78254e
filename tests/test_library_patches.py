"""What we assume of gunicorn's, gevent's, Huey's and simple-websocket's internals.

A failure here means that the library has changed: see whether the patch still works, and whether
it is still needed.
"""

import inspect
import io
import runpy
import socket
import subprocess
import sys
from contextlib import closing, nullcontext
from types import SimpleNamespace

import websocket
from gunicorn import http
from gunicorn.config import Config
from gunicorn.http import wsgi
from gunicorn.workers.ggevent import GeventWorker

from runtime import gunicorn_worker
from tests.support.server import ROOT


def python(code):
    """Run code in a new process, and return what it prints."""
    command = [sys.executable, "-c", inspect.cleandoc(code)]
    return subprocess.check_output(command, cwd=ROOT, text=True).split()


def test_gevent_reads_the_entry_points_many_times_unless_imports_are_fast():
    code = """
        import contextlib
        from importlib import metadata
        from gevent import monkey
        from runtime import startup
        reads = []
        metadata.distributions = lambda: reads.append(1) or []
        with {}:
            monkey.patch_all()
        print(len(reads))
    """
    assert int(*python(code.format("contextlib.nullcontext()"))) > 10
    assert python(code.format("startup.fast_imports()")) == ["1"]


def test_huey_imports_redis_unasked_and_does_without_it():
    assert python("import sys, huey; print('redis.client' in sys.modules)") == ["True"]
    blocked = "import sys; sys.modules['redis'] = None; import huey; print(huey.storage.Redis)"
    assert python(blocked) == ["None"]


def test_gunicorn_finds_settings_by_getattr_and_takes_plain_attributes_first():
    config = Config()
    assert "keepalive" not in vars(config) and not hasattr(Config, "keepalive")
    vars(config)["keepalive"] = 95
    assert config.keepalive == 95


def test_gunicorn_asks_util_for_each_date_header_with_no_argument():
    assert "util.http_date()" in inspect.getsource(wsgi.Response.default_headers)


def test_gunicorn_waits_for_each_request_inside_timeout_ctx_and_serves_it_outside():
    calls = []

    class Recording(GeventWorker):
        def __init__(self):
            self.cfg = Config()
            self.alive = True

        def timeout_ctx(self):
            calls.append("wait")
            return nullcontext()

        def handle_request(self, *_):
            calls.append("serve")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            client.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n" * 2)
        worker = Recording()
        worker.log = SimpleNamespace(debug=lambda *_: None)
        worker.handle(listener, *listener.accept())
    assert calls == ["wait", "serve", "wait", "serve", "wait"]


def test_gunicorn_asks_mesg_class_for_each_request_once_the_last_body_is_discarded():
    parser = http.get_parser(Config(), [b"PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\nabnext"], "")
    assert type(parser) is http.RequestParser and type(next(parser)) is http.Request
    parser.mesg_class = lambda config, unreader, peer, number: unreader.read()
    assert next(parser) == b"next"


def test_gunicorn_sends_head_and_body_apart_unless_its_response_is_ours(monkeypatch):
    def sent():
        pieces, request = [], next(http.get_parser(Config(), [b"GET / HTTP/1.1\r\n\r\n"], ""))
        response, _ = wsgi.create(request, SimpleNamespace(sendall=pieces.append), "", "", Config())
        response.start_response("200 OK", [("Content-Length", "2")])
        response.write(b"ab")
        return pieces

    assert len(sent()) == 2
    monkeypatch.setattr(wsgi, "Response", gunicorn_worker._Response)
    [whole] = sent()
    assert whole.startswith(b"HTTP/1.1 200 OK\r\n") and whole.endswith(b"\r\n\r\nab")


def test_gunicorn_patches_through_its_hook_and_notifies_while_it_serves_and_drains():
    assert "self.patch()" in inspect.getsource(GeventWorker.init_process)
    serving, draining = inspect.getsource(GeventWorker.run).split("server.close()")
    assert "self.notify()" in serving and "self.notify()" in draining


def test_gunicorn_discards_an_unread_body_in_small_reads_unless_our_hook_has():
    class Body(io.BytesIO):
        failed, reader = False, SimpleNamespace(length=1_000_000)

        def read(self, size):
            sizes.append(size)
            return super().read(size)

    post_request = runpy.run_path(ROOT / "gunicorn.conf.py")["post_request"]
    for hook, reads in ((lambda *_: None, range(900, 1100)), (post_request, range(20))):
        sizes, parser = [], http.get_parser(Config(), [], ("127.0.0.1", 1))
        parser.mesg = SimpleNamespace(body=Body(bytes(1_000_000)))
        hook(None, parser.mesg, {"CONTENT_LENGTH": "1000000"})
        parser.finish_body()
        assert len(sizes) in reads


def test_simple_websocket_reads_the_offer_of_compression_where_we_remove_it(server, api):
    offer = "Sec-WebSocket-Extensions: permessage-deflate"
    address = server.url("/app/live").replace("http", "ws")
    opened = websocket.create_connection(
        address, header=[f"Authorization: Bearer {api.key}", offer]
    )
    with closing(opened):
        assert "sec-websocket-extensions" not in opened.getheaders()


def test_hueys_consumer_takes_the_signals_only_through_the_method_that_we_empty():
    code = """
        import signal
        from huey import MemoryHuey
        from huey.consumer import Consumer
        from runtime.runner import Runner
        for kind in (Runner, lambda huey: Consumer(huey, worker_type="greenlet")):
            kind(MemoryHuey()).start()
            print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL)
    """
    assert python(code) == ["True", "False"]
