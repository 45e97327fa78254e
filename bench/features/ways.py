"""The ways to use a feature: a page, a form on it, the API and the command."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bench.features import floors
from bench.features.instance import browser, checked
from tests.support.server import PASSWORD
from web import form_markup

PAGE, API, COMMAND = INTERFACES = ("Page", "API", "Command")


class Way(NamedTuple):
    interface: str
    prepare: Callable  # Takes an instance, and gives the function to time.
    floor: Callable = floors.empty_request

    def against(self, floor):
        return self._replace(floor=floor)

    def after(self, request, body=None):
        """With an API call before it, which is not timed."""
        return self._replace(prepare=lambda it: it.call(request, body) and self.prepare(it))


def _sender(session, method, url, follow=False, **options):
    def send():
        answer = checked(session.request(method, url, allow_redirects=follow, **options))
        assert "/app/sign-in?" not in answer.headers.get("Location", answer.url), url

    return send


def page(path, headers=None, interface=PAGE, follow=True):
    def prepare(it):
        url = it.server.url(it.fill_in(path))
        return _sender(it.browser, "GET", url, follow, headers=it.fill_in(headers))

    return Way(interface, prepare)


def visit(path, headers=None):
    """A short URL's own answer."""
    return page(path, headers, follow=False)


def _filled_form(session, url, action, values):
    """What a browser would send, with the hidden fields that make the server merge it."""
    html = checked(session.get(url)).text
    forms = (form_markup.Form(each, url) for each in form_markup.parse(html).forms)
    found = next(each for each in forms if each.posts and each.action.endswith(action))
    assert found.controls.keys() >= values.keys(), (url, action, [*found.controls])
    return found.action, {name: found.values(name) for name in found.controls} | values


def form(path, action, /, files=None, signed_in=True, **values):
    """Sending the page's form whose address ends in `action`, without the page that follows."""

    def prepare(it):
        session, url = it.browser if signed_in else browser(), it.server.url(it.fill_in(path))
        target, data = _filled_form(session, url, it.fill_in(action), it.fill_in(values))
        sent = {"data": data, "files": it.fill_in(files), "headers": {"Referer": url}}
        return _sender(session, "POST", it.server.url(target), **sent)

    return Way(PAGE, prepare)


def api(request, body=None, data=None, session=lambda it: it.api):
    def prepare(it):
        method, path = it.fill_in(request).split()
        return _sender(session(it), method, path, json=it.fill_in(body), data=it.fill_in(data))

    return Way(API, prepare)


def yourls(query):
    return page(f"/yourls-api.php?signature={{key}}&format=json&{query}", interface=API)


def shlink(path):
    return page(f"/rest/v3/{path}", {"X-Api-Key": "{key}"}, API)


def command(line, server=lambda it: it.server):
    def run(runner, arguments):
        done = runner.run(*arguments, input=PASSWORD)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr

    def prepare(it):
        return partial(run, server(it), it.fill_in(line).split())

    return Way(COMMAND, prepare, floors.empty_python)


def sign_on():
    """The return from the provider, in which the server asks it for the token."""

    def prepare(it):
        session = browser()
        begun = session.get(it.server.url("/app/sign-in/oidc"), allow_redirects=False)
        return _sender(session, "GET", it.provider.answer(begun.headers["Location"], sub="bench"))

    return Way(PAGE, prepare)
