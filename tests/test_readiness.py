"""When a rendered page counts as finished, with the time passed in."""

from dataclasses import replace

import pytest

from probe.browser import readiness
from probe.browser.readiness import Readiness, Report

CALM = Report(
    tags="tags",
    has_image=True,
    ready=False,
    promised=False,
    loading=False,
    reading=False,
    next_timer=None,
    looping=False,
    still_for=99,
)


def finishes_at(report_at, watcher=None):
    watcher = watcher or Readiness(deadline=20)
    return next(n / 100 for n in range(2001) if watcher.finished(report_at(n / 100), n / 100))


@pytest.mark.parametrize(
    ("state", "seconds"),
    [
        ({}, readiness.IDLE),
        ({"ready": True, "looping": True, "loading": True}, 0),
        ({"promised": True}, 20),
        ({"has_image": False}, readiness.IDLE_WITHOUT_IMAGE),
        ({"looping": True}, readiness.BACKGROUND),
        ({"reading": True}, readiness.AWAITING),
        ({"still_for": 0}, readiness.BACKGROUND),
        ({"looping": True, "has_image": False}, readiness.AWAITING),
        ({"next_timer": 600}, readiness.IDLE),
    ],
)
def test_the_wait_depends_on_what_the_page_is_doing(state, seconds):
    assert finishes_at(lambda _: replace(CALM, **state)) == pytest.approx(seconds, abs=0.011)


def test_a_timer_that_may_replace_a_placeholder_is_awaited():
    def report_at(now):
        return replace(CALM, next_timer=4 - now) if now < 4 else replace(CALM, tags="real")

    assert 4 < finishes_at(report_at) < 4.2


@pytest.mark.parametrize(("has_image", "seconds"), [(True, readiness.AWAITING), (False, 20)])
def test_a_request_that_never_ends_is_given_up_on(has_image, seconds):
    watcher = Readiness(deadline=20)
    watcher.request_began(1, "/long-poll", "fetch")
    assert finishes_at(lambda _: replace(CALM, has_image=has_image), watcher) == seconds


def test_an_address_asked_again_and_again_is_only_polling():
    watcher = Readiness(deadline=20)
    for n in range(9):
        watcher.request_ended(n - 1, 0)
        watcher.request_began(n, f"/news?at={n}", "fetch")
    assert finishes_at(lambda _: CALM, watcher) == readiness.BACKGROUND


def test_a_blinking_title_settles_and_a_ticking_one_meets_the_deadline():
    assert finishes_at(lambda now: replace(CALM, looping=True, tags=str(int(now) % 2))) < 4
    assert finishes_at(lambda now: replace(CALM, looping=True, tags=str(int(now)))) == 20
