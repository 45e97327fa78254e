"""How long a large database of 0.1.0 takes to open, and whether its figures stay as they were.

The arguments are the numbers of short URLs and of clicks.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bench.harness import report
from tests.support.server import COMMAND, ROOT, Server
from tests.upgrade.test_upgrade import differences

RELEASE = "85d6ac4"
SEED = "bench.seeds.short_urls"
READINGS = ("stats?limit=20", "short-urls/c0/stats", "short-urls?limit=1000", "clicks")


def released_command(folder):
    """Unpack 0.1.0 into a folder, and give the command that runs it."""
    source = Path(folder, "source")
    source.mkdir()
    packed = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", source], input=packed, check=True)
    return sys.executable, str(source)


@contextmanager
def released(codes, clicks):
    """Run 0.1.0 with short URLs and clicks, and give it with its admin's API session."""
    with tempfile.TemporaryDirectory() as folder:
        _, source = command = released_command(folder)
        with Server(Path(folder, "server"), command) as server:
            api = server.add_user()
            server.stop()
            fill = [sys.executable, "-m", SEED, str(codes), str(clicks)]
            subprocess.run(fill, env=server.env, cwd=source, check=True)
            yield server.start(), api


def main(codes=100_000, clicks=1_000_000):
    with released(codes, clicks) as (server, api):
        before = {path: api.get(path).json() for path in READINGS}
        server.stop()
        server.command, began = COMMAND, time.perf_counter()
        server.start()
        api.get("short-urls/c0/stats").raise_for_status()
        took = time.perf_counter() - began
        after = {path: api.get(path).json() for path in READINGS}
    changed = list(differences(before, after, ""))
    rows = [
        ("from the start to the first statistics", f"{took:.1f} s", "< 30"),
        ("figures that changed", "\n".join([str(len(changed)), *changed[:5]]), "0"),
    ]
    report(f"Upgrade from 0.1.0 with {codes:,} short URLs and {clicks:,} clicks", rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
