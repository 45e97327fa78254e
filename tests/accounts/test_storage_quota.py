"""The storage quota: what counts, what is refused, what goes on, and who sees it."""

import base64
import io
import json
import random
import time
from contextlib import closing

import pytest
from click.testing import CliRunner
from PIL import Image

import db
import jobs
from accounts import quotas
from accounts import service as account_service
from admin import service as admin_service
from admin.queries import retention
from commands.accounts import user_group
from db import schema
from entries import bulk, previews
from entries import service as entry_service
from entries.queries import snapshots
from entries.queries.snapshots import Priority
from models import DAY, FetchOptions, Refusal, Render, Window
from shorturls import service as short_url_service
from tests.support.archives import export
from tests.support.clicks import BROWSER
from tests.support.monitoring import Clock
from tests.support.server import PASSWORD
from tests.support.site import Reply, html, picture
from tests.support.storage import Page, assert_counted, used_bytes
from tests.support.teams import make_team
from tests.upgrade.test_upgrade import unpack
from workspaces import moves

IMAGE = f"data:image/png;base64,{base64.b64encode(picture(colour='navy').body).decode()}"


@pytest.fixture
def page(mock_site, run_jobs):
    return Page(mock_site, run_jobs)


@pytest.fixture
def member(client_of, stranger):
    client = client_of(stranger)
    return lambda method, path, **sent: client.open(f"/api/v1/{path}", method=method, **sent)


def used(user):
    return quotas.meters(user)["storage"].used


def limit(user, megabytes):
    return account_service.set_rights(user, overrides={"storage_mb": megabytes})


def noise(seed):
    """A JPEG of about 450 KB, in Base64."""
    file, pixels = io.BytesIO(), random.Random(seed).randbytes(1200 * 630 * 3)
    Image.frombytes("RGB", (1200, 630), pixels).save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()


def assert_refused(answer):
    assert (answer.status_code, answer.json["code"]) == (403, "quota_exceeded"), answer.text
    assert "of storage; you use" in answer.json["error"] and "purge" in answer.json["error"]


def test_usage_is_near_what_the_database_gains(stranger, mock_site, run_jobs):
    before = used_bytes()
    for n in range(4):
        Page(mock_site, run_jobs, links=1000, path=f"/{n}").fetch(stranger)
    assert 0.75 < used(stranger) / (used_bytes() - before) < 1.25


def test_what_is_shared_counts_in_full_for_each_owner(owner, stranger, page):
    first = page.fetch(owner)
    alone = used(owner)
    page.fetch(stranger)
    assert used(stranger) == used(owner) == alone
    bulk.purge(owner, [first.id])
    assert (used(owner), used(stranger)) == (0, alone)


def test_a_full_account_stores_no_more_and_loses_nothing(app, stranger, page, member, client_of):
    entry = page.fetch(stranger)
    member("POST", "short-urls", json={"url": page.url, "code": "old"})
    archive, stored, new = export(client_of(stranger)), used(stranger), page.site.url("/new")
    limit(stranger, 0)
    for method, path, sent in [
        ("POST", "entries", {"json": {"url": new}}),
        ("POST", f"entries/{entry.id}/refresh", {"json": {}}),
        ("POST", "entries/bulk", {"json": {"action": "submit", "urls": [new]}}),
        ("POST", "import", {"data": f"url\n{new}\n"}),
        ("POST", "short-urls", {"json": {"url": new}}),
        ("PATCH", "short-urls/old", {"json": {"qr_logo": IMAGE}}),
        ("PATCH", "short-urls/old", {"json": {"card": {"image": IMAGE}}}),
        ("POST", "sites", {"json": {"url": new}}),
    ]:
        assert_refused(member(method, path, **sent))
    assert member("POST", "import", data=archive).json["imported"] == 0  # It needs no room.
    assert member("GET", "me").json["usage"]["storage"] == {"used": stored, "limit": 0}
    assert member("PATCH", "short-urls/old", json={"max_clicks": 9}).status_code == 200
    assert app.test_client().get("/old", headers={"User-Agent": BROWSER}).status_code < 400
    browser = app.test_client()
    browser.post("/app/sign-in", data={"name": "stranger", "password": PASSWORD})
    assert "The storage is full" in browser.get("/app/account").text


def test_an_archive_that_does_not_fit_is_refused_whole(owner, stranger, page, member, web):
    page.links = [f"/{n}/{'x' * 1000}" for n in range(1200)]
    page.fetch(owner)
    limit(stranger, 1)
    answer = member("POST", "import", data=export(web))
    assert_refused(answer)
    assert "needs about 1.3 MB more" in answer.json["error"] and used(stranger) == 0
    limit(stranger, 2)
    assert member("POST", "import", data=export(web)).status_code == 200
    assert used(stranger) == used(owner)


@pytest.mark.parametrize("large", ["notes", "cards"])
def test_a_file_that_does_not_fit_is_refused_before_anything_is_saved(stranger, member, large):
    rows = [{"url": f"https://example.com/{n}", "description": "n" * 1000} for n in range(300)]
    if large == "cards":
        rows = [
            {"url": f"https://example.com/{n}", "code": f"code{n}", "card": {"image": noise(n)}}
            for n in range(3)
        ]
    limit(stranger, 1)
    assert_refused(member("POST", "import", data=json.dumps(rows)))
    assert used(stranger) == 0
    limit(stranger, 2)
    assert member("POST", "import", data=json.dumps(rows)).json["imported"] == len(rows)
    assert 1_000_000 < used(stranger) < 2_000_000


def test_cards_that_wait_are_not_fetched_once_the_storage_is_full(stranger, page, run_jobs):
    entry = entry_service.submit(stranger, page.url, priority=Priority.CARD)
    limit(stranger, 0)
    run_jobs()
    assert entry_service.get(stranger, entry.id).failure.code == "quota_exceeded"
    assert not page.site.requests


def test_a_batch_stops_at_the_quota_and_purging_frees_it_at_once(stranger, page, run_jobs):
    user = limit(stranger, 1)
    page.links = [f"/{n}/{'x' * 1000}" for n in range(1200)]
    batch = bulk.submit_batch(user, [f"{page.url}?{n}" for n in range(3)])
    run_jobs()
    found = entry_service.get_many(user, batch.ids)
    failures = [it.failure.code for it in found if it.failure]
    assert failures == ["quota_exceeded"] * 2
    assert "1.0 MB of storage; you use 1.3 MB" in str(bulk.refresh(user, batch.ids).left_out)
    bulk.purge(user, [it.id for it in found if it.snapshot])
    assert page.fetch(user).snapshot


def test_previews_are_never_refused_and_the_oldest_go_at_the_limit(stranger, page, run_jobs, web):
    def preview(n):
        found = previews.of_url(
            stranger, f"{page.url}?{n}", FetchOptions(Render.NEVER), 0, refresh=True
        )
        run_jobs()
        return found.id

    def kept():
        return db.column("SELECT id FROM snapshots ORDER BY id")

    page.links = [f"/{n}/{'x' * 1000}" for n in range(350)]
    held = page.fetch(limit(stranger, 1)).snapshot.id
    ids = [preview(n) for n in (0, 1, 2, 3, 0)]  # The last needs the first as its base.
    retention.limit_previews(time.time())
    assert kept() == [held, *ids]  # They are still fresh.
    retention.limit_previews(time.time() + 3600)
    assert kept() == [held, ids[0], *ids[3:]]
    shown = web.get("/api/v1/storage").json["items"][0]
    assert shown["used"] < 500_000 < shown["previews"] < 1_000_000
    assert "kB of cached previews" in web.get("/app/admin/storage").text
    retention.drop_snapshots(time.time() + 8 * DAY, 90)
    jobs.apply_retention()
    assert kept() == [held] and web.get("/api/v1/storage").json["items"][0]["previews"] == 0


def test_a_monitor_goes_on_in_a_full_account(stranger, site):
    site["/"] = html(body="<b>1</b>")
    clock = Clock(stranger)
    clock.monitor(site.url("/"), {"kind": "selector", "css": "b", "test": "changed"})
    limit(stranger, 0)
    site["/"] = html(body="<b>2</b>")
    assert len(clock.advance()) == 1


def test_audits_count_and_a_scheduled_one_says_why_it_failed(stranger, site, member, run_jobs):
    site["/"] = html(body="<a href='/gone'>Gone</a>")
    member("POST", "sites", json={"url": site.url("/"), "every": DAY, "render": "never"})
    run_jobs("audit_site")
    assert used(stranger) > 500
    limit(stranger, 0)
    assert_refused(member("POST", "sites/1/audits"))
    db.run("UPDATE sites SET next_audit_at = 1")
    run_jobs("schedule_audit")
    alert = member("GET", "alerts").json["items"][0]
    assert alert["kind"] == "audit_failed" and "storage" in alert["message"]
    assert_counted()
    member("DELETE", "sites/1")
    assert used(stranger) == 0


def test_a_move_takes_its_bytes_along_unless_the_workspace_is_full(owner, page):
    entry, team = page.fetch(owner), make_team(owner)
    stored = used(owner)
    limit(account_service.get(team.id), 0)
    with pytest.raises(Refusal, match="Marketing uses"):
        moves.move(owner, account_service.space_of(owner, team.id), [entry.id])
    moves.move(owner, team.admin, [entry.id])
    assert (used(owner), used(team.admin)) == (0, stored)


def test_the_admin_sees_the_largest_first_and_sets_the_limit(owner, stranger, page, web):
    page.fetch(stranger)
    make_team(owner)
    changed = web.patch(f"/api/v1/users/{stranger.id}", json={"overrides": {"storage_mb": 7}})
    assert changed.json["limits"]["storage_mb"] == 7
    items = web.get("/api/v1/storage").json["items"]
    assert (items[0]["name"], items[0]["used"]) == ("stranger", used(stranger))
    assert items[0]["limit"] == 7_000_000
    assert "workspace" in [it["role"] for it in items]
    shown = web.get("/app/admin/storage").text
    assert shown.index("of 7.0 MB") < shown.index("Marketing</a>", shown.index('id="storage"'))
    printed = CliRunner().invoke(user_group, ["storage"]).output
    assert printed.startswith(f"stranger\tmember\tdefault\t{used(stranger)}\t7000000\t0\n")


def test_an_upgrade_counts_what_is_stored_and_locks_nobody_out(configure, tmp_path):
    file = unpack(tmp_path / "old" / "linkloupe.db")
    with closing(db.connect(file)) as connection:
        connection.execute("UPDATE snapshots SET link_count = 50000000 WHERE status = 'ready'")
        schema.migrate(connection)
    configure(data_dir=file.parent)
    assert_counted()
    user = account_service.get_by_login("member")
    assert quotas.remaining(user, "storage") >= used(user) > 5 * 10**9


@pytest.mark.parametrize("seed", [1, 2])
def test_any_sequence_of_changes_keeps_the_totals_and_each_snapshot(
    owner, stranger, page, client_of, run_jobs, seed
):
    dice, team = random.Random(seed), make_team(owner).admin
    page.links, seen = page.links[:25], {}

    def ids(user):
        return db.column("SELECT id FROM entries WHERE user_id = ?", [user.id])

    def codes(user):
        return db.column("SELECT code FROM short_urls WHERE user_id = ?", [user.id])

    def read(snapshot_id):
        found = snapshots.get(snapshot_id)
        sql = "SELECT url, text FROM page_links WHERE snapshot_id = ? ORDER BY position"
        links = [tuple(row) for row in db.rows(sql, [snapshot_id])]
        assert len(links) == found.link_count
        pictures = [entry_service.image(it.name) for it in found.images]
        return found.preview, links, pictures, snapshots.share_facts(snapshot_id)

    def change(user):
        page.links[dice.randrange(25)], page.token = f"/{dice.random()}", str(dice.random())
        if dice.random() < 0.2:
            page.site["/red.png"] = picture((400, 300), (dice.randrange(256), 0, 0))
        page.fetch(user, check=dice.choice([0, 25]))

    def fail(user):
        working, page.site[path] = page.site.routes[path], Reply(status=404)
        page.fetch(user)
        page.site[path] = working

    def preview(user):
        previews.of_url(user, page.url, FetchOptions(Render.NEVER), 0, refresh=True)
        run_jobs()

    def shorten(user):
        sent = {"url": page.url, "qr_logo": IMAGE, "card": {"image": IMAGE}}
        assert client_of(user.person).post("/api/v1/short-urls", json=sent).status_code < 300
        run_jobs()

    def edit(user):
        for entry_id in ids(user):
            entry_service.change(user, entry_id, description="é" * dice.randrange(1, 99))
        for code in codes(user.person)[:1]:
            sent = {"qr_logo": None, "card": {"image": None}}
            answer = client_of(user.person).patch(f"/api/v1/short-urls/{code}", json=sent)
            assert answer.status_code == 200

    def purge(user):
        for code in codes(user):
            short_url_service.delete(user, code)
        bulk.purge(user, ids(user))

    def through_an_archive(user):
        def timeline():
            found = entry_service.get_many(user.person, ids(user.person))
            found = [it for each in found for it in entry_service.snapshots_of(each, Window())[0]]
            return sorted((it.fetched_at, read(it.id)) for it in found if it.preview)

        before, archive = timeline(), export(client_of(user.person))
        purge(user.person)
        client_of(user.person).post("/api/v1/import", data=archive)
        assert timeline() == before

    path = page.url.removeprefix(page.site.origin)
    steps = {
        change: 5,
        page.fetch: 2,
        fail: 1,
        preview: 2,
        shorten: 2,
        edit: 1,
        purge: 1,
        through_an_archive: 2,
        lambda _: moves.move(owner, team, ids(owner)): 2,
        lambda _: moves.move(team, owner, ids(team)): 2,
        lambda _: admin_service.hand_over(owner, stranger.id, "owner"): 1,
        lambda _: retention.drop_snapshots(time.time() + 100 * DAY, 90): 1,
    }
    for step in dice.choices(list(steps), steps.values(), k=40):
        step(dice.choice([owner, stranger, team]))
        assert_counted()
        for each in db.column("SELECT id FROM snapshots WHERE status = 'ready'"):
            assert seen.setdefault(each, now := read(each)) == now
    account_service.delete(stranger)
    run_jobs()
    assert_counted()
    for user in (owner, team):
        purge(user)
    retention.drop_snapshots(time.time() + 8 * DAY, 90)
    retention.drop_unused_images()
    assert used(owner) == used(team) == 0
    assert not db.rows("SELECT id FROM snapshots UNION SELECT id FROM images")
