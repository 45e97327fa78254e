"""The CPU threads: who goes first, and what never waits for what."""

import threading
import time
from contextlib import ExitStack, contextmanager

import gevent
import pytest

import db
from accounts import service as account_service
from probe import client, downloads, images, page
from runtime import cpu, priority
from tests.support.people import sign_in, visitor
from tests.support.server import PASSWORD


@contextmanager
def occupied(thread):
    """Keep a thread at one task until the block ends."""
    gate = threading.Event()
    task = gevent.spawn(thread.run, gate.wait, 30)
    gevent.idle()
    try:
        yield
    finally:
        gate.set()
    assert task.get(), "the block waited for the thread"


def start(work, owner, background=False):
    with ExitStack() as marks:
        marks.enter_context(priority.owned_by(owner))
        if background:
            marks.enter_context(priority.background())
        started = gevent.spawn(work)
    gevent.idle()
    return started


@pytest.fixture
def steps(monkeypatch):
    """Gives `order`, and makes work whose steps take so many seconds on a clock of our own."""
    thread, now = cpu.Thread(), [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def step(name, seconds):
        work.order.append(name)
        now[0] += seconds

    def work(name, *seconds):
        return lambda: [thread.run(step, name, each) for each in seconds]

    work.order, work.thread = [], thread
    return work


def test_work_runs_on_another_thread_and_its_error_reaches_the_caller(capsys):
    assert cpu.run(threading.get_ident) != threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        cpu.run(divmod, 1, 0)
    assert capsys.readouterr().err == ""


def test_live_work_goes_before_background_work(steps):
    with occupied(steps.thread):
        tasks = [start(steps("batch", 1), "ada", background=True) for _ in range(3)]
        tasks.append(start(steps("live", 5, 5), "ada"))
    gevent.joinall(tasks, raise_error=True)
    assert steps.order == ["live"] * 2 + ["batch"] * 3


def test_a_small_job_waits_for_only_one_of_another_owners_thirty(steps):
    with occupied(steps.thread):
        tasks = [start(steps("photo", 100), "ada") for _ in range(30)]
        tasks.append(start(steps("paste", 1, 1, 1, 1), "bob"))
    gevent.joinall(tasks, raise_error=True)
    assert steps.order == ["photo"] + ["paste"] * 4 + ["photo"] * 29


def test_a_newcomer_gets_no_credit_for_the_time_before_it_came(steps):
    def first():
        steps("ada", *[1] * 10)()
        with priority.owned_by("bob"):  # No pause here, in which Ada would miss her turns.
            newcomer = gevent.spawn(steps("bob", *[1] * 10))
        steps("ada", *[1] * 10)()
        newcomer.get()

    with occupied(steps.thread):  # Or Ada could be done before Cy has begun.
        tasks = [start(first, "ada"), start(steps("cy", *[1] * 30), "cy")]
    gevent.joinall(tasks, raise_error=True)
    since = steps.order[steps.order.index("bob") :]
    assert set(since[:5]) == {"ada", "bob", "cy"}


def test_a_caller_that_is_killed_while_it_waits_blocks_nobody(steps):
    with occupied(steps.thread):
        killed, kept = start(steps("killed", 1), "ada"), start(steps("kept", 1), "ada")
        killed.kill()
    kept.get()
    assert steps.order == ["kept"]


def test_searches_sign_ins_and_parsing_do_not_wait_for_a_picture(web, app, site):
    with occupied(cpu.images):
        assert web.get("/api/v1/entries?q=tomatoes").status_code == 200
        assert sign_in(visitor(app), "owner").status_code == 303
        assert page.load(client.shared(), site.article()).document


def test_reads_and_previews_do_not_wait_for_a_password_hash(site):
    with occupied(cpu.passwords):
        assert db.slow(db.value, "SELECT 1") == 1
        assert page.examine(client.shared(), site.article()).pictures


def test_pictures_and_hashes_run_on_their_own_threads(site, monkeypatch):
    downloads._recent.clear()
    seen, convert = [], images.convert
    monkeypatch.setattr(
        images, "convert", lambda *given: seen.append(threading.get_ident()) or convert(*given)
    )
    page.examine(client.shared(), site.article())
    assert set(seen) == {cpu.images.run(threading.get_ident)}
    monkeypatch.setattr(account_service, "generate_password_hash", lambda _: threading.get_ident())
    assert account_service.hash_password(PASSWORD) == cpu.passwords.run(threading.get_ident)


def test_a_requests_work_is_charged_to_its_user_or_its_address(web, app, owner, monkeypatch):
    owners, run = [], cpu.Thread.run
    monkeypatch.setattr(
        cpu.Thread, "run", lambda *given: owners.append(priority.owner()) or run(*given)
    )
    web.get("/api/v1/stats")
    sign_in(visitor(app, "192.0.2.2"), "owner")
    assert set(owners) == {owner.id, "192.0.2.2"}
    assert priority.owner() is None
