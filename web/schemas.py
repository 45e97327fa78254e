"""The blueprint class, fields and schemas that every feature's API shares."""

from collections.abc import Callable, Sequence
from datetime import UTC
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from flask import request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError, fields, post_load, validate
from webargs.flaskparser import FlaskParser

from extract import bounded_json
from models import MAX_TIME, Refusal, Window, iso

LONGEST_WAIT = 25
MAX_FIELDS = 1000
MAX_ITEMS = 200_000  # More different ids than fit in a body.

T = TypeVar("T")
View = TypeVar("View", bound=Callable[..., Any])


def about(description: str, **more: Any) -> dict[str, Any]:
    """A field's `metadata`, for the OpenAPI file."""
    return {"description": description, **more}


def optional_text(description: str | None = None) -> fields.String:
    return fields.String(allow_none=True, metadata=about(description) if description else {})


def whole_body() -> bytes:
    """The body, or a 413. Werkzeug truncates a chunked body and refuses only a further read."""
    body = request.get_data()
    request.stream.read(1)
    return body


def _with_few_fields(found: dict[str, Any]) -> dict[str, Any]:
    """marshmallow would make a message for each unknown one."""
    if len(found) > MAX_FIELDS:
        raise Refusal("invalid_input", f"An object may have at most {MAX_FIELDS:,} fields.")
    return found


def json_body() -> dict[str, Any]:
    """A body is JSON whatever its Content-Type says, as `curl -d` sends another."""
    try:
        body = bounded_json.loads(whole_body() or "{}", object_hook=_with_few_fields)
    except ValueError as error:
        raise Refusal("invalid_json", f"The body is not valid JSON: {error}.", 400) from None
    if not isinstance(body, dict):
        raise Refusal("invalid_input", "The body must be a JSON object.")
    return body


class Parser(FlaskParser):
    def _raw_load_json(self, req: Any) -> Any:
        return json_body()


class Routes(Blueprint):  # type: ignore[misc]
    """A blueprint of API routes."""

    ARGUMENTS_PARSER = Parser()

    def arguments(self, schema: Any, **options: Any) -> Callable[[View], View]:
        # webargs would make a class's instance anew for each request.
        instance = schema() if isinstance(schema, type) else schema
        decorator: Callable[[View], View] = super().arguments(instance, **options)
        return decorator

    if TYPE_CHECKING:  # flask-smorest ships no types. Its attributes that we use are decorators.

        def __getattr__(self, name: str) -> Callable[..., Callable[[View], View]]: ...


class Time(fields.AwareDateTime):
    """Seconds since the epoch inside, ISO 8601 outside. A time without a zone is in UTC."""

    def __init__(self, **options: Any) -> None:
        super().__init__(default_timezone=UTC, **options)

    def _serialize(self, value: Any, attr: str | None, obj: Any, **kwargs: Any) -> str | None:
        return None if value is None else iso(value)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        moment = super()._deserialize(value, attr, data, **kwargs)
        if moment.year < 1970 or moment.timestamp() > MAX_TIME:
            raise ValidationError("The year must be from 1970 to 9998.")
        return moment.timestamp()


class BoundedList(fields.List[T]):
    """A list in a request. Its length is checked first, and its first faulty item ends the load.

    marshmallow's own would load every item before either, which takes seconds for one body.
    """

    def __init__(self, inner: fields.Field[T], most: int | None = None, **options: Any) -> None:
        super().__init__(inner, validate=validate.Length(max=most) if most else None, **options)
        self.most = most or MAX_ITEMS

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if not isinstance(value, list | tuple):
            raise self.make_error("invalid")
        if len(value) > self.most:
            raise ValidationError(f"Give at most {self.most:,}, and not {len(value):,}.")
        loaded: list[T | None] = []
        try:
            for item in value:
                loaded.append(self.inner.deserialize(item, **kwargs))
        except ValidationError as error:
            raise ValidationError({len(loaded): error.messages}) from None
        return loaded


class Count(fields.Field[int | Literal["all"]]):
    def __init__(self, description: str, **options: Any) -> None:
        either = [{"type": "integer", "minimum": 0}, {"const": "all"}]
        super().__init__(metadata={"description": description, "oneOf": either}, **options)

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        if value == "all" or (type(value) is int and value >= 0):
            return value
        raise ValidationError('Give a whole number from 0 up, or "all".')


class ErrorSchema(Schema):
    error = fields.String(required=True, metadata=about("A sentence for people."))
    code = fields.String(required=True, metadata=about("A stable name for programs."))


class ListArgs(Schema):
    """Pagination: `offset` and `limit` load as one `window`. Subclass it to add filters."""

    offset = fields.Integer(load_default=0, validate=validate.Range(0, 10**9))
    limit = fields.Integer(load_default=50, validate=validate.Range(1, 1000))

    @post_load
    def _window(self, args: dict[str, Any], **_: Any) -> dict[str, Any]:
        args["window"] = Window(args.pop("offset"), args.pop("limit"))
        return args


class WaitArgs(Schema):
    wait = fields.Float(
        load_default=0,
        validate=validate.Range(min=0),
        metadata=about(f"Seconds to wait for the work to end; {LONGEST_WAIT} at most."),
    )

    @post_load
    def _cap(self, args: dict[str, Any], **_: Any) -> dict[str, Any]:
        return args | {"wait": min(args["wait"], LONGEST_WAIT)}


@cache
def list_of(item: type[Schema]) -> type[Schema]:
    """The schema of `{"items": [...], "total": n}`."""
    parts: dict[str, Any] = {
        "items": fields.List(fields.Nested(item), required=True),
        "total": fields.Integer(required=True),
    }
    return Schema.from_dict(parts, name=item.__name__.removesuffix("Schema") + "List")


def listed(items: Sequence[object], total: int | None = None) -> dict[str, Any]:
    """The answer that `list_of` describes. Without a total, the items are all that there are."""
    return {"items": items, "total": len(items) if total is None else total}


def file_responses(*media_types: str) -> dict[int, Any]:
    """For the OpenAPI entry of a route that can also answer with a file."""
    return {200: {"content": {each: {"schema": {"type": "string"}} for each in media_types}}}
