"""Fetch what a monitor's rules need, and no more: `down` alone costs one request."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import settings
import urls
from extract.links import links as find_links
from extract.text import tidy
from linkchecks.scheduler import check_all
from models import LinkKind, Render, Status, User, Verdict
from monitors import cards, outage, picking
from monitors.pace import PatientClient
from monitors.sight import Image, Links, Sight
from parsing import Document
from probe import client, page, rendering
from probe.checker import Checker, Need, compute, cpu_turn
from probe.page import Page
from probe.verdicts import Judgement
from runtime import cpu
from store import links, usage
from store.monitors import Kind, Monitor, Rule

MOST_LINKS = 5000

# The browser has few tabs, and a link check many requests: most are left to those who wait.
_rendering = threading.Semaphore(1)
_link_checks = threading.Semaphore(16)


def look(monitor: Monitor, user: User) -> Sight:
    kinds = {rule.kind for rule in monitor.rules}
    # A short URL's target is not dead for lacking the part that its fragment names.
    url = urls.without_fragment(monitor.url) if monitor.watch else monitor.url
    judgement, loaded = load(url, content=kinds != {Kind.DOWN})
    sight = Sight(judgement)
    if loaded is None:
        return sight
    if loaded.response.truncated and len(loaded.response.body) < page.MAX_BYTES:
        return replace(sight, unread="Only part of the page arrived, so it was not compared.")
    loaded = run_script(loaded, monitor.render, user)
    if loaded.notices and monitor.memory.get("rendered"):
        return replace(sight, unread=loaded.notices[0], rendered=True)
    document = loaded.shown
    if document is None:
        return replace(sight, unread="It is not an HTML page, so only `down` applies.")
    if Kind.PREVIEW_CHANGED in kinds:
        known = monitor.memory.get(Kind.PREVIEW_CHANGED, {}).get("image")
        card = cards.read(PatientClient(), loaded.response, document, known and Image(**known))
        sight = replace(sight, card=card)
    if Kind.SELECTOR in kinds:
        sight = replace(sight, picks=picks(document, monitor.rules))
    if Kind.BROKEN_LINKS in kinds:
        with _link_checks:
            sight = replace(sight, links=_links(monitor, loaded, document))
    return replace(sight, rendered=loaded.rendered is not None)


def load(url: str, *, content: bool) -> tuple[Judgement, Page | None]:
    """The link checker's verdict after one try, and the page if it is wanted and up."""
    address, _, fragment = url.partition("#")
    need = Need.PAGE if content else Need.PLACES if fragment else Need.GLANCE
    checker = Checker(PatientClient(), settings.get().page_timeout)
    visit = checker.visit(address, LinkKind.ANCHOR, need)
    judgement = visit.of(url)
    if judgement.verdict is not Verdict.OK or visit.response is None:
        return judgement, None
    return judgement, Page(visit.response, visit.document)


def run_script(loaded: Page, render: Render, user: User) -> Page:
    if loaded.document is None or not rendering.wanted(loaded.document, render):
        return loaded
    if not usage.may_render(user):
        return replace(loaded, notices=("The page's script was not run: the plan allows no more.",))

    def count(_: Status) -> None:
        usage.take(user.id, "renders", 1)

    with _rendering:
        return page.rendered(client.shared(), loaded, Render.ALWAYS, count)


def picks(document: Document, rules: Iterable[Rule]) -> dict[str, picking.Pick | None]:
    selectors = {rule.source: (rule.css, rule.attribute) for rule in rules if rule.css}
    found: dict[str, picking.Pick | None] = dict.fromkeys(selectors)
    for source, (css, attribute) in selectors.items():
        with suppress(picking.TooCostly), cpu_turn:
            found[source] = cpu.run(picking.pick, document, css, attribute)
    return found


def _links(monitor: Monitor, loaded: Page, document: Document) -> Links:
    ignored = frozenset(links.ignored(monitor.entry_id))
    found = compute(loaded.response, find_links, document)
    wanted = [link for link in found if urls.is_web(link.url) and link.url not in ignored]
    checked = wanted[: usage.take(monitor.user_id, "link_checks", min(len(wanted), MOST_LINKS))]
    arrived = dict(check_all(PatientClient(), checked))
    judged = {link.url: arrived[link] for link in checked}
    broken = {url: each for url, each in judged.items() if each.verdict is Verdict.BROKEN}
    excused = outage.cut_off(broken, monitor.url)
    return Links(
        on_page=frozenset(link.url for link in wanted),
        ignored=ignored,
        working=frozenset(url for url, each in judged.items() if each.verdict is Verdict.OK),
        broken={u: tidy(j.error or j.reason, 100) for u, j in broken.items() if u not in excused},
        unchecked=len(wanted) - len(checked),
    )
