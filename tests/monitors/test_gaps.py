"""A monitor is OK only if every rule was tested, and says so when that stops and starts again."""

import threading
from contextlib import closing, contextmanager

import pytest

from accounts import service as account_service
from models import DAY, HOUR
from monitors import checks, runs
from monitors.queries import monitors
from tests.support.site import Reply, Site, anchors, html

BELOW = {"kind": "selector", "css": ".price", "test": "below", "value": 10}
FORBIDDEN, GONE = Reply("No", 403), Reply("Gone", 404)


def shop(site, body='<p class="price">$25</p>'):
    site["/shop"] = html("Shop", body=f"<h1>Kettle</h1>{body}")
    return site.url("/shop")


def shown(web, monitor_id):
    found = web.get(f"/api/v1/monitors/{monitor_id}").json
    return found["state"], found["note"]


def alerts_of(clock, count, seconds=60):
    return [kind for _ in range(count) for kind in clock.advance(seconds)]


@pytest.mark.parametrize(
    "rule",
    [BELOW, BELOW | {"test": "changed"}, BELOW | {"test": "contains", "value": "sale"}],
)
def test_a_selector_that_matches_nothing_is_not_ok(clock, site, web, rule):
    made = clock.monitor(shop(site, ""), "down", rule)
    state, note = shown(web, made)
    assert state == "unknown" and ".price matches nothing" in note
    listed = web.get("/app/monitors").text
    assert "Cannot tell" in listed and "matches nothing" in listed
    assert alerts_of(clock, 5) == []  # It never was OK.


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (html(body="<h1>Kettle</h1>"), "matches nothing"),
        (html(body='<p class="price">Ask us</p>'), "no number"),
        (html(body='<p class="price"><s>$25</s> Sold out</p>'), "struck out"),
        (html(body='<p class="price"><b hidden>$25</b></p>'), "shows no text"),
        (FORBIDDEN, "403"),
        (Reply("%PDF-1.4", type="application/pdf"), "not an HTML page"),
        (GONE, "404"),
    ],
)
def test_a_lasting_gap_has_one_alert_and_one_when_it_ends(clock, site, web, reply, cause):
    made = clock.monitor(shop(site), BELOW)
    site["/shop"] = reply
    assert alerts_of(clock, 8) == ["cannot_tell"]
    assert cause in clock.alerts[0].message
    shop(site)
    assert (alerts_of(clock, 3), shown(web, made)[0]) == (["recovered"], "ok")


def test_a_daily_monitor_confirms_a_gap_in_ten_minutes_and_a_passing_one_is_silent(clock, site):
    clock.monitor(shop(site), every=DAY)
    site["/shop"] = FORBIDDEN
    assert clock.advance(DAY) == []
    shop(site)
    assert clock.advance(300) == []
    site["/shop"] = FORBIDDEN
    assert [clock.advance(DAY), clock.advance(300), clock.advance(300)] == [[], [], ["cannot_tell"]]


def test_a_gap_that_ends_in_an_outage_is_no_recovery(clock, site):
    clock.monitor(shop(site))
    site["/shop"] = FORBIDDEN
    assert alerts_of(clock, 3) == ["cannot_tell"]
    site["/shop"] = GONE
    assert alerts_of(clock, 4) == ["down"]
    shop(site)
    assert alerts_of(clock, 2) == ["recovered"]


def test_an_element_that_vanishes_is_reported_once(clock, site):
    clock.monitor(shop(site), BELOW | {"test": "changed"})
    shop(site, "")
    assert alerts_of(clock, 5) == ["selector"]


def test_spent_link_checks_are_not_ok_and_give_no_false_baseline(clock, site, web, owner):
    site["/"], site["/a"] = anchors("/a", "/old"), html()
    account_service.set_rights(owner, overrides={"link_checks": 0})
    made = clock.monitor(site.url(), "broken_links")
    state, note = shown(web, made)
    assert state == "unknown" and "link checks are spent" in note
    account_service.set_rights(owner, overrides={"link_checks": 2})
    assert (clock.advance(), shown(web, made)[0]) == ([], "ok")
    assert alerts_of(clock, 4) == ["cannot_tell"]


def test_a_plan_without_monitors_shows_them_as_stopped_at_once(clock, site, web, owner):
    made = clock.monitor(shop(site), every=DAY)
    account_service.set_rights(owner, overrides={"features": []})
    assert shown(web, made) == ("stopped", "Your plan does not let you monitor pages.")
    listed = web.get("/app/monitors").text
    assert "Stopped" in listed and "Your plan does not let you" in listed
    totals = [web.get(f"/api/v1/monitors?state={s}").json["total"] for s in ("ok", "stopped")]
    assert totals == [0, 1]
    assert alerts_of(clock, 3, DAY) == ["stopped"]
    account_service.set_rights(owner, overrides={})
    assert shown(web, made)[0] == "unknown"
    assert (clock.advance(300), shown(web, made)[0]) == (["recovered"], "ok")


def test_a_removed_rule_stops_counting_at_once_and_a_new_one_is_not_ok_yet(clock, site, web):
    made = clock.monitor(shop(site, '<p class="price">$5</p>'), "down", BELOW)

    def state_with(*rules):
        return web.patch(f"/api/v1/monitors/{made}", json={"rules": rules}).json["state"]

    assert shown(web, made)[0] == "failing"
    assert state_with({"kind": "down"}) == "ok"
    assert state_with({"kind": "down"}, BELOW) == "pending"


def test_a_rule_added_during_a_run_is_tested_next(clock, site, web, monkeypatch):
    made, check = clock.monitor(shop(site), every=DAY), checks.check

    def edit_and_check(*args):
        web.patch(f"/api/v1/monitors/{made}", json={"rules": [BELOW | {"value": 30}]})
        return check(*args)

    monkeypatch.setattr(checks, "check", edit_and_check)
    assert clock.advance(DAY) + clock.advance(0) == ["selector"]


def test_a_missing_fragment_does_not_take_a_page_down(clock, site, web):
    made = clock.monitor(shop(site) + "#reviews", "down", BELOW)
    assert (alerts_of(clock, 2), shown(web, made)[0]) == ([], "ok")
    shop(site, '<p class="price">$5</p>')
    assert clock.advance() == ["selector"]


@pytest.mark.parametrize("address", ["/lost.png?v={}", "/lost.png?x={}", "/thumb?id=4&amp;t={}"])
def test_an_image_that_was_always_broken_is_not_new_under_a_new_query(clock, site, address):
    numbers = iter(range(100))
    site["/"] = lambda request: html(body=f'<img src="{address.format(next(numbers))}">')
    clock.monitor(site.url(), "broken_links")
    assert alerts_of(clock, 3) == []


def test_an_image_with_a_changing_query_breaks_once_and_recovers_once(clock, site):
    numbers = iter(range(100))
    site.article()
    site["/"] = lambda request: html(body=f'<img src="/cover.png?v={next(numbers)}">')
    clock.monitor(site.url(), "broken_links")
    site["/cover.png"] = GONE
    assert alerts_of(clock, 3) == ["broken_links"]
    site.article()
    assert alerts_of(clock, 3) == ["recovered"]


def test_another_id_in_the_query_is_another_link(clock, site):
    site["/"] = anchors("/item?id=1")
    clock.monitor(site.url(), "broken_links")
    site["/"] = anchors("/item?id=2")
    assert clock.advance() == ["broken_links"]


@pytest.fixture
def silence(configure):
    """Gives three hosts, and a block in which they take requests but never answer.

    Timeouts are short only there, so an answer has all the time that a busy machine needs.
    """
    answering = threading.Event()
    answering.set()

    @contextmanager
    def silent():
        configure(page_timeout=0.3, link_timeout=0.3)
        answering.clear()
        try:
            yield
        finally:
            answering.set()
            configure(page_timeout=20, link_timeout=20)

    with (
        closing(Site("127.0.0.2")) as one,
        closing(Site("127.0.0.3")) as two,
        closing(Site("127.0.0.4")) as three,
    ):
        for each in (one, two, three):
            each["/"] = each["/robots.txt"] = Reply(html(), gate=answering)
        yield (one, two, three), silent


def test_when_no_host_answers_the_owner_is_told_once_soon_and_when_it_ends(clock, silence):
    sites, silent = silence
    made = [clock.monitor(each.url(), every=HOUR) for each in sites]
    with silent():
        assert [clock.advance(HOUR), clock.advance(300)] == [[], ["unreachable"]]
        assert clock.advance(HOUR) == []
    assert {monitors.by_id(each).state for each in made} == {"unknown"}
    assert alerts_of(clock, 2, HOUR) == ["recovered"]


def test_two_hosts_that_fall_silent_together_are_reported_in_the_end(clock, silence, site):
    sites, silent = silence
    for each, hook in zip(sites, ("/a", "/b"), strict=False):
        site[hook] = "ok"
        clock.monitor(each.url(), webhook_url=site.url(hook))
    with silent():
        assert alerts_of(clock, 2) == ["unreachable"] * 2  # Each has a channel of its own.
        assert clock.advance(runs.OUTAGE_GRACE) + clock.advance() == ["down", "down"]


def test_a_run_that_fails_on_our_side_is_a_gap_too(clock, site, monkeypatch):
    clock.monitor(shop(site))
    monkeypatch.setattr(checks, "check", lambda *_: 1 / 0)
    assert alerts_of(clock, 4) == ["cannot_tell"]


def test_an_untested_rule_shows_beside_a_condition_that_is_met(clock, site, web):
    clock.monitor(shop(site), BELOW | {"value": 30}, BELOW | {"css": ".gone"})
    listed = web.get("/app/monitors").text
    assert "Condition met" in listed and "Cannot tell" in listed
