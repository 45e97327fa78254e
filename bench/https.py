"""Work on many HTTPS hosts: its speed beside 0.1.0 and lychee, and what it does to redirects.

Needs `wrk`, `nginx` and Linux, which answers on all of 127.0.0.0/8. Name parts to run only those:
`python -m bench.https 300 1000 3000 others`. A number is the hosts of a link check, and `others`
are previews, monitors and a site's audit on new hosts. BENCH_SCALE=0.1 makes every part smaller,
and BENCH_PEERS=0 leaves out 0.1.0 and lychee.
"""

import http.client
import itertools
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from ipaddress import IPv4Address
from pathlib import Path
from statistics import median

import certifi
import psutil
import trustme

from bench import links
from bench.harness import cpu_seconds, memory_mb, report, seconds, wrk
from bench.upgrade import RELEASE
from tests.support.clicks import BROWSER
from tests.support.server import COMMAND, ROOT, Server, eventually, free_port

SCALE = float(os.environ.get("BENCH_SCALE", 1))
PEERS = os.environ.get("BENCH_PEERS") != "0"
LINKS_BY_HOSTS = {"300": 9000, "1000": 9000, "3000": 3000}
OTHERS = int(1000 * SCALE)
HOSTS = [str(IPv4Address("127.1.0.1") + n) for n in range(int(3000 * SCALE))]
HOSTS_A_CERTIFICATE = 25
PARAGRAPH = "<p>The ferry leaves at nine, and <a href='/article/0'>returns</a> before dark.</p>"
ARTICLE = f"<!doctype html><title>Ferries</title><h1>Ferries</h1>{PARAGRAPH * 60}"
NGINX = """daemon off; pid nginx.pid; error_log stderr; worker_processes 1;
events { worker_connections 16000; }
http {
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .; log_format plain $connection; access_log connections.log plain;
  ssl_protocols TLSv1.2 TLSv1.3; default_type text/html; root .; log_not_found off;
  %s
}
"""
SERVER = """server { %s ssl_certificate %s; ssl_certificate_key %s;
  location /article/ { try_files /article.html =404; } }
"""


class Web:
    """nginx on every host. Half have RSA certificates, half ECDSA, each with an intermediate."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        folder.chmod(0o755)
        root, servers = trustme.CA(key_type=trustme.KeyType.RSA), []
        issuers = itertools.cycle([(root.create_child_ca(key_type=t), t) for t in trustme.KeyType])
        for first in range(0, len(HOSTS), HOSTS_A_CERTIFICATE):
            group, (issuer, key_type) = HOSTS[first : first + HOSTS_A_CERTIFICATE], next(issuers)
            certificate, file = issuer.issue_cert(*group, key_type=key_type), f"{first}.pem"
            certificate.private_key_and_cert_chain_pem.write_to_path(folder / file)
            listen = " ".join(f"listen {host}:{self.port} ssl;" for host in group)
            servers.append(SERVER % (listen, file, file))
        (folder / "nginx.conf").write_text(NGINX % "".join(servers))
        (folder / "article.html").write_text(ARTICLE)
        bundle = folder / "authorities.pem"
        bundle.write_bytes(Path(certifi.where()).read_bytes() + root.cert_pem.bytes())
        os.environ["SSL_CERT_FILE"] = links.ENVIRONMENT["SSL_CERT_FILE"] = str(bundle)

    @contextmanager
    def running(self):
        program = shutil.which("nginx") or "/usr/sbin/nginx"
        command = [program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command) as process:
            try:
                eventually((self.folder / "nginx.pid").exists)
                yield self
            finally:
                process.terminate()

    def articles(self, count, hosts):
        """Addresses spread evenly over so many hosts, in no order."""
        found = [f"https://{HOSTS[n % hosts]}:{self.port}/article/{n}" for n in range(count)]
        return random.Random(1).sample(found, count)

    def page(self, addresses):
        anchors = "".join(f'<a href="{url}">Article {n}</a>' for n, url in enumerate(addresses))
        (self.folder / "links.html").write_text(f"<!doctype html><title>Links</title>{anchors}")
        return f"https://{HOSTS[0]}:{self.port}/links.html"

    def connections(self):
        """How many were used since the last call."""
        log = self.folder / "connections.log"
        count = len(set(log.read_text().split()))
        log.write_text("")
        return count


def check(server, api, page, count):
    entry = api.post("entries?wait=25", json={"url": page, "check": "all"}).json()
    while entry["status"] != "ready" or entry["links"]["running"]:
        assert entry["status"] != "failed", entry
        entry = api.get(f"entries/{entry['id']}?wait=25").json()
    assert api.get(f"entries/{entry['id']}/links?verdict=ok&limit=1").json()["total"] == count


def audit(server, api, page, count):
    api.post("sites", json={"url": page, "render": "never"}).raise_for_status()
    while (found := api.get("sites/1?wait=25").json()["audit"])["running"]:
        pass
    assert found["status"] == "done", found
    assert not api.get("sites/1/problems?kind=broken_link").json()["total"]


def previews(server, api, addresses, count):
    api.post("entries/bulk", json={"action": "submit", "urls": addresses}).raise_for_status()
    wait_for_rows(server, "snapshots WHERE status = 'ready'", count)


def monitors(server, api, addresses, count):
    with closing(database(server)) as connection, connection:
        for url in addresses:
            host = url.split("/")[2].partition(":")[0]
            entry = connection.execute(
                "INSERT INTO entries (user_id, url, domain, submitted_at) VALUES (1, ?, ?, 0)",
                [url, host],
            )
            connection.execute(
                """INSERT INTO monitors (user_id, entry_id, host, rules, created_at, next_run_at)
                   VALUES (1, ?, ?, '[{"kind": "down"}]', 0, ?)""",
                [entry.lastrowid, host, time.time()],
            )
    wait_for_rows(server, "monitor_runs WHERE outcome = 'ok'", count)


def database(server):
    return sqlite3.connect(server.folder / "data" / "linkloupe.db", timeout=30)


def wait_for_rows(server, rows, count):
    with closing(database(server)) as connection:
        deadline = time.monotonic() + 600
        while connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] < count:
            assert server.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)


@contextmanager
def instance(command):
    """A new server, so that every host is new to it, with the short URL `c0`."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, command) as server:
        api = server.add_user()
        short = {"url": server.url("/app/sign-in"), "code": "c0", "fetch": False}
        api.post("short-urls", json=short).raise_for_status()
        yield server, api


def lone_redirects(server, work):
    """Milliseconds for each of 20 redirects a second, on new connections, until `work` is done."""
    while not work.done():
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as visitor:
            began = time.perf_counter()
            visitor.request("GET", "/c0", headers={"User-Agent": BROWSER, "Accept-Language": "en"})
            assert visitor.getresponse().status == 302
            yield (time.perf_counter() - began) * 1000
        time.sleep(0.05)


def in_the_app(web, command, work, given, count, settle=False):
    """The work runs twice: beside lone redirects, where it is timed, and beside wrk."""
    with ThreadPoolExecutor(1) as pool:
        with instance(command) as (server, api):
            pid = server.process.pid
            web.connections()
            cpu, memory = cpu_seconds(pid), memory_mb(pid)
            timed = pool.submit(seconds, lambda: work(server, api, given, count))
            waits = list(lone_redirects(server, timed))
            figures = costs(web, count, timed.result(), cpu_seconds(pid) - cpu)
            figures["a lone redirect: median, ms"] = f"{median(waits):.1f}"
            figures["a lone redirect: 95%, ms"] = f"{sorted(waits)[len(waits) * 19 // 20]:.1f}"
            figures["memory at the start; the end, MB"] = f"{memory:.0f}; {memory_mb(pid):.0f}"
            if settle:
                time.sleep(30)
                descriptors = psutil.Process(pid).children()[0].num_fds()
                figures["30 s later: MB; descriptors"] = f"{memory_mb(pid):.0f}; {descriptors}"
        with instance(command) as (server, api):
            idle, busy = median(wrk(server.url("/c0")).rate for _ in range(3)), []
            running = pool.submit(work, server, api, given, count)
            eventually(lambda: web.connections() > 1)
            while not running.done() and len(busy) < 3:
                busy.append(wrk(server.url("/c0")).rate)
            figures["redirects, over the idle rate"] = f"{median(busy) / idle:.2f}"
    return figures


def costs(web, count, took, cpu):
    return {
        "a second": f"{count / took:,.0f}",
        "CPU for each, ms": f"{cpu / count * 1000:.2f}",
        "connections": f"{web.connections():,}",
    }


def as_command(web, command, page, count):
    web.connections()
    output, *spent, _ = links.spawn(*command, "check", page, "--format", "json")
    assert sum(link["verdict"] == "ok" for link in output["links"]) == count
    return costs(web, count, *spent)


def lychee(web, page, count):
    web.connections()
    output, *spent, _ = links.spawn(*links.LYCHEE, *links.UNTHROTTLED, page)
    assert output["successful"] == count, output["error_map"]
    return costs(web, count, *spent)


def show(title, columns, targets):
    targets = {
        "a lone redirect: median, ms": "< 10",
        "redirects, over the idle rate": ">= 0.5",
    } | targets
    columns = columns | {"target": targets}
    measures = next(iter(columns.values()))
    rows = [(name, *(column.get(name, "") for column in columns.values())) for name in measures]
    report(title, rows, ("measure", *columns))


def link_check(web, released, part):
    count, hosts = int(LINKS_BY_HOSTS[part] * SCALE), int(int(part) * SCALE)
    page = web.page(web.articles(count, hosts))
    columns = {
        "app": in_the_app(web, COMMAND, check, page, count, settle=True),
        "command": as_command(web, COMMAND, page, count),
    }
    if PEERS:
        columns["0.1.0's app"] = in_the_app(web, released, check, page, count)
        columns["0.1.0's command"] = as_command(web, released, page, count)
        columns["lychee, unthrottled"] = lychee(web, page, count)
    targets = {"a second": "twice 0.1.0" * (part == "300"), "30 s later: MB; descriptors": "< 100"}
    show(f"A check of {count:,} links on {hosts:,} HTTPS hosts", columns, targets)


def others(web):
    addresses = web.articles(OTHERS, OTHERS)
    columns = {
        "previews": in_the_app(web, COMMAND, previews, addresses, OTHERS),
        "monitors": in_the_app(web, COMMAND, monitors, addresses, OTHERS),
        "an audit's links": in_the_app(web, COMMAND, audit, web.page(addresses), OTHERS),
    }
    show(f"{OTHERS:,} addresses, each on a new HTTPS host", columns, {})


def main(parts):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with (
        tempfile.TemporaryDirectory() as source,
        tempfile.TemporaryDirectory() as folder,
        Web(Path(folder)).running() as web,
    ):
        packed = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", source], input=packed, check=True)
        for part in parts:
            if part == "others":
                others(web)
            else:
                link_check(web, (sys.executable, source), part)


if __name__ == "__main__":
    main(sys.argv[1:] or [*LINKS_BY_HOSTS, "others"])
