"""Check the links of some pages or, level by level, of their sites. Nothing is stored."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

import urls
from extract import links
from models import Link, LinkKind, Place, Refusal, Render, Verdict, counted
from probe import anchor_rules, browser, site, start_page
from probe.checker import Need
from probe.client import Client
from probe.judgement import OK, Judgement
from probe.results import MAX_PAGES, SKIPPED, Finding, Results
from probe.scheduler import Scheduler
from probe.scope import Scope, site_of
from probe.site import Site
from probe.site_pages import Examine, PageReader, SitePage
from probe.stylesheets import Stylesheets
from probe.visit import Visit
from runtime import chunks

_MAX_SHEETS = 500
_LINK_CHARACTERS = 250  # A longer address counts as several links, as it takes their memory.
_VARIABLE = re.compile(r"(?<==)[^&;/]*|[\da-f]{16,}|\d+", re.IGNORECASE)
_VARIABLE_PART = re.compile(r"(?<=[?&;])[^?&;=/]+=\*|^(?:/[^/?*]+)*/\*/")
_DISALLOWED = Judgement(
    Verdict.SKIPPED, "robots", "The site's robots.txt asks crawlers to keep out."
)


@dataclass
class Crawl:
    """One crawl from `scope.inputs`. `results` holds what is known, even if it is interrupted.

    Links that are in `results` already, such as those of files, are checked too.
    """

    client: Client
    scope: Scope
    depth: int = 0
    max_pages: int = MAX_PAGES
    max_links: float = math.inf  # Different ones. With so many, no more pages are read.
    path: str = "/"  # Pages elsewhere on the site are checked, but not read.
    base_url: str | None = None  # The published address, whose links are tried on the input.
    base_url_advice: str = "audit it there"  # Ends the notice about a sitemap of another origin.
    ignore_robots: bool = False
    render: Render = Render.AUTO
    may_render: Callable[[], bool] = lambda: True
    results: Results = field(default_factory=Results)
    examine: Examine | None = None
    recall: Callable[[str], SitePage | None] = lambda url: None
    known: Callable[[Link], Judgement | None] = lambda link: None
    on_page: Callable[[SitePage], None] = lambda page: None
    on_progress: Callable[[Results], None] = lambda results: None

    listed: set[str] = field(default_factory=set, init=False)  # The pages that sitemaps name.
    limited: bool = field(default=False, init=False)  # Whether a limit left pages unread.

    def __post_init__(self) -> None:
        self.client = self.client.within(self.scope)
        first = next(iter(self.scope.inputs), None)
        self._reader = PageReader(
            self.client, first, self.render, self.examine, self.recall, self.may_render
        )
        self._scheduler: Scheduler[Link] = Scheduler(self._reader)
        self._visits: dict[str, Visit] = {}
        self._sites: dict[str, Site] = {}
        self._homes: list[str] = []  # Where the inputs led.
        self._frontier: dict[str, Link] = {}
        self._stopped = False
        self._link_count = 0
        # Each link is tried against up to 30,000 rules of robots.txt, and every exclusion.
        self._skip_reason = chunks.paced(self._why_skipped)

    def run(self) -> None:
        """Raises FetchError or Refusal if an input cannot be checked."""
        for url in self.scope.inputs:
            self._start(url)
        for level in range(1, self.depth + 1):
            if not self._frontier or self.limited or self._stopped:
                break
            self._read_level(list(self._frontier), level)
        if not self._stopped:
            self._read_stylesheets()
            self._check_links()
        if not self._stopped:
            self._reader.anchor_check.settle_all(self.results, self._visits, self.on_progress)
            missing = "switch rendering on" if self.render is Render.NEVER else browser.missing()
            anchor_rules.note_unverified(self.results, missing)

    def stop(self) -> None:
        """Make `run` return soon. Any thread may call it."""
        self._stopped = True
        self._scheduler.stop()

    def _start(self, url: str) -> None:
        start = start_page.load(self.client, url)
        home = urls.without_fragment(start.response.url)
        self._homes.append(home)
        if self.depth or start.is_sitemap:
            self._enter_site(home)
        if start.document is not None:
            judgement = replace(OK, final_url=home if home != urls.without_fragment(url) else None)
            visit = self._reader.first(url, judgement, start.response, start.document)
            if why := visit.content.unrendered:
                raise Refusal(
                    "not_rendered", f"{url} is drawn by script, so its links are unknown. {why}"
                )
            self._visits[home] = Visit(OK, visit.anchors)
            self._add_page(visit.content, home)
        elif not start.is_sitemap:
            self._admit(self.results.add_page(home, self._mapped(start.links)))
        if start.is_sitemap:
            self._read_level(self._add_sitemaps(home, [home]), 0)
        elif self.depth:
            self._add_sitemaps(home, [])

    def _enter_site(self, home: str) -> None:
        if site_of(home) not in self._sites:
            entered = Site(self.client, home, self._local, obey=not self.ignore_robots)
            self._sites[site_of(home)] = entered
        if self._sites[site_of(home)].forbids(home):
            raise Refusal("robots", f"The site's robots.txt asks crawlers to keep out of {home}.")

    def _add_sitemaps(self, home: str, named: list[str]) -> list[str]:
        own, place = self._sites[site_of(home)], (Place(None, "", site.SITEMAP),)
        listed = (it for it in own.listed(named) if self._within_path(it[0]))
        taken = []
        for url, sitemap in islice(listed, self.max_pages):
            taken.append(urls.without_fragment(url))
            link = Link(url, "", LinkKind.ANCHOR, True, place)
            self._admit(self.results.add_links(sitemap, [link]))
        if next(listed, None):
            self.limited = not self.depth
            self.results.add_notice(
                f"Only the first {self.max_pages:,} pages in the sitemaps were taken."
            )
        for notice in own.notices:
            self.results.add_notice(notice)
        for origin, count in own.elsewhere.most_common(3):
            self.results.add_notice(
                f"Skipped {counted(count, 'page')} that the sitemap lists on {origin}."
                f" If that is this site's published address, {self.base_url_advice}."
            )
        self.listed.update(taken)
        return taken

    def _read_level(self, addresses: list[str], depth: int) -> None:
        level = [self._frontier.pop(it) for it in addresses if it in self._frontier]
        level = [link for link in level if urls.without_fragment(link.url) not in self._visits]
        self._visits |= dict.fromkeys((urls.without_fragment(it.url) for it in level), _QUEUED)
        while level and (remaining := self.max_pages - len(self.results.pages)) > 0:
            now, level = level[:remaining], level[remaining:]
            self._read(now, depth)
        if level:
            self.limited = True
            self.results.add_notice(_limit_notice(self.max_pages, level))

    def _read(self, level: list[Link], depth: int) -> None:
        self._scheduler.add(level, Need.LINKS)
        for batch in self._scheduler.batches():
            for link, visit in batch:
                address = urls.without_fragment(link.url)
                self._visits[address] = Visit(visit.judgement, visit.anchors)
                self.results.record(self.results.findings[link.url], visit.judgement_of(link.url))
                page = replace(visit.content or SitePage(address, visit.judgement), depth=depth)
                final = urls.without_fragment(visit.judgement.final_url or address)
                wanted = final == address or (self._reads(final) and not self._skip_reason(final))
                ok = visit.judgement.verdict is Verdict.OK and self._reader.reads_links
                if ok and wanted and page.links is not None and final not in self.results.pages:
                    self._add_page(page, final)
                else:
                    self.on_page(replace(page, links=None))
            self.on_progress(self.results)

    def _add_page(self, page: SitePage, url: str) -> None:
        found = self._mapped(page.links or [])
        if page.unrendered:
            self.results.unread[url] = f"{url} is drawn by script. {page.unrendered}"
            self.results.add_notice(
                f"Some pages are drawn by script, so their links are unknown. {page.unrendered}"
            )
        self._admit(self.results.add_page(url, found))
        self.on_page(replace(page, links=found))

    def _admit(self, new: Iterable[Finding]) -> None:
        """Skip the new links that may not be requested, and queue those that are pages to read."""
        for finding in new:
            if self._stopped:
                return
            link = finding.link
            self._count(link)
            if skipped := self._skip_reason(link.url):
                self.results.record(finding, skipped)
            elif link.kind in (LinkKind.ANCHOR, LinkKind.FRAME):
                address = urls.without_fragment(link.url)
                if address not in self._visits and self._reads(address):
                    self._frontier.setdefault(address, link)

    def _count(self, link: Link) -> None:
        self._link_count += 1 + len(link.url) // _LINK_CHARACTERS
        if self._link_count > self.max_links and self._reader.reads_links:
            self.limited, self._reader.reads_links = True, False
            self.results.add_notice(
                f"The crawl stopped at its limit of {self.max_links:,} different links."
                " They are all checked, but further pages were not read."
            )

    def _read_stylesheets(self) -> None:
        """Add the links of the sites' own style sheets, each as found on its sheet."""
        for home in {site_of(home): home for home in self._homes}.values():
            found = [
                it.link
                for it in self.results.pending()
                if it.link.kind is LinkKind.STYLESHEET and site_of(home) in it.pages[0]
            ]
            sheets = Stylesheets(self.client, home, found, self._skip_reason, _MAX_SHEETS)
            for url, more in sheets.read():
                if not self._reader.reads_links:
                    break
                self._admit(self.results.add_links(url, self._mapped(more)))
            self.results.notices += sheets.notices

    def _check_links(self) -> None:
        results, waiting = self.results, []
        for finding in results.pending():
            url = finding.link.url
            visit = self._visits.get(urls.without_fragment(url), _QUEUED)
            if visit is not _QUEUED:
                results.record(finding, visit.judgement_of(url))
            elif judgement := self._skip_reason(url) or self.known(finding.link):
                results.record(finding, judgement)
            else:
                waiting.append(finding.link)
        self._scheduler.add(waiting)
        for batch in self._scheduler.batches(gather=0.05):
            for link, visit in batch:
                results.record(results.findings[link.url], visit.judgement_of(link.url))
            self.on_progress(results)

    def _mapped(self, found: list[Link]) -> list[Link]:
        if not self.base_url:
            return found
        return links.merge(
            link if url == link.url else replace(link, url=url, internal=True)
            for link in found
            for url in [self._local(link.url)]
        )

    def _local(self, url: str) -> str:
        """The address on the first input's site for one under `base_url`; any other as it is."""
        if not (self.base_url and f"{url}/".startswith(self.base_url)):
            return url
        origin, home = urls.origin(self.base_url), self._homes[0]
        folder = self.base_url.removeprefix(origin)
        served_there = f"{home}/".startswith(urls.origin(home) + folder)
        return urls.origin(home) + (folder if served_there else "/") + url[len(self.base_url) :]

    def _why_skipped(self, url: str) -> Judgement | None:
        if code := self.scope.refusal(url):
            return SKIPPED[code]
        own = self._site(url)
        return _DISALLOWED if own and own.forbids(url) else None

    def _reads(self, url: str) -> bool:
        return self._site(url) is not None and self._within_path(url)

    def _within_path(self, url: str) -> bool:
        path = urls.after_origin(url.partition("?")[0])
        return f"{path}/".startswith(self.path.rstrip("/") + "/")

    def _site(self, url: str) -> Site | None:
        return self._sites.get(site_of(url)) if urls.is_web(url) else None


_QUEUED = Visit(OK)  # Stands in `_visits` for a page whose turn has not come.


def _limit_notice(limit: int, unread: list[Link]) -> str:
    """Names the shape of address that most unread pages share, as in a calendar with no end."""
    paths = [urls.after_origin(urls.without_fragment(link.url)) for link in unread]
    shapes = [_VARIABLE.sub("*", path) for path in paths]
    # Or else the part that they share, as a session id stands in addresses of every shape.
    parts = [part for shape in shapes for part in set(_VARIABLE_PART.findall(shape))]
    notice = (
        f"The crawl stopped at its limit of {limit:,} pages."
        " Their links are all checked, but further pages were not read."
    )
    for verb, patterns in (("look like", shapes), ("contain", parts)):
        for pattern, count in Counter(it for it in patterns if "*" in it).most_common(1):
            if count * 3 > len(unread):
                endless = "which may never end and can be excluded"
                return f"{notice} Many of those {verb} {pattern}, {endless}."
    return notice
