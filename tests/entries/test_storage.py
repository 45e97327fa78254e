"""A refresh stores only what differs, and every snapshot still reads as it was fetched."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import db
from admin.queries import retention
from entries import bulk, service
from entries.queries import contents, edits, snapshots
from linkchecks import service as link_service
from linkchecks.queries import Filter
from models import DAY, FetchOptions, Findings, Preview, Render, Window
from tests.support.archives import export, pack, unpack
from tests.support.site import Reply
from tests.support.storage import Page, assert_counted, used_bytes

TABLES = ("snapshots", "snapshot_links", "snapshot_content", "snapshot_drafts", "images")


@pytest.fixture
def page(mock_site, run_jobs):
    return Page(mock_site, run_jobs)


def links_of(snapshot_id):
    sql = "SELECT url FROM page_links WHERE snapshot_id = ? ORDER BY position"
    return db.column(sql, [snapshot_id])


def counts():
    return {table: db.value(f"SELECT count(*) FROM {table}") for table in TABLES}


@given(*[st.none() | st.text(' a"{}é', max_size=8)] * 2)
def test_edits_give_the_text_back(base, text):
    assert edits.apply(base, edits.between(base, text)) == text


@pytest.mark.parametrize("token", [False, True], ids=["the same", "with a token"])
def test_an_unchanged_refresh_stores_under_2_kb(owner, page, token):
    first = page.fetch(owner, check=5)
    before = used_bytes()
    for n in range(20):
        page.token = f"{n}" * n if token else ""
        entry = page.fetch(owner, check=5)
    assert (used_bytes() - before) / 20 < 2000
    assert service.timeline(entry, Window())[1] == 21
    assert entry.snapshot.preview == first.snapshot.preview
    assert entry.snapshot.images == first.snapshot.images != ()
    assert (entry.title, entry.description) == (first.title, first.description)
    assert link_service.totals([entry.id])[entry.id].checked == 5
    assert_counted()


def test_each_snapshot_reads_as_if_it_were_stored_whole(owner, page, monkeypatch):
    def read(entry):
        shown = link_service.find(entry, Filter(), Window(0, 1000))
        facts = snapshots.share_facts(entry.snapshot.id)
        return entry.title, entry.snapshot.preview, entry.snapshot.audit, facts, shown

    first = page.fetch(owner)
    as_fetched = read(first)
    page.token, page.title, page.links[7] = "abc", "Tomatoes at 12:01", "/other"
    based = page.fetch(owner)
    assert counts()["snapshot_links"] < first.snapshot.link_count + 5
    monkeypatch.setattr(contents, "MAX_DIFFERENCE", 0)
    whole = page.fetch(owner)
    assert counts()["snapshot_links"] > 2 * first.snapshot.link_count
    assert read(based) == read(whole) != as_fetched == read(first)


def test_a_rendered_page_with_a_timestamp_is_stored_once(owner):
    texts = [f"<p>{'Many words. ' * 5000}Made at 12:0{n}</p>" for n in range(3)]
    ids = []
    for text in texts:
        ids.append(snapshots.start(owner, "https://site.example/", FetchOptions(Render.ALWAYS)))
        snapshots.finish(ids[-1], Findings("https://site.example/", 200, Preview(), rendered=text))
    assert [snapshots.rendered_html(each) for each in ids] == texts
    assert db.value("SELECT sum(length(rendered)) FROM snapshot_content") < len(texts[0]) + 100


def test_after_a_real_change_the_next_refresh_is_small_again(owner, page):
    page.fetch(owner)
    page.links.insert(0, "/new")
    changed = page.fetch(owner)
    rows = counts()["snapshot_links"]
    assert links_of(page.fetch(owner).snapshot.id) == links_of(changed.snapshot.id)
    assert counts()["snapshot_links"] == rows


def test_retention_keeps_a_base_only_while_it_is_needed(owner, page):
    page.fetch(owner)
    page.links[0] = "/other"
    entry = page.fetch(owner)
    links = links_of(entry.snapshot.id)
    retention.drop_snapshots(time.time() + 100 * DAY, 90)
    assert service.timeline(entry, Window())[1] == 1
    assert links_of(entry.snapshot.id) == links
    assert_counted()
    page.links = ["/only"]
    entry = page.fetch(owner)
    retention.drop_snapshots(time.time() + 100 * DAY, 90)
    assert (counts()["snapshots"], counts()["snapshot_links"]) == (1, entry.snapshot.link_count)
    assert_counted()


def test_shared_content_goes_with_its_last_user(owner, stranger, page):
    page.fetch(owner)
    mine, theirs = page.fetch(owner), page.fetch(stranger)
    assert mine.snapshot.id == theirs.snapshot.id
    links = links_of(theirs.snapshot.id)
    bulk.purge(owner, [mine.id])
    assert links_of(theirs.snapshot.id) == links
    assert service.image(theirs.snapshot.images[0].name)
    assert_counted()
    bulk.purge(stranger, [theirs.id])
    assert not any(counts().values())
    assert_counted()


def test_an_archive_has_nothing_of_anothers_base_and_stays_small(owner, stranger, page, client_of):
    page.links[3] = "/only-the-first-saw-this"
    page.fetch(owner)
    page.links[3], page.title = "/three", "Ripe tomatoes"
    page.fetch(owner)
    page.fetch(stranger)
    page.links[5], page.token = "/five", "abc"
    entry = page.fetch(stranger)

    def read(entry):
        found = service.snapshots_of(entry, Window())[0]
        return [(it.preview, links_of(it.id), snapshots.share_facts(it.id)) for it in found]

    before, archive = read(entry), export(client_of(stranger))
    tables = unpack(archive)
    assert len(tables["snapshots"]) == 2
    assert "only-the-first" not in str(tables)
    assert len(tables["snapshot_links"]) < entry.snapshot.link_count + 5
    bulk.purge(stranger, [entry.id])
    assert client_of(stranger).post("/api/v1/import", data=archive).json["errors"] == []
    [imported] = service.get_many(stranger, db.column("SELECT id FROM entries"))
    assert read(imported) == before
    assert service.image(imported.snapshot.images[0].name)
    assert_counted()


def test_an_archives_snapshot_whose_base_is_damaged_is_named(owner, stranger, page, client_of):
    for _ in range(2):
        page.fetch(owner)
    tables = unpack(export(client_of(owner)))
    tables["snapshots"][0]["status"] = "queued"
    errors = client_of(stranger).post("/api/v1/import", data=pack(tables)).json["errors"]
    assert "“base_id” must be" in errors[1]["error"]
    assert_counted()


def test_a_robots_txt_that_comes_and_goes_does_not_store_the_page_again(owner, page):
    first = page.fetch(owner)
    for status in (503, 404, 503):
        page.site["/robots.txt"] = Reply(status=status)
        facts = snapshots.share_facts(page.fetch(owner).snapshot.id)
        assert bool(facts["robots_error"]) == (status == 503)
    assert counts()["snapshot_links"] == first.snapshot.link_count


@pytest.mark.parametrize("passage", ["", "one ", "one two three four "])
def test_a_reworded_passage_beside_tokens_is_a_small_edit(passage):
    words = "".join(f"word{n} " for n in range(1000))
    base, text = f"a1 {words}some words {words}b1", f"a2 {words}{passage}{words}b2"
    assert len(edits.between(base, text)) < 80
    assert edits.apply(base, edits.between(base, text)) == text
