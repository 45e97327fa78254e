"""The hidden fields of every form that posts, and what the server does with them.

They are added to each finished page, so a template needs nothing. A form carries a token, its
page and the values that it showed. When it comes back, its page is rendered again to learn what is
stored now, and the three versions are merged before the view reads `request.form`.
"""

import io
import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote_to_bytes

from blinker import Signal
from flask import Flask, Request, abort, current_app, g, make_response, request
from markupsafe import Markup
from werkzeug import Response
from werkzeug.datastructures import ImmutableMultiDict, MultiDict

from models import Refusal
from web import addresses, form_markup, navigation, repeats
from web.form_markup import Form, Values

Shown = dict[str, list[str] | None]  # None marks a password, which is never sent back.

_HIDDEN = Markup('<input type="hidden" name="{}" value="{}">')
_SUBMISSION = "linkloupe.submission"
_registered: dict[str, Callable[[], str | None]] = {}

# Sent when a submitted form has been read, before a view sees it.
read = Signal()


class Conflict(Refusal):
    """Fields that were changed both in this form and elsewhere, with their values elsewhere."""

    def __init__(self, message: str, stored: Values) -> None:
        super().__init__("changed_elsewhere", message, 409)
        self.stored = stored


class PageUnavailable(Refusal):
    """The form's page cannot be rendered just now, so what is stored is not known."""

    def __init__(self) -> None:
        message = "Nothing was saved, because we could not check for changes made elsewhere."
        super().__init__("page_unavailable", f"{message} Try again in a moment.", 503)


class FormRequest(Request):
    def _load_form_data(self) -> None:
        # An upload can be read only once its view has set the size limit.
        is_new = "form" not in self.__dict__
        super()._load_form_data()
        if is_new and self.form and self.content_length is None:
            self.stream.read(1)  # Werkzeug truncates a chunked body, and refuses only this read.
        if is_new and "_once" in self.form and not addresses.is_api():
            g.is_submission = True
            if "_go" in self.form:
                abort(_page_with_input(addresses.local(self.form["_go"], "/")))
            repeats.answer_if_repeated()
            read.send()
            _add_confirmed_button()
            _merge()


def install(app: Flask) -> None:
    """Install it before authentication, which a first submission may have changed."""
    app.request_class = FormRequest
    app.before_request(_read_small_form)
    repeats.install(app)
    app.after_request(_add_hidden_fields)


def add_hidden_field(name: str, value: Callable[[], str | None]) -> None:
    """Give every form one more field, named with a leading underscore. None leaves it out.

    A form may offer a choice in its place, as a `select` of that name.
    """
    _registered[name] = value


def is_submission() -> bool:
    """Whether the request comes from a form on one of our pages, and has been read."""
    return "is_submission" in g


def submission() -> MultiDict[str, str] | None:
    """The submitted form, if it has been read; also while its page is being rendered again."""
    return request.form if is_submission() else request.environ.get(_SUBMISSION)


def read_submission() -> bool:
    """Read the request's form if it is within the size limit, and tell whether it is ours."""
    fits = (request.content_length or 0) <= (request.max_content_length or 0)
    return fits and not addresses.is_api() and "_once" in request.form


def sent() -> Values:
    lists = request.form.lists()
    return {name: [value.replace("\r\n", "\n") for value in values] for name, values in lists}


def shown() -> Shown:
    """The values that the submitted form had before anyone typed in it."""
    try:
        found = json.loads(request.form.get("_shown", "{}"))
        return {name: None if v is None else list(map(str, v)) for name, v in found.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Refusal("damaged_form", "The form is damaged. Load its page again.") from None


def current_form() -> Form | None:
    """The submitted form as its page shows it now, if it still does."""
    with suppress(PageUnavailable):
        return _find_form()
    return None


def _find_form() -> Form | None:
    """Script may have taken the form to another page, and a browser may withhold the referrer."""
    pages = dict.fromkeys([navigation.origin(), addresses.local(request.form.get("_page"), "/")])
    return next(filter(None, map(_form_on, pages)), None)


def _form_on(page: str) -> Form | None:
    html = _render(page)
    forms = [Form(each, page) for each in form_markup.parse(html).forms] if html else []
    return _submitted_among(forms)


def _page_with_input(page: str) -> Response:
    """Another page of the form's list, with what was ticked and typed. Nothing is saved."""
    if not (form := _form_on(page)):
        return navigation.go(page)
    form.fill(sent())
    g.has_hidden_fields = True
    return make_response(form_markup.serialize(form.element))


def _submitted_among(forms: list[Form]) -> Form | None:
    """Forms with one action are told apart by their own hidden fields and their buttons."""

    def likeness(form: Form) -> tuple[int, int]:
        own = [name for name in form.names("hidden") if not name.startswith("_")]
        differing = sum(form.values(name) != request.form.getlist(name) for name in own)
        return -differing, len(form.controls.keys() & request.form.keys())

    alike = [form for form in forms if form.posts and form.action == request.form.get("_form")]
    return max(alike, key=likeness, default=None)


def _render(page: str) -> str | None:
    """A page of ours, as this request's browser would get it. None if it is gone or forbidden."""
    path, _, query = page.partition("?")
    environ = request.environ | {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": unquote_to_bytes(path).decode("latin-1"),
        "QUERY_STRING": query.encode().decode("latin-1"),
        "CONTENT_LENGTH": "0",
        "CONTENT_TYPE": "",
        "wsgi.input": io.BytesIO(),
        _SUBMISSION: submission(),
    }
    environ.pop("HTTP_X_IN_PLACE", None)
    app = current_app
    try:
        with app.app_context(), app.request_context(environ), app.full_dispatch_request() as answer:
            if answer.status_code < 500 and answer.status_code != 429:
                is_shown = answer.status_code == 200 and _is_html(answer)
                return answer.get_data(as_text=True) if is_shown else None
    except Exception:
        app.logger.exception("A form's page could not be rendered")
    raise PageUnavailable


def _is_html(response: Response) -> bool:
    return response.mimetype == "text/html" and response.is_sequence


def _read_small_form() -> None:
    is_plain = request.mimetype == "application/x-www-form-urlencoded"
    if request.method == "POST" and is_plain:
        read_submission()


def _replace_form(values: Values) -> None:
    request.form = ImmutableMultiDict({name: each for name, each in values.items() if each})


def _add_confirmed_button() -> None:
    """The button that confirms stands in for the one that was pressed first."""
    if pressed := parse_qsl(request.form.get("_confirmed", "").partition(" ")[2], True):
        _replace_form(sent() | {name: [value] for name, value in pressed})


def _merge() -> None:
    """Give untouched fields their stored values, and refuse if a touched one changed there too."""
    before = {name: values for name, values in shown().items() if values is not None}
    if not before or not (form := _find_form()):
        return
    mine, stored = sent(), form.stored()
    ticks = [n for n in stored if "checkbox" in form.kinds(n) or form.is_multiple(n)]
    others = [name for name in before | stored if name not in ticks]
    # Repeated fields are the columns of rows, which make sense only together.
    columns = [n for n in others if max(len(mine.get(n, ())), len(stored.get(n, ()))) > 1]
    used = [*mine, *(name for name, file in request.files.items() if file)]
    replaced = {each.get("data-replaces") for name in used for each in form.controls.get(name, ())}
    conflicts: Values = {}
    for name in ticks:
        old, own, new = (values.get(name, []) for values in (before, mine, stored))
        unticked, known = set(old) - set(own), {*old, *new}
        mine[name] = [v for v in new if v not in unticked] + [v for v in own if v not in known]
    in_rows = set(columns)
    for names in [columns, *([name] for name in others if name not in in_rows)]:
        was, typed, now = ({n: each.get(n, []) for n in names} for each in (before, mine, stored))
        is_replaced = not replaced.isdisjoint(names)
        if typed == was and not is_replaced:
            mine |= now
        elif now != was and (is_replaced or now != typed):
            conflicts |= {name: now[name] for name in names if name in stored}
    _replace_form(mine)
    if conflicts:
        changed = {n: values for n, values in conflicts.items() if values != before.get(n)}
        raise Conflict(_describe(form, changed), conflicts)


def _describe(form: Form, changed: Values) -> str:
    sentences = ["Nothing was saved, because this was changed elsewhere after you opened the form."]
    for name, values in changed.items():
        now = f"now “{text}”" if (text := ", ".join(filter(None, values))) else "now empty"
        told = "another choice now" if "radio" in form.kinds(name) else now
        sentences.append(f"“{form.label(name)}” is {told}.")
    return " ".join([*sentences, "Save again to replace that with yours."])


def _add_hidden_fields(response: Response) -> Response:
    if request.endpoint is None or not _is_html(response) or "has_hidden_fields" in g:
        return response
    html = response.get_data(as_text=True)
    if "</form>" not in html:
        return response
    is_page = request.method == "GET" and html.lstrip().startswith("<!doctype")
    page = addresses.current() if is_page else navigation.origin()
    forms = [Form(each, page) for each in form_markup.parse(html).forms]
    # A view that shows a submitted form again shows what was typed, not what is stored.
    again = _submitted_among(forms) if is_submission() and "_shown" in request.form else None
    stored = again and current_form()
    common = {"_once": secrets.token_urlsafe(12), "_page": page}
    common |= {name: text for name, value in _registered.items() if (text := value()) is not None}
    additions = (_fields((form is again and stored) or form, common) for form in forms)
    response.set_data(re.sub("(?=</form>)", lambda _: next(additions, ""), html))
    return response


def _fields(form: Form, common: dict[str, str]) -> str:
    if not form.posts:
        return ""
    fields = {name: value for name, value in common.items() if name not in form.controls}
    fields["_form"] = form.action
    values: dict[str, Any] = form.stored() | dict.fromkeys(form.names("password"))
    if values:
        fields["_shown"] = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
    return "".join(_HIDDEN.format(name, value) for name, value in fields.items())
