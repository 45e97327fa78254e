"""What a check has found so far: its pages, and each link with its places and its verdict."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from extract import links
from models import Link, Place, Verdict
from probe.judgement import Judgement
from probe.scope import REASONS

MAX_PAGES = 1000  # What a crawl reads unless it is told otherwise.

UNCHECKED = Judgement(Verdict.UNCHECKED, "unchecked", "The check was stopped before its turn.")
SKIPPED = {code: Judgement(Verdict.SKIPPED, code, reason) for code, reason in REASONS.items()}


@dataclass(slots=True, eq=False)
class Finding:
    link: Link
    _sources: list[str] = field(repr=False)  # All the pages in the order read; findings share it.
    judgement: Judgement = UNCHECKED
    # A start and an end in `_sources`, then the places on each of those pages, and so on. So a
    # menu's link takes three items however many pages have it.
    _runs: list[Any] = field(default_factory=list, repr=False)

    @property
    def pages(self) -> list[str]:
        """The pages that have the link."""
        pages = []
        for start, end, _ in self._each_run():
            pages += self._sources[start:end]
        return pages

    def places(self) -> Iterator[tuple[str, Place]]:
        """Every place of the link, with the page that has it."""
        for start, end, places in self._each_run():
            for page_url in self._sources[start:end]:
                for place in places:
                    yield page_url, place

    @property
    def count(self) -> int:
        """How many places it has."""
        return sum(len(places) * (end - start) for start, end, places in self._each_run())

    def _each_run(self) -> Iterator[tuple[int, int, tuple[Place, ...]]]:
        items = iter(self._runs[:])  # A copy, as another thread may be adding pages.
        return zip(items, items, items, strict=True)

    @property
    def pending(self) -> bool:
        return self.judgement is UNCHECKED


@dataclass
class Results:
    """Sources of pages (the web, files) fill one of these together."""

    on_verdict: Callable[[Finding], None] = lambda finding: None

    findings: dict[str, Finding] = field(default_factory=dict, init=False)
    pages: set[str] = field(default_factory=set, init=False)  # Those whose links were read.
    # Pages whose links are unknown, each with a sentence that says why.
    unread: dict[str, str] = field(default_factory=dict, init=False)
    notices: list[str] = field(default_factory=list, init=False)
    checked: int = field(default=0, init=False)
    broken: int = field(default=0, init=False)
    _sources: list[str] = field(default_factory=list, init=False, repr=False)

    def add_page(self, url: str, found: list[Link]) -> list[Finding]:
        """Add a page and its links, and return the findings that are new."""
        self.pages.add(url)
        for notice in links.notices(found):
            self.add_notice(f"{url}: {notice}")
        return self.add_links(url, found[: links.LIMIT])

    def add_links(self, page: str, found: Iterable[Link]) -> list[Finding]:
        new, findings, start = [], self.findings, len(self._sources)
        self._sources.append(page)
        end = start + 1
        for link in found:
            if (finding := findings.get(link.url)) is None:
                finding = findings[link.url] = Finding(link, self._sources)
                new.append(finding)
            runs, places = finding._runs, link.places
            if runs and runs[-2] == start and (runs[-1] is places or runs[-1] == places):
                runs[-2] = end
            else:
                runs += start, end, places
        return new

    def pending(self) -> list[Finding]:
        return [finding for finding in self.findings.values() if finding.judgement is UNCHECKED]

    def record(self, finding: Finding, judgement: Judgement) -> None:
        self.checked += finding.pending
        self.broken -= finding.judgement.verdict is Verdict.BROKEN
        self.broken += judgement.verdict is Verdict.BROKEN
        finding.judgement = judgement
        self.on_verdict(finding)

    def add_notice(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)
