"""A page's audit: its HTML version, headings, link counts and whether it has a login form."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import urls
from extract.outline import HEADINGS
from extract.text import text_of, tidy
from models import Audit, Link, LinkKind
from parsing import Document, Element

TITLE_LENGTH = 1000

_DOCTYPE = re.compile(r"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+<!doctype\s*+([^>]{0,300})>", re.I | re.S)
_HTML5 = re.compile(r"""html(?:\s+system\s+["']about:legacy-compat["'])?\s*/?""", re.IGNORECASE)
_PUBLIC_ID = re.compile(
    r"//DTD (X?HTML)(\+RDFa| Basic| Mobile)? (\d\.\d\d?)(?: (Strict|Transitional|Frameset))?", re.I
)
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
_TEXT_INPUT_TYPES = frozenset({"", "text", "email", "tel", "number", "date", "url"})
_MAX_FIELDS = 5000


def audit(document: Document, links: Iterable[Link]) -> Audit:
    """`links` are the page's own, from `extract.links.links`."""
    anchors = [link for link in links if link.kind is LinkKind.ANCHOR and urls.is_web(link.url)]
    anchors = [link for link in anchors if urls.is_valid(link.url)]
    internal = sum(link.internal for link in anchors)
    return Audit(
        html_version=html_version(document),
        title=tidy(document.title or "", TITLE_LENGTH) or None,
        headings={tag: len(document.tree(tag)) for tag in HEADINGS},
        login_form=has_login_form(document),
        internal_links=internal,
        external_links=len(anchors) - internal,
    )


def html_version(document: Document) -> str:
    """Such as "HTML5" or "XHTML 1.0 Strict". A doctype counts only before all other markup."""
    doctype = _DOCTYPE.match(document.text[:100_000])
    if doctype is None:
        return "Unknown (no doctype)"
    if _HTML5.fullmatch(doctype[1]):
        return "HTML5"
    known = _PUBLIC_ID.search(" ".join(doctype[1].split()))
    if known is None:
        return "HTML 2.0" if "//IETF//DTD HTML//" in doctype[1].upper() else "Unknown"
    family, profile, number, variant = known.groups("")
    if number.startswith("4") and not variant:
        variant = "Strict"
    return f"{family.upper()}{profile} {number} {variant.title()}".rstrip()


def has_login_form(document: Document) -> bool:
    forms: dict[Element | None, list[Element]] = defaultdict(list)
    for field in islice(_controls(document), _MAX_FIELDS):
        forms[next(field.iterancestors("form"), None)].append(field)
    return any(_is_login(form, fields) for form, fields in islice(forms.items(), 200))


def _controls(document: Document) -> Iterator[Element]:
    return (field for field in document.root.iter("input", "button") if _type(field) != "hidden")


def _is_login(form: Element | None, fields: list[Element]) -> bool:
    passwords = [field for field in fields if _type(field) == "password"]
    typed = [
        field for field in fields if field.tag == "input" and _type(field) in _TEXT_INPUT_TYPES
    ]
    if not passwords:
        return form is not None and _is_username_step(form, fields, typed)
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


def _is_username_step(form: Element, fields: list[Element], typed: list[Element]) -> bool:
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
    """The strongest evidence first: the button, the heading, then the form's own attributes."""
    return buttons[:1] if form is None else [*buttons[:1], _heading(form), _form_attributes(form)]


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


def _form_attributes(form: Element) -> str:
    action = form.get("action", "").partition("?")[0].split("//", 1)[-1]
    names = (form.get(name, "") for name in ("id", "name", "class", "role", "aria-label"))
    return " ".join(part[-200:] for part in (action, *names)).lower()
