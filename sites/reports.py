"""Reading an audit's problems with their places, and a page's links with their verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import db
import urls
from models import Link, Window
from probe.audit import copies, places
from probe.judgement import OK, Judgement
from probe.results import UNCHECKED
from sites.queries import pages, problems
from sites.queries.problems import Filter
from sites.records import Audit, Problem
from web import spreadsheet

_CSV_COLUMNS = ("severity", "kind", "state", "url", "code", "reason", "fix", "count")
_PLACE_COLUMNS = ("page", "line", "text", "heading")
_CHUNK = 20  # Problems, each of which may have a place on every page.


def with_places(found: list[Problem], most: int | None, offset: int = 0) -> list[Problem]:
    """The problems of one audit, each with up to `most` of its places."""
    end = None if most is None else offset + most
    each = [list(islice(places.each_place(it.packed), offset, end)) for it in found]
    numbers = {place[0] for some in each for place in some if isinstance(place[0], int)}
    names: dict[Any, str] = pages.addresses(found[0].audit_id, numbers) if numbers else {}
    return [
        replace(
            problem,
            places=[
                {"page": names.get(page, page), "line": line, "text": text, "heading": heading}
                for page, line, text, heading in some
            ],
        )
        for problem, some in zip(found, each, strict=True)
    ]


def each_problem(audit_id: int, wanted: Filter, most_places: int | None) -> Iterator[Problem]:
    offset = 0
    while found := db.slow(problems.find, audit_id, wanted, Window(offset, _CHUNK))[0]:
        offset += _CHUNK
        if most_places is None and sum(it.count for it in found) > 10_000:
            yield from (db.slow(with_places, [it], None)[0] for it in found)
        else:
            yield from db.slow(with_places, found, most_places)


def as_csv(audit_id: int, wanted: Filter) -> Iterator[str]:
    """A row for each place."""
    rows = (
        [*cells, *place.values()]
        for problem in each_problem(audit_id, wanted, None)
        for cells in [[getattr(problem, name) for name in _CSV_COLUMNS]]
        for place in problem.places
    )
    return spreadsheet.write((*_CSV_COLUMNS, *_PLACE_COLUMNS), rows)


def on_page(audit_id: int, number: int, most: int) -> list[Problem]:
    ranked = sorted(problems.open_pages(audit_id), key=lambda it: it[1])
    return problems.by_ids(islice((it[0] for it in ranked if places.has(it[2], number)), most))


def links_of(
    audit: Audit, page: dict[str, Any], window: Window
) -> tuple[list[tuple[Link, Judgement, int | None]], int]:
    """A page's links as last read, the broken first, each with the number of its page if any."""
    stored = pages.copy_of(audit.site_id, page["asked_url"] or page["url"])
    if stored is None:
        return [], 0
    codec = copies.Codec(pages.shared_links(audit.site_id, copies.shared_numbers(stored["copy"])))
    links = codec.unpack(page["url"], stored["copy"]).links or []
    verdicts = pages.verdicts(audit.site_id, stored["audit_id"], (link.url for link in links))
    read = pages.read_among(audit.id, {urls.without_fragment(link.url) for link in links})

    def judged(link: Link) -> tuple[Link, Judgement, int | None]:
        number = read.get(urls.without_fragment(link.url))
        if link.url in verdicts:
            return link, copies.unpack_judgement(verdicts[link.url]), number
        known = number and ("#" not in link.url or audit.status == "done")
        return link, OK if known else UNCHECKED, number

    order = {"broken": 0, "blocked": 1}
    return window.of(sorted(map(judged, links), key=lambda it: order.get(it[1].verdict, 2)))
