"""Whether a page has a form for logging in, as opposed to searching, subscribing or signing up."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from extract.text import text_of
from parsing import Document, Element

_LOGIN = re.compile(
    r"(?<![a-z])(?:log|sign)[-_ ]?(?:in|on)(?![a-z])|login|signin|einloggen|connexion|se connecter"
    r"|iniciar sesi|acceder|entrar|accedi|inloggen|logga in|logg inn|log ind|kirjaudu|zaloguj"
    r"|přihlásit|giriş|войти|вход|увійти|登录|登入|ログイン|로그인"
)
_OTHER_PURPOSE = re.compile(
    r"sign[-_ ]?up|regist|create.{0,12}account|new.?account|\bjoin|get started|free trial|subscri"
    r"|newsletter|search|forgot|reset|recover|lost.?pass|(?:change|update|new|set).{0,6}password"
    r"|post.?pass|konto (?:erstellen|anlegen)|abonn|inscri|créer|crear|criar|cadastr|iscriviti"
    r"|rejestr|регистр|注册|註冊|登録|가입"
)
_TYPED_IN = frozenset({"", "text", "email", "tel", "number", "date", "url"})
_MOST_FIELDS = 5000


def has_login_form(document: Document) -> bool:
    forms: dict[Element | None, list[Element]] = defaultdict(list)
    for field in islice(_controls(document), _MOST_FIELDS):
        forms[next(field.iterancestors("form"), None)].append(field)
    return any(_is_login(form, fields) for form, fields in islice(forms.items(), 200))


def _controls(document: Document) -> Iterator[Element]:
    return (field for field in document.root.iter("input", "button") if _type(field) != "hidden")


def _is_login(form: Element | None, fields: list[Element]) -> bool:
    passwords = [field for field in fields if _type(field) == "password"]
    typed = [field for field in fields if field.tag == "input" and _type(field) in _TYPED_IN]
    if not passwords:
        return form is not None and _asks_who_first(form, fields, typed)
    buttons = _buttons(fields[fields.index(passwords[0]) :])
    hints = {word for field in passwords for word in field.get("autocomplete", "").lower().split()}
    if "current-password" in hints and "new-password" not in hints:
        return True
    if len(passwords) > 1:
        # Two are a password and its repeat, unless one big form wraps a login box as well.
        return len(passwords) != 2 and any(map(_purpose, buttons))
    purposes = map(_purpose, _clues(form, buttons))
    verdict = next((purpose for purpose in purposes if purpose is not None), None)
    if verdict is not None:
        return verdict
    return "new-password" not in hints and (len(typed) <= 2 or form is None)


def _asks_who_first(form: Element, fields: list[Element], typed: list[Element]) -> bool:
    """A login in two steps asks for the password on the next page."""
    if len(typed) != 1:
        return False
    clues = _clues(form, _buttons(fields))
    if any(map(_OTHER_PURPOSE.search, clues)):
        return False
    return any(map(_purpose, clues)) or "username" in typed[0].get("autocomplete", "")


def _buttons(fields: list[Element]) -> list[str]:
    return [*map(_label, islice(filter(_submits, fields), 20))]


def _clues(form: Element | None, buttons: list[str]) -> list[str]:
    """The plainest evidence first: the button, the heading, then the form's own attributes."""
    return buttons[:1] if form is None else [*buttons[:1], _heading(form), _identity(form)]


def _purpose(words: str) -> bool | None:
    """True for logging in, False for something else, and None if the words say both or neither."""
    logs_in, other = bool(_LOGIN.search(words)), bool(_OTHER_PURPOSE.search(words))
    return None if logs_in == other else logs_in


def _type(field: Element) -> str:
    return field.get("type", "").strip().lower()


def _submits(field: Element) -> bool:
    return _type(field) in ("submit", "image") or (field.tag == "button" and not _type(field))


def _label(button: Element) -> str:
    label = text_of(button, 80) or button.get("value") or button.get("alt")
    return (label or button.get("aria-label", ""))[:80].lower()


def _heading(form: Element) -> str:
    heading = next(form.iter("legend", "h1", "h2", "h3", "h4"), None)
    return "" if heading is None else text_of(heading, 80).lower()


def _identity(form: Element) -> str:
    action = form.get("action", "").partition("?")[0].split("//", 1)[-1]
    names = (form.get(name, "") for name in ("id", "name", "class", "role", "aria-label"))
    return " ".join(part[-200:] for part in (action, *names)).lower()
