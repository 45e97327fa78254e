"""The monitor form's rows of selector rules: reading them, trying them and turning them to rules.

A row names an `offer`, or has a selector in `css`, where a JSON path is known by its `$`, or
has only the `text` that someone sees, for which a selector is proposed.
"""

from collections.abc import Iterable
from typing import Any

from flask import request

import urls
from accounts import auth, limits
from models import Refusal
from monitors import picker, prices, schemas, service
from monitors.offers import IN_STOCK
from monitors.records import Offer, Rule, RuleKind, RuleTest
from monitors.selectors import Selection
from web import forms

Row = dict[str, Any]

_FIELDS = ("offer", "text", "css", "attribute", "test", "value")


def of(rules: Iterable[Rule]) -> list[Row]:
    return [
        {
            "offer": rule.offer or "",
            "css": rule.css or rule.path or "",
            "attribute": rule.attribute or "",
            "test": rule.test,
            "value": _typed(rule.value),
        }
        for rule in rules
        if rule.source
    ]


def submitted() -> list[Row]:
    """Return the rows in which anything is filled in, without one whose Remove was pressed."""
    removed = request.form.get("remove", type=int)
    return [row for n, row in enumerate(forms.rows(_FIELDS)) if n != removed and _is_filled_in(row)]


def is_editing() -> bool:
    """Whether the button that was pressed asks for the form again, and not to save it."""
    return any(name in request.form for name in ("try", "add", "remove"))


def edited(draft: dict[str, Any]) -> dict[str, Any]:
    """Return the draft with the offer that was added, and with what each row reads now."""
    if "remove" in request.form:
        return draft
    rows, found = draft["rows"], offers()
    added = request.form.get("add", type=Offer)
    if added is Offer.AVAILABILITY:
        in_stock = added in found and found[added].text == IN_STOCK
        test = RuleTest.MISSING if in_stock else RuleTest.CONTAINS
        rows = [*rows, {"offer": added, "test": test, "value": IN_STOCK, "added": True}]
    elif added:
        price = _typed(found[added].number) if added in found else ""
        rows = [*rows, {"offer": added, "test": RuleTest.BELOW, "value": price, "added": True}]
    rows = [*map(tried, rows[: schemas.MAX_RULES]), *rows[schemas.MAX_RULES :]]
    return draft | {"rows": rows, "offers": found}


def offers() -> dict[Offer, Selection]:
    """Return what the form's page states: nothing if it is unreadable, or a fetch may use it up."""
    user = auth.user()
    try:
        url = urls.accept(request.form.get("url", ""))
        return (
            {}
            if service.is_one_time(user, url)
            else picker.offers(user, url, limits.count_submission)
        )
    except Refusal:
        return {}


def tried(row: Row) -> Row:
    """Return the row with its `selection`, or the Refusal instead, and any proposed selector."""
    try:
        rule, selection = _pick(_text_to_find(row) or schemas.source_rule(_source(row)))
    except Refusal as refusal:
        return row | {"selection": refusal}
    return row | {"css": rule.css or rule.path or "", "selection": selection}


def as_rule(row: Row) -> dict[str, Any]:
    """Return the row in the API's shape."""
    source = _pick(text)[0].as_json() if (text := _text_to_find(row)) else _source(row)
    test = row["test"] or RuleTest.CHANGED
    return source | {"kind": RuleKind.SELECTOR, "test": test, "value": row["value"]}


def _is_filled_in(row: Row) -> bool:
    typed = (value for name, value in row.items() if (name, value) != ("test", RuleTest.CHANGED))
    return any(value.strip() for value in typed)


def _text_to_find(row: Row) -> str:
    has_source = row.get("offer") or row.get("css", "").strip()
    return "" if has_source else str(row.get("text", "")).strip()[: schemas.MAX_VALUE_LENGTH]


def _source(row: Row) -> dict[str, Any]:
    if row.get("offer") in tuple(Offer):
        return {"offer": row["offer"]}
    typed = row.get("css", "").strip()
    name = "path" if typed.startswith("$") else "css"
    return {name: typed, "attribute": row.get("attribute", "").strip() or None}


def _pick(wanted: Rule | str) -> tuple[Rule, Selection]:
    return picker.pick(auth.user(), request.form.get("url", ""), wanted, limits.count_submission)


def _typed(value: str | float | None) -> str:
    if isinstance(value, int | float):
        return prices.format_number(value, grouped=False)
    return value or ""
