"""A page to refresh, the size of the database, and a second count of everyone's storage."""

import db
from entries import service
from entries.queries import entries
from tests.support.site import html, picture

DESCRIPTION = "Ripe tomatoes — and how to grow them, 番茄. " * 23


class Page:
    """An article with pictures, JSON-LD, headings and links, whose parts a test may change."""

    def __init__(self, site, run_jobs=None, links=200, path="/article"):
        self.site, self.run_jobs, self.url = site, run_jobs, site.url(path)
        self.title, self.token = "Tomatoes at 12:00", ""
        self.links = [f"/articles/number-{n}" for n in range(links)]
        site.routes[path] = lambda _: self.markup()
        for colour in ("red", "green", "blue"):
            site.routes[f"/{colour}.png"] = picture((400, 300), colour)

    def markup(self):
        head = f"""<meta name="csrf-token" content="{self.token}">
            <meta name="description" content="{DESCRIPTION}">
            <meta property="og:description" content="{DESCRIPTION}">
            <meta property="og:image" content="{self.site.url("/red.png")}">
            <script type="application/ld+json">{{"@type": "Article", "author": "Ann Lee",
                "dateModified": "{self.token}", "articleBody": "{DESCRIPTION}"}}</script>"""
        body = [
            f"{f'<h2>Part {n}</h2>' * (n % 20 == 0)}<a href='{path}'>Article {n}</a>"
            for n, path in enumerate(self.links)
        ]
        body += [f"<img src='/{it}.png' width=400 height=300>" for it in ("green", "blue")]
        body += [f"<a href='/sign-out?token={self.token}'>Sign out</a><p>Made at {self.token}"]
        return html(self.title, head, "\n".join(body))

    def fetch(self, user, check=0):
        """Submit it, or refresh the user's entry."""
        if entry_id := entries.id_of(user.id, self.url):
            service.refresh(user, entry_id, check=check)
        else:
            entry_id = service.submit(user, self.url, check=check).id
        self.run_jobs()
        return service.get(user, entry_id)


def used_bytes(connection=None):
    def pragma(name):
        return (connection or db.connection()).execute(f"PRAGMA {name}").fetchall()[0][0]

    return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size")


_COUNT = """
    WITH own AS (SELECT * FROM entries WHERE user_id = :user),
    codes AS (SELECT * FROM short_urls WHERE user_id = :user),
    shown AS (SELECT snapshot_id FROM own
              UNION SELECT snapshot_id FROM submissions WHERE entry_id IN (SELECT id FROM own)),
    held AS (SELECT * FROM shown UNION SELECT base_id FROM snapshots WHERE id IN shown)
    SELECT (SELECT total(bytes) FROM snapshot_sizes WHERE id IN held)
      + (SELECT total(length(data)) FROM images WHERE id IN (
             SELECT image_id FROM snapshot_images WHERE snapshot_id IN held
             UNION SELECT image_id FROM cards WHERE short_url_id IN (SELECT id FROM codes)))
      + (SELECT total(600 + 4 * length(url || ifnull(own_title, '') || ifnull(own_description, '')))
         FROM own)
      + (SELECT total((SELECT count(*) / 10 * 1500 FROM link_verdicts WHERE entry_id = id))
         FROM own)
      + (SELECT total(300 + length(url || rules || ifnull(qr_logo, ''))) FROM codes)
      + (SELECT total(bytes) FROM site_sizes JOIN sites ON id = site_id WHERE user_id = :user)"""


def assert_counted():
    """The running totals equal a count from the rows."""
    kept = dict(map(tuple, db.rows("SELECT user_id, used FROM usage WHERE quota = 'storage'")))
    assert kept == {it: db.value(_COUNT, {"user": it}) for it in db.column("SELECT id FROM users")}
    for table in ("held_snapshots", "held_images"):
        stray = f"SELECT * FROM {table} WHERE refs <= 0 OR user_id NOT IN (SELECT id FROM users)"
        assert not db.rows(stray)
