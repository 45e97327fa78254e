"""Seeded properties of query forwarding, and of import and export."""

import json
from contextlib import suppress
from dataclasses import replace
from string import ascii_letters, digits, punctuation

import ada_url
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import urls
from entries import tags
from entries.schemas import EntryChangeSchema
from models import Refusal, ShortUrl
from shorturls.lookup import Target
from tests.support.records import read
from transfer import files, headings, rows
from transfer.import_domains import DomainPlacer
from transfer.report import Report

AWKWARD = st.sampled_from([*",;|\"'\\<>&=+-@#%?/ ", "&amp;", "</a>", "%2C", "é", "東", "😀"])
LETTERS = st.characters(categories=["L", "N", "P", "S"])
TEXT = st.lists(AWKWARD | LETTERS, max_size=10).map("".join)
WORDS = TEXT.map(lambda text: " ".join(text.split())).filter(bool)
URLS = TEXT.map(lambda rest: urls.normalise(f"https://example.com/{rest}"))
QUERIES = st.text(ascii_letters + digits + punctuation.replace("#", ""), min_size=1, max_size=20)
TIMES = st.integers(10**9, 17 * 10**8)
SHORT_URLS = st.fixed_dictionaries(
    {
        "code": st.text(ascii_letters + digits + "_-", min_size=1, max_size=8),
        "created_at": TIMES,
        "clicks": st.integers(0, 10**9),
        "expires_at": st.none() | TIMES,
        "disabled": st.booleans(),
        "fallback_url": st.none() | URLS,
    }
)


def item_of(short_urls, **own):
    entry = rows.read({"url": own["url"]}, None).entry
    entry = replace(entry, **own, own_title=own["title"], own_description=own["description"])
    made = [
        ShortUrl(
            **it,
            user_id=0,
            entry_id=0,
            url=entry.url,
            imported_clicks=it["clicks"],
            any_case=True,
            edited=bool(it["expires_at"] or it["disabled"] or it["fallback_url"]),
        )
        for it in short_urls
    ]
    return rows.Item(entry, made, {})


ITEMS = st.builds(
    item_of,
    url=URLS,
    title=st.none() | WORDS,
    description=st.none() | WORDS,
    tags=st.lists(WORDS, max_size=3).map(tags.clean).map(tuple),
    submitted_at=TIMES,
    short_urls=st.lists(SHORT_URLS, max_size=1),
)
FIELDS = st.sampled_from(sorted(headings.FIELDS))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | URLS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=3),
    max_leaves=4,
)


@given(URLS, QUERIES)
def test_a_visitors_query_is_added_and_changes_nothing_else(url, query):
    location = Target(1, url).location(query)
    before, after = ada_url.URL(url), ada_url.URL(location)
    for part in ("origin", "pathname", "hash"):
        assert getattr(after, part) == getattr(before, part)
    assert after.search.startswith(before.search)
    assert urls.without_fragment(location).endswith((f"?{query}", f"&{query}"))


@pytest.mark.parametrize("format", ["json", "csv"])
@settings(max_examples=50)
@given(st.lists(ITEMS, min_size=1, max_size=2))
def test_any_export_reads_back_the_same(format, items):
    origin = "https://go.example.com"
    found = read("".join(files.write(items, format, origin)))
    for item in found:  # A CSV file names the default domain's host too.
        DomainPlacer(None, Report(dry_run=True), origin).place(item)
    assert found == items


@settings(max_examples=50)
@given(ITEMS)
def test_any_bookmark_reads_back_the_same(item):
    (found,) = read("".join(files.write([item], "html", "https://go.example.com")))
    for name in ("url", "description", "tags", "submitted_at"):
        assert getattr(found.entry, name) == getattr(item.entry, name)
    assert item.entry.title in (found.entry.title, None)


@given(URLS, st.dictionaries(FIELDS, VALUES, max_size=3))
def test_any_row_is_refused_or_can_be_exported_and_imported_again(url, cells):
    imported = []
    with suppress(Refusal):
        imported = read(json.dumps([{"url": url} | cells]))
    if imported:
        again = read("".join(files.write(imported, "json", "https://go.example.com")))
        assert [it.entry.url for it in again] == [it.entry.url for it in imported]


@given(st.text(max_size=20), st.sampled_from([1, 400]))
def test_the_entry_schema_accepts_any_imported_text_and_tags(text, times):
    row = {"url": "a.test", "title": text * times, "note": text * times, "tags": [text * times]}
    entry = read(json.dumps([row]))[0].entry
    own = {"title": entry.title, "description": entry.description, "tags": list(entry.tags)}
    assert EntryChangeSchema().load(own) == own
