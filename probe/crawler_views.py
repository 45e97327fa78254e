"""Completes a page's share facts with what only its platforms' crawlers would meet.

Sites stream, prerender and negotiate by User-Agent and Accept, so a problem that this may explain
is asked about again as that platform. A page without one costs only its robots.txt.
"""

from concurrent.futures import Future, wait
from dataclasses import asdict, replace
from typing import Any

import settings
import urls
from extract import platforms, problems, share
from extract.platforms import PLATFORMS, Platform
from extract.share import CrawlerView, Facts, ImageResult
from models import FetchError, Verdict
from parsing import Document
from probe import loader, rendering, robots, stand_ins
from probe.client import ANY, Client
from probe.response import Response
from probe.visible_text import VisibleText
from runtime import cpu, memory_budget

ROBOTS_GRACE = 0.25  # Seconds for which a page that is otherwise ready waits for its robots.txt.
_TIMEOUT = 5  # Seconds. Crawlers are no more patient.
_PAGE_BYTES = 2_000_000
_IMAGE_BYTES = 10_000_000

_robots_in_flight: dict[tuple[Client, str], Future[Response]] = {}


def first_facts(served: Document, rendered: Document | None) -> dict[str, Any]:
    """The value of `share.facts`, noting whether script that was not run may add a missing tag."""
    tagged = all(f"og:{name}" in served.meta for name in ("title", "image"))
    unrendered = rendered is None and not tagged and rendering.is_script_built(served)
    return share.facts(served, rendered, ()) | {"unrendered": unrendered}


def start_robots(client: Client, page_url: str) -> Future[Response]:
    """Begin to download a page's robots.txt. Pages of one site share a download in flight."""
    key = (client, _robots_url(page_url))
    download = _robots_in_flight.get(key)
    if download is None or download.done():
        download = client.start(key[1], timeout=_TIMEOUT, limit=robots.MAX_BYTES, accept=ANY)
        _robots_in_flight[key] = download
        download.add_done_callback(lambda _: _robots_in_flight.pop(key, None))
    return download


def complete(client: Client, known: dict[str, Any], download: Future[Response]) -> dict[str, Any]:
    """The value of `first_facts`, with the crawlers' views and what robots.txt disallows."""
    return asdict(_add_robots(ask(client, Facts.from_json(known)), download))


def ask(client: Client, facts: Facts) -> Facts:
    """The facts with the view of each crawler for which a problem is in doubt."""
    return _ask_for_images(client, _ask_for_pages(client, facts))


def _start(client: Client, platform: Platform, url: str, limit: int) -> Future[Response]:
    timeout = min(settings.get().link_timeout, _TIMEOUT)
    headers = {"User-Agent": platform.user_agent}
    return client.start(url, timeout=timeout, limit=limit, accept=ANY, headers=headers)


def _ask_for_pages(client: Client, facts: Facts) -> Facts:
    doubtful = [it for it in problems.problems(facts) if problems.depends_on_page(facts, it)]
    downloads = {
        platform.key: _start(client, platform, facts.url, _PAGE_BYTES)
        for platform in PLATFORMS
        if any(platform.key in problem.platforms for problem in doubtful)
    }
    return replace(facts, views={key: _page_view(facts, it) for key, it in downloads.items()})


def _page_view(facts: Facts, download: Future[Response]) -> CrawlerView:
    try:
        response = download.result()
        response.raise_for_status()
    except FetchError as error:
        return CrawlerView(page_refusal=error.message)
    if not loader.is_html(response):
        return CrawlerView(page_refusal="The answer was not a page.")
    with memory_budget.reservation() as reserve:
        reserve(response.content.size)
        return cpu.run(_read_page, facts, response)


def _read_page(facts: Facts, response: Response) -> CrawlerView:
    document = loader.parse(response)
    judgement = stand_ins.judge(facts.url, response, VisibleText(document))
    if judgement.verdict is not Verdict.OK:
        return CrawlerView(page_refusal=judgement.reason)
    return CrawlerView(tags=share.crawler_tags(facts, document, truncated=response.truncated))


def _ask_for_images(client: Client, facts: Facts) -> Facts:
    """Ask for each image that is in doubt, or that only a crawler's page names."""
    doubtful = [it for it in problems.problems(facts) if problems.depends_on_image(it)]
    downloads = {}
    for platform in PLATFORMS:
        if url := platforms.meant_image(platform, facts):
            unseen = platform.key in facts.views and facts.image(url) == ImageResult(url)
            if unseen or any(platform.key in problem.platforms for problem in doubtful):
                downloads[platform.key] = url, _start(client, platform, url, _IMAGE_BYTES)
    views = {key: _with_image(facts, facts.view(key), *it) for key, it in downloads.items()}
    # A server that negotiates gives the other crawlers the same file, as they send the same Accept.
    given = {it.image.url: it.image for it in views.values() if it.image and not it.image.error}
    for platform in PLATFORMS:
        image = given.get(platforms.meant_image(platform, facts) or "")
        if image and platform.key not in views:
            views[platform.key] = replace(facts.view(platform.key), image=image)
    return replace(facts, views=facts.views | views)


def _with_image(
    facts: Facts, view: CrawlerView, url: str, download: Future[Response]
) -> CrawlerView:
    from probe import downloads, images  # Late, as they bring Pillow.

    try:
        response = download.result()
        response.raise_for_status()
    except FetchError as error:
        if facts.image(url) == ImageResult(url):
            return replace(view, image=ImageResult(url, error=error.message))
        return replace(view, image_refusal=error.message)
    size = downloads.stated_size(response)
    if found := cpu.images.run(lambda: images.measure(response.body)):
        image = ImageResult(url, found.media_type, size, found.width, found.height)
        return replace(view, image=image)
    problem = "The answer was not an image."
    if facts.image(url) == ImageResult(url):
        return replace(view, image=ImageResult(url, response.media_type, size, error=problem))
    return replace(view, image_refusal=problem)


def _add_robots(facts: Facts, download: Future[Response]) -> Facts:
    if not wait([download], ROBOTS_GRACE).done:
        return replace(facts, robots_error="It had not arrived when the preview was ready.")
    try:
        response = download.result()
        if 400 <= response.status < 500 and response.status != 429:  # No rules, by RFC 9309.
            return replace(facts, disallowed={})
        response.raise_for_status()
    except FetchError as error:
        return replace(facts, robots_error=error.message)
    return replace(facts, disallowed=cpu.run(_disallowed, facts, response))


def _disallowed(facts: Facts, response: Response) -> dict[str, list[str]]:
    rules = robots.parse(response.body, (it.robots_name for it in PLATFORMS if it.robots_name))
    return {
        platform.key: [
            url
            for url in (facts.url, platforms.meant_image(platform, facts))
            if url
            and _robots_url(url) == _robots_url(facts.url)
            and not rules.can_fetch(url, platform.robots_name)
        ]
        for platform in PLATFORMS
        if platform.robots_name
    }


def _robots_url(url: str) -> str:
    return urls.resolve(url, "/robots.txt") or url
