"""Markup and formulas, in every field that a stranger or a fetched page controls, stay text."""

import csv
import io
import json
import re
from dataclasses import replace
from html import escape
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlencode, urlsplit

import pytest
from click.testing import CliRunner
from lxml import etree
from markdown_it import MarkdownIt

import db
from accounts.queries import identities
from adapters.views import yourls
from commands.check import command, formats
from runtime import events
from tests.support.clicks import BROWSER
from tests.support.monitoring import Clock, mail_server
from tests.support.people import bearer, signed_in
from tests.support.routes import CODE, calls, endpoints
from tests.support.server import PASSWORD
from tests.support.site import Reply, html, redirect
from transfer.uploads import SMALL_FILE

# A formula, and then each way out of a place in markup, which makes something named `boom`.
MARKUP = "=boom()\"' boom=1 ></title></textarea></script><boom>"
PAYLOADS = {"markup": MARKUP, "header": "x\r\nBoom: 1 <!channel> @everyone"}
UTM = ("source", "medium", "campaign", "content", "term")
META = (
    "og:title og:description og:site_name og:type og:url og:locale og:image:alt og:image:width"
    " twitter:card twitter:title twitter:site description author robots article:published_time"
)
# Text columns that take no payload, as they hold our own words, a checked form or a secret.
# Any other that the walk leaves without one fails it, so a new text field has to be filled in.
NOT_FREE_TEXT = re.compile(
    r"""(_?sqlite_|instance|images|archive_steps|click_(moves|corrections)|removed_values).*
      | .*[._](kind|status|state|role|plan|host|domain|codes?|token|id|ids|secret|hash|prefix|zone
              |render|quality|health|verdict|channel|quota|origin|address|apprise_url|language)
      | clicks\.(browser|os|device|country|city|reason) | short_urls\.qr_.* | users\.overrides
      | alert_subjects\.(key|path|title) | report_links\.(first|last) | imports\.options
      | fetch_sums\.counts | monitor_runs\.outcome | link_verdicts\.(found|reason) | sites\.muted
      | site_problems\.(pages|reason)
      | (site_audits|link_verdicts|snapshots)\.(failure_)?error""",
    re.VERBOSE,
)
# Copies of text that is filled in elsewhere, which only a larger, older or busy instance has.
COPIES = """
    click_sums.dimensions tag_sums.{tag,dimensions} site_copies.copy site_shared_links.link
    snapshot_content.rendered monitors.note snapshot_drafts.found
"""
# Routes that show nothing in the walk: pictures, redirects, and what needs another setting.
NOT_REACHED = """
    cards.jpeg entry.image dashboard.health domains.allow_certificate shlink.mercure_info
    sign_in.{register,setup,reset} transfer.export sign_on.{begin,callback}
"""


def hostile_page(text, price):
    quoted = escape(text)
    tags = "".join(f'<meta property="{name}" content="{quoted}">' for name in META.split())
    tags += f'<meta property="og:image" content="/cover.png?{quoted}">'
    tags += f'<link rel="canonical" href="javascript:boom({quoted})">'
    links = f'<a href="/gone?{quoted}">{quoted}</a><a href="mailto:{quoted}">{quoted}</a>'
    links += f'<a href="javascript:boom()">x</a><a href="/moved">x</a><img src=x alt="{quoted}">'
    links += '<a href="/led">x</a><a href="/hook">x</a><a href="/again?boom">x</a>'
    return html(quoted, tags, f"<h1>{quoted}</h1><p id=price>{quoted}{price}</p>{links}")


@pytest.fixture
def mailbox(configure):
    with mail_server() as (port, received):
        configure(smtp_host="127.0.0.1", smtp_port=port, smtp_security="none")
        yield received


@pytest.fixture(params=PAYLOADS)
def text(request, web, app, site, owner, run_jobs, mailbox, configure):
    """Fill the instance, with one payload in every field."""
    text, url = PAYLOADS[request.param], site.article()
    one_line = " ".join(text.split())
    name = one_line.replace("@", "")

    def post(path, method="POST", /, **body):
        answer = web.open(f"/api/v1/{path}", method=method, json=body)
        assert answer.status_code < 300, answer.text
        return answer.json

    site["/article"], site["/hook"] = hostile_page(text, 1), Reply(text, 400, "text/plain")
    site["/moved"] = Reply(status=302, headers={"Location": f"javascript:boom({one_line})"})
    site["/again"], site["/other"] = redirect("/other"), html()
    site["/led"], site["/robots.txt"] = redirect(f"/gone?{quote(text)}"), "Sitemap: /hook?boom"
    site["/file"] = Reply("x", type=one_line, headers={"Content-Disposition": one_line})
    post(f"users/{owner.id}", "PATCH", email="owner@example.com")
    post("entries", url=url, tags=[text], render="never")
    post("entries/1", "PATCH", title=f"Own {text}", description=f"Own {text}")
    post("entries", url=site.url(f"/file?{text}"))
    target, card = f"{url}?{text}#{text}", {"title": text, "description": text}
    rules = [{"when": {"share": 99}, "url": target}]
    post("short-urls", url=url, code=CODE, watch=False, card=card, tags=[text], rules=rules)
    post("short-urls", url=target, fallback_url=f"{target}2", watch=False)
    post("reports", tag=one_line, title=text)
    post("domains", host="brand.test", root_url=target, not_found_url=target)
    credentials = {"name": name, "password": PASSWORD}
    post("users", email="o'boom@example.com", **credentials)
    post("workspaces", name=name)
    post("keys", name="owner", password=PASSWORD, label=text)
    post("entries/1/links", "PATCH", url=site.url(f"/gone?{text}"), ignored=True)
    post("alerts/settings", "PATCH", webhook_url=(hook := site.url(f"/hook?{text}")))
    post("entries", url=site.url("/moved"))
    moved = post("short-urls", url=f"{target}3", watch=False)
    post("entries/move", ids=[moved["entry_id"]], to=3)
    post("workspaces/3/members", user=name, role="editor")
    colleague = app.test_client().post("/api/v1/keys", json=credentials | {"workspace": 3})
    headers = bearer(colleague.json["key"])
    app.test_client().patch(
        f"/api/v1/short-urls/{moved['code']}", json={"url": hook}, headers=headers
    )
    options = {"exclude": [text], "headers": {"X": name}, "webhook_url": hook, "email": True}
    post("sites", url=f"{url}?{text}", render="never", **options)
    post("sites", url=url, render="never", path=text)
    configure(oidc_issuer=f"{site.origin}/boom", oidc_client_id="a", oidc_client_secret="b")
    identities.link(owner.id, f"{site.origin}/boom", text, text)
    file = io.BytesIO(f"url,{name}\n{target},{name}\n{name},\n".encode() + b"\n" * SMALL_FILE)
    web.post("/app/import", data={"file": (file, name.replace('"', "")), "dry_run": "true"})
    web.post("/api/v1/import", json=[{"url": site.url("/x"), "title": text, "tags": [text]}])
    run_jobs()
    run_jobs("audit_site", "import_file")

    query = urlencode(dict.fromkeys((f"utm_{it}" for it in UTM), text))
    click = {"user_agent": text, "referrer": text, "query": query}
    post(f"short-urls/{CODE}/clicks", clicks=[click, click | {"user_agent": None}])
    agent = f"{one_line} {BROWSER}"
    app.test_client().get(f"/{CODE}?{query}", headers={"User-Agent": agent, "Referer": one_line})

    clock = Clock(replace(owner, email="owner@example.com"))
    rule = {"kind": "selector", "css": f"#price, [a={json.dumps(name)}]", "test": "changed"}
    clock.monitor(url, rule, "preview_changed", webhook_url=hook, email=True)
    site["/article"] = hostile_page(f"{text} again", 2)
    post("sites/1/problems/1", "PATCH", ignored=True)
    post("sites/1/audits")
    run_jobs("audit_site")
    assert {"new_errors", "preview_changed", "selector"} <= set(clock.advance())
    return text


def assert_inert(answer, where):
    assert "Boom" not in answer.headers, where
    if answer.mimetype == "text/csv":
        cells = [cell for row in csv.reader(io.StringIO(answer.text)) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith("=")], where
    elif answer.mimetype == "application/xml":
        assert not etree.XML(answer.data).xpath("//boom | //*[@boom]"), where
    elif answer.mimetype in ("text/html", "image/svg+xml") and answer.text.strip():
        live = "//boom | //*[@boom] | //@*[starts-with(., 'javascript:boom')][name() != 'content']"
        assert not etree.HTML(answer.data).xpath(live), where


def addresses(app, web, text, key):
    """Each route that shows something, with each of its formats and actions, and a search."""
    spec = app.test_client().get("/api/v1/openapi.json").json["paths"].values()
    formats = {
        operation["operationId"]: parameter["schema"]["enum"]
        for operation in (path["get"] for path in spec if "get" in path)
        for parameter in operation.get("parameters", ())
        if parameter["name"] == "format"
    }
    invited = web.post("/api/v1/invitations", json={"email": "boom'o@example.com"})
    joining = web.post("/api/v1/workspaces/3/invitations", json={"role": "viewer"})
    links = [
        it["url"] for it in (invited.json, joining.json, *web.get("/api/v1/reports").json["items"])
    ]
    with_token = {
        re.sub(r"/[^/]+$", "/x", path): path for path in (urlsplit(it).path for it in links)
    }
    for call in calls(app):
        if call.method != "GET" or call.endpoint == "live" or re.match("/rest/v[12]", call.path):
            continue
        path, queries = with_token.get(call.path, call.path), [{}]
        if path.endswith(("/v1/preview", "/shorten")):
            queries = [{"url" if call.is_api else "longUrl": db.value("SELECT url FROM entries")}]
        elif call.is_api:
            operation = call.endpoint.removeprefix("api_").replace(".", "_")
            queries += [{"format": format} for format in formats.get(operation, ())]
        elif path == yourls.PATH:
            common = {"signature": key, "shorturl": CODE, "url": text, "limit": 5}
            queries = [common | {"action": action} for action in yourls.ACTIONS]
        elif not path.startswith("/rest/"):
            queries += [dict.fromkeys(("q", "tag", "url"), text), {"tag": " ".join(text.split())}]
        for each in {
            path,
            path.replace("/entries/1", "/entries/2"),
            path.replace("urls/1", "urls/3"),
        }:
            yield from ((call.endpoint, f"{each}?{urlencode(query)}") for query in queries)


def columns_without_payload():
    return {
        f"{table}.{column}"
        for table, column in db.rows(
            """SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND c.type = 'TEXT'"""
        )
        if not db.column(f"""SELECT 1 FROM {table} WHERE "{column}" LIKE '%boom%'""")
    }


def test_hostile_text_stays_text_wherever_it_is_shown(
    text, app, web, site, mailbox, run_jobs, monkeypatch
):
    # No job runs by itself, so a request that waits for one would time out.
    monkeypatch.setattr(events, "wait", lambda _, __, done, ___: run_jobs() or done())
    key = web.environ_base["HTTP_AUTHORIZATION"].split()[1]
    routes = {path: endpoint for endpoint, path in addresses(app, web, text, key)}
    browser, keyed = signed_in(app, "owner"), bearer(key) | {"X-Api-Key": key}
    answers = {}
    for path in sorted(routes, key=lambda it: "/3" in it):  # What is in the workspace comes last.
        headers, changes_space = keyed if re.match("/api|/rest", path) else {}, "/3" in path
        answers[path] = browser.get(path, headers=headers, follow_redirects=changes_space)
        answers[path].make_sequence()
    unreached = {*routes.values()} - {
        routes[at] for at, it in answers.items() if it.status_code < 300
    }
    unfilled = {it for it in columns_without_payload() if not NOT_FREE_TEXT.fullmatch(it)}
    assert unreached <= endpoints(NOT_REACHED)
    answers["card"] = app.test_client().get(f"/{CODE}", headers={"User-Agent": "Twitterbot"})
    for where, answer in answers.items():
        assert_inert(answer, where)
        is_file = "attachment" in answer.headers.get("Content-Disposition", "")
        is_file &= answer.mimetype.startswith("text/")
        is_file &= not re.search("q=|entries/2|urls/3", where)
        if is_file or where in ("card", "/?", "/app/stats?"):
            assert "boom" in answer.text.lower(), where
    assert unfilled <= endpoints(COPIES)

    hooks = [json.loads(request.body) for request in site.requests if request.method == "POST"]
    assert hooks and mailbox
    for hook in hooks:
        assert not any(live in hook["text"] for live in ("<boom", "<!channel", "@everyone"))
    for mail in mailbox:
        assert (mail.get_content_type(), mail["Boom"]) == ("text/plain", None)


def as_read(format, output):
    """A report as its reader takes it. A new format fails until it is here."""
    media_type = {
        "text": "text/plain",
        "github": "text/plain",
        "json": "application/json",
        "csv": "text/csv",
        "junit": "application/xml",
        "markdown": "text/html",
        "html": "text/html",
    }[format]
    if format == "markdown":
        output = MarkdownIt().enable("table").render(output)
    return SimpleNamespace(headers={}, mimetype=media_type, text=output, data=output.encode())


@pytest.mark.parametrize("format", formats.FORMATS)
def test_hostile_text_stays_text_in_each_report_of_the_command(format, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    text = f"{MARKUP}`|<boom>`[a](javascript:boom)\x1b[2J\n::boom::"
    quoted = escape(text)
    Path("site").mkdir()
    page = f'<h1>{quoted}</h1><a href="{quoted}">{quoted}</a><a href="#{quoted}">{quoted}</a>'
    Path("site", f"{text.replace('/', '')}.html").write_text(html(quoted, body=page))
    options = ["--internal-only", "--render", "never", "--format", format]
    result = CliRunner().invoke(command, ["site", *options], color=True)
    assert result.exit_code == 1 and "boom" in result.stdout
    assert_inert(as_read(format, result.stdout), format)
    if format in ("text", "github"):  # These go to a terminal, or to a runner that takes commands.
        assert not re.search(r"\x1b\[2J|^\s*::boom", result.stdout, re.MULTILINE)
