"""Each parser of outside input, as a function of bytes, with a sample that it accepts."""

import io
import json
import tempfile
from base64 import b64encode
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import click
from marshmallow import ValidationError

import parsing
from adapters.schemas import NewShortUrl
from commands.check import command, config
from commands.check.baseline import Baseline
from commands.check.cache import Cache
from entries import paste
from extract import documents, links, preview, share
from models import FetchError, Refusal
from monitors import json_paths, offers, prices, selectors
from monitors.records import Offer
from monitors.schemas import RuleSchema
from probe import files as file_cards
from probe import images, refreshes, response_head, robots, script_hints
from probe.response import Content, Response
from probe.scope import Scope
from probe.visible_text import VisibleText
from shorturls import geoip, qr_codes, routing, utm
from shorturls.routing_schemas import Rules
from sites.schemas import NewSiteSchema
from tests.support import records
from tests.support.clicks import BROWSER
from tests.support.mmdb import mmdb
from tests.support.site import picture
from transfer.archive import file as archive_file
from transfer.schemas import ImportArgs

URL = "https://shop.test/a/b?c=d#e"
REFUSALS = (
    Refusal,
    FetchError,
    ValidationError,
    click.UsageError,
    images.UnusableImage,
    HTTPException,
)
SHOP = """<html lang=de><title>A | B</title><base href=/b/><style>.old{display:none}</style>
<meta property=og:video content="https://v.test/a.mp4"><meta property=og:video:width content=6>
<meta property=product:price:amount content=1.299><meta http-equiv=refresh content="1; url=/x">
<link rel=stylesheet href=a.css><script>location.href="/y";</script><h1 id=a>Shoes</h1>
<div itemscope itemtype=Product><p class=price style="background:url(a.png)"><del>1.299,00 €</del>
<b itemprop=price>9</b><sup>99</sup></p></div><a href="/c#d">More<img srcset="a.png 1x, b 2x"></a>
"""
PRODUCT = {
    "@type": "Product",
    "@id": "#p",
    "name": "Shoes",
    "author": {"name": "Ann"},
    "image": ["a.png"],
    "datePublished": "2024-01-02",
    "hasVariant": [{"offers": {"lowPrice": 3, "url": "?c=d", "availability": {"@id": "InStock"}}}],
    "offers": {"priceCurrency": "EUR", "priceSpecification": [{"price": "1,5"}]},
}
RULES = [{"when": {"os": ["ios"], "country": ["DE"], "language": ["de"], "share": 5}, "url": URL}]
SHORT_URL = {"code": "a", "clicks": 3, "expires_at": "2030-01-02T03:04:05Z", "rules": RULES}
SHORT_URL |= {"card": {"title": "A"}, "domain": "go.test", "qr_color": "#123", "tags": ["a"]}
SHORT_URL |= {"password_hash": f"scrypt:32768:8:1${'a' * 16}${'b' * 128}", "max_clicks": 2}


class Parser(NamedTuple):
    read: Callable[[bytes], object]
    sample: bytes
    is_json: bool


PARSERS: dict[str, Parser] = {}


def parser(sample, *, of=bytes):
    """Register a parser of bytes, of text (`of=str`) or of a JSON object's values (`of=dict`)."""
    is_json = isinstance(sample, dict | list)
    text = json.dumps(sample) if is_json else sample

    def register(function):
        def read(data):
            if of is not dict:
                return function(data.decode(errors="replace") if of is str else data)
            try:
                values = json.loads(data)
            except (ValueError, RecursionError):
                return None
            return isinstance(values, dict) and function(values)

        data = text.encode() if isinstance(text, str) else text
        PARSERS[function.__name__] = Parser(read, data, is_json)

    return register


def in_file(data, read):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return read(Path(file.name))


@parser(SHOP)
def page(data):
    document = parsing.parse(data, URL)
    links.links(document), preview.preview(document), share.facts(document, None, ())
    refreshes.page_redirect(VisibleText(document))
    return offers.read(document, Offer.PRICE), selectors.select(document, ".price", None)


@parser(PRODUCT)
def json_ld(data):
    document = parsing.parse(b"<script type=application/ld+json>%s</script>" % data, URL)
    return preview.preview(document), [offers.read(document, offer) for offer in Offer]


@parser(
    {"type": "video", "title": "A", "author_name": "B", "provider_name": "C", "width": 640}
    | {"thumbnail_url": URL, "url": URL, "html": f'<iframe src="{URL}" height=3></iframe>'},
    of=dict,
)
def oembed(answer):
    return preview.preview(parsing.parse(b"<title>A</title>", URL), answer)


@parser(
    '@import url("a.css"); @import "b.css"; /* c */ @supports (d: url(e)) { f { content: "g";'
    " h: url( i\\41 .png ); j: image-set('k.png' 1x type('l'), \"m.png\" 2x) } }",
    of=str,
)
def style_sheet(text):
    return links.in_stylesheet(text, URL, "shop.test")


@parser(
    "---\na: b\n---\n# One {#id}\n\n> - [a](b 'c') ![d][e] [ff][gg] <https://h.test> `i` *j*[^1]\n"
    '\n[e]: <k.png> "l"\n[^1]: https://m.test/(n).\n\n| o | p |\n|-|-|\n| <a href="q">r</a> |\n'
    "\n<h2 id=s>t &amp; <img srcset='u 1x'></h2>\n<!-- v -->\n```\nw\n```\n",
    of=str,
)
def markdown(text):
    return documents.markdown(text)


@parser("See https://a.test/(b)?c&amp;d, <http://e.test> or www.f.test/g;h.test\n", of=str)
def plain_text(text):
    return documents.plain(text), paste.addresses(text), paste.first_address(text)


@parser(
    '<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE a [<!ENTITY b "c">]><urlset xmlns="d">\n'
    "<url><loc>https://a.test/&b;</loc><e:loc f='g'><![CDATA[h]]></e:loc></url><!-- i --></urlset>"
)
def sitemap(data):
    return list(documents.sitemap(io.BytesIO(data)))


@parser(
    "User-agent: *\nDisallow: /a*b$\nAllow: /%7e?c=\nCrawl-delay: 1\nRequest-rate: 1/5s 0100-0200\n"
    "Visit-time: 0100-0200\nHost: a.test\nSitemap: https://a.test/s.xml # d\n"
)
def robots_txt(data):
    rules = robots.parse(data, ["Linkloupe"])
    return rules.can_fetch(URL, "Linkloupe"), list(rules.sitemaps)


@parser("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nLocation: /a\r\n b\r\nC : d\r\n\r\n")
def response_headers(data):
    return response_head.read(io.BytesIO(data).readline)


@parser('a.id = "b"; c.innerHTML = "<d>"; createElement("a"); e = {id: "f"}; import g', of=str)
def script(text):
    return script_hints.read(text), script_hints.is_harmless(text)


@parser("was $1,299.00 now 1 299,- € -5% 1億2000万 450 k€ 9⁹⁹ 12p 5e-05", of=str)
def price(text):
    return [prices.parse_value(text, language) for language in (None, "de", text)]


@parser("div > p.price:not(.a):has(b), [id^='a' i] ~ *:nth-child(2n+1):lang(d)::attr(x)", of=str)
def css_selector(text):
    return selectors.select(parsing.parse(SHOP.encode(), URL), *selectors.validate(text, None))


@parser("$..hasVariant[0:9:1][?@.lowPrice > 1.5e0 && length(@['url']) != 2 || !@.a].*", of=str)
def json_path(text):
    return json_paths.select(PRODUCT, json_paths.validate(text))


@parser(PRODUCT, of=dict)
def watched_json(values):
    return json_paths.select(values, "$..*"), json_paths.propose(values, "3")


@parser("^https?://(a|b){1,2}\\.test/*[a-z]+(?i:c)\\d$", of=str)
def exclusion(text):
    Scope(exclude=[text]).refusal(URL)
    accepted = NewSiteSchema().load({"url": URL, "exclude": [text]})["exclude"]
    return Scope(exclude=accepted, linear_time=True).refusal(URL)


@parser(
    {"url": URL, "path": "/a", "headers": {"A": "b"}, "muted": [], "every": 60, "render": "never"},
    of=dict,
)
def site_options(values):
    return NewSiteSchema().load(values)


@parser({"kind": "selector", "css": "b", "test": "below", "value": 3}, of=dict)
def monitor_rule(values):
    return RuleSchema().load(values)


@parser({"rules": RULES}, of=dict)
def routing_rules(values):
    return routing.choose(Rules().deserialize(values.get("rules")), "", {})


@parser(f"de-AT;q=0.8, *;q=0.1\n{BROWSER}", of=str)
def visitor_headers(text):
    languages, _, agent = text.partition("\n")
    return routing.choose((), "", {"HTTP_ACCEPT_LANGUAGE": languages, "HTTP_USER_AGENT": agent})


@parser("utm_source=a%20b&utm_medium=c+d;e=%ff", of=str)
def campaign_query(text):
    return utm.values(URL, text), utm.without_replaced("utm_source=x&y", text)


@parser(
    {"longUrl": URL, "tags": ["a"], "maxVisits": 3, "validSince": "2030-01-02T03:04:05+01:00"}
    | {"customSlug": "a", "crawlable": True, "forwardQuery": True, "title": "A"},
    of=dict,
)
def shlink_body(values):
    return NewShortUrl().load(values)


@parser({"Website": "url", "Code": None}, of=str)
def import_columns(text):
    return ImportArgs().load({"columns": text})


@parser(
    "url;title;tags;created;clicks;code;expires;folder\r\n"
    f'"{URL}";"A ""b""";c,d|e;21/02/2024 3:04 PM;1,200;f;1900000000;g/h\r\n'
)
def csv_import(data):
    return records.read(data)


@parser(f"# A\n- [B]({URL}) c\n{URL} | D\n{URL}\tE\t2024-01-02\n")
def list_import(data):
    return records.read(data)


@parser(
    "<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><p><DT><H3>A</H3><DL>\n"
    f'<DT><A HREF="{URL}" ADD_DATE="1700000000" TAGS="b,c">D &amp; e</A><DD>F<br>g</DL></DL>'
)
def bookmarks_import(data):
    return records.read(data)


@parser(
    {"total": 1, "children": [{"name": "A", "items": [{"url": URL, "meta": {"maxVisits": 2}}]}]}
    | {"items": [{"url": URL, "tags": [{"name": "a"}], "created": 1, "short_urls": [SHORT_URL]}]}
)
def json_import(data):
    return records.read(data)


@parser('{"linkloupe_archive":1}\n{"table":"a","columns":["b","c"]}\n[1,"d"]\n{"end":true}\n')
def archive_lines(data):
    return list(archive_file.read(io.BytesIO(data)))


@parser(
    {"url": URL, "links": [{"url": URL, "verdict": "broken", "code": "dns", "pages": [URL]}]},
)
def baseline(data):
    return in_file(data, Baseline.read).moved_to("https://preview.test/")


@parser(
    {
        "linkloupe_cache": {
            URL: {"checked_at": 1, "http_status": 200, "final_url": URL}
            | {"redirects": 1, "permanent": False}
        }
    }
)
def check_cache(data):
    return in_file(data, Cache)


@parser('[tool.linkloupe]\nexclude = ["a", "b"]\nmax-pages = 5 # c\nstrict = true\n')
def check_config(data):
    return in_file(data, lambda path: config.load(click.Context(command), None, path))


@parser(mmdb({"country": {"iso_code": "DE"}, "city": {"names": {"en": "Bonn"}}}))
def location_database(data):
    reader = in_file(data, lambda path: geoip._open(path, "The file"))
    return reader and geoip._look_up(reader, "1.2.3.4")


@parser(picture((40, 40)).body)
def qr_logo(data):
    return qr_codes.draw(URL, "png", 1, None, None, qr_codes.accept_logo(data))


@parser(f"data:image/png;charset=a;base64,{b64encode(picture((9, 9)).body).decode()}", of=str)
def data_address(text):
    return qr_codes.accept_logo(text)


@parser(
    "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Count 1/Kids[]>>endobj\n"
    "3 0 obj<</Title(A)/Author<FEFF0042>/CreationDate(D:20240102)>>endobj\n"
    "xref\n0 1\n0000000000 65535 f \n"
    "trailer<</Root 1 0 R/Info 3 0 R/Size 4>>\nstartxref\n154\n%%EOF"
)
def pdf(data):
    return file_cards.describe(Response(URL, 200, "", {}, Content(data)))
