"""Check one problem again, without a crawl."""

from collections.abc import Sequence
from enum import Enum, auto

import urls
from models import Link, LinkKind, Render, Verdict
from probe import scheduler
from probe.audit import cards, facts, rules
from probe.audit.facts import PageFacts
from probe.audit.kinds import ABOUT_VERDICT, UNCONFIRMED_CARD
from probe.audit.records import Options, scope_of
from probe.checker import Need
from probe.client import Client
from probe.judgement import Judgement
from probe.results import Results
from probe.site_pages import PageReader

MAX_PAGES = 25


class Outcome(Enum):
    FIXED = auto()
    PRESENT = auto()
    UNKNOWN = auto()


def judge(client: Client, options: Options, links: Sequence[Link]) -> dict[str, Judgement]:
    within, renders = client.within(scope_of(options)), options["renders"] != 0
    checked = scheduler.check_all(within, links, options["url"], lambda: renders)
    return {link.url: judgement for link, judgement in checked}


def check(
    client: Client, options: Options, name: tuple[str, str], link: Link | None, pages: Sequence[str]
) -> Outcome:
    """`name` is a problem's kind and cause. It is fixed if its link works or its pages lack it."""
    judged = judge(client, options, [link]) if link else {}
    if link and name[0] in ABOUT_VERDICT and judged[link.url].verdict is Verdict.OK:
        return Outcome.FIXED
    if name[0] == "orphan_page":
        return Outcome.UNKNOWN
    within = client.within(scope_of(options))
    results, read = _read(within, options, pages[:MAX_PAGES])
    report = rules.Report(options["url"], {}, read)
    pictures = {url for page in read.values() for url in page.images if name[0].startswith("share")}
    wanted = [it for url, it in results.findings.items() if url in pictures]
    judged |= judge(client, options, [it.link for it in wanted])
    if link:
        wanted = [
            it
            for url, it in results.findings.items()
            if link.url in (url, urls.without_fragment(url))
        ]
    for finding in wanted:
        results.record(finding, judged[link.url if link else finding.link.url])
    report.add_links(wanted)
    report.add_pages(listed=read)
    if name[0].startswith("share"):
        images = cards.measure_images(within, read, results.findings, lambda: False)
        report.add_cards(cards.errors(within, pages[0], read, images, lambda: False))
        pictures -= images.keys()
    found = {(it["kind"], it["cause"]) for it in report.problems()}
    if name in found:
        return Outcome.PRESENT
    if (UNCONFIRMED_CARD, name[0]) in found or name[1] in pictures:
        return Outcome.UNKNOWN
    untold = any(it.judgement.verdict in (Verdict.BLOCKED, Verdict.SKIPPED) for it in wanted)
    return Outcome.FIXED if len(read) == len(pages) and not untold else Outcome.UNKNOWN


def _read(
    client: Client, options: Options, pages: Sequence[str]
) -> tuple[Results, dict[str, PageFacts]]:
    render, renders = Render(options["render"]), options["renders"] != 0
    reader = PageReader(
        client, options["url"], render, facts.examine, lambda url: None, lambda: renders
    )
    visits: scheduler.Scheduler[Link] = scheduler.Scheduler(reader)
    visits.add([Link(url, "", LinkKind.ANCHOR, True) for url in pages], Need.LINKS)
    results, read = Results(), {}
    for batch in visits.batches():
        for link, visit in batch:
            page = visit.content
            if page and page.links is not None and not page.unrendered:
                results.add_page(link.url, page.links)
                read[link.url] = page.facts
    return results, read
