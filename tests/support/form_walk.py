"""Finds the forms of a real server from the app's routes, and sends them as a browser would.

It opens every route's page, follows a link of each kind, and presses each button, since a new
thing's page has forms of its own. So a new form is found without being listed.
"""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import parse_qs, urljoin, urlsplit

import requests
from werkzeug.exceptions import HTTPException

from tests.support.populate import done, populate
from tests.support.routes import calls
from tests.support.server import PASSWORD
from web import form_markup

TYPED = {"input", "text", "textarea", "email", "url", "number", "password", "datetime-local"}


@dataclass(frozen=True, eq=False)
class Button:
    """A way to post: the page, the form and its button, and the database that shows them."""

    page: str
    signed_in: bool
    form: str
    action: str
    fields: list[str]  # Those that one can type in, and that may show something stored.
    required: dict[str, str]
    database: bytes

    def __repr__(self):
        return f"{self.action} on {self.page}"

    def form_in(self, html):
        forms = [form_markup.Form(each, self.page) for each in form_markup.parse(html).forms]
        alike = [form for form in forms if form.posts and form.action == self.form]
        return next((form for form in alike if self.action in buttons(form, self.page)), None)


def buttons(form, page):
    """The form's buttons by the address that they post to."""
    element = form.element
    found = element.xpath(".//button[not(@form)] | //button[@form=$id]", id=element.get("id", ""))
    usable = [b for b in found if not {"aria-hidden", "disabled"} & set(b.attrib)]
    usable = [b for b in usable if b.get("type", "submit") == "submit"]
    usable.sort(key=lambda button: "primary" in button.classes)
    return {urljoin(page, b.get("formaction") or element.get("action") or ""): b for b in usable}


def text_fields(form):
    """The names of the fields that one can type in."""
    fixed = {"readonly", "hidden"}
    named = (n for n, each in form.controls.items() if not fixed & set(each[0].attrib))
    return [name for name in named if form.kinds(name) <= TYPED]


class Walk:
    """The real server with a thing of each kind, which can be put back as it was."""

    def __init__(self, server, site, app):
        self.server, self.site, self.routes = server, site, app.url_map.bind("")
        api = server.add_user()
        populate(api, site)
        requests.post(server.url("/app/register"), data={"name": "second", "password": PASSWORD})
        gone = done(api.post("entries?wait=25", json={"url": site.url("/deleted")}))
        assert api.delete(f"entries/{gone['id']}").ok
        sign_in = {"name": "admin", "password": PASSWORD}
        answer = requests.post(server.url("/app/sign-in"), data=sign_in, allow_redirects=False)
        self.cookies = answer.cookies.get_dict()
        self.database = sqlite3.connect(server.folder / "data" / "linkloupe.db", timeout=30)
        self.session = requests.Session()
        self.session.trust_env = False
        self.buttons, self.pages = {}, set()
        self._explore(sorted({c.path for c in calls(app) if c.method == "GET" and not c.is_api}))

    def close(self):
        self.session.close()
        self.database.close()

    def restore(self, button):
        with closing(sqlite3.connect(":memory:")) as saved:
            saved.deserialize(button.database)
            saved.backup(self.database)

    def commits(self):
        """A number that changes when the server writes."""
        return self.database.execute("PRAGMA data_version").fetchone()[0]

    def request(self, method, path, signed_in, **more):
        cookies = self.cookies if signed_in else {}
        url = self.server.url(path)
        self.session.cookies.clear()
        return self.session.request(method, url, cookies=cookies, allow_redirects=False, **more)

    def load(self, button):
        """The button's form, as a fresh load shows it. A Stop button goes when its job ends."""
        return button.form_in(self.request("GET", button.page, button.signed_in).text)

    def required(self, form):
        """Valid input for what the form requires and does not have."""
        needed = [n for n in text_fields(form) if "required" in form.controls[n][0].attrib]
        return {name: self.sample(form, name) for name in needed if not any(form.values(name))}

    def submission(self, button, form, typed=()):
        """What a browser sends for a press of the button, as arguments for `send`."""
        data = {name: form.values(name) for name in form.controls if form.kinds(name) != {"file"}}
        for name, value in (self.required(form) | dict(typed)).items():
            data[name][0] = value
        for name, (first, *_) in form.controls.items():
            if "data-selection" in first.attrib:
                data[name] = [first.get("value")]
        pressed = buttons(form, button.page)[button.action]
        if pressed.get("name"):
            data[pressed.get("name")] = [pressed.get("value", "")]
        uploads = [n for n in form.names("file") if "required" in form.controls[n][0].attrib]
        return {"data": data, "files": {name: ("a.txt", self.upload()) for name in uploads}}

    def send(self, button, submission):
        return self.request("POST", button.action, button.signed_in, **submission)

    def upload(self):
        return self.site.url("/imported").encode()

    def sample(self, form, name, number=1):
        """A valid value for a field, which differs with the number."""
        field = form.controls[name][0]
        if name == "apprise_url":
            return self.site.url(f"/{number}").replace("http", "json")
        if field.get("inputmode") == "url" or "url" in name:
            return self.site.url(f"/typed-{number}")
        by_kind = {
            "password": PASSWORD,
            "email": f"typed{number}@example.com",
            "datetime-local": f"299{number}-01-01T12:00",
        }
        by_name = {"to": "second", "user": "second", "host": "brand.test", "css": f"h{number}"}
        signs_in = form.element.xpath(".//*[@autocomplete='current-password']")
        by_name["name"] = "second" if signs_in else f"typed{number}"
        return by_kind.get(field.get("type")) or by_name.get(name) or str(70 + number)

    def _explore(self, paths):
        fresh = self._visit(["/app/sign-in"], signed_in=False)
        paths = ["/app/admin/users/2", *paths]  # Some forms refuse to act on oneself.
        fresh += self._visit(paths, signed_in=True, again=True)
        for button in fresh:  # It grows.
            self.restore(button)
            if not (form := self.load(button)):
                continue
            answer = self.send(button, self.submission(button, form))
            if onward := answer.headers.get("Location"):
                fresh += self._visit([onward], signed_in=True, again=True)
            elif answer.ok and "html" in answer.headers["Content-Type"]:
                # An address that is shown once is for someone else.
                sent_on = re.findall(rf"{self.server.origin}(/app/[\w/-]+)", answer.text)
                fresh += self._visit(sent_on, signed_in=False)
                fresh += self._visit(sent_on, signed_in=True)
                fresh += self._visit([button.page], signed_in=True, again=True)

    def _visit(self, paths, signed_in, again=False):
        """The new buttons on these pages, and on the pages of new kinds that they lead to."""
        found, queue, database = [], [(path, again) for path in paths], None
        for path, is_wanted in queue:
            kind = self._rule(path, "GET"), signed_in, *sorted(parse_qs(urlsplit(path).query))
            if not kind[0] or (kind in self.pages and not is_wanted):
                continue
            with self.request("GET", path, signed_in, stream=True) as answer:
                is_html = "html" in answer.headers.get("Content-Type", "")
                html = answer.text if answer.status_code == 200 and is_html else ""
            if answer.status_code != 404:
                self.pages.add(kind)
            if not html.lstrip().startswith("<!doctype html>"):
                continue
            document = form_markup.parse(html)
            links = document.xpath("//a[not(@download)]/@href")
            queue += [(link, False) for link in links if re.match(r"/(app/|\?|$)", link)]
            for form in [form_markup.Form(each, path) for each in document.forms]:
                for action in buttons(form, path) if form.posts else ():
                    if (rule := self._rule(action, "POST")) not in self.buttons:
                        database = database or self._snapshot()
                        fields = [name for name in text_fields(form) if name in form.stored()]
                        more = fields, self.required(form), database
                        found.append(Button(path, signed_in, form.action, action, *more))
                        self.buttons[rule] = found[-1]
        return found

    def _snapshot(self):
        image = bytearray(self.database.serialize())
        image[18:20] = b"\1\1"  # SQLite opens an image in memory only if it is not marked as WAL.
        return bytes(image)

    def _rule(self, path, method):
        try:
            return self.routes.match(urlsplit(path).path, method, return_rule=True)[0].rule
        except HTTPException:
            return None
