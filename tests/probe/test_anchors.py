"""Fragments, judged from the page, from its scripts' code, and in real Chromium."""

import json
from functools import partial
from ipaddress import ip_network

import pytest
from click.testing import CliRunner

import parsing
from commands.check import command
from extract import links
from models import Link, LinkKind
from probe import anchor_check, browser, client
from probe.guard import Guard
from probe.scheduler import check_all
from tests.support.site import Reply, anchors, html

PROSE = "<h2 id=care>Care</h2><p>" + "A page with plenty to read. " * 30 + "</p>"
EXTERNAL = "<script src=/site.js></script>"
NAME_HEADINGS = "for (const h of document.querySelectorAll('h3')) h.id = h.innerText.toLowerCase()"
LINE_RANGES = """
const first = () => location.hash.match(/^#(\\d+)-\\d+$/)?.[1];
const show = () => document.getElementById(first())?.scrollIntoView();
addEventListener("hashchange", () => { document.querySelector("p").scrollIntoView(); show() })"""


@pytest.fixture(scope="module")
def running_browser(chromium):
    """Gives the one browser of this file's tests, which may reach 127.0.0.1 and nothing else."""
    queue, guard = browser._Queue(), Guard([ip_network("127.0.0.1/32")])
    yield partial(queue._running, guard.connect)
    if queue.process:
        queue.process.stop()


@pytest.fixture
def warm(running_browser, monkeypatch):
    monkeypatch.setattr(browser._Queue, "_running", lambda *_: running_browser())


@pytest.fixture
def codes(site):
    def run(body, *fragments, script=None, **options):
        site["/page"] = html(body=PROSE + body)
        if script:
            site["/site.js"] = Reply(script, type="text/javascript")
        found = [Link(site.url(f"/page#{name}"), "", LinkKind.ANCHOR, True) for name in fragments]
        judged = dict(check_all(client.shared(), found, **options))
        return [judged[link].code for link in found]

    return run


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setattr(browser, "missing", lambda: "install Chromium")


@pytest.mark.parametrize(
    ("body", "script", "code"),
    [
        ("<script>button.innerHTML = 'show'</script>", None, "fragment"),
        ("<div id=mkdocs-search-results></div>" + EXTERNAL, "list.innerHTML = hits", "fragment"),
        (EXTERNAL, None, "fragment"),
        (EXTERNAL, "panel.id = 'menu';", "fragment"),
        (EXTERNAL, "panel.id = 'use';", "fragment_unverified"),
        (EXTERNAL, NAME_HEADINGS, "fragment_unverified"),
        (EXTERNAL, "main.innerHTML = `<h2 id='${slug}'>`", "fragment_unverified"),
        (EXTERNAL, "fetch(part).then(text => main.innerHTML = text)", "fragment_unverified"),
        ("<div id=root></div>" + EXTERNAL, "start()", "fragment_unverified"),
        ("<script>show(location.hash)</script>", None, "fragment_unverified"),
    ],
)
def test_without_a_browser_an_anchor_is_broken_unless_a_script_could_make_it(
    codes, no_browser, body, script, code
):
    assert codes(body, "use", "care", script=script) == [code, "ok"]


def test_a_route_or_options_are_said_to_be_unchecked(codes):
    assert codes(EXTERNAL, "/week/12", "!/week", "tab=2") == ["page_only"] * 3
    assert codes("", "/week/12", "utm_source=mail") == ["fragment", "page_only"]


def test_the_browser_is_not_asked_where_the_page_settles_it(codes):
    asked = []
    body = "<script>button.innerHTML = 'show'</script>"
    assert codes(body, "use", may_render=lambda: asked.append(1)) == ["fragment"]
    assert not asked


def test_the_browser_is_asked_once_for_all_of_a_pages_anchors(codes, site, warm):
    found = codes(
        "<h3>One</h3><h3>Two</h3>" + EXTERNAL, "one", "two", "three", script=NAME_HEADINGS
    )
    assert found == ["ok", "ok", "fragment"]
    assert site.hits("/page") == 2


def test_a_script_that_scrolls_to_a_fragment_has_found_it(codes, warm):
    lines = "".join(f"<div id={n}>line</div>" for n in range(1, 200))
    found = codes(lines + EXTERNAL, "10-20", "150-160", "900-910", script=LINE_RANGES)
    assert found == ["ok", "ok", "fragment"]


def test_a_script_may_read_the_fragment_only_as_the_page_loads(codes, site, warm):
    script = "if (/^#q\\d/.test(location.hash)) document.body.id = location.hash.slice(1)"
    assert codes(EXTERNAL, "q1", "q2", "use", script=script) == ["ok", "ok", "fragment"]
    assert site.hits("/page") == 2


def test_past_its_time_budget_the_browser_leaves_anchors_unverified(codes, monkeypatch):
    monkeypatch.setattr(anchor_check, "BUDGET", 0)
    assert codes("<h3>One</h3>" + EXTERNAL, "one", script=NAME_HEADINGS) == ["fragment_unverified"]


def test_a_crawl_asks_the_browser_once_it_knows_every_fragment(site, warm):
    site["/"] = anchors("/page#one", "/other")
    site["/other"] = anchors("/page#two", "/page#three")
    site["/page"] = html(body=f"{PROSE}<h3>One</h3><h3>Two</h3><script>{NAME_HEADINGS}</script>")
    result = CliRunner().invoke(command, [site.url(), "--depth", "3", "--format", "json"])
    found = {it["url"].partition("#")[2]: it["code"] for it in json.loads(result.stdout)["links"]}
    assert found == {"": "ok", "one": "ok", "two": "ok", "three": "fragment"}
    assert (result.exit_code, site.hits("/page")) == (1, 2)


def test_a_render_includes_what_open_shadow_roots_show(site, warm):
    site["/"] = html(
        body="""<div id=host><a href=/slotted>In</a><a slot=none href=/unslotted>Out</a></div>
        <script>host.attachShadow({mode: "open"}).innerHTML =
          "<h2>Card</h2><slot><a href=/fallback>x</a></slot><span></span>";
        host.shadowRoot.lastChild.attachShadow({mode: "open"}).innerHTML = "<a href=/deep>Deep</a>"
        </script>"""
    )
    rendered = browser.render(client.shared().guard.connect, site.url())
    found = links.links(parsing.parse(rendered.html.encode(), rendered.url))
    assert [link.url for link in found] == [site.url("/slotted"), site.url("/deep")]
    assert found[1].places[0].heading == "Card"
