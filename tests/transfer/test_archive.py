"""An archive of what 0.1.0 stored, imported into an empty instance, whole or tampered with."""

import base64
import gzip
import io
import itertools
import json
import random
import re
import shutil
import time
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pytest
import time_machine

import db
from accounts import service as account_service
from db import schema
from entries.queries import snapshots
from models import DAY, Refusal, Render, Role
from shorturls import crawlers, redirect
from stats import rollups
from stats.queries import selections
from stats.queries.clicks import Selection
from tests.support.archives import export, pack, unpack
from tests.support.server import PASSWORD
from tests.support.teams import make_team
from tests.upgrade import test_upgrade as upgrade
from tests.upgrade.recording import send
from transfer import files
from transfer.archive import file, importer
from transfer.archive.tables import BY_NAME
from transfer.report import Report

CRAWLER = {"User-Agent": "Slackbot-LinkExpanding 1.0"}
# Ids are new, and nothing that waited to be sent is sent from here.
DIFFERENT = {"id", "entry_id", "monitor_id", "short_url_ids", "next_attempt_at", "next_run_at"}

_archive = []


@pytest.fixture(autouse=True)
def _at_the_recording(monkeypatch):
    monkeypatch.setattr(crawlers, "WAIT", 0)  # No job fetches a stale card.
    with time_machine.travel(datetime.fromisoformat(upgrade.FACTS["now"]), tick=False):
        yield


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The recorded data folder, migrated once."""
    database = upgrade.unpack(tmp_path_factory.mktemp("recorded") / "linkloupe.db")
    with closing(db.connect(database)) as connection:
        schema.migrate(connection)
    return database.parent


@pytest.fixture
def old(configure, tmp_path, upgraded, app):
    """The member's client in the recorded instance."""
    db.close()
    configure(data_dir=shutil.copytree(upgraded, tmp_path / "old"), **upgrade.OFFLINE)
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = upgrade.bearer("member")["Authorization"]
    return client


@pytest.fixture
def move(configure, tmp_path, empty_data, app):
    """Switch to an empty instance, and give the client of a new member there."""

    def to_empty(**values):
        db.close()
        folder = shutil.copytree(empty_data, tmp_path / "new")
        configure(data_dir=folder, **upgrade.OFFLINE | values)
        del app.wsgi_app
        redirect.install(app)  # Anew, so that no target of the old instance stays cached.
        account_service.create("admin", PASSWORD, admin=True)
        client = app.test_client()
        client.user = account_service.create("mover", PASSWORD, email="member@example.com")
        key = account_service.add_key(client.user)[1]
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {key}"
        return client

    return to_empty


@pytest.fixture
def tables(request):
    """The member's archive, after retention has dropped half of the clicks. It is made once."""
    if not _archive:
        old = request.getfixturevalue("old")
        rollups.drop_before(db.value("SELECT avg(at) FROM clicks"))
        _archive.append(export(old))
    return unpack(_archive[0])


def bring(client, archive, query=""):
    response = client.post(f"/api/v1/import{query}", data=archive)
    assert response.status_code == 200, response.text
    return response.json


def refusal(client, archive):
    before = contents()
    response = client.post("/api/v1/import", data=archive)
    assert contents() == before
    return response.status_code, response.json["code"]


def contents():
    rollups.flush()
    return {name: [tuple(row) for row in db.rows(f"SELECT * FROM {name}")] for name in BY_NAME}


def comparable(value):
    if isinstance(value, dict):
        return {name: comparable(each) for name, each in value.items() if name not in DIFFERENT}
    return [comparable(each) for each in value] if isinstance(value, list) else value


def answers(client):
    """All lists, statistics, cards and redirects, apart from those of unfinished work."""

    def get(path):
        response = client.get(f"/api/v1/{path}")
        assert response.status_code == 200, path
        return response.json

    found = {
        path: get(path)
        for path in (
            *("short-urls", "stats", "stats?tz=Asia/Kathmandu", "clicks?limit=1000", "monitors"),
            *("entries?q=tomato", "entries?tag=archive", "entries?deleted=true"),
        )
    }
    found["alerts"] = [(a["kind"], a["message"], a["read_at"]) for a in get("alerts")["items"]]
    found["secret"] = get("alerts/settings")
    found["fetches"] = get("dashboard")
    found["urls"] = [entry["url"] for entry in get("entries?deleted=all")["items"]]
    for entry in get("entries?deleted=all")["items"]:
        if not re.search("127.0.0.4|half-checked|slow-image|never-ready", entry["url"]):
            parts = ("", "/links", "/snapshots")
            found[entry["url"]] = [get(f"entries/{entry['id']}{part}") for part in parts]
    for each in found["monitors"]["items"]:
        found[f"runs {each['url']}"] = [
            get(f"monitors/{each['id']}/{p}") for p in ("runs", "values")
        ]
    for each in found["short-urls"]["items"]:
        code, image = each["code"], each["card"]["image"]
        found[f"stats {code}"] = get(f"short-urls/{code}/stats")
        found[f"image {code}"] = image and send(client.application, image, {})
    for code in [each["code"] for each in found["short-urls"]["items"]]:
        found[f"/{code}"] = [send(client.application, f"/{code}", h) for h in (CRAWLER, {})]
    return comparable(found)


def assert_same(before, after):
    found = list(upgrade.differences(before, after, ""))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("dropped", ["none", "most", "all"])
def test_an_empty_instance_gives_the_same_lists_statistics_cards_and_redirects(
    old, move, dropped, configure
):
    configure(smtp_host="127.0.0.1", smtp_from="alerts@example.com")
    rollups.flush()
    times = db.column("SELECT at FROM clicks ORDER BY at")
    rollups.drop_before({"none": 0, "most": times[-9], "all": time.time()}[dropped])
    archive, before = export(old), answers(old)
    assert before["stats"]["clicks"] > 100
    assert dropped == "none" or before["clicks?limit=1000"]["total"] < 10
    new = move()
    report = bring(new, archive)
    assert (report["failed"], report["errors"], report["notices"]) == (0, [], [])
    assert_same(before, answers(new))
    assert not db.rows("PRAGMA foreign_key_check")


def test_importing_twice_doubles_nothing_even_after_retention(old, move):
    archive = export(old)
    new = move()
    first = bring(new, archive)
    rollups.drop_before(time.time())
    before = contents()
    second = bring(new, archive)
    assert (second["imported"], second["failed"]) == (0, 0)
    assert second["skipped"] == first["imported"] + first["skipped"]
    assert contents() == before


def test_importing_into_the_account_that_it_came_from_changes_nothing(old):
    archive = export(old)
    before = contents()
    assert bring(old, archive)["imported"] == 0
    assert contents() == before


def test_a_dry_run_changes_nothing_and_counts_alike(old, move):
    archive = export(old)
    new = move()
    before = contents()
    tried = bring(new, archive, "?dry_run")
    assert contents() == before
    assert tried | {"dry_run": False} == bring(new, archive)
    assert tried["added"]["Short URLs"] == new.get("/api/v1/short-urls").json["total"]


def test_an_import_that_was_cut_off_goes_on_where_it_stopped(old, move, monkeypatch):
    archive, before = export(old), old.get("/api/v1/stats").json
    new = move()
    monkeypatch.setattr(file, "BATCH_ROWS", 20)

    def stop_soon(step, done, total, calls=itertools.count(1)):  # noqa: B008
        if step == "Saving" and next(calls) % 4 == 0:
            raise InterruptedError

    for stops in itertools.count():  # noqa: B007
        with suppress(InterruptedError):
            importer.run(new.user, io.BytesIO(archive), Report(False), "http://x/", stop_soon)
            break
    assert stops > 5
    assert_same(comparable(before), new.get("/api/v1/stats").json)
    sizes = [{name: len(rows) for name, rows in unpack(a).items()} for a in (archive, export(new))]
    assert sizes[0] == sizes[1]
    assert not db.rows("SELECT * FROM archive_steps")


def test_it_joins_what_the_account_has_already(old, move):
    archive, clicks = export(old), old.get("/api/v1/short-urls/promo").json
    new = move()
    bring(new, f"url,title,tags\n{clicks['url']},Mine,own".encode())
    report = bring(new, archive)
    assert importer.KEPT in report["notices"]
    [entry] = new.get("/api/v1/entries?tag=own").json["items"]
    assert entry["title"] == "Mine"
    assert new.get("/api/v1/short-urls/promo").json["clicks"] == clicks["clicks"]


def test_it_holds_nothing_of_anyone_else(old, tables):
    own = {each["code"] for each in old.get("/api/v1/short-urls").json["items"]}
    assert {row["code"] for row in tables["short_urls"]} == own
    assert {row["url"] for row in tables["snapshots"]} <= {row["url"] for row in tables["entries"]}
    assert "retired_codes" not in tables  # 0.1.0 did not note whose they were.


def test_retired_codes_stay_retired(old, move):
    old.delete("/api/v1/short-urls/promo")
    archive = export(old)
    admins = old.get("/api/v1/export?format=archive", headers=upgrade.bearer("admin")).data
    new = move()
    bring(new, archive)
    bring(new, admins)
    assert [new.get(path).status_code for path in ("/promo", "/retired")] == [410, 410]


def test_it_is_read_from_one_state_of_the_database(old, monkeypatch):
    monkeypatch.setattr(file, "BATCH_ROWS", 1)
    write = file.write

    def deleting_meanwhile(rows):
        pieces = write(rows)
        yield next(pieces)
        with closing(db.connect(db.path())) as other:
            other.execute("DELETE FROM entries")
        yield from pieces

    whole = unpack(export(old))
    monkeypatch.setattr(file, "write", deleting_meanwhile)
    assert unpack(export(old)) == whole


def test_an_archive_takes_no_filters(web):
    assert web.get("/api/v1/export?format=archive&tag=a").status_code == 422
    assert bring(web, export(web))["imported"] == 0


def test_one_that_a_browser_unpacked_imports_from_the_page(old, move, run_jobs):
    archive = gzip.decompress(export(old))
    new = move()
    form = {"file": (io.BytesIO(archive), "linkloupe.jsonl")}
    answer = new.post("/app/import", data=form)
    run_jobs("import_file")
    assert "The archive added" in (new.get(answer.location) if answer.location else answer).text


def test_a_damaged_or_newer_archive_is_refused_whole(old, tables, move):
    archive = export(old)
    text = gzip.decompress(archive)
    new = move()
    damaged = [
        archive[:-200],
        archive[:-8] + bytes(8),
        text[: text.rindex(b"{")],
        text + text,
        text.replace(b"\n[", b"\n[1,", 1),
        text.replace(b"\n[", b"\n" + b"[" * 100_000, 1),
        text.replace(b"\n[", b"\n" + b" " * file.MAX_LINE_BYTES + b"[", 1),
        pack(dict(reversed(tables.items()))),
        pack({"entries": [{"id": 1}]}),
        pack(tables, version="1"),
    ]
    assert {refusal(new, each) for each in damaged} == {(422, "archive_damaged")}
    unknown = [
        pack(tables, version=file.VERSION + 1),
        pack(tables | {"users": [{"role": "admin"}]}),
        pack({"entries": [row | {"user_id": 1} for row in tables["entries"]]}),
        pack({"snapshots": [row | {"scope": 0} for row in tables["snapshots"]]}),
    ]
    assert {refusal(new, each) for each in unknown} == {(422, "archive_too_new")}


def test_it_has_a_limit_of_its_own_which_counts_unpacked_bytes(tables, move, monkeypatch):
    new = move(max_archive_mb=1)
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    assert refusal(new, pack(tables | {"clicks": tables["clicks"] * 100})) == (413, "too_large")
    assert bring(new, pack(tables))["entries"] == len(tables["entries"])


def test_its_snapshots_are_limited_in_number_however_small(tables, move):
    many = [dict.fromkeys(tables["snapshots"][0]) | {"id": n} for n in range(1001)]
    assert refusal(move(max_archive_mb=1), pack({"snapshots": many})) == (413, "too_large")


def test_one_that_would_fill_the_disk_is_refused(tables, move, monkeypatch):
    new = move()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50_000))
    assert refusal(new, pack(tables)) == (503, "disk_full")


def test_only_a_workspaces_admin_moves_its_archive(tables, move, client_of):
    mover = move().user
    team = make_team(mover)
    for member in map(client_of, (team.editor, team.viewer)):
        assert refusal(member, pack(tables))[0] == 403
        assert member.get("/api/v1/export?format=archive").status_code == 403
    assert bring(client_of(team.admin), pack(tables))["entries"] == len(tables["entries"])
    assert db.column("SELECT DISTINCT user_id FROM entries") == [team.id]
    assert len(unpack(export(client_of(team.admin)))["entries"]) == len(tables["entries"])
    assert "entries" not in unpack(export(client_of(mover)))


@pytest.mark.parametrize("quota", ["entries", "short_urls", "monitors"])
def test_it_passes_the_quotas(tables, move, quota):
    new = move(plans=json.dumps({"default": {quota: 1}}))
    assert refusal(new, pack(tables)) == (403, "quota_exceeded")


def test_it_passes_the_plan_and_the_role(tables, move):
    plan = {"features": ["monitor"], "monitor_interval": 200_000}
    new = move(plans=json.dumps({"default": plan}))
    for row in (*tables["monitors"], *tables["alert_settings"]):
        row |= {"apprise_url": "json://127.0.0.1/", "webhook_url": "file:///x", "email": 1}
    for row in tables["monitors"]:
        row["every"] = 1
    tables["retired_codes"] = [{"code": "wanted"}]
    report = bring(new, pack({name: tables.get(name) for name in BY_NAME}))
    assert {error["code"] for error in report["errors"]} == {"not_in_plan"}
    assert "Only admins can send to Apprise URLs." in str(report["notices"])
    assert not [name for name in ("short_urls", "retired_codes", "clicks") if contents()[name]]
    monitors = "SELECT DISTINCT watch, every, apprise_url, webhook_url, email FROM monitors"
    assert set(map(tuple, db.rows(monitors))) == {
        (0, 200_000, None, None, 0),
        (1, DAY, None, None, 0),
    }
    assert db.value("SELECT coalesce(apprise_url, webhook_url) FROM alert_settings") is None


PLAYER = {"quality": "none", "embed": {"kind": "iframe", "url": "javascript:1"}}
SCRIPT_AS_PLAYER = json.dumps(
    {"preview": PLAYER, "audit": None, "images": [], "icon": None, "notices": []}
)


@pytest.mark.parametrize(
    ("table", "change", "code"),
    [
        ("entries", {"url": "javascript:alert(1)"}, "url_scheme"),
        ("entries", {"url": "http://blocked.example/"}, "domain_not_allowed"),
        ("entries", {"own_title": "x" * 1001}, "text_too_long"),
        ("entry_tags", {"tag": "x" * 65}, "tag_too_long"),
        ("entry_tags", {"entry_id": 10**6}, "invalid_input"),
        ("short_urls", {"code": "api"}, "code_reserved"),
        ("short_urls", {"url": "http://127.0.0.2/not-its-entry"}, "invalid_input"),
        ("short_urls", {"fallback_url": "http://localhost/promo"}, "own_short_url"),
        ("short_urls", {"max_clicks": 0}, "invalid_input"),
        ("short_urls", {"domain": "unknown.example"}, "domain_unavailable"),
        ("images", {"data": base64.b64encode(b"<script>").decode()}, "image_invalid"),
        ("images", {"name": "../page.html"}, "image_invalid"),
        ("snapshots", {"status": "queued"}, "invalid_input"),
        ("snapshots", {"found": SCRIPT_AS_PLAYER}, "invalid_input"),
        ("cards", {"title": "x" * 201}, "text_too_long"),
        ("monitors", {"watch": 0, "rules": '[{"kind": "selector", "css": "]["}]'}, "selector"),
        ("clicks", {"city": "x" * 5000}, "invalid_input"),
        ("clicks", {"at": 1e11}, "invalid_input"),
        ("click_sums", {"tally": {"people": -5}}, "invalid_input"),
    ],
)
def test_a_row_that_the_api_would_refuse_is_left_out_and_named(tables, move, table, change, code):
    tables[table][0] |= change
    report = bring(move(blocked_domains="blocked.example"), pack(tables))
    [error] = report["errors"]
    assert code in error["code"]
    assert error["error"].startswith(f"In {table}: ")
    assert not db.rows("PRAGMA foreign_key_check")


def test_its_snapshots_stay_out_of_the_shared_cache_and_run_no_script(tables, move):
    for row in tables["snapshots"]:
        row["fetched_at"] = time.time()
    for row in tables["snapshot_content"]:
        row["rendered"] = '<script>1</script><a href="javascript:1" onclick="1">Words</a>'
    new = move()
    bring(new, pack(tables))
    imported = set(db.column("SELECT id FROM snapshots"))
    other = account_service.create("other", PASSWORD)
    assert other.shares_cache
    for row in tables["snapshots"]:
        assert snapshots.request(other, row["url"], Render(row["render"])) not in imported
    [html] = db.column("SELECT DISTINCT rendered FROM snapshot_content")
    assert html == '<a rel="nofollow noopener noreferrer">Words</a>'


def test_it_lifts_no_ban_and_takes_no_code(old, tables):
    for row in tables["short_urls"]:
        row["banned"] = 0
    before = old.get("/banned").status_code
    bring(old, pack(tables))
    assert old.get("/banned").status_code == before == 410
    old.delete("/api/v1/short-urls/banned")
    assert [error["code"] for error in bring(old, pack(tables))["errors"]] == ["code_taken"]
    assert old.get("/banned").status_code == 410

    clicks = old.get("/api/v1/short-urls/promo/stats").json
    report = old.post("/api/v1/import", data=pack(tables), headers=upgrade.bearer("admin")).json
    assert report["short_urls"] == 0
    assert old.get("/api/v1/short-urls/promo/stats").json == clicks


def test_a_guest_cannot_import_one(tables, move):
    guest = replace(move().user, role=Role.GUEST)
    with pytest.raises(Refusal, match="Guests cannot"):
        importer.run(guest, io.BytesIO(pack(tables)), Report(False), "http://x/", print)


def test_a_target_that_is_one_time_here_stays_so(tables, move):
    [promo] = [row for row in tables["short_urls"] if row["code"] == "promo"]
    new = move()
    new.post("/api/v1/short-urls", json={"url": promo["url"], "fetch": False})
    bring(new, pack(tables))
    assert (promo["fetch"], new.get("/api/v1/short-urls/promo").json["fetch"]) == (1, False)


def test_scanners_and_visitors_are_counted_as_before(tables, move):
    new = move()
    tables["clicks"][0] |= {"kind": "scanner", "is_unique": 0}
    tables["clicks"][1]["visitor"] = 1
    assert bring(new, pack(tables))["errors"] == []
    rollups.flush()
    tally = selections.figures(Selection([-new.user.id]), 0, time.time() // DAY * DAY + DAY)
    assert (tally.scanners, tally.visitors) == (1, 1)


def test_an_import_sends_no_alert(tables, move):
    bring(move(), pack(tables))
    assert db.column("SELECT DISTINCT due_at FROM deliveries") == [None]


def spoiled(value, junk):
    """Copies of a value, each with one part replaced, also inside a text that holds JSON."""
    yield junk
    if isinstance(value, str) and value.startswith(("{", "[")):
        yield from map(json.dumps, spoiled(json.loads(value), junk))
    elif isinstance(value, dict):
        for key, part in value.items():
            yield {other: each for other, each in value.items() if other != key}
            yield from (value | {key: each} for each in spoiled(part, junk))
    elif isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in spoiled(value[0], junk))


@pytest.mark.parametrize("seed", range(3))
def test_no_tampered_value_breaks_the_import_or_a_page(tables, move, seed):
    choose = random.Random(seed).choice
    junk = [None, 0, 1, 7, -1, 10**11, 1e300, "", "x", "javascript:1", "\ud800", "http://[", [], {}]
    for rows in tables.values():
        for row in (choose(rows) for _ in range(min(len(rows), 6))):
            name = choose([name for name in row for _ in range(1 + 9 * ("{" in str(row[name])))])
            row[name] = choose(list(spoiled(row[name], choose(junk))))
    new = move()
    bring(new, pack(tables))
    paths = ["/", "/app/short-urls", "/app/monitors", "/app/alerts", "/app/dashboard"]
    paths += [f"/api/v1/{name}" for name in ("stats", "clicks", "alerts", "monitors", "short-urls")]
    for table, patterns in {
        "entries": "/app/entries/{0} /app/entries/{0}/share /api/v1/entries/{0}/links "
        "/api/v1/entries/{0}/snapshots",
        "short_urls": "/app/short-urls/{0}",
        "monitors": "/app/monitors/{0}",
    }.items():
        paths += [
            p.format(n) for n in db.column(f"SELECT id FROM {table}") for p in patterns.split()
        ]
    for path in paths:
        page = new.get(path)
        assert page.status_code < 500, path
        assert 'href="javascript:' not in page.text, path
    export(new)
