"""The cast and the stages: an instance in this process, the real server, a site and a browser."""

import os
import shutil
from functools import partial

import pytest
from flask.testing import FlaskClient
from gevent.lock import Semaphore
from hypothesis import settings as hypothesis_settings
from jinja2 import FileSystemBytecodeCache
from werkzeug.security import generate_password_hash

import jobs
import settings
from actions import accounts, credentials
from app import create_app
from probe import browser as renderer
from probe import client
from store import db
from tests.support.server import PASSWORD, Server
from tests.support.site import Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.fixture
def site():
    served = Site()
    yield served
    served.close()


@pytest.fixture
def configure(monkeypatch):
    """Change settings of the instance in this process: `configure(guests="true")`."""

    def change(**values):
        for name, value in values.items():
            monkeypatch.setenv(settings.PREFIX + name.upper(), str(value))
        settings.get.cache_clear()
        client.shared.cache_clear()

    yield change
    settings.get.cache_clear()
    client.shared.cache_clear()


@pytest.fixture(autouse=True)
def instance(tmp_path, monkeypatch, configure):
    """Each test has an empty instance of its own, which opens its database on first use."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(settings.PREFIX)]:
        monkeypatch.delenv(name)
    configure(data_dir=tmp_path / "instance", allow_networks="127.0.0.0/8")
    cheap_hash = partial(generate_password_hash, method="pbkdf2:sha256:1")
    monkeypatch.setattr(credentials, "generate_password_hash", cheap_hash)
    monkeypatch.setattr(jobs, "backlog_lanes", Semaphore(1))
    yield
    renderer.stop()
    jobs.huey.flush()
    db.close()


@pytest.fixture
def run_jobs():
    """Step the queue by hand until it is empty."""

    def run():
        while jobs.huey.pending_count():
            jobs.huey.execute(jobs.huey.dequeue())

    return run


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(str(tmp_path_factory.mktemp("templates")))


@pytest.fixture
def app(compiled_templates):
    built = create_app()
    built.jinja_env.bytecode_cache = compiled_templates
    built.testing = True
    return built


@pytest.fixture
def owner():
    return accounts.create("owner", PASSWORD, admin=True)


@pytest.fixture
def stranger():
    return accounts.create("stranger", PASSWORD)


@pytest.fixture
def client_of(app):
    """A Flask test client that acts as a user, on pages and in the API."""

    def make(user):
        made = FlaskClient(app, app.response_class)
        made.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {accounts.add_key(user)[1]}"
        return made

    return make


@pytest.fixture
def web(client_of, owner):
    return client_of(owner)


@pytest.fixture
def start_server(tmp_path):
    """Start the real server with some settings: `start_server(page_timeout=1)`."""
    started = []

    def start(**values):
        started.append(Server(tmp_path / f"server-{len(started)}", **values))
        return started[-1].start()

    yield start
    for each in started:
        each.kill()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def api(server):
    """An API session of the real server's admin."""
    return server.add_user()


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    return path


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def page(browser):
    """A browser page. A script error or a breach of the content policy fails the test."""
    context = browser.new_context()
    opened, faults = context.new_page(), []
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
    yield opened
    context.close()
    assert not faults
