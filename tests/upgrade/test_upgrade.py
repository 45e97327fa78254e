"""What 0.1.0 stored opens whole. `record.py` says how the files in `0.1.0/` were made.

No network is allowed in these tests, so the address guard refuses every recorded address.
"""

import csv
import io
import json
import lzma
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
import time_machine

from app import create_app
from models import Card, Verdict
from monitors import checks, records, rules
from monitors.queries import monitors
from monitors.records import Rule, RuleKind
from probe.verdicts import Judgement
from tests.support.server import PASSWORD, Api, Server, eventually
from tests.upgrade.recording import DATABASE, FOLDER, SETTINGS, send

FACTS = json.loads((FOLDER / "facts.json").read_bytes())
ANSWERS = [json.loads(line) for line in (FOLDER / "answers.jsonl").read_bytes().splitlines()]
OFFLINE = {**SETTINGS, "allow_networks": ""}
LANGUAGE = {"Accept-Language": "en"}  # As a browser sends, and the recording did not.
RUNNING = ("queued", "fetching", "rendering", "downloading")
# What an export tells of a page's snapshot, which an import leaves to the next fetch.
FETCHED = {"status", "quality", "image", "site_name", "author", "published", "language"}


def bearer(who):
    return {"Authorization": f"Bearer {FACTS['keys'][who]}"}


def unpack(file):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(lzma.decompress(DATABASE.read_bytes()))
    return file


def differences(recorded, given, where):
    """Where a recorded value is missing or has changed. New fields are no difference."""
    if isinstance(recorded, dict) and isinstance(given, dict):
        for name, value in recorded.items():
            yield from differences(value, given.get(name, "(missing)"), f"{where} {name}")
    elif isinstance(recorded, list) and isinstance(given, list) and len(recorded) == len(given):
        for index, pair in enumerate(zip(recorded, given, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif recorded != given or isinstance(recorded, bool) != isinstance(given, bool):
        yield f"{where}: was {recorded!r}, is {given!r}"


def assert_answers_as_recorded(app):
    found = [
        difference
        for each in ANSWERS
        for difference in differences(
            each["answer"], send(app, each["path"], LANGUAGE | each["headers"]), each["path"]
        )
    ]
    assert not found, "\n".join(found)


def rows(kind, export):
    if kind == "json":
        return json.loads(export)["items"]
    return list(csv.DictReader(io.StringIO(export.decode(), newline="")))


def assert_exports(client, kind, expected):
    given = rows(kind, client.get(f"/api/v1/export?format={kind}").data)
    found = list(differences(expected, given, kind))
    assert not found, "\n".join(found)


@pytest.fixture
def open_folder(configure):
    """Gives the app of a data folder, at the moment of the recording and with no jobs running."""

    def open_(folder):
        configure(data_dir=folder, **OFFLINE)
        return create_app()

    with time_machine.travel(datetime.fromisoformat(FACTS["now"]), tick=False):
        yield open_


@pytest.fixture
def upgraded(open_folder, tmp_path):
    return open_folder(unpack(tmp_path / "old" / "linkloupe.db").parent)


def test_the_recorded_database_has_rows_in_every_table(tmp_path):
    with closing(sqlite3.connect(unpack(tmp_path / "old.db"))) as database:
        stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"
        tables = [name for (name,) in database.execute(stored)]
        empty = [t for t in tables if not database.execute(f"SELECT 1 FROM {t}").fetchone()]
        statuses = {status for (status,) in database.execute("SELECT status FROM entries")}
    assert not empty
    assert statuses == {"saved", "ready", "failed", *RUNNING}


def test_every_answer_is_as_recorded(upgraded, tmp_path):
    assert_answers_as_recorded(upgraded)
    with closing(sqlite3.connect(tmp_path / "old" / "linkloupe.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not database.execute("PRAGMA foreign_key_check").fetchall()


def test_recorded_clicks_are_found_by_their_campaign(upgraded):
    def get(path):
        return upgraded.test_client().get(f"/api/v1/{path}", headers=bearer("member")).json

    clicks = get("clicks?limit=1000")["items"]
    expected = [it for it in clicks if it["utm_campaign"] == "spring"]
    assert expected and get("clicks?limit=1000&utm_campaign=spring")["items"] == expected
    assert get("stats?utm_campaign=spring")["clicks"] == sum(
        it["kind"] == "person" for it in expected
    )


def test_the_backup_is_restored(open_folder, tmp_path):
    server = Server(tmp_path / "server", **OFFLINE)
    restored = server.run("restore", unpack(tmp_path / "backup.db"))
    assert restored.returncode == 0, restored.stderr
    assert_answers_as_recorded(open_folder(server.folder / "data"))


def test_passwords_still_sign_in(upgraded):
    def status(name, password=PASSWORD):
        form = {"name": name, "password": password}
        return upgraded.test_client().post("/api/v1/keys", json=form).status_code

    assert (status("admin"), status("Member@example.com")) == (201, 201)
    assert (status("member", "another password"), status("leaver")) == (401, 401)


@pytest.mark.parametrize(
    ("who", "path", "shown"),
    [("member", "/app/account", "member@example.com"), ("guest", "/", "Pasted by a guest")],
)
def test_cookies_still_sign_in(upgraded, who, path, shown):
    client = upgraded.test_client()
    assert shown not in client.get(path).text
    client.set_cookie("linkloupe", FACTS["cookies"][who])
    assert shown in client.get(path).text


def test_an_invitation_still_works(upgraded):
    client = upgraded.test_client()
    account = {"name": "invited", "email": "invited@example.com", "password": PASSWORD}
    assert client.post(FACTS["invitation"], data=account).status_code == 303
    [user] = client.get("/api/v1/users?q=invited", headers=bearer("admin")).json["items"]
    assert (user["role"], user["plan"]) == ("admin", "trial")


def test_retired_codes_and_posted_clicks_are_remembered(upgraded):
    def post(path, **body):
        return upgraded.test_client().post(f"/api/v1/{path}", json=body, headers=bearer("member"))

    again = post("short-urls", url="http://127.0.0.2/new", code="retired", fetch=False)
    assert again.status_code == 409
    clicks = [{"id": "edge-7"}, {"id": "new"}]
    assert post("short-urls/promo/clicks", clicks=clicks).json == {"added": 1, "ignored": 1}


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_exports_are_as_recorded(upgraded, kind):
    client = upgraded.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = bearer("member")["Authorization"]
    assert_exports(client, kind, rows(kind, (FOLDER / f"export.{kind}").read_bytes()))


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_an_old_export_imports_whole(web, configure, kind):
    configure(**OFFLINE)
    export = (FOLDER / f"export.{kind}").read_bytes()
    report = web.post("/api/v1/import", data=export).json
    assert (report["imported"], report["errors"]) == (len(rows(kind, export)), [])
    kept = [{name: row[name] for name in row.keys() - FETCHED} for row in rows(kind, export)]
    assert_exports(web, kind, kept)


def test_the_server_takes_up_unfinished_work(tmp_path):
    server = Server(tmp_path / "server", **OFFLINE)
    unpack(server.folder / "data" / "linkloupe.db")
    with server:
        api = Api(server.origin, FACTS["keys"]["member"])

        def items(path):
            return api.get(path).json()["items"]

        eventually(lambda: not any(entry["status"] in RUNNING for entry in items("entries")))
        batch = items("entries?domain=127.0.0.4")
        assert [entry["failure"]["code"] for entry in batch] == ["private_address"] * 10

        [page] = items("entries?q=half-checked")
        eventually(lambda: len(items(f"entries/{page['id']}/links?verdict=skipped")) == 3)
        assert len(items(f"entries/{page['id']}/links?verdict=ok")) == 2

        def attempts():
            return [alert["deliveries"][0]["attempts"] for alert in items("alerts")]

        eventually(lambda: min(attempts()[:2]) > 1)
        assert attempts()[2:] == [1, 1, 1]  # These had been delivered.
        assert "Traceback" not in server.log


def test_a_preview_remembered_by_a_monitor_raises_no_alert_while_it_is_the_same(upgraded):
    rule = Rule(RuleKind.PREVIEW_CHANGED)
    found = [monitor for monitor in monitors.select("") if rule.key in monitor.memory]
    assert found
    for monitor in found:
        known = monitor.memory[rule.key]
        result = checks.CheckResult(
            Judgement(Verdict.OK, "ok", "It works."),
            card=Card(known["title"], known["description"]),
            image=records.ImageState(**known["image"]),
        )
        assert rules.apply([rule], monitor.memory, result, 0) == ({rule.key: known}, [])


def test_days_before_the_upgrade_have_no_visitors(upgraded):
    stats = upgraded.test_client().get("/api/v1/stats", headers=bearer("member")).json
    assert stats["clicks"] > 0
    assert {stats["visitors"], *(day["visitors"] for day in stats["days"])} == {None}
