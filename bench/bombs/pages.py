"""What a submitted or monitored address answers: pages, pictures, style sheets, oEmbed and PDF."""

import io
import json
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from string import ascii_lowercase

import websocket
from PIL import Image

from bench.bombs.trial import MOST_SECONDS, case, filled, never_ending, packed
from tests.support.site import Reply, html, picture

CROWD = 30  # What the default plan lets one user submit in a minute.
LARGEST = 9_900_000  # Just within the limit of a page or a picture.
LARGE_PAGE = html(body="<p class=a>Some more words</p>" * 330_000)
GZIP = {"Content-Encoding": "gzip"}

_numbers = count()


def served(trial, page):
    trial.site[path := f"/{next(_numbers)}"] = Reply(page) if isinstance(page, bytes) else page
    return trial.site.url(path)


def submit(trial, *pages):
    """Submit the pages all at once, and say how they ended."""
    return outcome(trial.api, [served(trial, page) for page in pages])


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


def blank_png(side):
    data = io.BytesIO()
    Image.new("1", (side, side)).save(data, "PNG")
    return data.getvalue()


def crowded(count):
    """A tag whose quoted `>`s make it look like many short ones."""
    return "<p " + " ".join(f"a{n:x}" + '=">"' * (n % 300 == 0) for n in range(count)) + ">"


@case()
def compression(trial):
    trial.refuse("a gigabyte", submit, trial, Reply(packed(b" ", 1000), headers=GZIP))


@case()
def pixels(trial):
    huge = Reply(blank_png(20_000), type="image/png")
    trial.refuse("a page's picture", submit, trial, showing(served(trial, huge)))
    trial.refuse("the picture itself", submit, trial, huge)


@case(page_timeout=1)
def dripping(trial):
    with never_ending(b"x", pause=0.2) as url:
        trial.refuse("with a timeout of 1 s", outcome, trial.api, [url])


@case()
def endless(trial):
    with never_ending(b"<p>words" * 1000, pause=0) as url:
        trial.endure("its first 10 MB", outcome, trial.api, [url])


@case()
def nesting(trial):
    for tag in ("div", "a", "h1", "svg", "form"):
        trial.refuse(f"100,000 of <{tag}>", submit, trial, f"<{tag}>x" * 100_000)


@case()
def attributes(trial):
    spread = f"<p {' '.join(f'{name}=1' for name in ascii_lowercase)}></p>" * 90_000
    trial.refuse("spread over tags", submit, trial, spread)
    for value in "1><":
        tag = " ".join(f'a{n}="{value}"' for n in range(300_000))
        trial.refuse(f"in one tag, each {value}", submit, trial, html(body=f"<p {tag}>"))
    for number, times in ((30_000, 1), (150_000, 1), (2500, 70)):
        trial.refuse(f"{number:,} in {times} tags", submit, trial, crowded(number) * times)


@case()
def crowded_links(trial):
    def check():
        entry = trial.api.post("entries?wait=25", json={"url": url, "check": "all"}).json()
        return "unfinished" if entry["links"]["running"] else f"{entry['links']['checked']} checked"

    small = served(trial, crowded(2500) * 4)
    url = served(trial, html(body="".join(f"<a href={small}?{n}>x</a>" for n in range(200))))
    trial.endure("200 pages of crowded tags", check)


@case()
def long_base(trial):
    anchors = "".join(f"<a href={n}>x</a>" for n in range(50_000))
    page = html(head=f'<base href="/{"b" * 4000}/">', body=anchors)
    trial.endure("under 50,000 links", submit, trial, page)


@case()
def style_sheets(trial):
    def importing(times):
        def answer(request):
            lines = (f'@import "{request.target}{n},";' for n in range(times))
            return Reply("".join(lines), type="text/css")

        return answer

    def page(sheet, times=1):
        url = served(trial, Reply(sheet, type="text/css") if isinstance(sheet, bytes) else sheet)
        return html(head="".join(f'<link rel=stylesheet href="{url}?{n}">' for n in range(times)))

    gigabyte = Reply(packed(b" ", 1000), type="text/css", headers=GZIP)
    trial.refuse("a gigabyte", submit, trial, page(gigabyte))
    trial.refuse("an endless chain of imports", submit, trial, page(importing(1)))
    trial.refuse("each imports 100 more", submit, trial, page(importing(100)))
    for unit in (b"url(", b"/*", b'"\\', b"@import ", b'image-set("a",'):
        trial.refuse(f"3 MB of {unit.decode()}", submit, trial, page(filled(unit, 3_000_000)))
    files = "".join(f"url({n})" for n in range(180_000)).encode()
    trial.endure("30 sheets of 180,000 files", submit, trial, page(files, 30))


@case()
def oembed(trial):
    answers = {
        "a gigabyte": Reply(packed(b" ", 1000), headers=GZIP),
        "nested lists": "[" * 400_000,
        "nested markup": json.dumps({"type": "video", "html": "<video>" * 60_000}),
        "a long title": json.dumps({"type": "link", "title": "&amp;" * 90_000}),
    }
    for what, answer in answers.items():
        link = f'<link rel=alternate type=application/json+oembed href="{served(trial, answer)}">'
        trial.refuse(what, submit, trial, html(head=link))


def pdf_with_stream(dictionary, data):
    """A PDF whose index is a compressed stream."""
    stream = zlib.compress(data)
    head = b"%%PDF-1.5\n1 0 obj<</Type/XRef/Root 2 0 R/Filter/FlateDecode/Length %d" % len(stream)
    return head + dictionary + b">>stream\n" + stream + b"\nendstream endobj\nstartxref\n9\n%%EOF"


@case()
def pdf(trial):
    end = b"\nstartxref\n9\n%%EOF"
    files = {
        "no end": filled(b"\n", LARGEST, b"%PDF-1.4"),
        "no index, and many objects": filled(b"1 0 obj<<>>\n", LARGEST, b"%PDF-1.4\n", end),
        "a long array": filled(b"1 ", LARGEST, b"%PDF-1.4\nxref\n0 0\ntrailer<</A[", b"]>>" + end),
        "nested arrays": filled(b"[", LARGEST, b"%PDF-1.4\nxref\n0 0\ntrailer<</A", end),
        "a packed index": pdf_with_stream(b"/Size 20000000/W[1 1 1]", b"\1\1\0" * 20_000_000),
        "300 MB in a stream": pdf_with_stream(b"/Size 1/W[1 1 1]", bytes(300_000_000)),
    }
    for what, file in files.items():
        trial.refuse(what, submit, trial, Reply(file, type="application/pdf"))


@case()
def selectors(trial):
    def pick(page, **rule):
        return trial.api.post("monitors/pick", json={"url": served(trial, page), **rule})

    deep = html(body=("<div>" * 200 + "<p></p>" * 200 + "</div>" * 200) * 50)
    slow = ("div " * 12 + "b", "p ~ " * 12 + "b", "div:has(div:has(div:has(b)))", "*:contains(z) *")
    for css in (*slow, ":not(" * 49 + "b" + ")" * 49):
        trial.refuse(css[:30], pick, deep, css=css)
    trial.refuse("text in a deep page", pick, deep, text="absent")
    for unit in ("1,", "9" * 50 + " ", "<b>1</b>", "<sup>", "€ ", "ﷺ"):
        trial.refuse(f"a price of {unit[:9]}", pick, html(body=unit * 20_000), css="body")
    offers = {"@id": "a", "@type": "Product"} | dict.fromkeys(
        ("offers", "hasVariant", "priceSpecification"), [{"@id": "a"}] * 500
    )
    script = f"<script type=application/ld+json>{json.dumps(offers)}</script>"
    trial.refuse("offers that refer to themselves", pick, html(head=script), offer="price")
    for what, body, path in (
        ("nested JSON", b"[" * LARGEST, "$.a"),
        ("JSON of empty lists", filled(b"[],", LARGEST, b"[", b"[]]"), "$..a"),
        ("JSON of numbers", filled(b"1,", LARGEST, b"[", b"1]"), "$[?@ > 1]"),
        ("nested filters", b"[" * 90 + b"]" * 90, "$" + "[?@" * 40 + ".a" + "]" * 40),
        ("a pattern", b'["%s"]' % (b"a" * 5000), "$[?match(@, '(a|a)*b')]"),
    ):
        trial.refuse(what, pick, Reply(body, type="application/json"), path=path)


@case()
def deaf_sockets(trial):
    address = trial.api.origin.replace("http", "ws") + "/app/live"
    options = {
        "header": [f"Authorization: Bearer {trial.api.key}"],
        "sockopt": [(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)],
    }
    held = [websocket.create_connection(address, **options) for _ in range(50)]
    trial.endure("50, during 200 fetches", submit, trial, *[html("word " * 60)] * 200)
    for each in held:
        each.shutdown()


@case()
def many_large_pages(trial):
    trial.endure(f"{CROWD} of 10 MB", submit, trial, *[LARGE_PAGE] * CROWD)


@case()
def many_posted_pages(trial):
    def post(_):
        path, kind = f"preview?url={trial.site.url()}", {"Content-Type": "text/html"}
        return str(trial.api.post(path, data=page, headers=kind).status_code)

    page = LARGE_PAGE.encode()
    with ThreadPoolExecutor(CROWD) as pool:
        trial.endure(f"{CROWD} of 10 MB", lambda: ", ".join({*pool.map(post, range(CROWD))}))


@case()
def many_large_images(trial):
    heavy = served(trial, picture((1800, 1800), format="BMP"))  # 9.7 MB
    page = showing(*(f"{heavy}?{n}" for n in range(8)))
    trial.endure(f"{CROWD} pages with 8", submit, trial, *[page] * CROWD)
