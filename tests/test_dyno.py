"""The Procfile's own command, with real Litestream and a local S3 server."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests

from tests.support.clicks import PERSON
from tests.support.server import PASSWORD, ROOT, Server, eventually, free_port

# Tests listen on loopback alone.
WEB = re.search(r"web: (.*)", (ROOT / "Procfile").read_text())[1].replace("0.0.0.0", "127.0.0.1")
COMMAND = ["sh", "-c", f"exec {WEB}"]


@pytest.fixture(scope="module")
def endpoint():
    from moto.server import ThreadedMotoServer  # Slow, so only the worker that needs it loads it.

    s3 = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    s3.start()
    yield f"http://127.0.0.1:{s3.get_host_and_port()[1]}"
    s3.stop()


@pytest.fixture
def replica_url(endpoint):
    bucket = f"bucket-{time.monotonic_ns()}"
    requests.put(f"{endpoint}/{bucket}").raise_for_status()
    return f"s3://{bucket}/linkloupe?endpoint={endpoint}&region=us-east-1&forcePathStyle=true"


@pytest.fixture
def dyno(tmp_path):
    server = Server(tmp_path / "dyno", admin_password=PASSWORD)
    server.env = {name: value for name, value in server.env.items() if not name.startswith("AWS_")}
    server.env |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "DYNO": "web.1",
        "PORT": str(free_port()),
        "WEB_CONCURRENCY": "4",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    yield server
    if server.process:
        server.kill()


def refusal(dyno):
    done = subprocess.run(
        COMMAND, env=dyno.env, cwd=ROOT, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2
    return done.stderr


def shut_down_and_wipe(dyno):
    if dyno.process.poll() is None:
        os.killpg(dyno.process.pid, signal.SIGTERM)  # Heroku signals every process.
        dyno.process.wait(25)
    return (dyno.folder / "data").rename(dyno.folder / f"old-{time.monotonic_ns()}")


def test_everything_survives_a_wiped_disk(dyno, replica_url, site):
    dyno.env["LINKLOUPE_REPLICA_URL"] = replica_url
    dyno.start(COMMAND, ROOT)
    assert (dyno.port, dyno.log.count("is running")) == (int(dyno.env["PORT"]), 1)
    browser = requests.Session()
    browser.post(dyno.url("/app/sign-in"), {"name": "admin", "password": PASSWORD})
    api = dyno.ask_for_key()
    entry = api.post("entries?wait=25", json={"url": site.article()}).json()
    image = requests.get(entry["preview"]["images"][0]["url"]).content
    router = {"X-Forwarded-Proto": "https", "Host": "links.example"}
    short = api.post("short-urls", json={"url": entry["url"]}, headers=router).json()
    assert short["short_url"] == f"https://links.example/{short['code']}"
    for _ in range(5):
        requests.get(dyno.url(f"/{short['code']}"), headers=PERSON, allow_redirects=False)

    stale = shut_down_and_wipe(dyno)
    dyno.start(COMMAND, ROOT)
    assert api.get("entries/1").json()["preview"] == entry["preview"]
    assert requests.get(entry["preview"]["images"][0]["url"]).content == image
    assert api.get(f"short-urls/{short['code']}").json()["clicks"] == 5
    assert "Growing tomatoes" in browser.get(dyno.url("/")).text
    api.post("short-urls", json={"url": site.url("/later"), "fetch": False})

    shut_down_and_wipe(dyno)
    dyno.add_user("other")  # A database that did not come from the replica.
    assert "holds another database" in refusal(dyno)
    shut_down_and_wipe(dyno)
    stale.rename(dyno.folder / "data")
    assert "holds later changes" in refusal(dyno)


def test_the_server_stops_if_litestream_dies_and_starts_again_on_its_disk(dyno, replica_url):
    dyno.env["LINKLOUPE_REPLICA_URL"] = replica_url
    dyno.start(COMMAND, ROOT).process.kill()
    dyno.process.wait()
    eventually(lambda: "Litestream has gone" in dyno.log)
    assert requests.get(dyno.start(COMMAND, ROOT).url("/health")).ok


def test_a_replica_that_cannot_be_read_starts_nothing(dyno, replica_url):
    dyno.env["LINKLOUPE_REPLICA_URL"] = replica_url.replace("s3://bucket", "s3://missing")
    assert "The replica cannot be read" in refusal(dyno)
    assert not (dyno.folder / "data/linkloupe.db").exists()


def test_a_dyno_needs_a_replica_unless_it_is_a_demo(dyno):
    assert "wiped daily" in refusal(dyno)
    dyno.env["LINKLOUPE_EPHEMERAL"] = "true"
    assert "one-time link" not in dyno.start(COMMAND, ROOT).log
