"""Run one audit, and report what it finds a few times a second. Nothing is stored here."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import gevent

import urls
from models import FetchError, Link, Refusal, Render, Verdict
from probe.audit import cards, comparison, copies, facts, graph, rules
from probe.audit.facts import PageFacts
from probe.audit.records import Ending, Memory, Options, Problem, Update, scope_of
from probe.client import Client
from probe.crawl import Crawl
from probe.judgement import Judgement
from probe.results import Finding, Results
from probe.site_pages import SitePage
from runtime import chunks, cpu, priority

UPDATE_INTERVAL = 0.25
MAX_LINKS = 200_000  # Each takes most of a kilobyte of memory until the audit ends.
_PROBLEMS_PAUSE = 40  # Each second spent on listing problems puts off the next list by so many.
_LONGEST_STEP = 0.004  # Seconds for which the crawl may hold the event loop.
_BUSY_INTERVAL = 0.1  # Seconds between two pages while the event loop is never idle.
_PACKED_AT_ONCE = 10


class Audit:
    def __init__(
        self, client: Client, options: Options, memory: Memory, send: Callable[[Update], None]
    ) -> None:
        self._options, self._memory, self._send = options, memory, send
        self._results = Results(self._on_verdict)
        self._crawl = Crawl(
            client,
            scope_of(options),
            depth=options["max_pages"],
            max_pages=options["max_pages"],
            max_links=MAX_LINKS,
            path=options["path"],
            ignore_robots=options["ignore_robots"],
            render=Render(options["render"]),
            may_render=self._may_render,
            results=self._results,
            examine=facts.examine,
            recall=self._recall,
            known=self._known,
            on_page=self._on_page,
        )
        self._codec = cpu.run(copies.Codec, memory["shared"])
        self._home = options["url"]
        self._numbers = dict(memory["numbers"])
        self._asked: set[str] = set()  # As pages.
        self._facts: dict[str, PageFacts] = {}
        self._unread: dict[str, str] = {}
        self._suspects: dict[str, Finding] = {}
        self._new_pages: list[SitePage] = []
        self._new_verdicts: list[Finding] = []
        self._renders = self._renders_sent = 0
        self._paused_at = self._list_at = 0.0
        self._stopped = False
        self._turn = threading.Lock()

    def run(self) -> None:
        """The last update has an `ending` or a `failure`, unless the audit was stopped."""
        crawling = gevent.spawn(self._crawl_or_fail)
        try:
            crawling.join(UPDATE_INTERVAL)
            while not crawling.ready():
                # Problems first: they name pages by number, so the update must have those pages.
                problems, update = self._problems_if_due(), self._update()
                if problems is not None:
                    update["problems"] = problems
                self._send(update)
                crawling.join(UPDATE_INTERVAL)
        except BaseException:
            self.stop()
            raise
        failure, update = crawling.get(), self._update()
        if failure:
            update["failure"] = failure
        else:
            self._send(update)
            update = self._conclude(self._update())
        self._send(update)

    def stop(self) -> None:
        self._stopped = True
        self._crawl.stop()

    def _crawl_or_fail(self) -> str | None:
        try:
            self._crawl.run()
        except (FetchError, Refusal) as error:
            return error.message
        return None

    def _may_render(self) -> bool:
        most = self._options["renders"]
        allowed = most is None or self._renders < most
        self._renders += allowed
        return allowed

    def _recall(self, url: str) -> SitePage | None:
        with self._turn:  # A page takes milliseconds to read, so a busy server starts fewer.
            priority.give_way(_BUSY_INTERVAL, priority.MAX_COMPUTING)
        done = self._memory["done"].get(url)
        copy = done or self._memory["copies"].pop(url, None)
        return cpu.run(self._codec.unpack, url, copy, reused=bool(done)) if copy else None

    def _known(self, link: Link) -> Judgement | None:
        packed = self._memory["verdicts"].get(link.url)
        return copies.unpack_judgement(packed) if packed else None

    def _on_page(self, page: SitePage) -> None:
        url = _address(page)
        if not self._asked and page.depth == 0:
            self._home = url
        self._asked.add(urls.without_fragment(page.url))
        if _is_listed(page):
            self._numbers.setdefault(url, len(self._numbers) + 1)
        if page.links is not None and page.unrendered:
            self._unread[url] = page.unrendered
        elif page.links is not None:
            self._facts[url] = page.facts
        self._new_pages.append(page)
        self._pause_if_due()

    def _on_verdict(self, finding: Finding) -> None:
        if rules.may_be_problem(finding.judgement):
            self._suspects[finding.link.url] = finding
        self._new_verdicts.append(finding)
        self._pause_if_due()

    def _pause_if_due(self) -> None:
        if time.thread_time() - self._paused_at > _LONGEST_STEP:
            chunks.pause()
            priority.give_way(_LONGEST_STEP)
            self._paused_at = time.thread_time()

    def _update(self) -> Update:
        pages, self._new_pages = self._new_pages, []
        findings, self._new_verdicts = self._new_verdicts, []
        packed: list[tuple[str, str]] = []
        for start in range(0, len(pages), _PACKED_AT_ONCE):
            packed += cpu.run(self._pack, pages[start : start + _PACKED_AT_ONCE])
        verdicts, requested = cpu.run(self._pack_verdicts, findings) if findings else ([], 0)
        done, results = self._memory["done"], self._results
        renders, self._renders_sent = self._renders - self._renders_sent, self._renders
        return Update(
            pages=[self._row(page) for page in pages if _is_listed(page)],
            copies=[it for it in packed if done.get(it[0]) != it[1]],
            shared=self._codec.take_added(),
            verdicts=verdicts,
            totals={
                "pages": len(results.pages),
                "links": len(results.findings),
                "checked": results.checked,
            },
            notices=list(results.notices),
            requests=requested + sum(page.url not in done for page in pages),
            renders=renders,
        )

    def _pack(self, pages: list[SitePage]) -> list[tuple[str, str]]:
        return [(page.url, self._codec.pack(page)) for page in pages]

    def _pack_verdicts(self, findings: list[Finding]) -> tuple[list[tuple[str, str]], int]:
        """The verdicts that no page's row implies, and how many addresses they took requests to."""
        packed, requested, known = [], set(), self._memory["verdicts"]
        for finding in findings:
            url, judgement = finding.link.url, finding.judgement
            address = urls.without_fragment(url)
            if address in self._facts and url not in self._suspects and judgement.code == "ok":
                continue
            if (text := copies.pack_judgement(judgement)) == known.get(url):
                continue
            packed.append((url, text))
            if judgement.verdict is not Verdict.SKIPPED and address not in self._asked:
                requested.add(address)
        return packed, len(requested)

    def _row(self, page: SitePage) -> dict[str, Any]:
        url, read = _address(page), page.facts if page.links is not None else None
        return {
            "number": self._numbers[url],
            "url": url,
            "asked_url": page.url if page.url != url else None,
            "verdict": page.judgement.verdict,
            "status": page.judgement.http_status,
            "title": read and (read.title or None),
            "links_out": None if page.links is None else len(page.links),
            "card_title": read and (read.card_title or None),
            "image": read and next(iter(read.images), None),
        }

    def _problems_if_due(self) -> list[Problem] | None:
        if (began := time.monotonic()) < self._list_at:
            return None
        # The crawl goes on meanwhile, so the thread gets copies.
        report = rules.Report(self._home, dict(self._numbers), dict(self._facts))
        cpu.run(report.add_links, list(self._suspects.values()))
        cpu.run(report.add_pages, self._crawl.listed)
        found = cpu.run(report.problems)
        now = time.monotonic()
        self._list_at = now + min((now - began) * _PROBLEMS_PAUSE, 5 + (now - began) * 5)
        return found

    def _conclude(self, update: Update) -> Update:
        client, results, pages = self._crawl.client, self._results, self._facts
        findings = list(results.findings.values())
        report = rules.Report(self._home, self._numbers, pages)
        cpu.run(report.add_links, findings)
        cpu.run(report.add_pages, self._crawl.listed)
        report.add_unread(self._unread)
        images = cards.measure_images(client, pages, results.findings, lambda: self._stopped)
        errors = cards.errors(client, self._home, pages, images, lambda: self._stopped)
        cpu.run(report.add_cards, errors)
        links_in, depths = cpu.run(graph.measure, findings, self._numbers, self._home)
        partial = self._crawl.limited or bool(self._unread)
        if not (self._stopped or partial) and self._home in pages:
            listed = self._crawl.listed
            report.add_orphans(url for url in pages if url in listed and url not in depths)
        update["problems"] = cpu.run(report.problems)
        uses = Counter(it.images[0] for it in pages.values() if it.images)
        shown = {url: uses[it.images[0]] for url, it in pages.items() if it.images}
        update["graph"] = [
            (depths.get(url), links_in.get(url, 0), shown.get(url, 0), number)
            for url, number in self._numbers.items()
        ]
        if not self._stopped:
            fixed = comparison.fixed(client, self._memory, update["problems"], results, partial)
            unmeasured = {url for it in pages.values() for url in it.images} - images.keys()
            update["ending"] = Ending(
                fixed=[
                    it for it in fixed if not (it[0].startswith("share") and it[1] in unmeasured)
                ],
                unused=self._codec.unused(),
                limited=self._crawl.limited,
            )
        return update


def _address(page: SitePage) -> str:
    """Where a page was read, or else what was asked for."""
    read_at = page.judgement.final_url if page.links is not None else None
    return urls.without_fragment(read_at or page.url)


def _is_listed(page: SitePage) -> bool:
    """Files and other names of a page work, and are not pages."""
    return page.links is not None or page.judgement.verdict is not Verdict.OK
