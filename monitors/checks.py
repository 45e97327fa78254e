"""Fetching what a monitor's rules need: the page, its preview image, its links and selections.

Nothing else is fetched, so the `down` rule alone costs one request.
"""

import hashlib
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import settings
import urls
from accounts import quotas
from extract.links import is_declared
from extract.links import links as find_links
from extract.preview import preview as find_preview
from extract.text import tidy
from linkchecks import queries as link_queries
from linkchecks.runner import take_render
from models import Card, FetchError, Link, LinkKind, Preview, Refusal, Render, Status, User, Verdict
from monitors import outage
from monitors.reading import Content
from monitors.records import ImageState, Monitor, Rule, RuleKind
from monitors.selectors import Selection
from probe import addresses, client, page, rendering
from probe.checker import Checker, Need, offload
from probe.judgement import Judgement
from probe.loader import Page
from probe.response import Certificate, Response
from probe.scheduler import check_all
from probe.stylesheets import Stylesheets
from runtime import cpu, memory_budget, priority
from workers import dispatch

MAX_LINKS = 5000

# Limits on monitors' use of the browser and of link checks, to leave room for live work.
_rendering = threading.Semaphore(1)
_link_checks = threading.Semaphore(16)


@dataclass(frozen=True, slots=True)
class LinkResults:
    """The outcome of checking a page's links."""

    on_page: frozenset[str]  # Those that are not ignored.
    ignored: frozenset[str]
    working: frozenset[str]
    broken: dict[str, str]  # URL to error. A link in neither has no verdict.
    unchecked: tuple[str, ...] = ()
    why_unchecked: str = ""
    newly_checked: frozenset[str] = frozenset()  # Broken in a way that 0.1.0 could not see.


@dataclass(frozen=True, slots=True)
class CheckResult:
    """What one run found. A rule whose input is missing here keeps its state."""

    judgement: Judgement
    card: Card | None = None  # Its texts. We keep no copy of its image.
    image: ImageState | None = None
    image_differs: bool = False  # Visibly, from the one in the monitor's memory.
    links: LinkResults | None = None
    selections: dict[str, Selection] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)  # Why a source has no selection.
    rendered: bool = False
    certificate: Certificate | None = None
    skip_reason: str | None = None  # Why the content of a page that is up was not checked.


@dataclass(frozen=True, slots=True)
class _Extracted:
    """A page's preview and links, kept so that its tree is freed before they are fetched."""

    url: str
    preview: Preview | None
    links: list[Link] | None


class PageClient(client.Client):
    """The shared client for one page: it notes the certificate, and waits for enough memory."""

    def __init__(self, reserve: memory_budget.Reserve) -> None:
        self._reserve, self._largest = reserve, 0
        self.guard = client.shared().guard
        self.certificate: Certificate | None = None

    def get(self, url: str, **options: Any) -> Response:
        response = client.shared().get(url, **options)
        self.certificate = self.certificate or response.certificate
        if response.content.size > self._largest:
            self._largest = response.content.size
            self._reserve(self._largest)
        return response


def check(monitor: Monitor, user: User) -> CheckResult:
    with memory_budget.reservation() as reserve:
        page_client = PageClient(reserve)
        result, extracted = _check_page(monitor, user, page_client)
    result = replace(result, certificate=page_client.certificate)
    if extracted and extracted.preview:
        result = replace(result, card=Card(extracted.preview.title, extracted.preview.description))
    if extracted and extracted.preview and extracted.preview.image:
        known = monitor.memory.get(RuleKind.PREVIEW_CHANGED, {}).get("image")
        image, differs = _check_image(
            extracted.preview.image, extracted.url, known and ImageState(**known)
        )
        result = replace(result, image=image, image_differs=differs)
    if extracted and extracted.links is not None:
        with _link_checks, priority.background():
            result = replace(result, links=_check_links(monitor, extracted.url, extracted.links))
    return result


def _check_page(
    monitor: Monitor, user: User, page_client: PageClient
) -> tuple[CheckResult, _Extracted | None]:
    kinds = {rule.kind for rule in monitor.rules}
    judgement, loaded = load(monitor.url, page_client, content=kinds != {RuleKind.DOWN})
    if loaded is None:
        return CheckResult(judgement), None
    response = loaded.response
    if response.truncated and response.content.size < page.MAX_BYTES:
        skip_reason = "Only part of the page arrived, so it was not compared."
        return CheckResult(judgement, skip_reason=skip_reason), None
    loaded = run_script(loaded, monitor.render, user)
    if loaded.notices and monitor.memory.get("rendered"):
        return CheckResult(judgement, skip_reason=loaded.notices[0], rendered=True), None
    selections, unread = run_selectors(Content(loaded), monitor.rules)
    if (document := loaded.shown) is None:
        needs_html = any(rule.kind is not RuleKind.DOWN and not rule.path for rule in monitor.rules)
        reason = "It is not an HTML page, so only `down` and JSON paths apply."
        return CheckResult(
            judgement,
            selections=selections,
            unread=unread,
            skip_reason=reason if needs_html else None,
        ), None
    extracted = _Extracted(
        document.url,
        offload(response, find_preview, document) if RuleKind.PREVIEW_CHANGED in kinds else None,
        offload(response, find_links, document) if RuleKind.BROKEN_LINKS in kinds else None,
    )
    return CheckResult(
        judgement, selections=selections, unread=unread, rendered=loaded.rendered is not None
    ), extracted


def load(url: str, page_client: PageClient, *, content: bool) -> tuple[Judgement, Page | None]:
    """Return the link checker's verdict after one try, and the page if it is wanted and up.

    A page is up whether or not it has the part that the URL's fragment names.
    """
    need = Need.PAGE if content else Need.STATUS
    checker = Checker(page_client, settings.get().page_timeout)
    visit = checker.visit(urls.without_fragment(url), LinkKind.ANCHOR, need)
    judgement = visit.judgement
    return judgement, visit.page if judgement.verdict is Verdict.OK else None


def run_script(loaded: Page, render: Render, user: User) -> Page:
    if loaded.document is None or not rendering.wanted(loaded.document, render):
        return loaded
    if not quotas.may_render(user):
        return replace(loaded, notices=("The page's script was not run: the plan allows no more.",))

    def count(_: Status) -> None:
        quotas.take(user.id, "renders", 1)

    with _rendering:
        return page.run_script(client.shared(), loaded, count, renderer=dispatch.render)


def run_selectors(
    content: Content, rules: Iterable[Rule]
) -> tuple[dict[str, Selection], dict[str, str]]:
    """Return what each rule's source reads, and the reason for each that cannot be read."""
    found, unread = {}, {}
    for source, rule in {rule.source: rule for rule in rules if rule.source}.items():
        try:
            found[source] = cpu.run(content.read, rule)
        except Refusal as refusal:
            unread[source] = refusal.message
    return found, unread


def _check_links(monitor: Monitor, page_url: str, found: list[Link]) -> LinkResults:
    ignored = frozenset(link_queries.ignored(monitor.entry_id))
    listed, _ = Stylesheets(client.shared(), page_url, found).add_to(found)
    checkable = (link for link in listed if urls.is_web(link.url) or addresses.judge(link.url))
    wanted = [link for link in checkable if link.url not in ignored]
    checked = wanted[: quotas.take(monitor.user_id, "link_checks", min(len(wanted), MAX_LINKS))]
    may_render = partial(take_render, monitor.user_id)
    results = dict(check_all(client.shared(), checked, page_url, may_render))
    judged = {link.url: results[link] for link in checked}
    broken = {url: each for url, each in judged.items() if each.verdict is Verdict.BROKEN}
    unreachable = outage.unreachable_from_here(
        {url: each for url, each in broken.items() if each.code != "url_invalid"}, monitor.url
    )
    if unreachable:
        why = "Some links give no answer, and this server's own network may be the cause."
    elif len(checked) < MAX_LINKS:
        why = "The day's link checks are spent."
    else:
        why = f"A monitor checks only the first {MAX_LINKS:,} links of a page."
    return LinkResults(
        on_page=frozenset(link.url for link in wanted),
        ignored=ignored,
        working=frozenset(url for url, each in judged.items() if each.verdict is Verdict.OK),
        broken={
            u: tidy(j.error or j.reason, 100) for u, j in broken.items() if u not in unreachable
        },
        unchecked=(*unreachable, *(link.url for link in wanted[len(checked) :])),
        why_unchecked=why,
        newly_checked=frozenset(
            link.url
            for link in checked
            if link.url in broken
            and (broken[link.url].code in ("fragment", "url_invalid") or is_declared(link))
        ),
    )


def _check_image(url: str, page_url: str, known: ImageState | None) -> tuple[ImageState, bool]:
    """Return the image and whether it differs visibly. Only changed bytes are decoded."""
    from monitors import thumbnails  # Late, as these bring Pillow.
    from probe import images

    headers = {"Referer": urls.resolve(page_url, "/") or page_url}
    try:
        response = client.shared().get_image(
            url, limit=images.MAX_BYTES, headers=headers, background=True
        )
    except FetchError as error:
        return ImageState(url, False if error.http_status in (404, 410) else None), False
    digest = hashlib.sha256(response.body).hexdigest()
    if known and known.digest == digest:
        return replace(known, url=url), False
    thumbnail, different = offload(
        response, thumbnails.make, response, known.thumbnail if known else None
    )
    return ImageState(url, thumbnail is not None, digest, thumbnail), different
