"""A page loads its live parts again when it may have missed an event, and only then."""

import time

import pytest
from playwright.sync_api import expect

from runtime import events
from tests.support.populate import done

# Notes each socket and each load of a live part. `connect()` lets the first socket open.
WATCH = """{
  const [Socket, send] = [WebSocket, fetch];
  const allowed = new Promise((resume) => (window.connect = resume));
  Object.assign(window, { loads: [], sockets: [] });
  window.fetch = (url, options) => {
    if (options?.headers?.["X-Live"]) loads.push(url);
    return send(url, options);
  };
  window.WebSocket = function (url) {
    allowed.then(() => sockets.push(Object.assign(new Socket(url), this)));
  };
  window.setInterval = () => {}; // Time passes for no part.
}"""


@pytest.fixture
def shown(server, api, page):
    """A page that is loaded, and whose socket has yet to connect."""
    server.add_session(page)
    page.add_init_script(WATCH)
    page.goto(server.url("/app/short-urls"))
    return page


def connect(page):
    page.evaluate("connect()")
    page.wait_for_selector("html[data-connected]")


def test_a_channel_is_quiet_only_since_its_last_event():
    before = time.time()
    time.sleep(0.001)
    events.publish(1, "entry:1")
    time.sleep(0.001)
    assert not events.is_quiet_since(1, before)
    assert events.is_quiet_since(2, before)
    assert events.is_quiet_since(1, time.time())


@pytest.mark.parametrize("moment", [1.0, float("inf"), float("nan")])
def test_nothing_is_known_of_a_time_before_the_start_or_still_to_come(moment):
    events.start()
    assert not events.is_quiet_since("unused", moment)


def test_a_current_page_loads_nothing_until_it_has_to_connect_again(shown):
    connect(shown)
    assert shown.evaluate("loads") == []
    shown.evaluate("sockets[0].close()")
    shown.wait_for_function("() => loads.length")


def test_what_happened_before_the_socket_opened_is_caught_up(shown, api, site):
    done(api.post("short-urls", json={"url": site.url(), "code": "early", "fetch": False}))
    connect(shown)
    expect(shown.locator("main")).to_contain_text("early")


def test_a_visit_in_place_loads_parts_only_if_an_event_came_on_its_way(shown, api, site):
    connect(shown)
    shown.evaluate("Page.visit('/app/short-urls?q=nothing')")
    assert shown.evaluate("loads") == []

    shown.evaluate("""() => {
      const send = fetch;
      const heard = new Promise((resume) => document.addEventListener("live:event", resume));
      window.fetch = async (...given) => {
        const answer = await send(...given);
        window.answered = true;
        return heard.then(() => answer);
      };
      Page.visit("/app/short-urls");
    }""")
    shown.wait_for_function("() => window.answered")
    done(api.post("short-urls", json={"url": site.url(), "code": "early", "fetch": False}))
    expect(shown.locator("main")).to_contain_text("early")


def test_a_page_from_before_a_restart_catches_up(shown, server):
    server.kill()
    server.start()
    connect(shown)
    assert shown.evaluate("loads.length")
