"""The cast and the stages: an instance in this process, the real server, a site and a browser."""

import gc
import os
import shutil
from contextlib import closing
from functools import cache
from unittest.mock import Mock

import pytest
from flask.testing import FlaskClient
from hypothesis import settings as hypothesis_settings

import db
import jobs
import settings
from accounts import service as account_service
from app import create_app
from db import schema
from probe import browser as renderer
from probe import client
from runtime.dispatcher import Dispatcher
from shorturls import redirect
from tests.support.clicks import forget_visitors
from tests.support.fork_server import cheap_hash, keep_templates_in
from tests.support.forked import ForkedServer
from tests.support.mock_site import MockSite
from tests.support.monitoring import Clock
from tests.support.server import NO_DBIP, PASSWORD
from tests.support.site import Site

CHROMIUM_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost",
    # Without these, each context or load starts further processes, and draws through emulated GL.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "RenderDocument,PaintHolding,AvoidUnnecessaryBeforeUnloadCheckSync",
    "--disable-site-isolation-trials",
    "--disable-gpu",
    "--disable-software-rasterizer",
]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


def pytest_collection():
    gc.set_threshold(10_000)  # Collect less often, as the server does.


def pytest_collection_modifyitems(items):
    """Start with the files that run a browser or a server, so that none is left to run alone.

    Those in web/ walk every page, and take longest.
    """
    slow = {"chromium", "start_server", "dyno"}
    first = {item.path for item in items if slow.intersection(item.fixturenames)}
    items.sort(key=lambda item: (item.path not in first, item.path.parent.name != "web"))
    gc.freeze()  # All that the tests import stays, so collections need not walk it.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.fixture
def site():
    with closing(Site()) as served:
        yield served


@pytest.fixture
def requests_mock(requests_mock, monkeypatch):
    """Chromium is not mocked, so it would look for the mock's host names on the real network."""
    started = Mock(side_effect=renderer.RenderError("it must not start in this test"))
    monkeypatch.setattr(renderer, "Process", started)
    yield requests_mock
    assert not started.called, "Chromium was asked for beside a mock site"


@pytest.fixture
def mock_site(requests_mock):
    return MockSite(requests_mock)


@pytest.fixture
def other_site():
    """On a second loopback address, which is another host to the guard and to the crawl."""
    with closing(Site("127.0.0.2")) as served:
        yield served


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


@pytest.fixture(scope="session", autouse=True)
def compiled_templates(tmp_path_factory):
    """A template is compiled once in a run, for all its apps, workers and fork servers."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "templates"
    folder.mkdir(exist_ok=True)
    keep_templates_in(folder)


@pytest.fixture(scope="session")
def empty_data(tmp_path_factory):
    """A data folder to copy, which is much quicker than migrating a new one."""
    folder = tmp_path_factory.mktemp("empty")
    with closing(db.connect(folder / "linkloupe.db")) as connection:
        schema.migrate(connection)
    return folder


class DispatcherOnFirstUse:
    """Stands in for `Dispatcher.current`, as most tests need no queue."""

    def __get__(self, *_):
        return jobs.create_dispatcher()


def trust_untouched_copy(monkeypatch, copy):
    """Its migrations are not looked up, which would parse the schema once more in each test."""
    is_current, copied_at = schema.is_current, copy.stat().st_mtime_ns

    def is_untouched(file):
        has_log = file.with_name(f"{file.name}-wal").exists()
        return file == copy and not has_log and file.stat().st_mtime_ns == copied_at

    def check(file):
        schema.require_sqlite()
        return is_untouched(file) or is_current(file)

    monkeypatch.setattr(schema, "is_current", check)


@pytest.fixture(autouse=True)
def instance(tmp_path, monkeypatch, configure, empty_data):
    """Each test has an empty instance of its own, which opens its database on first use."""
    shutil.copytree(empty_data, tmp_path / "instance")
    monkeypatch.chdir(tmp_path)
    for name in [n for n in os.environ if n.startswith((settings.PREFIX, "SSL_CERT_FILE"))]:
        monkeypatch.delenv(name)
    configure(data_dir=tmp_path / "instance", allow_networks="127.0.0.0/8", dbip_url=NO_DBIP)
    monkeypatch.setattr(account_service, "generate_password_hash", cheap_hash)
    forget_visitors(monkeypatch)
    trust_untouched_copy(monkeypatch, tmp_path / "instance" / "linkloupe.db")
    Dispatcher.current = DispatcherOnFirstUse()
    yield
    renderer.stop()
    if isinstance(dispatcher := vars(Dispatcher)["current"], Dispatcher):
        dispatcher.huey.storage.close()
    db.close()


@pytest.fixture
def run_jobs():
    """Step the queue by hand until nothing is due of the named jobs, or of the usual ones."""
    usual = ("fetch", "fetch_card", "fetch_batch", "check_links", "erase_account")
    dispatcher = Dispatcher.current

    def run(*names):
        chosen = [job for job in jobs.JOBS if job.name in (names or usual)]
        while True:
            dispatcher.dispatch(chosen)
            if not dispatcher.huey.pending_count():
                return
            dispatcher.huey.execute(dispatcher.huey.dequeue())

    return run


@cache
def _routes_and_templates():
    built = create_app()
    built.testing = True
    del built.wsgi_app
    return built


@pytest.fixture
def app(monkeypatch):
    """Built once. What it remembers between requests, rates and targets, is new for each test."""
    built = _routes_and_templates()
    monkeypatch.setattr(built, "extensions", dict(built.extensions))
    redirect.install(built)
    yield built
    del built.wsgi_app


@pytest.fixture
def owner():
    return account_service.create("owner", PASSWORD, admin=True)


@pytest.fixture
def stranger():
    return account_service.create("stranger", PASSWORD)


@pytest.fixture
def clock(owner):
    return Clock(owner)


@pytest.fixture
def client_of(app):
    """A Flask test client that acts as a user, on pages and in the API."""

    def make(user):
        made = FlaskClient(app, app.response_class)
        made.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {account_service.add_key(user)[1]}"
        return made

    return make


@pytest.fixture
def web(client_of, owner):
    return client_of(owner)


@pytest.fixture
def server_class():
    return ForkedServer


@pytest.fixture
def start_server(tmp_path, empty_data, server_class):
    """Start the real server with some settings: `start_server(page_timeout=1)`."""
    started = []

    def start(**values):
        started.append(server_class(tmp_path / f"server-{len(started)}", **values))
        shutil.copytree(empty_data, started[-1].folder / "data")
        return started[-1].start()

    yield start
    for each in started:
        each.kill()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def api_of():
    return ForkedServer.add_user


@pytest.fixture
def api(api_of, server):
    """An API session of the real server's admin."""
    return api_of(server)


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on PATH")
    return path


@pytest.fixture(scope="session")
def headless_shell(chromium):
    """The same engine without the browser's windows, at half the cost."""
    return shutil.which("chromium-headless-shell") or chromium


@pytest.fixture(scope="session")
def launched(headless_shell):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=headless_shell, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def browser(launched):
    """One Chromium serves many tests, so what a test opens in it is closed."""
    yield launched
    for context in launched.contexts:
        context.close()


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
