"""The share check's errors for all of a site's pages."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from gevent.pool import Pool

import settings
import urls
from extract import platforms, problems
from extract.platforms import PLATFORMS
from extract.share import Facts, ImageResult
from models import FetchError, Verdict
from probe import crawler_views, hosts, robots
from probe.audit.facts import PageFacts
from probe.client import ANY, Client
from probe.results import Finding
from runtime import chunks, cpu

_HEADER_BYTES = 256 * 1024  # An image's size stands after its metadata, which can be long.
_SAMPLES = 3  # Pages or pictures that are asked for as the crawlers, for each kind of error.
_ONLY_IN_SHARE_CHECK = ", as in the corrected tags"
_DIFFERS = " This is unconfirmed, as the site answers crawlers differently from page to page."


class CardError(NamedTuple):
    page: str
    code: str
    picture: str  # Empty unless the error is about a picture's file.
    reason: str
    fix: str
    confirmed: bool


def errors(
    client: Client,
    home: str,
    pages: Mapping[str, PageFacts],
    images: Mapping[str, ImageResult],
    stopped: Callable[[], bool],
) -> list[CardError]:
    """Sites stream and prerender for crawlers, so what that may explain is asked about again."""
    disallowed = {} if stopped() else _disallowed(client, home, pages)
    cache: dict[object, list[CardError]] = {}

    def facts_of(url: str) -> Facts:
        own = {it: images[it] for it in pages[url].images if it in images}
        facts = Facts.from_json(json.loads(pages[url].share))
        return replace(facts, images=own, disallowed=disallowed.get(url))

    def as_served(some: list[str]) -> list[CardError]:
        found: list[CardError] = []
        for url in some:
            if (shape := _shape(facts := facts_of(url))) not in cache:
                cache[shape] = list(_errors(url, facts, asked=False))
            found += (it._replace(page=url) for it in cache[shape])
        return found

    answers: dict[str, list[CardError]] = {}

    def as_crawlers(url: str) -> list[CardError]:
        if url not in answers:
            answers[url] = list(_errors(url, crawler_views.ask(client, facts_of(url)), asked=True))
        return answers[url]

    settled: list[CardError] = []
    doubtful: defaultdict[str, list[CardError]] = defaultdict(list)
    for some in chunks.of(sorted(pages), 500):
        for it in cpu.run(as_served, some):
            (settled if it.confirmed else doubtful[it.code]).append(it)
    for alike in doubtful.values():
        settled += alike if stopped() else _confirm(alike, as_crawlers)
    return settled


def _errors(url: str, facts: Facts, asked: bool) -> Iterator[CardError]:
    for it in problems.problems(facts):
        doubtful = problems.depends_on_page(facts, it) or problems.depends_on_image(it)
        # A refusal turns an error into an unconfirmed warning.
        if it.severity is problems.Severity.ERROR or (doubtful and not it.confirmed):
            picture = None
            if it.code.startswith("image_"):
                reader = next(each for each in PLATFORMS if each.key in it.platforms)
                picture = platforms.meant_image(reader, facts)
            fix = it.fix.replace(_ONLY_IN_SHARE_CHECK, "")
            confirmed = it.confirmed if asked else not doubtful
            yield CardError(url, it.code, picture or "", it.message, fix, confirmed)


def _confirm(
    alike: list[CardError], as_crawlers: Callable[[str], list[CardError]]
) -> Iterator[CardError]:
    """Ask about a few errors of one kind. The others follow them if they all agree."""
    subjects = list({it.picture or it.page: it for it in alike}.items())
    step = max(len(subjects) // _SAMPLES, 1)
    outcomes: dict[str, CardError | None] = {}
    for subject, it in islice(subjects[::step], _SAMPLES):
        same = (each for each in as_crawlers(it.page) if each.code == it.code)
        outcomes[subject] = max(same, key=lambda each: each.confirmed, default=None)
    agreed = {it and it.confirmed for it in outcomes.values()}
    for it in alike:
        if (subject := it.picture or it.page) in outcomes:
            if outcome := outcomes[subject]:
                yield outcome._replace(page=it.page)
        elif agreed == {True}:
            yield it._replace(confirmed=True)
        elif agreed != {None}:
            refused = next(
                (each for each in outcomes.values() if each and not each.confirmed), None
            )
            yield it._replace(reason=refused.reason if refused else it.reason + _DIFFERS)


def _shape(facts: Facts) -> object:
    """What a page's share errors depend on. A site's pages have few shapes between them."""
    tags = tuple(
        (
            name,
            tag.by_script,
            tag.offset // 1024,
            tag.url if name.endswith("image") else "",
            tag.is_relative,
        )
        for name, tag in facts.tags.items()
    )
    return tags, facts.unrendered, tuple(facts.images), facts.url if facts.disallowed else None


def measure_images(
    client: Client,
    pages: Mapping[str, PageFacts],
    findings: Mapping[str, Finding],
    stopped: Callable[[], bool],
) -> dict[str, ImageResult]:
    """The type and size of each card picture. One that could not be judged is left out."""

    def measure(url: str) -> ImageResult | None:
        judgement = findings[url].judgement
        if judgement.verdict is Verdict.BROKEN:
            return ImageResult(url, error=judgement.explanation)
        if judgement.verdict is not Verdict.OK or stopped():
            return None
        with suppress(FetchError):
            return _measure(client, url)
        return None

    wanted = {url for facts in pages.values() for url in facts.images if url in findings}
    return {it.url: it for it in Pool(hosts.CAP).imap_unordered(measure, wanted) if it}


def _disallowed(
    client: Client, home: str, pages: Mapping[str, PageFacts]
) -> dict[str, dict[str, list[str]]]:
    """By page and platform, which of the page and its pictures the site's robots.txt forbids."""
    origin, timeout = urls.origin(home), settings.get().link_timeout
    try:
        response = client.get(
            f"{origin}/robots.txt",
            timeout=timeout,
            limit=robots.MAX_BYTES,
            accept=ANY,
            background=True,
        )
        response.raise_for_status()
    except FetchError:
        return {}
    agents = {it.key: it.robots_name for it in PLATFORMS if it.robots_name}
    rules = cpu.run(robots.parse, response.body, agents.values())

    def forbidden(addresses: list[str]) -> dict[str, list[str]]:
        own = [url for url in addresses if urls.is_web(url) and urls.origin(url) == origin]
        found = {k: [u for u in own if not rules.can_fetch(u, name)] for k, name in agents.items()}
        return {key: refused for key, refused in found.items() if refused}

    found = ((url, forbidden([url, *page.images])) for url, page in pages.items())
    return {url: refused for url, refused in cpu.in_steps(found) if refused}


def _measure(client: Client, url: str) -> ImageResult | None:
    from probe import downloads, images  # Late, as they bring Pillow.

    timeout = settings.get().link_timeout
    # Crawlers accept anything, so a server that negotiates gives them no WebP.
    response = client.get(url, timeout=timeout, limit=_HEADER_BYTES, accept=ANY, background=True)
    response.raise_for_status()
    size = downloads.stated_size(response)
    if original := cpu.images.run(images.measure, response.body):
        return ImageResult(url, original.media_type, size, original.width, original.height)
    if response.truncated:
        return None
    error = "The image is damaged, or is not an image."
    return ImageResult(url, response.media_type or None, size, error=error)
