"""Every table and column is placed. docs/architecture.md says how to place a new one."""

import re
from itertools import chain

import pytest

import db
from tests.support.server import PASSWORD
from transfer.archive import tables
from transfer.archive.tables import BY_NAME, TABLES

# Columns that look like secrets and travel all the same.
TRAVELLING_SECRETS = {
    "short_urls.password_hash",  # Or the link would arrive open to all.
    "alert_settings.secret",  # Or every receiver of webhooks would need a new one.
}


def test_every_table_is_in_the_archive_or_on_a_list_of_what_is_left_out():
    stored = db.column(
        """SELECT name FROM pragma_table_list
           WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT LIKE '%sqlite_%'"""
    )
    placed = [*BY_NAME, *chain(*tables.LEFT_OUT.values()), *tables.REBUILT, *tables.OWNERLESS]
    assert sorted(placed) == sorted(stored)


@pytest.mark.parametrize("name", tables.OWNERLESS)
def test_a_table_listed_as_having_no_owner_refers_to_nothing(name):
    assert not db.rows(f"PRAGMA foreign_key_list({name})")
    assert "user_id" not in db.column(f"SELECT name FROM pragma_table_info('{name}')")


@pytest.mark.parametrize("table", TABLES, ids=list(BY_NAME))
def test_each_reference_leads_to_an_earlier_row_or_stays_behind(table):
    earlier = [each.name for each in TABLES[: TABLES.index(table) + 1]]
    assert set(table.references.values()) <= set(earlier)
    assert {name for name in table.columns if name.endswith("_id")} <= set(table.references)
    assert set(table.local) <= set(table.stored)


@pytest.mark.parametrize("table", TABLES, ids=list(BY_NAME))
def test_a_second_import_can_tell_each_row_or_its_parent(table):
    parents = [to for to in table.references.values() if not BY_NAME[to].on_demand]
    assert table.same or table.on_demand or parents or table.parent in table.references


def test_no_secret_travels_unless_that_was_decided():
    secret = re.compile("secret|password|token|header|cookie|hash|digest|verified")
    found = {f"{t.name}.{name}" for t in TABLES for name in t.columns if secret.search(name)}
    assert found == TRAVELLING_SECRETS


def test_the_page_lists_what_is_left_out_and_the_delete_panel_points_to_it(web, app):
    page = web.get("/app/import").text.replace("&#39;", "'")
    assert 'id="archive"' in page
    assert "/app/export?format=archive" in page
    assert [words for words in tables.LEFT_OUT if words not in page] == []
    browser = app.test_client()
    browser.post("/app/sign-in", data={"name": "owner", "password": PASSWORD})
    assert 'href="/app/import#archive"' in browser.get("/app/account").text
