"""What one try at an address gives, and how an answer is read without stalling the process."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar
from urllib.parse import unquote

from extract.links import links
from models import Link, LinkKind, Verdict
from parsing import Document
from probe import forwards, verdicts
from probe.fragments import Places
from probe.response import Response
from probe.verdicts import Judgement
from runtime import cpu

T = TypeVar("T")

_JUDGED_IN_PLACE = 64 * 1024  # Parsing so much costs less than a trip to the CPU thread.

# One at a time on the CPU thread, so that a preview never queues behind hundreds of links.
cpu_turn = threading.Lock()


class Need(IntEnum):
    """How much is wanted of a page; each includes those before it."""

    GLANCE = 0
    PLACES = 1
    LINKS = 2
    PAGE = 3  # The answer and its document, in place of the links.


@dataclass(frozen=True, slots=True)
class Visit:
    """The outcome of one try at one address."""

    judgement: Judgement
    places: Places | None = None  # If they were asked for, and it is a page.
    links: list[Link] | None = field(default=None, repr=False)  # Likewise.
    response: Response | None = None
    document: Document | None = field(default=None, repr=False)

    def of(self, url: str) -> Judgement:
        """The judgement of one of the links that differ only in their fragment."""
        fragment = url.partition("#")[2]
        if self.judgement.verdict is not Verdict.OK or not (
            self.places and self.places.lack(fragment)
        ):
            return self.judgement
        return verdicts.without_place(self.judgement, unquote(fragment))


def compute(response: Response, function: Callable[..., T], *args: object) -> T:
    """Do work whose cost grows with the answer, without stalling other requests."""
    if response.content.size <= _JUDGED_IN_PLACE:
        return function(*args)
    with cpu_turn:
        return cpu.run(function, *args)


def examine(response: Response, asked: str, kind: LinkKind, need: Need) -> tuple[Visit, str | None]:
    """What the answer shows, and where it sends a browser next."""
    page = verdicts.read(response)
    judgement = verdicts.judge(response, page, asked=asked, kind=kind)
    if page is None or judgement.verdict is not Verdict.OK or kind in verdicts.FILES:
        return Visit(judgement), None
    if onward := forwards.target(response, page):
        return Visit(judgement), onward
    # A redirect's own fragment replaces the link's, and half a page proves nothing.
    knowable = need >= Need.PLACES and not response.truncated and "#" not in response.url
    found = links(page.document) if need is Need.LINKS else None
    document = page.document if need is Need.PAGE else None
    return Visit(judgement, Places(page) if knowable else None, found, document=document), None
