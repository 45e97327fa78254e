"""Workers on a real Redis. The server may not fetch from loopback unless a test says so."""

import json
import pickle
import shutil
import subprocess
import threading

import pytest
import requests
import trustme
from redis import Redis as Client

from tests.support.forked import in_new_process
from tests.support.redis import Redis
from tests.support.server import eventually, free_port, listening
from tests.support.site import Reply, html
from workers import wire


@pytest.fixture
def redis(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    with Redis(tmp_path) as running:
        yield running


def finished(api, entry_id):
    def look():
        entry = api.get(f"entries/{entry_id}?wait=5").json()
        return entry["status"] in ("ready", "failed") and entry

    return eventually(look, 60)


def submit(api, url):
    return api.post("entries", json={"url": url, "check": 0}).json()["id"]


def test_a_worker_finds_what_the_server_would(redis, start_server, api_of, site):
    alone, fed = start_server(), start_server(**redis.settings, allow_networks="")
    fed.env["LINKLOUPE_ALLOW_NETWORKS"] = "127.0.0.0/8"  # For its worker only.
    redis.add_worker(fed)
    url = site.article(body='<a href="/next">Next</a>')
    found = []
    for api in map(api_of, (alone, fed)):
        entry = finished(api, submit(api, url))
        image = requests.get(entry["preview"]["images"][0]["url"]).content
        links = api.get("entries/1/links").json()
        failure = finished(api, submit(api, site.url("/missing")))["failure"]
        found.append((entry["preview"]["title"], entry["audit"], image, links, failure))
    assert found[0] == found[1]


@in_new_process
def test_a_server_with_no_browser_renders_on_a_worker(redis, start_server, api_of, site, chromium):
    server = start_server(**redis.settings, chromium_path="/no/browser/here")
    del server.env["LINKLOUPE_CHROMIUM_PATH"]  # Its worker finds the one on PATH.
    redis.add_worker(server)
    site["/app"] = "<body><script>document.title = document.body.textContent = 'Built'</script>"
    api = api_of(server)
    assert finished(api, submit(api, site.url("/app")))["preview"]["title"] == "Built"
    rules = [{"kind": "selector", "css": "title", "test": "changed"}]
    api.post("monitors", json={"url": site.url("/app"), "every": 3600, "rules": rules})
    api.post("monitors/1/run?wait=25")
    assert "Built" in api.get("monitors/1/values").text


def test_a_killed_worker_or_a_restarted_redis_loses_no_entry(redis, start_server, api_of, site):
    server = start_server(**redis.settings)
    api, gate = api_of(server), threading.Event()
    code = api.post("short-urls", json={"url": site.url(), "fetch": False}).json()["code"]
    site["/page"] = Reply(html("Not lost"), gate=gate)
    doomed = redis.add_worker(server)
    first = submit(api, site.url("/page?1"))
    eventually(lambda: site.hits("/page") == 1)
    doomed.kill()
    second = submit(api, site.url("/page?2"))  # Its order waits in Redis, which then forgets it.
    redis.stop()
    assert requests.get(server.url(f"/{code}"), allow_redirects=False).status_code == 302
    gate.set()
    third = submit(api, site.url("/page?3"))
    assert finished(api, third)["status"] == "ready"
    redis.start()
    redis.add_worker(server)
    assert [finished(api, n)["preview"]["title"] for n in (first, second)] == ["Not lost"] * 2


def test_messages_are_signed_json_and_others_are_ignored(redis, start_server, api_of, site):
    server = start_server(**redis.settings)
    api, store = api_of(server), Client.from_url(redis.url)
    redis.add_worker(server).kill()
    submit(api, site.article())
    order = eventually(lambda: store.lindex("huey.redis.linkloupe_orders", 0))
    assert json.loads(order.rpartition(b":")[0])["value"]["kwargs"]["url"] == site.url("/article")

    store.lpush("huey.redis.linkloupe_reports", pickle.dumps({"worker": "intruder"}))
    redis.add_worker(server, worker_secret="not the secret of the server")
    eventually(lambda: server.log.count("not signed with our") >= 2)
    assert server.log.count("has joined") == 1
    assert not site.requests


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not on PATH")
def test_the_manuals_options_reach_a_redis_with_a_self_signed_certificate(configure, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    certificate = authority.issue_cert("another.example").private_key_and_cert_chain_pem
    certificate.write_to_path(pem := tmp_path / "redis.pem")
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
    command = ["redis-server", *options, "--tls-cert-file", pem, "--tls-key-file", pem]

    def reaches(query):
        configure(redis_url=f"rediss://127.0.0.1:{port}/0{query}", worker_secret="x" * 16)
        return wire.orders().send(ticket="")

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            eventually(lambda: listening(port))
            assert not reaches("")
            assert reaches(f"?ssl_ca_certs={ca}&ssl_check_hostname=false")
            assert reaches("?ssl_cert_reqs=none")
        finally:
            redis.kill()
