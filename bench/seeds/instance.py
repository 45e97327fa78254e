"""Fills the database in LINKLOUPE_DATA_DIR with a year's use. Takes the seed and the size.

The size is the admin's number of entries; 300 others share a quarter as many. Half of all entries
have a short URL, and there are CLICKS_AN_ENTRY clicks for each of the admin's. Rows are written
by the product's own queries, with the clock set to the time at which each would have been.
"""

import sys
import time
from contextlib import contextmanager
from unittest.mock import patch

import db
from accounts import service as accounts
from accounts.queries import members, users
from bench.seeds.generator import YEAR, Generator, Tail
from entries.queries import entries, search, snapshots
from models import (
    DAY,
    PERSON,
    Audit,
    Domain,
    FetchError,
    Findings,
    Health,
    Link,
    LinkKind,
    MemberRole,
    NewAlert,
    Preview,
    Quality,
    Render,
    Role,
    RoutingRule,
    ShortUrl,
)
from monitors.queries import alerts, history, monitors
from shorturls import utm
from shorturls.queries import clicks, domains, short_urls
from stats import rollups, tag_rollups
from tests.support.server import PASSWORD

CLICKS_AN_ENTRY = 10
PEOPLE, WORKSPACES = 280, 20
FAILURES = ("timeout", "dns", "http_status", "bot_wall", "tls", "parked")


@contextmanager
def clock():
    """Gives a list whose one item is what `time.time()` returns meanwhile."""
    now = [time.time()]
    with patch("time.time", lambda: now[0]):
        yield now


def add_owners(made, admin):
    people = [
        users.add(f"{name}{n}", None, None, Role.MEMBER, "default", shares_cache=True)
        for n, name in enumerate(made.words["en"].values[100 : 100 + PEOPLE])
    ]
    teams = [users.add_workspace(f"Team {n}", admin) for n in range(WORKSPACES)]
    for team in teams:
        members.add(team.id, admin.id, MemberRole.ADMIN)
        for person in made.dice.sample(people, made.dice.randint(1, 30)):
            members.add(team.id, person.id, MemberRole.EDITOR)
    return Tail(made.dice, [it.id for it in (*teams, *people)])


def findings(made, page):
    quality = Quality.FULL if made.dice.random() < 0.8 else Quality.PARTIAL
    preview = Preview(page.title, page.description or None, language=page.language, quality=quality)
    hosts = made.hosts.some(min(int(made.dice.paretovariate(1.3)) - 1, 200))
    links = [Link(f"https://{it}/{n}", it, LinkKind.ANCHOR, False) for n, it in enumerate(hosts)]
    audit = Audit("HTML5", page.title, {"h1": 1, "h2": 4}, False, 0, len(links))
    return Findings(page.url, 200, preview, audit, tuple(links), content_type="text/html")


def add_entry(made, owner, page, now):
    entry_id = entries.save(owner.id, page.url)
    snapshot_id = snapshots.request(owner, page.url, Render.AUTO, reuse=False)
    snapshots.claim(snapshot_id, now[0])
    now[0] += made.dice.lognormvariate(-0.3, 0.8)
    entries.attach_snapshot(entry_id, snapshot_id, "submit")
    if made.dice.random() < 0.07:
        snapshots.fail(snapshot_id, FetchError(made.dice.choice(FAILURES), "It gave no page."))
    else:
        snapshots.finish(snapshot_id, findings(made, page))
    entries.follow_snapshot(snapshot_id)
    entries.add_tags((entry_id, tag) for tag in page.tags)
    return entry_id


def short_url(made, owner, entry_id, page, now):
    dice = made.dice
    routed = dice.random() < 0.02
    return ShortUrl(
        code=f"{made.words['en'].one()}-{entry_id}" if dice.random() < 0.3 else f"x{entry_id:x}",
        domain=dice.choice(made.short_domains) if dice.random() < 0.15 else "",
        user_id=owner.id,
        entry_id=entry_id,
        url=page.url,
        created_at=now,
        tags=page.tags,
        expires_at=now + 2 * YEAR * dice.random() if dice.random() < 0.05 else None,
        rules=(RoutingRule(url=f"{page.url}#ios", os=("ios",)),) if routed else (),
    )


def add_entries(made, admin, others, size):
    owned = [(admin, page) for page in made.pages(size)]
    owned += [(users.get(it), made.page(size + n)) for n, it in enumerate(others.some(size // 4))]
    made.dice.shuffle(owned)
    start = time.time() - YEAR - 60
    with clock() as now:
        for number, (owner, page) in enumerate(owned):
            now[0] = start + YEAR * number / len(owned)
            entry_id = add_entry(made, owner, page, now)
            if number % 2:
                short_urls.add([short_url(made, owner, entry_id, page, now[0])])
            elif made.dice.random() < 0.04:
                entries.delete([entry_id], now[0])
            elif made.dice.random() < 0.02:
                add_monitor(made, owner, entry_id, now[0])


def add_monitor(made, owner, entry_id, since):
    monitor = monitors.by_id(monitors.add(owner.id, entry_id, since))
    for turn in range(made.dice.choice((1, 1, 3, 8, 21))):
        outcome, kind = ("down", "down") if turn % 2 else ("ok", "recovered")
        history.add_run(monitor.id, since + turn, outcome, "")
        if turn:
            alerts.add(monitor, NewAlert(kind, f"The page is {outcome}."), since + turn)
    monitors.update(monitor.id, state=outcome, last_run_at=since + turn)


def break_targets(made, targets):
    for it in made.dice.sample(targets, len(targets) // 40):
        monitors.update(monitors.watch_of(it.entry_id).id, state="down", note="It answers 404.")
        monitors.set_health(it.entry_id, Health.BROKEN, diverted=False)


def add_clicks(made, targets, count):
    """Most clicks come in a short URL's first days, and the rest at any later time."""
    now, dice = time.time(), made.dice
    own = {it.id: utm.values(it.url, "")[:3] for it in targets.values}
    drawn = []
    for target in targets.some(count):
        age = now - target.created_at
        early = dice.expovariate(1 / (2 * DAY)) % age
        drawn.append(
            (target.created_at + (early if dice.random() < 0.6 else age * dice.random()), target)
        )
    drawn.sort(key=lambda it: it[0])
    totals = {}

    def counted():
        for at, target in drawn:
            click = made.click(target, at, own[target.id])
            if click.kind == PERSON:
                totals[target.id] = totals.get(target.id, (0,))[0] + 1, at
            yield click

    with db.transaction():
        clicks.add(counted())
        clicks.add_totals(totals)
    # Nobody is waiting for this process, so it needs no short steps, pauses or second thread.
    # But inside one transaction, SQLite's journal of savepoints would make it quadratic.
    with (
        patch.multiple(rollups, CHUNK=50_000, SORT_BATCH=200_000),
        patch("runtime.chunks.pause", lambda: None),
        patch("runtime.priority.give_way", lambda seconds: None),
        patch("db.slow", lambda read, *arguments: read(*arguments)),
    ):
        rollups.flush()
        tag_rollups.catch_up(3600)


def main(seed, size):
    made = Generator(seed)
    admin = accounts.create("admin", PASSWORD, admin=True)
    db.run("PRAGMA cache_size = -1000000")
    with db.transaction():
        for host in made.short_domains:
            domains.save(Domain(host=host, created_at=0))
        add_entries(made, admin, add_owners(made, admin), size)
        with patch.object(search, "CHUNK", 5000):
            while search.index_chunk():
                pass
        targets = short_urls.select("ORDER BY id")
        break_targets(made, targets)
    made.dice.shuffle(targets)
    # The busiest is the admin's oldest on the default domain, so that it has a whole year.
    oldest = min(
        (it for it in targets if it.user_id == admin.id and not it.domain), key=lambda it: it.id
    )
    add_clicks(made, Tail(made.dice, [oldest, *targets], 1.05), size * CLICKS_AN_ENTRY)
    db.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
