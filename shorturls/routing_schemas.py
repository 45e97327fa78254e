"""Validation of routing rules, and of a visitor to try them on."""

import re
from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate, validates_schema

from models import RoutingRule
from shorturls import geoip, routing
from web.schemas import BoundedList, about

MAX_VALUES = 250

_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}")


class Choice(fields.String):
    def __init__(self, choices: Mapping[str, str]) -> None:
        super().__init__(validate=validate.OneOf(list(choices)))

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return super()._deserialize(value, attr, data, **kwargs).strip().lower()


class Country(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        code = super()._deserialize(value, attr, data, **kwargs).strip().upper()
        if code not in geoip.country_names() and code != "XK":  # Location data has Kosovo so.
            raise ValidationError(
                f"“{code[:20]}” is not a country's code, such as DE, or GB for the United Kingdom."
            )
        return code


class Language(fields.String):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        tag = super()._deserialize(value, attr, data, **kwargs).strip().replace("_", "-")
        if not _LANGUAGE.fullmatch(tag):
            raise ValidationError(f"“{tag[:20]}” is not a language's code, such as de or pt-BR.")
        language, dash, region = tag.partition("-")
        return language.lower() + dash + region


def _any_of(field: fields.String) -> fields.List[str]:
    return BoundedList(field, MAX_VALUES, allow_none=True)


class ConditionSchema(Schema):
    """All that are given must hold. A list holds if any of its values does."""

    os = _any_of(Choice(routing.SYSTEMS))
    device = _any_of(Choice(routing.DEVICES))
    country = _any_of(Country())
    language = _any_of(Language())
    share = fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(1, 100, error="A share is a whole percentage from 1 to 100."),
        error_messages={"invalid": "A share is a whole percentage from 1 to 100."},
        metadata=about("A percentage of visitors. The shares of the rules that match add up."),
    )

    @validates_schema
    def _asks_something(self, when: dict[str, Any], **_: Any) -> None:
        if not any(when.values()):
            raise ValidationError("A rule needs a system, device, country, language or share.")


class RoutingRuleSchema(Schema):
    when = fields.Nested(ConditionSchema, required=True)
    url = fields.String(required=True)

    @post_load
    def _rule(self, rule: dict[str, Any], **_: Any) -> RoutingRule:
        return RoutingRule.from_json(rule)


class Rules(fields.List[RoutingRule]):
    """Loads a tuple of rules, whose targets are still as they were typed."""

    def __init__(self) -> None:
        super().__init__(
            fields.Nested(RoutingRuleSchema),
            metadata=about("The first that matches a visitor wins. Giving it replaces them all."),
        )

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if isinstance(value, list) and len(value) > routing.MAX_RULES:
            raise ValidationError(f"A short URL has at most {routing.MAX_RULES} rules.")
        return tuple(super()._deserialize(value, attr, data, **kwargs))


class VisitorSchema(Schema):
    os = Choice(routing.SYSTEMS)
    device = Choice(routing.DEVICES)
    country = Country()
    language = Language()

    @post_load
    def _lower_case(self, given: dict[str, str], **_: Any) -> dict[str, str]:
        return given | {"language": given.get("language", "").lower()}


class OutcomeSchema(Schema):
    rule = fields.Integer(allow_none=True, metadata=about("From 1; null for the main target."))
    url = fields.String()
    share = fields.Integer(metadata=about("The percentage of such visitors."))
