"""A URL in, Findings out: the one pipeline behind entries, monitors and `inspect`."""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from http.cookiejar import CookieJar
from typing import Any

import parsing
import settings
import urls
from extract import audit, images, links, preview, share
from models import Audit, FetchError, Findings, Link, Preview, Render, Status
from parsing import Document
from probe import faults, rendering
from probe.client import JSON, Client
from probe.response import Response, media_type
from runtime import cpu, room

MAX_BYTES = 10_000_000
MAX_REFRESHES = 5

_OEMBED_BYTES = 500_000
_OEMBED_SECONDS = 5
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_VAGUE_TYPES = ("", "application/octet-stream", "application/unknown", "unknown/unknown", "*/*")
_STARTS_AS_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype html|!--|(?:html|head|body|title|meta|script|div|h1|p)\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Page:
    response: Response
    document: Document | None  # None for what is not HTML.
    rendered: Document | None = None  # The same page once its script has run.
    notices: tuple[str, ...] = ()

    @property
    def shown(self) -> Document | None:
        """The page as a person would see it, as far as we know."""
        return self.rendered or self.document


def examine(
    client: Client,
    url: str,
    render: Render = Render.NEVER,
    on_status: Callable[[Status], None] = lambda status: None,
) -> Findings:
    """Everything about `url`. Only the page's own fetch can fail; all else is done without."""
    with room.claim() as make_room:
        page = load(client, url, make_room)
        if page.document and rendering.wanted(page.document, render):
            page = replace(page, document=None)  # The wait for the browser may take minutes.
            page = _run_script(client, page, on_status, make_room)
        return study(client, page, on_status)


def load(client: Client, url: str, make_room: room.Take = lambda size: None) -> Page:
    """Fetch and parse `url`, passing through pages that are only a meta refresh."""
    spent, cookies = 0.0, CookieJar()
    for _ in range(MAX_REFRESHES + 1):
        began = time.monotonic()
        response = _get(client, url, spent, cookies)
        spent += time.monotonic() - began
        if not _is_html(response):
            return Page(response, None)
        make_room(response.content.size)
        document, target = cpu.run(_parse, response)
        if target is None:
            cut = (f"The page is over {MAX_BYTES // 10**6} MB, and only that much was read.",)
            return Page(response, document, notices=cut if response.truncated else ())
        url = target
        del document
        make_room(0)
    raise FetchError(
        "redirect_loop",
        "The address redirects in a loop of meta refreshes and never arrives at a page.",
        http_status=response.status,
    )


def rendered(
    client: Client,
    page: Page,
    render: Render,
    on_status: Callable[[Status], None] = lambda status: None,
    renderer: rendering.Renderer = rendering.render,
) -> Page:
    """`page` with its script run if that is called for, or with a notice of why it was not."""
    if page.document and rendering.wanted(page.document, render):
        return _run_script(client, page, on_status, lambda size: None, renderer)
    return page


def study(
    client: Client, page: Page, on_status: Callable[[Status], None] = lambda status: None
) -> Findings:
    """The findings of a page that is already loaded: this fetches its oEmbed and images."""
    document = page.shown
    if page.document is None or document is None:
        from probe import files

        on_status(Status.DOWNLOADING)
        return cpu.run(files.describe, page.response)

    from probe import downloads  # Late, like `files`, as it brings Pillow.

    card, sources, icons = cpu.run(_declared, document, None)
    if oembed := _oembed(client, document, card):
        card, sources, icons = cpu.run(_declared, document, oembed)
    fetching = downloads.Downloads(client, document.url, sources, icons)
    on_status(Status.DOWNLOADING)
    found, summary = cpu.run(_structure, document)
    inert = cpu.run(rendering.inert, page.rendered) if page.rendered else None
    pictures, trials = fetching.pictures()

    card = replace(card, image=pictures[0].source if pictures else None)
    notices = [*page.notices, *links.notices(found)]
    if trials and not pictures:
        notices.append(f"The page's image was left out. {trials[0].error}")
    return Findings(
        final_url=document.url,
        http_status=page.response.status,
        preview=replace(card, quality=preview.quality(card)),
        audit=summary,
        links=tuple(found[: links.LIMIT]),
        pictures=tuple(pictures),
        icon=fetching.icon(),
        share_facts=cpu.run(share.facts, page.document, page.rendered, trials),
        rendered=inert,
        notices=tuple(notices),
    )


def _run_script(
    client: Client,
    page: Page,
    on_status: Callable[[Status], None],
    make_room: room.Take,
    renderer: rendering.Renderer = rendering.render,
) -> Page:
    make_room(0)
    result = None
    try:
        result = renderer(client, page.response.url, on_status)
    except rendering.NotRendered as reason:
        page = replace(page, notices=(*page.notices, str(reason)))
    if result and result.cut_short:
        page = replace(page, notices=(*page.notices, rendering.CUT_SHORT))
    make_room(page.response.content.size + (len(result.html) if result else 0))
    served = page.document or cpu.run(_parse, page.response)[0]
    built = cpu.run(rendering.read, result, served) if result else None
    return replace(page, document=served, rendered=built)


def _get(client: Client, url: str, spent: float, cookies: CookieJar) -> Response:
    in_all = settings.get().page_timeout
    try:
        response = client.get(url, timeout=in_all - spent, limit=_limit, cookies=cookies)
    except FetchError as error:
        if error.code == "timeout":  # Name the setting's time, not what was left of it.
            raise faults.timed_out(urls.host(url), in_all) from None
        raise
    response.raise_for_status()
    return response


def _limit(headers: Mapping[str, str]) -> int:
    """Of a film or an archive, the headers say all that we can use."""
    kind = media_type(headers)
    opaque = kind.startswith(("video/", "audio/")) or kind.endswith(("zip", "tar", "-image"))
    return 1024 if opaque else MAX_BYTES


def _is_html(response: Response) -> bool:
    if response.media_type in _VAGUE_TYPES:
        return bool(_STARTS_AS_HTML.match(response.content.read(1024)))
    return response.media_type.startswith(_HTML_TYPES)


def _parse(response: Response) -> tuple[Document, str | None]:

    document = parsing.parse(response.body, response.url, response.content_type)
    return document, preview.refresh_target(document)


def _declared(
    document: Document, oembed: dict[str, Any] | None
) -> tuple[Preview, list[str], list[str]]:
    sources = images.candidates(document, oembed)
    return preview.preview(document, oembed), sources, images.icons(document)


def _structure(document: Document) -> tuple[list[Link], Audit]:
    found = links.links(document)
    return found, audit.audit(document, found[: links.LIMIT])


def _oembed(client: Client, document: Document, card: Preview) -> dict[str, Any] | None:
    """The page's oEmbed, if it offers one and declares too little by itself."""
    declared = document.meta.keys()
    has_title = not declared.isdisjoint(("og:title", "twitter:title"))
    has_image = not declared.isdisjoint(("og:image", "twitter:image"))
    if (has_title and has_image and card.author) or not (url := preview.oembed_url(document)):
        return None
    timeout = min(settings.get().link_timeout, _OEMBED_SECONDS)
    try:
        response = client.get(url, timeout=timeout, limit=_OEMBED_BYTES, accept=JSON)
        response.raise_for_status()
        answer = json.loads(response.body)
    except (FetchError, ValueError, RecursionError):
        return None
    return answer if isinstance(answer, dict) else None
