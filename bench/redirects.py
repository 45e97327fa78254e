"""Redirects a second beside nginx's `return 302`: idle, under other work, and at scale.

Needs `wrk` and `nginx`. Arguments choose among the comparisons: nginx, busy, large, domains,
rules.
"""

import itertools
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import websocket

from bench.harness import (
    WRK_SECONDS,
    Round,
    compared,
    free_port,
    linkloupe,
    memory_mb,
    report,
    testweb,
    wrk,
)
from bench.upgrade import released
from tests.support.server import ROOT, Api, eventually, listening

ROUNDS = 5
CODES, CLICKS, FEW_CLICKS = 100_000, 1_000_000, 10_000
DOMAINS = 100
SOCKETS, OWNERS_SOCKETS = 1000, 10

NGINX = """daemon off; pid nginx.pid; error_log stderr; worker_processes 1; events {}
http { access_log off; server { listen 127.0.0.1:%d; return 302 https://example.com/articles/0; } }
"""
# Each round draws other codes, so that none finds the last one's in the cache.
RANDOM_CODES = """math.randomseed(os.time())
request = function() return wrk.format(nil, "/c" .. math.random(0, %d)) end
"""
# The requests are made beforehand, so that wrk works as hard in each comparison.
IN_TURN = """local requests, turn = {}, 0
init = function()
  for n = 0, %d do wrk.headers["Host"] = %s; requests[n + 1] = wrk.format(nil, %s) end
end
request = function() turn = turn %% #requests + 1; return requests[turn] end
"""
# A thousand people, each with an address of their own.
VISITORS = """local requests, turn = {}, 0
init = function()
  for n = 1, 1000 do
    wrk.headers["User-Agent"] = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/"
      .. (120 + n % 20) .. ".0"
    wrk.headers["Accept-Language"] = "en-GB,en;q=0.9"
    wrk.headers["X-Forwarded-For"] = "81.2." .. math.floor(n / 250) .. "." .. (n % 250 + 1)
    requests[n] = wrk.format(nil, "/c0")
  end
end
request = function() turn = turn % #requests + 1; return requests[turn] end
"""
# The worst case: those people fail nine rules, and the last one splits them.
TEN_RULES = [
    *({"os": [name]} for name in ("ios", "android", "windows")),
    {"device": ["phone", "tablet"]},
    {"country": ["JP", "KR"]},
    {"os": ["linux"], "country": ["BR"]},
    *({"language": tags} for tags in (["de", "fr"], ["pt-BR"], ["es"])),
    {"share": 50},
]


def one_round(api, *options):
    measured, ended = wrk(f"{api.origin}/c0", *options), time.monotonic()
    api.get("short-urls/c0/stats").raise_for_status()  # Reading waits for the filing.
    took = WRK_SECONDS + time.monotonic() - ended
    return measured._replace(sustained=measured.answered / took)


def middle(rounds):
    return Round(*map(median, zip(*rounds, strict=True)))


@contextmanager
def nginx(folder):
    port, program = free_port(), shutil.which("nginx") or "/usr/sbin/nginx"
    temporary = "".join(
        f"{name}_temp_path .; " for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text((NGINX % port).replace("http { ", f"http {{ {temporary}"))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: listening(port))
            yield f"http://127.0.0.1:{port}/c0"
        finally:
            process.terminate()


@contextmanager
def instance(*counts):
    with linkloupe() as (server, api):
        server.stop()
        fill = [sys.executable, "-m", "bench.seeds.short_urls", *map(str, counts)]
        subprocess.run(fill, env=server.env, cwd=ROOT, check=True)
        server.start()
        yield server, api


@contextmanager
def other_work(server, api, web):
    """Open sockets, and keep two previews and one check of 500 links running."""
    stop, numbers, done = threading.Event(), itertools.count(), {"previews": 0, "links": 0}

    def submit(path, check):
        session = Api(api.origin, api.key)
        while not stop.is_set():
            body = {"url": web + path.format(next(numbers)), "check": check}
            entry = session.post("entries?wait=25", json=body).json()
            assert entry["status"] == "ready", entry
            done["previews"] += 1
            done["links"] += entry["links"]["checked"]

    address, other = server.url("/app/live").replace("http", "ws"), server.add_user("other")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for number in range(SOCKETS):
            key = (api if number < OWNERS_SOCKETS else other).key
            opened = websocket.create_connection(address, header=[f"Authorization: Bearer {key}"])
            stack.callback(opened.shutdown)
        loops = [pool.submit(submit, "/article/{}?ms=100", 0) for _ in range(2)]
        loops.append(pool.submit(submit, "/bench?seed={}", "all"))
        try:
            yield done
        finally:
            stop.set()
        for loop in loops:
            loop.result()


def statistics_ms(api):
    year = {"from": date.today() - timedelta(days=365), "to": date.today(), "tz": "Asia/Shanghai"}
    answers = [api.get("short-urls/c0/stats", params=year) for _ in range(9)]
    assert answers[0].json()["clicks"] > FEW_CLICKS / 4
    return median(answer.elapsed.total_seconds() * 1000 for answer in answers)


def beside_nginx(api, folder):
    before = api.get("short-urls/c0").json()["clicks"]
    with nginx(folder) as url:
        theirs, ours = zip(*[(wrk(url), one_round(api)) for _ in range(ROUNDS)], strict=True)
    stored = api.get("short-urls/c0").json()["clicks"] - before
    yield compared("ours / nginx", middle(ours).rate, middle(theirs).rate, ">= 0.08")
    yield compared("  filing included", middle(ours).sustained, middle(theirs).rate, "")
    yield compared("stored / answered", stored, sum(r.answered for r in ours), ">= 1", "clicks")


def under_other_work(server, api):
    idle = middle([one_round(api) for _ in range(3)])
    with testweb() as web, other_work(server, api, web) as done:
        busy = middle([one_round(api) for _ in range(3)])
    yield compared("busy / idle", busy.rate, idle.rate, ">= 0.5")
    yield compared("  p99", busy.p99, idle.p99, "<= 3", "ms")
    yield "  work done", "{previews} previews, {links} links".format(**done), "", ""


def at_scale(api, folder, few_ms):
    (folder / "codes.lua").write_text(RANDOM_CODES % (CODES - 1))
    with instance(CODES, CLICKS) as (_, large):
        many_ms = statistics_ms(large)
        pairs = [(one_round(api), one_round(large, "-s", folder / "codes.lua")) for _ in range(3)]
    one, spread = map(middle, zip(*pairs, strict=True))
    yield compared("100,000 codes / one", spread.rate, one.rate, ">= 0.8")
    yield compared("  filing included", spread.sustained, one.sustained, "")
    yield compared("statistics: 1,000,000 / 10,000 clicks", many_ms, few_ms, "<= 3", "ms")


def over_domains(folder):
    """As many short URLs, on one domain in 0.1.0 and now, and each on a domain of its own."""
    one, many = folder / "one.lua", folder / "many.lua"
    one.write_text(IN_TURN % (DOMAINS - 1, '"default.test"', '"/c" .. n'))
    many.write_text(IN_TURN % (DOMAINS - 1, '"d" .. n .. ".test"', '"/c0"'))
    with (
        released(DOMAINS, FEW_CLICKS) as (old_server, old),
        instance(DOMAINS, FEW_CLICKS) as (plain_server, plain),
        instance(DOMAINS, FEW_CLICKS, DOMAINS) as (_, spread),
    ):
        memory = [memory_mb(each.process.pid) for each in (plain_server, old_server)]
        turns = [(old, one), (plain, one), (spread, many)]
        rounds = [[one_round(api, "-s", lua).rate for api, lua in turns] for _ in range(ROUNDS)]
        assert spread.get("short-urls/c0", params={"domain": "d7.test"}).json()["clicks"]
    before, now, over_many = map(median, zip(*rounds, strict=True))
    yield compared("100 domains / one", over_many, now, ">= 0.95")
    yield compared("100 domains / 0.1.0", over_many, before, ">= 0.95")
    yield compared("idle memory with no domain / 0.1.0", *memory, "", "MB")


def with_rules(folder):
    """The same browsers on a plain short URL in 0.1.0 and now, and on one with ten rules."""
    (script := folder / "visitors.lua").write_text(VISITORS)
    with (
        released(1, FEW_CLICKS) as (_, old),
        instance(1, FEW_CLICKS) as (_, plain),
        instance(1, FEW_CLICKS) as (_, routed),
    ):
        rules = [{"when": it, "url": f"https://example.com/{n}"} for n, it in enumerate(TEN_RULES)]
        routed.patch("short-urls/c0", json={"rules": rules}).raise_for_status()
        turns = (old, plain, routed)
        rounds = [[one_round(api, "-s", script).rate for api in turns] for _ in range(ROUNDS)]
        assert "https://example.com/9" in str(routed.get("short-urls/c0/stats").json()["target"])
    before, now, with_ten = map(median, zip(*rounds, strict=True))
    yield compared("plain / 0.1.0", now, before, ">= 1")
    yield compared("ten rules / plain", with_ten, now, ">= 0.85")


def main(chosen):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with tempfile.TemporaryDirectory() as folder, instance(1000, FEW_CLICKS) as (server, api):
        comparisons = {
            "nginx": beside_nginx(api, Path(folder)),
            "busy": under_other_work(server, api),
            "large": at_scale(api, Path(folder), statistics_ms(api)),
            "domains": over_domains(Path(folder)),
            "rules": with_rules(Path(folder)),
        }
        rows = [row for name in chosen or comparisons for row in comparisons[name]]
    report("Redirects (wrk -t1 -c32)", rows, ("measure", "medians", "ratio", "target"))


if __name__ == "__main__":
    main(sys.argv[1:])
