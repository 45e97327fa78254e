"""Each feature, with the ways to use it. Names in braces are attributes of an `Instance`."""

import shutil

from bench.features import floors
from bench.features.floors import ARTICLE, IMPORTED_ROWS, LINKS
from bench.features.instance import Instance
from bench.features.ways import api, command, form, page, shlink, sign_on, visit, yourls
from tests.support.server import PASSWORD, Server
from tests.support.site import picture

CRAWLER = {"User-Agent": "Twitterbot/1.0"}
ENTRY, SHORT_URL, SITE = "/app/entries/{entry}", "/app/short-urls/{short_url}", "/app/sites/{site}"
WORKSPACE = "/app/workspaces/{workspace}"
TAGGED = (
    "SELECT * FROM entries JOIN entry_tags ON entry_id = id WHERE user_id = 1 AND tag = '{tag}'"
)
IN_WORKSPACE = """SELECT * FROM entries e JOIN snapshots s ON s.id = latest_id
    LEFT JOIN short_urls u ON entry_id = e.id LEFT JOIN clicks c ON c.id IN (
        SELECT click_id FROM click_index WHERE scope = u.id) WHERE e.user_id = {workspace}"""
RULE = {"when": {"country": ["DE"]}, "url": "{origin}/article/2"}


def hundred(it):
    return it.hundred


def new_rows(it):
    return it.new_rows(IMPORTED_ROWS)


def logo(it):
    return picture((200, 200), (it["n"] % 256, 0, 0)).body


def in_workspace(it):
    return it.api_in(it.workspace)


def stopped_server(it):
    shutil.rmtree(it.server.folder / "restored", ignore_errors=True)
    return Server(it.server.folder / "restored")


def history(query):
    return [page(f"/?{query}"), api(f"GET entries?limit=20&{query}")]


def short_urls(query):
    return [page(f"/app/short-urls?{query}"), api(f"GET short-urls?limit=20&{query}")]


def statistics(query):
    return [page(f"/app/stats?{{year}}&{query}"), api(f"GET stats?{{year}}&limit=20&{query}")]


def bulk(action, **more):
    return [
        form("/", "/bulk", action=action, ids=hundred, **more),
        api(
            "POST entries/bulk",
            {"action": action, "ids": hundred} | {k: [v] for k, v in more.items()},
        ),
    ]


def after_bulk(action, ways):
    return [it.after("POST entries/bulk", {"action": action, "ids": hundred}) for it in ways]


PREVIEWS = {
    "Help": [command("--help")],
    "Preview a new page": [
        api(f"GET preview?url={ARTICLE}").against(floors.bare_fetches),
        command(f"inspect {ARTICLE}").against(floors.trafilatura),
    ],
    "Its text alone": [api(f"GET preview?images=false&url={ARTICLE}").against(floors.bare_fetch)],
    "A cached preview": [api("GET preview?url={origin}/article/1").after("GET entries/{entry}")],
    "Submit": [
        form("/", "/app/entries", url=ARTICLE),
        api("POST entries", {"url": ARTICLE, "check": 0}),
    ],
    "Read an entry": [page(ENTRY), api("GET entries/{entry}")],
    "Share check": [page(f"{ENTRY}/share"), api("GET entries/{entry}/share-check")],
    "Timeline": [page(f"{ENTRY}/timeline"), api("GET entries/{entry}/snapshots")],
    "Tag an entry": [
        form(ENTRY, "/edit", tags="t{n}"),
        api("PATCH entries/{entry}", {"tags": ["t{n}"]}),
    ],
}
LINK_CHECKS = {
    "Check 450 links": [
        api("POST entries?wait=25", {"url": LINKS, "check": "all"}).against(floors.lychee(LINKS)),
        command(f"check {LINKS}").against(floors.lychee(LINKS)),
    ],
    "Broken links": [
        page("/app/entries/{linked}?verdict=broken"),
        api("GET entries/{linked}/links?verdict=broken"),
    ],
    "Check a folder of 100 pages": [
        command("check {folder} --internal-only --render never").against(
            floors.lychee("--offline", "--include-fragments", "{folder}")
        )
    ],
    "Audit or check a site of 100 pages": [
        api(
            "POST sites?wait=25",
            {"url": "{small_site}", "internal_only": True, "render": "never"},
            session=Instance.new_workspace,
        ).against(floors.bare_crawl),
        command("check {small_site} --depth all --internal-only --render never").against(
            floors.bare_crawl
        ),
    ],
    "A site's report": [page(SITE), api("GET sites/{site}/problems?limit=20")],
    "A site's problem": [
        page(f"{SITE}/problems/{{problem}}"),
        api("GET sites/{site}/problems/{problem}"),
    ],
    "A site's pages": [page(f"{SITE}/pages"), api("GET sites/{site}/pages?limit=20")],
    "A site's cards": [page(f"{SITE}/cards")],
    "List sites": [page("/app/sites"), api("GET sites")],
}
HISTORY = {
    "History": history(""),
    "History, page 40": [page("/?page=40"), api("GET entries?limit=20&offset=780")],
    "Search, rare word": history("q={rare}"),
    "Search, common word": history("q={common}"),
    "Search, two words": history("q={common}+{second}"),
    "Search, in every address": history("q=https"),
    "Search, two Japanese letters": history("q={foreign}"),
    "Filter by status": history("status=failed"),
    "Filter by quality": history("quality=full"),
    "Filter by domain": history("domain={host}"),
    "Filter by tag": history("tag={tag}"),
    "Tag 100 entries": bulk("tag", tags="t{n}"),
    "Delete 100 entries": after_bulk("restore", bulk("delete")),
    "Restore 100 entries": after_bulk(
        "delete",
        [
            form("/?deleted=true", "/bulk", action="restore", ids=hundred),
            api("POST entries/bulk", {"action": "restore", "ids": hundred}),
        ],
    ),
}
TRANSFER = {
    f"Import {IMPORTED_ROWS} short URLs": [
        form("/app/import", "/import", files={"file": new_rows}).against(floors.bare_inserts),
        api("POST import", data=new_rows).against(floors.bare_inserts),
    ],
    "Export a search": [
        page("/app/export?format=csv&q={rare}"),
        api("GET export?format=json&q={rare}"),
    ],
    "Export a tag": [
        page("/app/export?format=csv&tag={tag}").against(floors.bare_dump(TAGGED)),
        api("GET export?format=json&tag={tag}").against(floors.bare_dump(TAGGED)),
    ],
    "Export a workspace's archive": [
        api("GET export?format=archive", session=in_workspace).against(
            floors.bare_dump(IN_WORKSPACE)
        )
    ],
    "Import an archive of 200": [
        api("POST import", data=lambda it: it.archive, session=Instance.new_workspace).against(
            floors.bare_inserts
        )
    ],
}
SHORT_URLS = {
    "Shorten": [
        form("/app/short-urls", "/short-urls", url=ARTICLE),
        api("POST short-urls", {"url": ARTICLE}),
    ],
    "List short URLs": short_urls(""),
    "Short URLs, rare word": short_urls("q={rare}"),
    "Short URLs, common word": short_urls("q={common}"),
    "Short URLs, in every address": short_urls("q=https"),
    "Short URLs by tag": short_urls("tag={tag}"),
    "Short URLs by domain": short_urls("domain={short_domain}"),
    "Short URLs by campaign": short_urls("utm_campaign={campaign}"),
    "A short URL": [page("/app/short-urls/{busy}"), api("GET short-urls/{busy_code}")],
    "Save its options": [
        form(SHORT_URL, SHORT_URL, fallback_url="{origin}/{n}"),
        api("PATCH short-urls/{code}", {"fallback_url": "{origin}/{n}"}),
    ],
    "Save routing rules": [
        form(SHORT_URL, "/phones", ios="{origin}/article/2"),
        api("PATCH short-urls/{code}", {"rules": [RULE]}),
    ],
    "Try a visitor": [api("GET short-urls/{routed}/route?os=ios")],
    "Save a card": [
        form(SHORT_URL, "/card", title="Title {n}"),
        api("PATCH short-urls/{code}", {"card": {"title": "Title {n}"}}),
    ],
    "A card's image": [page("{card}")],
    "QR code": [page(f"{SHORT_URL}/qr.svg"), api("GET short-urls/{code}/qr")],
    "QR code in colour, as PNG": [api("GET short-urls/{code}/qr?format=png&color=%23003366")],
    "Give a QR code a logo": [form(SHORT_URL, "/qr/style", files={"file": logo})],
    "Redirect": [visit("/{code}")],
    "Redirect by rules": [visit("/{routed}")],
    "Crawler's card": [visit("/{code}", CRAWLER)],
    "YOURLS: shorten": [yourls("action=shorturl&url={origin}/article/{n}")],
    "YOURLS: the most clicked": [yourls("action=stats&filter=top&limit=20")],
    "Shlink: list": [shlink("short-urls?itemsPerPage=20")],
    "Shlink: search": [shlink("short-urls?itemsPerPage=20&searchTerm={common}")],
    "Shlink: visits": [shlink("short-urls/{busy_code}/visits?itemsPerPage=20")],
    "Shlink: tags with totals": [shlink("tags/stats?itemsPerPage=20")],
}
STATISTICS = {
    "A year of one code": [
        page("/app/short-urls/{busy}/stats?{year}"),
        api("GET short-urls/{busy_code}/stats?{year}&tz=America/St_Johns"),
    ],
    "A year of all codes": statistics(""),
    "A year of a tag": statistics("tag={tag}"),
    "A year of a domain": statistics("domain={short_domain}"),
    "A year of a campaign": statistics("utm_campaign={campaign}"),
    "A tag's report link": [page("{report}")],
    "Latest clicks": [api("GET short-urls/{busy_code}/clicks")],
}
MONITORS = {
    "List monitors": [page("/app/monitors"), api("GET monitors?limit=20")],
    "A monitor": [page("/app/monitors/{monitor}"), api("GET monitors/{monitor}")],
    "Run a monitor": [api("POST monitors/{monitor}/run?wait=25").against(floors.bare_fetch)],
    "Alerts": [page("/app/alerts"), api("GET alerts?limit=20")],
    "Needs attention": [page("/app/monitors/attention"), api("GET alerts/attention?limit=20")],
}
ACCOUNTS = {
    "Dashboard": [page("/app/dashboard"), api("GET dashboard")],
    "Dashboard, a year": [page("/app/dashboard?days=365"), api("GET dashboard?{year}")],
    "The instance": [page("/app/dashboard/instance"), api("GET status")],
    "Metrics": [api("GET metrics")],
    "Sign in with a password": [
        form("/app/sign-in", "/sign-in", signed_in=False, name="admin", password=PASSWORD)
    ],
    "Single sign-on": [sign_on()],
    "Account": [page("/app/account"), api("GET me"), command("key add admin")],
    "Users": [page("/app/admin"), api("GET users"), command("user list")],
    "Invite": [form("/app/admin", "/invitations"), api("POST invitations", {})],
    "Workspaces": [page("/app/workspaces"), api("GET workspaces")],
    "A workspace's members": [page(WORKSPACE), api("GET workspaces/{workspace}/members")],
    "Invite to a workspace": [
        form(WORKSPACE, "/invitations"),
        api("POST workspaces/{workspace}/invitations", {"role": "editor"}),
    ],
    # Not their page, which would request each of them.
    "List domains": [api("GET domains")],
    "Anyone's short URLs": [page("/app/admin/short-urls")],
    "Search anyone's short URLs": [page("/app/admin/short-urls?q={second}")],
    "Back up": [command("backup kept.db").against(floors.file_copy)],
    "Restore a backup": [command("restore {backup}", stopped_server).against(floors.file_copy)],
}
FEATURES = (
    PREVIEWS | LINK_CHECKS | HISTORY | TRANSFER | SHORT_URLS | STATISTICS | MONITORS | ACCOUNTS
)
