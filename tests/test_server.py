"""The real process: concurrency, the socket, and being killed."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
import requests
import websocket

from tests.support.forked import in_new_process
from tests.support.server import Api, Server, eventually
from tests.support.site import Reply, html


def listen(server, api, **options):
    address = server.url("/app/live").replace("http", "ws")
    key = [f"Authorization: Bearer {api.key}"]
    socket = websocket.create_connection(address, header=key, timeout=30, **options)
    assert json.loads(socket.recv()) == [{"topic": "connected"}]
    return socket


def test_twenty_simultaneous_submissions_cause_one_fetch(server, api, site):
    site["/page"] = Reply(html("Once"), delay=0.3)

    def submit(_):
        body = {"url": site.url("/page")}
        return Api(server.origin, api.key).post("entries?wait=25", json=body).json()

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(submit, range(20)))
    assert {(entry["id"], entry["status"]) for entry in answers} == {(1, "ready")}
    assert api.get("preview", params={"url": site.url("/page")}).json()["title"] == "Once"
    assert site.hits("/page") == 1


@in_new_process
def test_unfinished_entries_finish_after_a_kill(server, api, site):
    gate = threading.Event()
    site["/page"] = Reply(html("Survived"), gate=gate)
    ids = [
        api.post("entries", json={"url": site.url(f"/page?{n}")}).json()["id"] for n in range(15)
    ]
    eventually(lambda: site.hits("/page"))
    server.kill()
    gate.set()
    server.start()
    assert {api.get(f"entries/{n}?wait=25").json()["status"] for n in ids} == {"ready"}


@in_new_process
def test_the_socket_tells_only_the_owner_and_does_not_delay_a_stop(server, api, api_of, site):
    mine, theirs = listen(server, api), listen(server, api_of(server, "other", admin=False))
    api.post("entries", json={"url": site.article()})
    event = eventually(lambda: [e for e in json.loads(mine.recv()) if "toast" in e])[0]
    assert (event["topic"], event["status"]) == ("entry:1", "ready")
    assert server.stop() == 0
    assert theirs.recv() == ""  # The closing frame, with nothing before it.
    assert "Traceback" not in server.log
    assert "graceful timeout" not in server.log


@in_new_process
def test_an_idle_connection_is_kept_but_does_not_delay_a_stop(server):
    connection = HTTPConnection("127.0.0.1", server.port)
    for pause in (0, 3):
        time.sleep(pause)
        connection.request("GET", "/health")
        assert connection.getresponse().read()
    assert server.stop() == 0
    assert "graceful timeout" not in server.log
    assert "Traceback" not in server.log


@in_new_process
def test_ctrl_c_stops_it_quietly(server):
    os.killpg(server.process.pid, signal.SIGINT)
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.log


def test_a_foreign_origin_cannot_open_the_socket(server, api):
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        listen(server, api, origin="http://127.0.0.1:1")
    assert requests.get(server.url("/health")).json() == {"status": "UP"}


def test_a_wrong_setting_stops_the_start_with_its_name_and_the_fix(tmp_path):
    server = Server(tmp_path, baseurl="https://go.example")
    assert "Did you mean LINKLOUPE_BASE_URL?" in server.run("serve").stderr
    server.env["LINKLOUPE_PAGE_TIMEOUT"] = "soon"
    refused = server.run("serve")
    assert refused.returncode == 2
    assert "LINKLOUPE_PAGE_TIMEOUT is 'soon', but must be a number" in refused.stderr
