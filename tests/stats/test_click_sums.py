"""Statistics equal a plain count of the clicks, in any zone and whatever has happened to them."""

import random
import sqlite3
from collections import Counter
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import db
from accounts import service as account_service
from admin.queries import retention
from models import DAY, Window
from runtime import chunks
from shorturls.queries import short_urls
from stats import rollups
from stats import service as stats_service
from stats.queries import moves, sums
from stats.queries import rollups as rollup_queries
from stats.service import Subject
from stats.tallies import DIMENSIONS
from tests.support.clicks import add_short_url, click_on, store
from web.days import Days

# Offsets of 45 and 30 minutes, a half-hour of daylight saving, and clocks that change at midnight.
ZONES = ("UTC", "Asia/Kathmandu", "America/St_Johns", "Australia/Lord_Howe", "America/Havana")
START = datetime.fromisoformat("2025-01-01T00:00Z").timestamp()
TABLES = ("clicks", "click_index", "click_sums", "click_scopes", "click_moves", "posted_clicks")


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(rollup_queries, "MAX_UNSUMMED", 20)
    monkeypatch.setattr(sums, "MERGE_ALWAYS_SIZE", 4)
    monkeypatch.setattr(rollups._State, "failing", False)
    monkeypatch.setattr(rollups, "CHUNK", 70)
    monkeypatch.setattr(rollups, "SORT_BATCH", 200)


def scatter(codes, count, seed=1):
    """Store clicks over a year in no order, many of them on the very edge of a quarter hour."""
    dice, made = random.Random(seed), []
    for _ in range(count):
        at = START + 900 * dice.randrange(365 * 96) + dice.choice([0, -0.001, dice.random() * 900])
        kind = dice.choice(["person", "person", "person", "bot", "preview", "scanner"])
        values = {name: dice.choice(["", "a", "b", str(dice.randrange(30))]) for name in DIMENSIONS}
        unique = int(kind == "person" and dice.random() < 0.7)
        code = dice.choices(codes, [20, 5, 1][: len(codes)])[0]
        made.append(
            click_on(
                code,
                at,
                kind=kind,
                is_unique=unique,
                visitor=unique * dice.choice([0, 1, 99]),
                **values,
            )
        )
    store(*made)
    return made


def figures(clicks):
    kinds = Counter(click.kind for click in clicks)
    unique, visitors = sum(c.is_unique for c in clicks), sum(c.visitor != 0 for c in clicks)
    return kinds["person"], unique, kinds["bot"], kinds["preview"], kinds["scanner"], visitors


def assert_exact(subject, clicks):
    dice = random.Random(len(clicks))
    for zone in map(ZoneInfo, ZONES):
        first = date(2024, 12, 25) + timedelta(dice.choice([0, dice.randrange(300)]))
        period = Days(first, first + timedelta(dice.choice([380, dice.randrange(90)])), zone)
        by_day = {day: [] for day in period.dates}
        for click in clicks:
            by_day.get(datetime.fromtimestamp(click.at, zone).date(), []).append(click)
        within = [click for day in by_day.values() for click in day]
        report = stats_service.report(subject, period.edges)
        assert [step.figures for step in report.steps] == [*map(figures, by_day.values())]
        assert report.total.figures == figures(within)
        for name in DIMENSIONS:
            people = Counter(getattr(click, name) for click in within if click.kind == "person")
            del people[""]
            assert dict(report.total.ranked(name, 5000)) == people
        if not rollup_queries.any_dropped():  # A campaign is counted from single clicks.
            report = stats_service.report(replace(subject, utm_campaign="a"), period.edges)
            days = ([it for it in day if it.utm_campaign == "a"] for day in by_day.values())
            assert [step.figures for step in report.steps] == [*map(figures, days)]


def on(code, clicks):
    return [click for click in clicks if click.short_url_id == code.id]


def listed(subject):
    always = Days(date(2020, 1, 1), date(2030, 1, 1), ZoneInfo("UTC"))
    return sorted(one.click for one in stats_service.latest(subject, always, Window(0, 10_000)))


def test_charts_and_ranks_are_exact_for_each_code_and_for_its_user(owner, stranger):
    codes = [add_short_url(owner, name) for name in "abc"]
    theirs = scatter([add_short_url(stranger, "theirs")], 50)
    clicks = scatter(codes, 400)
    rollups.flush()
    clicks += scatter(codes, 200, seed=2)
    for code in codes:
        assert_exact(Subject(owner, code), on(code, clicks))
    assert_exact(Subject(owner), clicks)
    assert_exact(Subject(stranger), theirs)


def test_dropping_old_clicks_changes_no_statistic(owner):
    codes = [add_short_url(owner, name) for name in "abc"]
    clicks, cutoff = scatter(codes, 300), START + 200.3 * DAY
    kept = [click for click in clicks if click.at >= cutoff]
    assert rollups.drop_before(cutoff) == len(clicks) - len(kept)
    assert listed(Subject(owner)) == sorted(kept)
    clicks += scatter(codes, 30, seed=2)
    assert_exact(Subject(owner), clicks)
    assert_exact(Subject(owner, codes[2]), on(codes[2], clicks))


def test_deleting_a_short_url_takes_its_clicks_out_of_the_users_statistics(owner):
    gone, kept = add_short_url(owner, "gone"), add_short_url(owner, "kept")
    clicks = scatter([gone, kept], 300)
    rollups.drop_before(START + 100 * DAY)
    scatter([gone], 5, seed=2)
    short_urls.delete(gone.id)
    assert_exact(Subject(owner), on(kept, clicks))
    assert db.column("SELECT DISTINCT short_url_id FROM clicks") == [kept.id]


def test_clicks_follow_a_short_url_to_its_new_owner(owner, stranger):
    handed, own = add_short_url(stranger, "handed"), add_short_url(owner, "own")
    clicks = scatter([handed, own], 200)
    rollups.flush()
    clicks += scatter([handed, own], 10, seed=2)
    short_urls.hand_over(stranger.id, owner.id)
    assert_exact(Subject(stranger), [])
    assert_exact(Subject(owner), clicks)
    assert (listed(Subject(owner)), listed(Subject(stranger))) == (sorted(clicks), [])


def test_a_leaver_can_be_deleted_while_their_clicks_are_still_moving(owner, stranger):
    clicks = scatter([add_short_url(stranger, "handed")], 200)
    rollups.flush()
    short_urls.hand_over(stranger.id, owner.id)
    moves.step()
    db.run("DELETE FROM users WHERE id = ?", [stranger.id])
    assert_exact(Subject(owner), clicks)


def test_a_deleted_account_leaves_no_click_behind(web, owner):
    scatter([add_short_url(owner, "a"), add_short_url(owner, "b")], 100)
    web.post("/api/v1/short-urls/a/clicks", json={"clicks": [{"id": "1"}]})
    db.run("DELETE FROM users WHERE id = ?", [owner.id])
    rollups.flush()
    assert [table for table in TABLES if db.row(f"SELECT * FROM {table}")] == []


def test_a_flush_that_was_cut_off_counts_nothing_twice(owner, monkeypatch, caplog):
    clicks = scatter([add_short_url(owner, "a"), add_short_url(owner, "b")], 150)

    def fail():
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(chunks, "pause", fail)
        rollups.flush()
        rollups.flush()
    assert caplog.text.count("disk is full") == 1
    assert_exact(Subject(owner), clicks)


def test_a_flood_of_invented_values_is_exact_and_never_rewritten_whole(owner, monkeypatch):
    monkeypatch.setattr(sums, "MERGE_MAX_SIZE", 100)
    code = add_short_url(owner, "a")
    clicks = [click_on(code, START + n, referrer=f"{n}.example") for n in range(2000)]
    store(*clicks)
    assert_exact(Subject(owner, code), clicks)
    assert db.value("SELECT max(size) FROM click_sums") < 400


def test_a_deletion_keeps_only_its_own_users_totals_waiting(owner, stranger):
    huge, kept = add_short_url(owner, "huge"), add_short_url(owner, "kept")
    gone, theirs = add_short_url(stranger, "gone"), add_short_url(stranger, "theirs")
    clicks = scatter([huge, kept], 300) + scatter([gone, theirs], 50)
    rollups.flush()
    short_urls.delete(huge.id)
    moves.step()
    unfinished = db.rows("SELECT * FROM click_moves")
    short_urls.delete(gone.id)
    clicks += scatter([theirs, kept], 50, seed=2)
    assert_exact(Subject(stranger), on(theirs, clicks))
    assert_exact(Subject(owner, kept), on(kept, clicks))
    assert db.rows("SELECT * FROM click_moves") == unfinished
    assert_exact(Subject(owner), on(kept, clicks))


def test_clicks_that_arrive_during_moves_are_counted_once(owner, stranger, monkeypatch):
    monkeypatch.setattr(moves, "CLICKS_PER_STEP", 30)
    handed, own = add_short_url(stranger, "handed"), add_short_url(owner, "own")
    clicks = scatter([handed, own], 100)
    rollups.flush()
    short_urls.hand_over(stranger.id, owner.id)
    short_urls.hand_over(owner.id, stranger.id)
    later = add_short_url(owner, "later")
    while moves.next_id(None):
        moves.step()
        clicks += scatter([later, own, handed], 6, seed=len(clicks))
        clicks += scatter([handed], 1, seed=len(clicks))
        rollups.flush([])
    assert_exact(Subject(owner), on(later, clicks))
    handed_back = on(handed, clicks) + on(own, clicks)
    assert_exact(Subject(stranger), handed_back)
    assert_exact(Subject(stranger, handed), on(handed, clicks))
    assert listed(Subject(stranger)) == sorted(handed_back)


def test_erasing_an_account_deletes_its_clicks_in_steps(stranger, monkeypatch):
    monkeypatch.setattr(moves, "CLICKS_PER_STEP", 30)
    scatter([add_short_url(stranger, "a")], 100)
    rollups.flush()
    account_service.delete(stranger)
    left = set()
    while db.value("SELECT 1 FROM users WHERE id = ?", [stranger.id]):
        retention.erase_some(stranger.id)
        left.add(db.value("SELECT count(*) FROM click_index WHERE scope < 0"))
    assert left == {100, 70, 40, 10, 0}
