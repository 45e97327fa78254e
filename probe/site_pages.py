"""Read a crawl's pages: conditionally if an earlier copy is known, and in Chromium if need be."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from extract import links
from models import Link, LinkKind, Render
from parsing import Document
from probe import rendering
from probe.checker import Checker, Need
from probe.client import Client
from probe.fragments import Anchors
from probe.judgement import Judgement
from probe.response import Response
from probe.visible_text import VisibleText
from probe.visit import Visit
from runtime import cpu

Examine = Callable[[Document, Response, Document], Any]  # The last is the page as served.


@dataclass(frozen=True, slots=True)
class SitePage:
    """One address that a crawl asked for as a page."""

    url: str  # As asked. `judgement.final_url` says where it led.
    judgement: Judgement
    depth: int = 0
    links: list[Link] | None = field(default=None, repr=False)  # None if it was not read.
    anchors: Anchors | None = field(default=None, repr=False)
    etag: str | None = None
    modified: str | None = None
    facts: Any = None  # What `examine` gave.
    unrendered: str | None = None  # Why its script was not run, though it draws the page.
    reused: bool = False  # It is an earlier copy. From `recall`: use it with no request.


@dataclass(frozen=True, slots=True)
class _Read:
    page: SitePage
    to_render: tuple[Document, Response] | None


class PageReader(Checker):
    """A checker whose visits for links carry a SitePage as their `content`."""

    def __init__(
        self,
        client: Client,
        page: str | None,
        render: Render,
        examine: Examine | None,
        recall: Callable[[str], SitePage | None],
        may_render: Callable[[], bool],
    ) -> None:
        super().__init__(
            client, page=page, may_render=lambda: render is not Render.NEVER and may_render()
        )
        self._render, self._examine, self._recall = render, examine, recall
        self._may_render = may_render
        self._extractor = links.Extractor()
        self.reads_links = True

    def visit(self, url: str, kind: LinkKind, need: Need = Need.STATUS) -> Visit:
        if need is not Need.LINKS:
            return super().visit(url, kind, need)
        if not self.reads_links:
            return super().visit(url, kind, Need.ANCHORS)
        earlier = self._recall(url)
        if earlier and earlier.reused:
            return _as_visit(earlier)
        visit = self._visit(url, kind, need, _conditions(earlier))
        if earlier and visit.judgement.http_status == 304:
            return _as_visit(replace(earlier, reused=True))
        if visit.content is None:
            return _as_visit(SitePage(url, visit.judgement))
        return self._finish(url, visit.judgement, visit.content)

    def first(self, url: str, judgement: Judgement, response: Response, page: Document) -> Visit:
        """The visit to a page that is loaded already."""
        text = VisibleText(page)
        anchors = cpu.run(Anchors, text, whole=not response.truncated)
        return self._finish(url, judgement, cpu.run(self._read, response, text, judgement, anchors))

    def _read(
        self, response: Response, text: VisibleText, judgement: Judgement, anchors: Anchors | None
    ) -> _Read:
        document, header = text.document, response.headers.get
        found = self._extractor.links(document)
        facts = self._examine(document, response, document) if self._examine else None
        page = SitePage(
            "", judgement, 0, found, anchors, header("etag"), header("last-modified"), facts
        )
        suspect = anchors is None or anchors.is_shell
        drawn = self._render is Render.ALWAYS or (suspect and rendering.is_drawn_by_script(text))
        return _Read(page, (document, response) if drawn else None)

    def _finish(self, url: str, judgement: Judgement, read: _Read) -> Visit:
        page = replace(read.page, url=url, judgement=judgement)
        if read.to_render:
            try:
                page = self._rendered(page, *read.to_render)
            except rendering.NotRendered as error:
                page = replace(page, unrendered=str(error))
        return _as_visit(page)

    def _rendered(self, page: SitePage, served: Document, response: Response) -> SitePage:
        if self._render is Render.NEVER or not self._may_render():
            raise rendering.NotRendered("Rendering is switched off.")
        shown = rendering.render(self._client, served.url, lambda status: None)

        def read() -> SitePage:
            document = rendering.read(shown, served)
            # The HTML may stay the same while what its script draws changes: no validators.
            return SitePage(
                page.url,
                page.judgement,
                links=links.links(document, served),
                anchors=Anchors(VisibleText(document)),
                facts=self._examine(document, response, served) if self._examine else None,
            )

        return cpu.run(read)


def _conditions(earlier: SitePage | None) -> dict[str, str]:
    if earlier is None or earlier.links is None or earlier.judgement.final_url:
        return {}
    named = {"If-None-Match": earlier.etag, "If-Modified-Since": earlier.modified}
    return {name: value for name, value in named.items() if value}


def _as_visit(page: SitePage) -> Visit:
    return Visit(page.judgement, page.anchors, page)
