"""The page that a preview or search crawler gets for a short URL. It is served before Flask."""

from functools import cache
from html import escape
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from cachetools import LRUCache
from jinja2 import Environment, FileSystemLoader, Template
from werkzeug.wsgi import get_current_url

import settings
from entries import signals
from entries.queries import snapshots
from models import ShortUrl, ShortUrlState
from shorturls import cards, codes, user_agents
from shorturls.classify import MAX_HEADER_LENGTH
from shorturls.queries import short_urls
from web import addresses
from web.security import SANDBOX_POLICY

RawResponse = tuple[str, list[tuple[str, str]], bytes]

WAIT = 4  # Seconds. Discord gives up after five.
CACHE_BYTES = 8_000_000

_HEADERS = [
    ("Cache-Control", "private, no-store"),
    ("Vary", "User-Agent"),
    ("X-Content-Type-Options", "nosniff"),
]
_LINK_MARKER = b"<!--onward-->"
_LINK = '<p><a href="{}">Go on to the page</a></p>'
# In place of a secret link, for a person taken for a crawler. That page has no foreign content.
_BUTTON = '<form method="post"><button>Open the link</button></form>'
_BUTTON_POLICY = "sandbox allow-forms; default-src 'none'; frame-ancestors 'none'"


class _Page(NamedTuple):
    """A card's HTML around the link to the target, which differs with the visitor's query."""

    origin_key: tuple[str, str]  # The scheme and host that it was rendered for.
    before: bytes
    after: bytes

    @property
    def size(self) -> int:
        return len(self.before) + len(self.after)


# By short URL id, and whether the page is for a search engine.
_pages: LRUCache[tuple[int, bool], _Page] = LRUCache(CACHE_BYTES, getsizeof=attrgetter("size"))


@short_urls.changed.connect
def _forget(short_url_id: int) -> None:
    for searching in (False, True):
        _pages.pop((short_url_id, searching), None)


@signals.fetched.connect
def _forget_entry(entry_id: int) -> None:
    if _pages:
        for short_url in short_urls.of_entries([entry_id]).get(entry_id, []):
            _forget(short_url.id)


def known(user_agent: str) -> bool:
    return _name(user_agent) is not None


def _name(user_agent: str) -> str | None:
    return user_agents.crawler(user_agent[:MAX_HEADER_LENGTH])


def answer(environ: WSGIEnvironment, short_url_id: int, location: str | None) -> RawResponse | None:
    """A live short URL's card, or None to treat the crawler as any bot. It may wait for a fetch.

    `location` is where a person would be sent, or None if that must not be given away.
    """
    origin_key = (environ["wsgi.url_scheme"], environ.get("HTTP_HOST", ""))
    searching = _name(environ.get("HTTP_USER_AGENT", "")) in user_agents.SEARCH_ENGINES
    page = _pages.get((short_url_id, searching))
    if page is None or page.origin_key != origin_key:
        cards.ensure_fetched(short_url_id, WAIT)
        short_url = short_urls.by_id(short_url_id)  # The owner may have acted during the wait.
        if short_url is None or short_url.state is not ShortUrlState.LIVE:
            return _response("410 Gone", "text/plain", b"This short URL is no longer in use.\n")
        if short_url.restricted:
            location = None
        page = _render(short_url, environ, origin_key, searching)
    if page:
        link = _LINK.format(escape(location)) if location else _BUTTON
        body = b"".join((page.before, link.encode(), page.after))
        return _response(
            "200 OK", "text/html", body, SANDBOX_POLICY if location else _BUTTON_POLICY
        )
    if settings.get().crawler_fallback == "404":
        return _response("404 Not Found", "text/plain", b"This short URL has no card.\n")
    return None


def jpeg_path(image_name: str) -> str:
    return f"/images/cards/{image_name.partition('.')[0]}.jpg"


def _response(
    status: str, media_type: str, body: bytes, policy: str = SANDBOX_POLICY
) -> RawResponse:
    sized = [("Content-Type", f"{media_type}; charset=utf-8"), ("Content-Length", str(len(body)))]
    return status, [*sized, *_HEADERS, ("Content-Security-Policy", policy)], body


def _render(
    short_url: ShortUrl, environ: WSGIEnvironment, origin_key: tuple[str, str], searching: bool
) -> _Page | None:
    layers, config = cards.layers_of(short_url), settings.get()
    if not layers.presentable:
        return None
    card, snapshot = layers.card, layers.snapshot
    origin = config.base_url or get_current_url(environ, host_only=True).rstrip("/")
    origin = addresses.on_domain(origin, short_url.domain)
    html = _template().render(
        card=card,
        address=origin + codes.path(short_url.code),
        image=card.image_name and (config.image_base_url or origin) + jpeg_path(card.image_name),
        preview=snapshot and snapshot.preview,
        canonical=_canonical(short_url, layers, searching),
        content=snapshots.rendered_html(snapshot.id) if snapshot else None,
    )
    before, _, after = html.encode(errors="replace").partition(_LINK_MARKER)
    page = _Page(origin_key, before, after)
    if cards.is_complete(short_url, layers) and page.size <= CACHE_BYTES:
        _pages[short_url.id, searching] = page
    return page


def _canonical(short_url: ShortUrl, layers: cards.Layers, searching: bool) -> str | None:
    """Where visitors go, unless that is secret.

    Some previewers would take the canonical page's card in place of an edited one.
    """
    if short_url.one_time or short_url.restricted or (layers.edited and not searching):
        return None
    return short_url.active_fallback or short_url.url


@cache
def _template() -> Template:
    loader = FileSystemLoader(Path(__file__).parents[1] / "templates")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("shorturls/cards/crawler.html")
