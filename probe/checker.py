"""Ask for an address as a browser would, and judge what comes back."""

import random
import re
import string
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from http.cookiejar import CookieJar
from typing import NamedTuple

import ada_url

import settings
import urls
from models import FetchError, LinkKind, Verdict
from probe import hosts, verdicts
from probe.client import ANY, HTML, IMAGE, Client
from probe.deadpages import Proof
from probe.reading import Likeness
from probe.response import Response, media_type
from probe.verdicts import Judgement
from probe.visits import Need, Visit, compute, examine

_OPENING, _WHOLE_PAGE = 512 * 1024, 10 * 1024 * 1024
_WORTH_DRAINING = 64 * 1024  # Reading so much costs less than a new connection.
_GLANCE, _LONG_LOOK = 2.0, 8.0
_MAX_FORWARDS = 8
_PAUSES = (0.5, 2.5)
_RATE_LIMITED_TRIES = 4
_ACCEPT = {
    LinkKind.IMAGE: IMAGE,
    LinkKind.STYLESHEET: "text/css,*/*;q=0.1",
    LinkKind.SCRIPT: ANY,
    LinkKind.MEDIA: ANY,
}
_TOP = re.compile(r"https?://[^/]+/")
_SECTION = re.compile(r"https?://[^/]+/(?:[A-Za-z_-]+/(?=[^?]))?")


class _Sample(NamedTuple):
    url: str
    likeness: Likeness | None


def pause_before_retry(judgement: Judgement, tries: int) -> float | None:
    """Seconds to wait after `tries` tries, or None if the judgement stands."""
    if not judgement.passing:
        return None
    asked = judgement.retry_after
    if asked is not None and asked * tries > hosts.LONGEST_PAUSE:
        return None
    if judgement.code == "rate_limited":
        return 0.0 if tries < _RATE_LIMITED_TRIES else None  # The host's queue does the waiting.
    if tries > (1 if judgement.code == "timeout" else len(_PAUSES)):
        return None
    return max(asked or 0, _PAUSES[tries - 1])


class Checker:
    """Make one for each run: it remembers what sites answer for addresses that do not exist."""

    def __init__(
        self, client: Client, timeout: float | None = None, page: str | None = None
    ) -> None:
        """`page` is where the links stand."""
        self._referer = page and ada_url.URL(page).origin + "/"
        self.cancelled = threading.Event()
        self._client = client
        self._timeout = timeout or settings.get().link_timeout
        self._samples: dict[str, Future[_Sample | None]] = {}
        self._nonsense = "".join(random.choices(string.ascii_lowercase, k=20))

    def check(self, url: str, kind: LinkKind = LinkKind.ANCHOR) -> Judgement:
        """Judge one link, waiting out passing faults."""
        address, _, fragment = url.partition("#")
        tries = 1
        while True:
            judgement = self.visit(address, kind, Need.PLACES if fragment else Need.GLANCE).of(url)
            if (pause := pause_before_retry(judgement, tries)) is None:
                return judgement
            time.sleep(pause)
            tries += 1

    def visit(self, url: str, kind: LinkKind, need: Need = Need.GLANCE) -> Visit:
        """Try an address, which has no fragment, once."""
        cookies = CookieJar()
        trail = [url]
        while True:
            try:
                response = self._get(trail[-1], kind, cookies, need)
            except FetchError as fault:
                final_url = trail[-1] if len(trail) > 1 else None
                return Visit(replace(verdicts.of_fault(fault), final_url=final_url))
            visit, onward = compute(response, examine, response, url, kind, need)
            if onward is None:
                if need is Need.PAGE:
                    visit = replace(visit, response=response)
                return replace(visit, judgement=self.settle(visit.judgement, response, url))
            if trail.count(onward) > 1 or len(trail) > _MAX_FORWARDS:
                return Visit(verdicts.conclude(Verdict.BROKEN, "redirect_loop", url, response))
            trail.append(onward)

    def settle(self, judgement: Judgement, response: Response, asked: str) -> Judgement:
        """Put a judgement's suspicion, if any, to the test. That takes up to two requests."""
        suspicion = judgement.suspicion
        if suspicion is None or not self._proven(suspicion.proof, response, asked):
            return judgement
        return verdicts.conclude(Verdict.BROKEN, suspicion.code, asked, response, suspicion.quote)

    def _proven(self, proof: Proof, response: Response, asked: str) -> bool:
        section = (_TOP if proof is Proof.SAME_PAGE_SITE_WIDE else _SECTION).match(asked)
        made_up = self._sample(section[0] + self._nonsense) if section else None
        if made_up is None:
            return False
        if proof is Proof.SAME_DESTINATION:
            return made_up.url.partition("?")[0] == response.url.partition("?")[0]
        own = compute(response, _likeness, response)
        if not (own and made_up.likeness and own.matches(made_up.likeness)):
            return False
        if proof is Proof.SAME_PAGE:
            return True
        home = self._sample(urls.resolve(response.url, "/") or asked)
        return bool(home and not (home.likeness and own.matches(home.likeness)))

    def _sample(self, url: str) -> _Sample | None:
        mine: Future[_Sample | None] = Future()
        if self._samples.setdefault(url, mine) is mine:
            sample = None
            try:
                response = self._get(url, LinkKind.ANCHOR, None, Need.GLANCE)
                sample = _Sample(response.url, compute(response, _likeness, response))
            except FetchError:
                pass
            finally:
                mine.set_result(sample)
        return self._samples[url].result()

    def _get(self, url: str, kind: LinkKind, cookies: CookieJar | None, need: Need) -> Response:
        # Some hosts serve an image only to the pages that embed it.
        referer = self._referer if kind is not LinkKind.ANCHOR else None
        return self._client.get(
            url,
            timeout=self._timeout,
            limit=partial(_limit, need),
            accept=_ACCEPT.get(kind, HTML),
            headers={"Referer": referer} if referer else None,
            cookies=cookies,
            background=True,
            glance=_LONG_LOOK if need else _GLANCE,
            cancelled=self.cancelled,
        )


def _limit(need: Need, headers: Mapping[str, str]) -> int:
    length = headers.get("content-length", "")
    small = length.isdecimal() and len(length) < 9 and int(length) <= _WORTH_DRAINING
    if media_type(headers) not in verdicts.HTML_TYPES:
        return _WORTH_DRAINING if small else 0
    return _WHOLE_PAGE if need else _OPENING


def _likeness(response: Response) -> Likeness | None:
    page = verdicts.read(response)
    return page.likeness if page else None
