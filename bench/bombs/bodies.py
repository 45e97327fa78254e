"""What a request holds. The routes and their fields are read from the app, so none is missed."""

import base64
import http.client
import io
import json
import re
import threading
from contextlib import closing, suppress
from urllib.parse import urlencode

import lxml.html
import requests
from PIL import Image

from app import create_app
from bench.bombs.pages import LARGEST, blank_png
from bench.bombs.trial import MOST_SECONDS, case, filled
from tests.support.populate import populate
from tests.support.routes import CODE, calls
from tests.support.server import PASSWORD

FULL = 990_000  # Just within the limit of a body.
JSON, FORM = "application/json", "application/x-www-form-urlencoded"
# These would end the case's own account, or what the other routes act on.
ENDS_SOMETHING = re.compile("delete|revoke|sign-out|disable|remove|purge|move|hand-over|backup")


def furnish(trial):
    populate(trial.api, trial.site)
    trial.api.post("short-urls", json={"url": trial.site.url("/article"), "code": CODE})
    trial.api.post("users", json={"name": "other", "email": "a@b.test", "password": PASSWORD})
    trial.api.post("workspaces", json={"name": "Team"})
    trial.api.post("domains", json={"host": "brand.test"})


def routes():
    changing = [it for it in calls(create_app()) if it.method in ("POST", "PUT", "PATCH")]
    return sorted(changing, key=lambda it: bool(ENDS_SOMETHING.search(it.path)))


def send(trial, method, path, body, kind=JSON):
    key = trial.api.key
    headers = {"Content-Type": kind, "Authorization": f"Bearer {key}", "X-Api-Key": key}
    url = trial.server.url(path + f"?signature={key}" * ("yourls" in path))
    options = {"headers": headers, "allow_redirects": False, "timeout": MOST_SECONDS}
    return requests.request(method, url, data=body, **options)


def send_endlessly(trial, method, path, headers, piece):
    """As curl and browsers do, stop sending once the answer is there."""

    def upload():
        with suppress(OSError):
            while True:
                socket.sendall(piece)

    with closing(http.client.HTTPConnection("127.0.0.1", trial.server.port, MOST_SECONDS)) as peer:
        key = trial.api.key
        peer.request(method, path, None, headers | {"Authorization": f"Bearer {key}"})
        socket = peer.sock
        threading.Thread(target=upload, daemon=True).start()
        status = peer.getresponse().status
        with suppress(OSError):
            socket.shutdown(2)
        return str(status)


@case()
def oversized_bodies(trial):
    furnish(trial)
    lengths = {
        "10 GB": {"Content-Length": str(10**10)},
        "endless": {"Transfer-Encoding": "chunked"},
    }
    chunk = b"10000\r\n%s\r\n" % (b" " * 2**16)
    for call in routes():
        path = call.path + f"?url={trial.site.url()}" * call.path.endswith("/preview")
        kind = {"Content-Type": FORM if re.match("/app/|/yourls", path) else JSON}
        for what, length in lengths.items():
            name = f"{call.method} {call.path}, {what}"
            trial.refuse(name, send_endlessly, trial, call.method, path, kind | length, chunk)
    for path in ("/api/v1/entries", "/api/v1/import"):
        arguments = "POST", path, lengths["endless"], b"1\r\n \r\n" * 10_000
        trial.refuse(f"{path}, in chunks of a byte", send_endlessly, trial, *arguments)
    # Python's clients send all before they read, so they wait while the rest is discarded.
    for path in ("entries", "import", f"preview?url={trial.site.url()}"):
        body = (b" " * 2**20 for _ in range(200))
        trial.refuse(f"200 MB to {path[:7]}, all sent first", trial.api.post, path, data=body)


def filling(schema, components, wrap=lambda inner: inner, name=""):
    """For each text, list and object in a schema, a body in which that one takes all the room."""
    for inner in (schema, *schema.get("anyOf", ()), *schema.get("allOf", ())):
        if "$ref" in inner:
            yield from filling(components[inner["$ref"].rpartition("/")[2]], components, wrap, name)
    kinds = schema.get("type", ())
    if "string" in kinds and "enum" not in schema:
        yield f"{name} long", wrap(filled(b"a ", FULL, b'"', b'"'))
    if "array" in kinds:
        for unit in (b"1", b'"a"', b"{}"):
            yield f"{name} of {unit.decode()}", wrap(filled(unit + b",", FULL, b"[", unit + b"]"))
        yield from filling(schema["items"], components, lambda it: wrap(b"[%s]" % it), f"{name}[]")
    if "object" in kinds:
        keys = ",".join(f'"{n}":1' for n in range(90_000))
        yield f"{name} with 90,000 keys", wrap(b"{%s}" % keys.encode())
    for key, inner in schema.get("properties", {}).items():
        if not inner.get("readOnly"):
            yield from filling(
                inner,
                components,
                lambda it, key=key: wrap(b'{"%s":%s}' % (key.encode(), it)),
                f"{name}.{key}".lstrip("."),
            )


@case()
def json_fields(trial):
    furnish(trial)
    spec = trial.api.get("openapi.json").json()
    for call in (it for it in routes() if it.is_api):
        path = next(
            methods[call.method.lower()]
            for pattern, methods in spec["paths"].items()
            if call.method.lower() in methods
            and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), call.path)
        )
        if body := path.get("requestBody", {}).get("content", {}).get(JSON):
            bombs = filling(body["schema"], spec["components"]["schemas"])
            for what, data in (("nested", b"[" * FULL), *bombs):
                name = f"{call.method} {call.path} {what}"
                trial.refuse(name, send, trial, call.method, call.path, data)
    for unit in (b"[],", b"{},"):
        clicks = filled(unit, LARGEST, b'{"clicks":[', b"1]}")
        path = f"/api/v1/short-urls/{CODE}/clicks"
        trial.refuse(f"10 MB of clicks, {unit.decode()}", send, trial, "POST", path, clicks)


@case()
def adapters(trial):
    keys = ",".join(f'"{n}":1' for n in range(90_000)).encode()
    for what, body in {
        "nested": b"[" * FULL,
        "90,000 keys": b"{%s}" % keys,
        "tags": filled(b"1,", FULL, b'{"tags":[', b"1]}"),
        "a long address": filled(b"a.", FULL, b'{"longUrl":"http://', b'"}'),
        "a long time": filled(b"1", FULL, b'{"validUntil":"2030-01-01T00:00:00.', b'"}'),
    }.items():
        trial.refuse(f"Shlink, {what}", send, trial, "POST", "/rest/v3/short-urls", body)
        trial.refuse(f"Shlink's edit, {what}", send, trial, "PATCH", "/rest/v3/short-urls/up", body)
    start = f"action=shorturl&url={trial.site.url()}&".encode()
    bodies = {it: filled(b"%20a", FULL, start + it.encode() + b"=") for it in ("title", "keyword")}
    bodies |= {"many fields": filled(b"a=1&", FULL, start)}
    bodies |= {"a long code": filled(b"a/", FULL, b"action=expand&shorturl=")}
    for what, body in bodies.items():
        trial.refuse(f"YOURLS, {what}", send, trial, "POST", "/yourls-api.php", body, FORM)


@case()
def forms(trial):
    """Each form's hidden fields, and then each of its own fields."""
    furnish(trial)
    names = [f"{n:x}" for n in range(25_000)]
    shown = json.dumps(dict.fromkeys(names, ()), separators=",:")
    hidden = {
        "nested _shown": {"_shown": "[" * (FULL // 3)},
        "25,000 names in _shown": {"_shown": shown} | dict.fromkeys(names, ("", "")),
        "a long _page": {"_page": "/?" + "q=a&" * (FULL // 8)},
        "a long _go": {"_go": "/?" + "q=a&" * (FULL // 8)},
        "a long _confirmed": {"_confirmed": "a " + "a&" * (FULL // 4)},
    }
    pages = [it.path for it in calls(create_app()) if it.method == "GET" and not it.is_api]
    found = {}
    for page in (it for it in pages if it.startswith("/app/") and it != "/app/live"):
        if "</form>" in (text := send(trial, "GET", page, None).text):
            for form in lxml.html.document_fromstring(text).xpath("//form[.//@name='_once']"):
                action = re.sub(r"\?.*", "", form.get("action") or page)
                found.setdefault(re.sub(r"\d+", "", action), (action, form))
    for action, form in (it for it in found.values() if not ENDS_SOMETHING.search(it[0])):
        sent = dict(form.form_values())
        own = {name for name in form.xpath(".//@name") if not name.startswith("_")}
        bombs = dict(hidden) if "_shown" in sent else {}
        for name in sorted(own):
            bombs[f"a long {name}"] = {name: "a\n" * (FULL // 5)}
            bombs[f"many of {name}"] = {name: ["1"] * (FULL * 9 // 10 // (len(name) + 3))}
        for what, fields in bombs.items():
            body = urlencode(sent | fields, doseq=True)
            trial.refuse(f"{action}, {what}", send, trial, "POST", action, body, FORM)


def many_scans(count):
    """A progressive JPEG whose last scan is repeated."""
    whole = io.BytesIO()
    Image.new("L", (4000, 4000)).save(whole, "JPEG", progressive=True)
    head, mark, scan = whole.getvalue()[:-2].rpartition(b"\xff\xda")
    return head + (mark + scan) * count + b"\xff\xd9"


@case()
def uploads(trial):
    def form(path, **files):
        headers = trial.api.headers
        return requests.post(trial.server.url(path), headers=headers, files=files, timeout=60)

    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99">'
    frame = b",\0\0\0\0\1\0\1\0\0\2\2D\1\0"
    for what, data in {
        "400 million pixels": blank_png(20_000),
        "20 MB": bytes(20_000_000),
        "nested SVG": filled(b"<g>", LARGEST, svg),
        "a GIF of many frames": filled(frame, LARGEST, b"GIF89a\1\0\1\0\x80\0\0" + bytes(6)),
        "a GIF of one comment": filled(b"\1a", LARGEST, b"GIF89a\1\0\1\0\0\0\0!\xfe"),
        "a GIF of a long comment": filled(b"\xff" * 256, LARGEST, b"GIF89a\1\0\1\0\0\0\0!\xfe"),
        "a JPEG of many scans": many_scans(100_000),
        "a PNG of many chunks": filled(b"\0\0\0\0aaaa\xad\x98\xe5\x45", LARGEST, blank_png(9)[:33]),
        "a JPEG of many markers": filled(b"\xff\xe5\0\2", LARGEST, b"\xff\xd8"),
        "a JPEG of padding": filled(b"\xff", LARGEST, b"\xff\xd8"),
    }.items():
        trial.refuse(f"a card, {what}", trial.api.put, "short-urls/up/card/image", data=data)
        trial.refuse(f"a card's form, {what}", form, "/app/short-urls/1/card", file=("a", data))
        trial.refuse(f"a logo, {what}", form, "/app/short-urls/1/qr/style", file=("a", data))
    address = f"data:image/png;base64,{base64.b64encode(blank_png(20_000)).decode()}"
    for logo in (address, "data:" + "a/b;c=d" * 100_000, "data:a/b" + ";c=d" * 200_000 + ",a"):
        trial.refuse(
            f"a logo at {logo[:16]}", trial.api.patch, "short-urls/up", json={"qr_logo": logo}
        )
    parts = {f"part{n}": ("a", b"") for n in range(20_000)}
    trial.refuse("20,000 parts", form, "/app/import", **parts)
