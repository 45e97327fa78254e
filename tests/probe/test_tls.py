"""Handshakes are computed off the event loop, and waited for on it."""

import json
import socket
import ssl
import subprocess
import sys
import threading
import time

import gevent
import pytest
import trustme

from probe import deadline, tls
from probe.deadline import Deadline, DeadlineExceeded
from tests.support.raw_server import OK, raw_server
from tests.support.server import ROOT

UNDER_GEVENT = """
from gevent import monkey; monkey.patch_all()
import json, ssl, sys, threading
import gevent
from models import FetchError
from probe import client

threads = {}

def note_thread(kind, name):
    method = getattr(kind, name)
    def noted(*args):
        threads.setdefault(name, set()).add(threading.get_native_id())
        return method(*args)
    setattr(kind, name, noted)

def outcome(url, timeout):
    try:
        return client.shared().get(url, limit=10, timeout=timeout).body.decode()
    except FetchError as error:
        return error.code

note_thread(ssl.SSLSocket, "do_handshake")
note_thread(ssl.SSLContext, "load_verify_locations")
good, silent = sys.argv[1:]
stalled = [gevent.spawn(outcome, silent, 600) for _ in range(8)]
print(json.dumps({
    "silent": outcome(silent, 0.3),
    "good": outcome(good, 30),
    "still stalled": sum(not each.dead for each in stalled),
    "on the loop": {name: threading.get_native_id() in ids for name, ids in threads.items()},
}))
"""


@pytest.mark.parametrize("key_type", trustme.KeyType)
def test_handshakes_leave_the_loop_and_stalled_ones_hold_no_thread(key_type, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", key_type=key_type).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("LINKLOUPE_ALLOW_NETWORKS", "127.0.0.0/8")
    with raw_server(OK, tls=context) as good, socket.create_server(("127.0.0.1", 0)) as listener:
        silent = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        command = [sys.executable, "-c", UNDER_GEVENT, good, silent]
        found = json.loads(subprocess.check_output(command, cwd=ROOT, timeout=60))
    assert found == {
        "silent": "timeout",
        "good": "hi",
        "still stalled": 8,
        "on the loop": {"do_handshake": False, "load_verify_locations": False},
    }


def test_a_deadline_closes_the_socket_only_once_the_thread_has_left_it(monkeypatch):
    caller, loop, seen = gevent.getcurrent(), gevent.get_hub().loop, []
    resume = threading.Event()

    def interrupt():
        gevent.spawn_later(0.05, resume.set)
        caller.throw(DeadlineExceeded())

    def advance(sock):
        loop.run_callback_threadsafe(interrupt)
        resume.wait(30)
        seen.extend([sock, sock.fileno()])

    monkeypatch.setattr(tls, "_advance", advance)
    ours, theirs = socket.socketpair()
    with theirs, pytest.raises(DeadlineExceeded), (limit := Deadline(60)):
        tls.Tls().wrap(ours, "a.test", limit)
    sock, descriptor_meanwhile = seen
    assert descriptor_meanwhile >= 0
    assert sock.fileno() == -1


def test_time_at_our_own_threads_does_not_count_against_a_deadline(monkeypatch):
    monkeypatch.setattr(tls, "_advance", lambda sock: time.sleep(0.6))
    ours, theirs = socket.socketpair()
    with theirs, (limit := Deadline(0.5)):
        tls.Tls().wrap(ours, "a.test", limit).close()
    assert limit.remaining > 0


def test_a_handshake_that_always_has_more_to_read_still_ends(monkeypatch):
    monkeypatch.setattr(deadline, "MAX_PAUSED", 0.05)
    monkeypatch.setattr(tls, "_advance", lambda sock: lambda descriptor: None)
    ours, theirs = socket.socketpair()
    with theirs, pytest.raises(DeadlineExceeded), (limit := Deadline(0.05)):
        tls.Tls().wrap(ours, "a.test", limit)
