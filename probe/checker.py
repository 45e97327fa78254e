"""Check one link: request it as a browser would, and judge the response."""

import random
import re
import string
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from enum import IntEnum
from functools import partial
from http.cookiejar import CookieJar
from typing import NamedTuple, TypeVar

import ada_url
from cachetools import cachedmethod

import settings
import urls
from models import FetchError, LinkKind, Verdict
from probe import addresses, hosts, loader, stylesheets, verdicts
from probe.anchor_check import AnchorCheck
from probe.client import ANY, HTML, IMAGE, Client
from probe.fragments import Anchors
from probe.judgement import Judgement
from probe.loader import Page
from probe.response import Response, media_type
from probe.soft_errors import Proof
from probe.visible_text import Fingerprint, VisibleText
from probe.visit import Visit
from runtime import cpu

T = TypeVar("T")

_PAGE_START_BYTES, _WHOLE_PAGE_BYTES = 512 * 1024, 10 * 1024 * 1024
_DRAIN_BYTES = 64 * 1024  # Reading so much costs less than a new connection.
_START_TIMEOUT, _WHOLE_TIMEOUT = 2.0, 8.0  # Seconds for a body.
_RETRY_DELAYS = (0.5, 2.5)
_RATE_LIMITED_TRIES = 4
_ACCEPT = {
    LinkKind.IMAGE: IMAGE,
    LinkKind.STYLESHEET: stylesheets.ACCEPT,
    LinkKind.SCRIPT: ANY,
    LinkKind.MEDIA: ANY,
    LinkKind.FONT: ANY,
}
_SITE_ROOT = re.compile(r"https?://[^/]+/")
_SECTION = re.compile(r"https?://[^/]+/(?:[A-Za-z_-]+/(?=[^?]))?")
_INLINE_BYTES = 64 * 1024  # Parsing so much costs less than a trip to the CPU thread.


class Need(IntEnum):
    """How much of a page is needed. Each level includes the ones before it."""

    STATUS = 0
    ANCHORS = 1
    LINKS = 2
    PAGE = 3  # The whole page, instead of its links.


class _Sample(NamedTuple):
    url: str
    fingerprint: Fingerprint | None


def pause_before_retry(judgement: Judgement, tries: int) -> float | None:
    """Seconds to wait after `tries` tries, or None if the judgement is final."""
    if not judgement.transient:
        return None
    asked = judgement.retry_after
    if asked is not None and asked * tries > hosts.MAX_PAUSE:
        return None
    if judgement.code == "rate_limited":
        return 0.0 if tries < _RATE_LIMITED_TRIES else None  # The host's queue does the waiting.
    if tries > (1 if judgement.code == "timeout" else len(_RETRY_DELAYS)):
        return None
    return max(asked or 0, _RETRY_DELAYS[tries - 1])


class Checker:
    """Checks links. Make one for each run: it caches what sites answer for made-up addresses."""

    def __init__(
        self,
        client: Client,
        timeout: float | None = None,
        page: str | None = None,
        *,
        may_render: Callable[[], bool] = lambda: True,
    ) -> None:
        """`page` is the address of the page that has the links.

        `may_render` is asked before each page goes to the browser.
        """
        self._referer = page and ada_url.URL(page).origin + "/"
        self.cancelled = threading.Event()
        self._client = client
        self.anchor_check = AnchorCheck(client, self.cancelled, may_render)
        self._timeout = timeout or settings.get().link_timeout
        self._samples: dict[object, _Sample | None] = {}
        self._sampling = threading.Condition()
        self._random_path = "".join(random.choices(string.ascii_lowercase, k=20))

    def settle(self, visit: Visit, links: Iterable[str]) -> None:
        """Decide the fragments of these links to a visited page, where its HTML cannot."""
        if visit.anchors and visit.judgement.verdict is Verdict.OK:
            self.anchor_check.settle(visit.anchors, (url.partition("#")[2] for url in links))

    def visit(self, url: str, kind: LinkKind, need: Need = Need.STATUS) -> Visit:
        """Try an address, which has no fragment, once."""
        return self._visit(url, kind, need, {})

    def _read(
        self, response: Response, text: VisibleText, judgement: Judgement, anchors: Anchors | None
    ) -> object:
        """The `content` of a visit for Need.LINKS. It may run on the CPU thread."""
        return None

    def _visit(self, url: str, kind: LinkKind, need: Need, headers: Mapping[str, str]) -> Visit:
        final_url = url

        def get(address: str, cookies: CookieJar) -> Response:
            nonlocal final_url
            if address != url:
                _refuse_to_leave(address)
            final_url = address
            return self._get(address, kind, cookies, need, headers if address == url else None)

        def read(response: Response) -> Visit | str:
            visit = offload(response, _judge, response, url, kind, need, self._read)
            if isinstance(visit, str):
                return visit
            return replace(visit, judgement=self.confirm(visit.judgement, response, url))

        try:
            return loader.load(url, get, read)
        except FetchError as error:
            if error.code == addresses.ACTS.code:
                return Visit(replace(addresses.ACTS, final_url=error.detail))
            moved_to = final_url if final_url != url else None
            return Visit(replace(verdicts.judge_error(error), final_url=moved_to))

    def confirm(self, judgement: Judgement, response: Response, asked: str) -> Judgement:
        """Confirm or dismiss a judgement's suspicion, if any. That takes up to two requests."""
        suspicion = judgement.suspicion
        if suspicion is None or not self._proven(suspicion.proof, response, asked):
            return judgement
        return verdicts.conclude(Verdict.BROKEN, suspicion.code, asked, response, suspicion.quote)

    def _proven(self, proof: Proof, response: Response, asked: str) -> bool:
        section = (_SITE_ROOT if proof is Proof.SAME_PAGE_SITE_WIDE else _SECTION).match(asked)
        made_up = self._sample(section[0] + self._random_path) if section else None
        if made_up is None:
            return False
        if proof is Proof.SAME_DESTINATION:
            return made_up.url.partition("?")[0] == response.url.partition("?")[0]
        own = offload(response, _fingerprint, response)
        if not (own and made_up.fingerprint and own.matches(made_up.fingerprint)):
            return False
        if proof is Proof.SAME_PAGE:
            return True
        home = self._sample(urls.resolve(response.url, "/") or asked)
        return bool(home and not (home.fingerprint and own.matches(home.fingerprint)))

    @cachedmethod(lambda self: self._samples, condition=lambda self: self._sampling)
    def _sample(self, url: str) -> _Sample | None:
        """What `url` shows. It is fetched once, however many links ask at the same time."""
        try:
            response = self._get(url, LinkKind.ANCHOR, None, Need.STATUS)
        except FetchError:
            return None
        return _Sample(response.url, offload(response, _fingerprint, response))

    def _get(
        self,
        url: str,
        kind: LinkKind,
        cookies: CookieJar | None,
        need: Need,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        # Some hosts serve an image only to the pages that embed it.
        referer = self._referer if kind in _ACCEPT or kind is LinkKind.FRAME else None
        return self._client.get(
            url,
            timeout=self._timeout,
            limit=partial(_limit, need),
            accept=_ACCEPT.get(kind, HTML),
            headers={"Referer": referer, **(headers or {})} if referer else headers,
            cookies=cookies,
            background=True,
            body_timeout=_WHOLE_TIMEOUT if need else _START_TIMEOUT,
            cancelled=self.cancelled,
            on_redirect=_refuse_to_leave,
        )


def _refuse_to_leave(url: str) -> None:
    """Stop a redirect that would unsubscribe or sign out, as a newsletter's tracker may."""
    if addresses.leaves(url):
        raise FetchError(addresses.ACTS.code, addresses.ACTS.reason, detail=url)


def _limit(need: Need, headers: Mapping[str, str]) -> int:
    length = headers.get("content-length", "")
    small = length.isdecimal() and len(length) < 9 and int(length) <= _DRAIN_BYTES
    kind = media_type(headers)
    may_be_json = need is Need.PAGE and kind.endswith(("json", "/plain", "/javascript"))
    if kind not in verdicts.HTML_TYPES and not may_be_json:
        return _DRAIN_BYTES if small else 0
    return _WHOLE_PAGE_BYTES if need else _PAGE_START_BYTES


def _fingerprint(response: Response) -> Fingerprint | None:
    text = _visible_text(response)
    return text.fingerprint if text else None


def offload(response: Response, function: Callable[..., T], *args: object) -> T:
    """Call `function` inline for a small response, and on the CPU thread for a large one."""
    if response.content.size <= _INLINE_BYTES:
        return function(*args)
    return cpu.run(function, *args)


def _visible_text(response: Response) -> VisibleText | None:
    # A browser downloads application/octet-stream, even if it holds HTML.
    is_page = response.media_type in verdicts.HTML_TYPES and loader.is_html(response)
    return VisibleText(loader.parse(response)) if is_page else None


def _judge(
    response: Response, asked: str, kind: LinkKind, need: Need, read: Callable[..., object]
) -> Visit | str:
    """Judge a response, or give the address that it redirects a browser to."""
    text = _visible_text(response)
    judgement = verdicts.judge(response, text, asked, kind)
    if judgement.verdict is not Verdict.OK:
        return Visit(judgement)
    page = Page(response, text.document if text else None) if need is Need.PAGE else None
    if text is None or kind in verdicts.FILE_KINDS:
        return Visit(judgement, page=page)
    if target := loader.client_redirect(response, text):
        return target
    # A redirect's own fragment replaces the link's.
    knowable = need >= Need.ANCHORS and "#" not in response.url
    anchors = Anchors(text, whole=not response.truncated) if knowable else None
    content = read(response, text, judgement, anchors) if need is Need.LINKS else None
    return Visit(judgement, anchors, content, page)
