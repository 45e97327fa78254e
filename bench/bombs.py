"""Hostile pages, images and requests against a server that must fit in 512 MB. Takes NAMEs.

Each case has a fresh server. The kernel refuses it memory past the cap, and keeps its high-water
mark. Linux only.
"""

import gzip
import io
import re
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import psutil
import requests
import websocket
from PIL import Image

from bench import harness
from tests.support.server import PASSWORD, Server
from tests.support.site import Reply, Site, html, picture

MOST_MB, MOST_SECONDS, LONGEST_STALL = 512, 60, 1
CROWD = 30  # What the default plan lets one user submit in a minute.
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def submit(api, site, *pages):
    """Submit the pages all at once, and say how they ended."""
    for number, page in enumerate(pages):
        site[f"/{number}"] = page
    return outcome(api, [site.url(f"/{number}") for number in range(len(pages))])


def outcome(api, urls):
    made = [api.post("entries", json={"url": url, "check": 0, "render": "never"}) for url in urls]
    ends, deadline = set(), time.monotonic() + MOST_SECONDS
    for entry in (answer.json() for answer in made):
        while entry["status"] not in ("ready", "failed"):
            if time.monotonic() > deadline:
                return "unfinished"
            entry = api.get(f"entries/{entry['id']}?wait=5").json()
        ends.add(entry["failure"]["code"] if entry["failure"] else "ready")
    return ", ".join(sorted(ends))


def showing(*images):
    return html(head="".join(f'<meta property="og:image" content="{path}">' for path in images))


@contextmanager
def never_ending(chunk, pause):
    """The address of a page that sends `chunk` again and again."""

    def answer():
        with suppress(OSError), listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
            while True:
                peer.sendall(chunk)
                time.sleep(pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


@case
def compression(api, site):
    gigabyte = gzip.compress(b" " * 10**7) * 100
    return submit(api, site, Reply(gigabyte, headers={"Content-Encoding": "gzip"}))


@case
def pixels(api, site):
    data = io.BytesIO()
    Image.new("1", (20_000, 20_000)).save(data, "PNG")
    site["/huge"] = Reply(data.getvalue(), type="image/png")
    return submit(api, site, showing("/huge"), site.routes["/huge"])


@case
def dripping(api, site):
    with never_ending(b"x", pause=0.5) as url:
        return outcome(api, [url])


@case
def endless(api, site):
    with never_ending(b"<p>words" * 1000, pause=0) as url:
        return outcome(api, [url])


@case
def nesting(api, site):
    return submit(api, site, *(f"<{tag}>x" * 100_000 for tag in ("div", "a", "h1", "svg", "form")))


@case
def attributes(api, site):
    tags = (" ".join(f'a{n}="{value}"' for n in range(300_000)) for value in "1><")
    spread = f"<p {' '.join(f'{name}=1' for name in ascii_lowercase)}></p>" * 90_000
    return submit(api, site, spread, *(html(body=f"<p {tag}>") for tag in tags))


def crowded(count):
    """A tag whose quoted `>`s make it look like many short ones."""
    return "<p " + " ".join(f"a{n:x}" + '=">"' * (n % 300 == 0) for n in range(count)) + ">"


@case
def crowded_tags(api, site):
    return submit(api, site, crowded(30_000), crowded(150_000), crowded(2500) * 70)


@case
def crowded_links(api, site):
    site["/small"] = crowded(2500) * 4
    site["/"] = html(body="".join(f"<a href=/small?{n}>x</a>" for n in range(200)))
    entry = api.post("entries?wait=25", json={"url": site.url(), "check": "all"}).json()
    return "unfinished" if entry["links"]["running"] else f"{entry['links']['checked']} checked"


@case
def long_base(api, site):
    anchors = "".join(f"<a href={n}>x</a>" for n in range(50_000))
    return submit(api, site, html(head=f'<base href="/{"b" * 4000}/">', body=anchors))


@case
def selector(api, site):
    site["/"] = html(body=("<div>" * 200 + "<p></p>" * 200 + "</div>" * 200) * 50)
    slow = ("div " * 12 + "b", "p ~ " * 12 + "b", "div:has(div:has(div:has(b)))", "*:contains(z) *")
    answers = [api.post("monitors/pick", json={"url": site.url(), "css": css}) for css in slow]
    return ", ".join(sorted({answer.json().get("code", "answered") for answer in answers}))


@case
def deaf_sockets(api, site):
    address = api.origin.replace("http", "ws") + "/app/live"
    options = {
        "header": [f"Authorization: Bearer {api.key}"],
        "sockopt": [(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)],
    }
    held = [websocket.create_connection(address, **options) for _ in range(50)]
    ended = submit(api, site, *[html("word " * 60)] * 200)
    for each in held:
        each.shutdown()
    return ended


@case
def oversized_bodies(api, site):
    def send(path):
        body = (b" " * 2**20 for _ in range(200))
        try:
            return str(api.post(path, data=body, headers=kind).status_code)
        except requests.ConnectionError:
            return "hung up"

    kind = {"Content-Type": "application/json"}
    paths = ("entries", "entries/bulk", "import", f"preview?url={site.url()}", "keys")
    return ", ".join(sorted(set(map(send, paths))))


@case
def json_imports(api, site):
    bodies = ("[" * 100_000, f'[{{"clicks": {"9" * 5000}}}]')
    return ", ".join(sorted({api.post("import", data=body).json()["code"] for body in bodies}))


@case
def many_large_pages(api, site):
    return submit(api, site, *[html(body="<p class=a>Some more words</p>" * 330_000)] * CROWD)


@case
def many_posted_pages(api, site):
    def post(_):
        kind = {"Content-Type": "text/html"}
        return str(api.post(f"preview?url={site.url()}", data=page, headers=kind).status_code)

    page = html(body="<p class=a>Some more words</p>" * 330_000).encode()
    with ThreadPoolExecutor(CROWD) as pool:
        return ", ".join(sorted(set(pool.map(post, range(CROWD)))))


@case
def many_large_images(api, site):
    site["/heavy"] = picture((1800, 1800), format="BMP")  # 9.7 MB
    return submit(api, site, *[showing(*(f"/heavy?{n}" for n in range(8)))] * CROWD)


def cap_memory(server):
    """All that the worker allocates counts, also what it never touches."""
    root = psutil.Process(server.process.pid)
    most = MOST_MB * 10**6 - root.memory_info().rss
    root.children()[0].rlimit(psutil.RLIMIT_DATA, (most, most))


def peak_mb(server):
    root = psutil.Process(server.process.pid)
    statuses = (Path(f"/proc/{it.pid}/status").read_text() for it in (root, *root.children()))
    return sum(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) / 1000


def longest_redirect(server, done):
    longest = 0
    while not done.wait(0.02):
        started = time.monotonic()
        with suppress(requests.Timeout):
            assert requests.get(server.url("/up"), allow_redirects=False, timeout=10).is_redirect
        longest = max(longest, time.monotonic() - started)
    return longest


def measure(name):
    settings = {"admin_password": PASSWORD, "allowed_domains": "127.0.0.1", "page_timeout": 10}
    with (
        TemporaryDirectory() as folder,
        Server(folder, **settings) as server,
        closing(Site()) as site,
        ThreadPoolExecutor(1) as pool,
    ):
        cap_memory(server)
        api = server.add_user("other")
        api.post("short-urls", json={"url": site.url("/up"), "code": "up", "fetch": False})
        done, started = threading.Event(), time.monotonic()
        stall = pool.submit(longest_redirect, server, done)
        try:
            ended = CASES[name](api, site)
        except requests.RequestException:
            ended = "unfinished"
        finally:
            done.set()
        ended += ", out of memory" * ("MemoryError" in server.log)
        seconds, peak, stall = time.monotonic() - started, peak_mb(server), stall.result()
    met = (
        peak < MOST_MB
        and stall < LONGEST_STALL
        and not re.search("unfinished|internal|memory|500", ended)
    )
    figures = f"{seconds:.1f} s", f"{peak:.0f} MB", f"{stall * 1000:.0f} ms"
    return name.replace("_", " "), ended, *figures, "yes" if met else "NO"


if __name__ == "__main__":
    harness.report(
        f"Bombs. Targets: under {MOST_MB} MB, and no redirect waits {LONGEST_STALL} s",
        [measure(name) for name in sys.argv[1:] or CASES],
        ("case", "ends as", "takes", "peak memory", "slowest redirect", "met"),
    )
