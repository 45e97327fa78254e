"""What a refresh adds to the database, beside 0.1.0: used pages over 20 refreshes.

The arguments are the pages' numbers of links.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from bench.harness import linkloupe, report
from bench.upgrade import released_command
from db.schema import read_only
from tests.support.populate import done
from tests.support.server import Server, eventually
from tests.support.site import Site
from tests.support.storage import Page, used_bytes

REFRESHES = 20
CHECKED = 50
CASES = ("unchanged", "links checked", "a token differs", "one link differs", "a monitor's run")


def growth(server, api, site, links, case):
    """The bytes that each refresh or run adds."""
    page = Page(site, links=links, path=f"/{links}-{CASES.index(case)}")
    options = {"check": CHECKED if case == "links checked" else 0}
    entry = done(api.post("entries?wait=25", json={"url": page.url, "render": "never", **options}))
    assert entry["status"] == "ready", entry

    def refresh(n):
        if case == "a token differs":
            page.token = str(7**n)
        if case == "one link differs":
            page.links[links // 2] = f"/latest-{n}"
        shown = done(api.post(f"entries/{entry['id']}/refresh?wait=25", json=options))
        assert shown["status"] == "ready" and not shown["links"]["running"], shown

    def run(_):
        path = f"monitors/{monitor['id']}"
        last = eventually(lambda: done(api.get(path))["last_run_at"])
        done(api.post(f"{path}/run?wait=25"))
        eventually(lambda: done(api.get(path))["last_run_at"] != last)

    step = refresh
    if case == "a monitor's run":
        rules = [{"kind": "down"}, {"kind": "preview_changed"}]
        step, monitor = run, done(api.post("monitors", json={"url": page.url, "rules": rules}))
        run(0)
    with read_only(server.folder / "data" / "linkloupe.db") as connection:
        before = used_bytes(connection)
        for n in range(REFRESHES):
            step(n)
        return (used_bytes(connection) - before) / REFRESHES


def main(*sizes):
    rows = []
    with (
        closing(Site()) as site,
        linkloupe() as (server, api),
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "server"), released_command(folder)) as old,
    ):
        both = (server, api), (old, old.add_user())
        for links in sizes or (200, 50_000):
            for case in CASES:
                figures = [f"{growth(*it, site, links, case) / 1000:,.1f} KB" for it in both]
                rows.append((f"{links:,} links, {case}", *figures, "< 2 KB"))
    report("Stored by each refresh", rows, ("page", "now", "0.1.0", "target"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
