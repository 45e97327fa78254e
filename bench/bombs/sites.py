"""What a site's audit reads: sitemaps, robots.txt and its own exclusions."""

import gzip
import time

from bench.bombs.trial import MOST_SECONDS, case, filled, packed
from tests.support.site import Reply, anchors, html

URLSET, INDEX = b"<urlset>", b"<sitemapindex>"


def audit(trial, **options):
    body = {"url": trial.site.url(), "render": "never", "max_pages": 5, **options}
    answer = trial.api.post("sites?wait=25", json=body)
    if not answer.ok:
        return answer
    site, deadline = answer.json(), time.monotonic() + MOST_SECONDS
    while site["audit"]["running"] and time.monotonic() < deadline:
        site = trial.api.get(f"sites/{site['id']}?wait=5").json()
    trial.api.delete(f"sites/{site['id']}")
    ended = site["audit"]
    told = " ".join([ended["error"] or "", *ended["notices"]]).replace(trial.site.origin, "")
    return "unfinished" if ended["running"] else f"{ended['status']} {told.strip()[:90]}"


@case()
def sitemaps(trial):
    def with_sitemap(answer):
        trial.site["/sitemap.xml"] = answer if callable(answer) else Reply(answer, type="text/xml")
        return audit(trial)

    def endless_index(request):
        listed = (f"<sitemap><loc>{request.target}?{n}</loc></sitemap>" for n in range(500))
        return Reply(INDEX + "".join(listed).encode(), type="text/xml")

    trial.site["/"] = html()
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<!DOCTYPE a [<!ENTITY e0 "a">{entities}]><urlset><url><loc>&e12;</loc></url>'
    attributes = " ".join(f'a{n}=""' for n in range(900_000))
    pages = "".join(f"<url><loc>/{n}</loc></url>" for n in range(1_000_000))
    for what, answer in {
        "a gigabyte of spaces": packed(b" ", 1000, URLSET),
        "a gigabyte of empty tags": packed(b"<a/>", 1000, URLSET),
        "a gigabyte of nested tags": packed(b"<url>", 1000, URLSET),
        "a gigabyte of comments": packed(b"<!---->", 1000, URLSET + b"</urlset>"),
        "a gigabyte of addresses": packed(b"<url><loc>//a.test</loc></url>", 1000, URLSET),
        "a gigabyte of sitemaps": packed(b"<sitemap><loc>a</loc></sitemap>", 1000, INDEX),
        "a gigabyte of ampersands": packed(b"<url>%s</url>" % (b"&" * 500), 1000, URLSET),
        "a gigabyte of escapes": packed(b"<url>%s</url>" % (b"&amp;" * 500), 1000, URLSET),
        "entities that multiply": laughs,
        "900,000 attributes": gzip.compress(f"<urlset><url {attributes}>".encode(), 1),
        "a million pages": gzip.compress(URLSET + pages.encode(), 1),
        "indexes without end": endless_index,
    }.items():
        trial.refuse(what, with_sitemap, answer)


@case()
def robots(trial):
    def with_robots(body, **headers):
        trial.site["/robots.txt"] = Reply(body, type="text/plain", headers=headers)
        return audit(trial)

    everyone, gzipped = b"User-agent: *\n", {"Content-Encoding": "gzip"}
    trial.site["/"] = anchors(f"/{'a' * 4000}")
    trial.refuse("a gigabyte", with_robots, packed(b"#\n", 1000), **gzipped)
    trial.refuse("wildcards", with_robots, filled(b"*a", 10**6, everyone + b"Disallow: /"))
    trial.refuse("sitemaps", with_robots, "".join(f"Sitemap: /{n}\n" for n in range(90_000)))
    agents = "".join(f"User-agent: a{n}\n" for n in range(14_000))
    trial.refuse("agents that share rules", with_robots, agents + "Disallow: /a\n" * 40_000)
    rules = "".join(f"Disallow: /*z{n}\n" for n in range(25_000)).encode()
    trial.site["/"] = anchors(*(f"/{n}" for n in range(1000)))
    trial.endure("25,000 rules, 1,000 links", with_robots, everyone + rules + b"Disallow: /*1")


@case()
def exclusions(trial):
    trial.site["/"] = anchors(f"/{'a' * 4000}")
    for pattern in (
        "(a+)+b$",
        "(" * 250 + ")" * 250,
        "(a{999}){999}",
        "*a" * 249 + "*b",
        "[" * 500,
    ):
        trial.refuse(pattern[:20], audit, trial, exclude=[pattern])
    trial.refuse("60,000 of them", audit, trial, exclude=[f"a{{{n}}}" for n in range(60_000)])
    costly = [f"[ab]*a[ab]{{{900 + n}}}c" for n in range(99)]
    trial.site["/"] = anchors(*(f"/{'ab' * 50}/{n}" for n in range(300)))
    trial.endure("100, on 300 links", audit, trial, exclude=[*costly, "/abab"])


@case()
def endless_links(trial):
    def page(request):
        name = request.target.partition("?")[2]
        further = (f"/?{name}{n}" for n in range(10))
        return anchors(*further, *(f"/left-out/{name}/{n}" for n in range(40_000)))

    trial.site["/"] = page
    trial.endure("40,000 on each page", audit, trial, max_pages=1000, exclude=["left-out"])
