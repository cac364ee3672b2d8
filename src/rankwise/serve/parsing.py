"""From a request's bytes to its checked fields, at a cost that the limits bound."""

import json
from functools import cache
from typing import Any, TypeVar, get_args, get_origin
from urllib.parse import unquote_plus

from pydantic import BaseModel, ValidationError

from rankwise.core.errors import InputError, SettingError
from rankwise.serve.limits import MAX_JSON_KEYS, Limits, require_at_most

Schema = TypeVar("Schema", bound=BaseModel)


def parse_body(schema: type[Schema], body: bytes, limits: Limits) -> Schema:
    """Read a JSON body, or raise an error that names its first faults.

    >>> from rankwise.serve.schemas import Scored
    >>> parse_body(Scored, b'{"item": "a", "score": 2}', Limits())
    Scored(item='a', score=2.0)
    """
    # Every value but the first follows a comma or opens a bracket.
    containers = body.count(b"[") + body.count(b"{")
    require_at_most("The number of arrays and objects in a body", containers, limits.values // 6)
    require_at_most("The number of values in a body", containers + body.count(b","), limits.values)
    try:
        fields = _DECODER.decode(body.decode(json.detect_encoding(body), "surrogatepass"))
    except SettingError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body cannot be read as JSON: {error}") from error
    return _validated(schema, fields, "body")


def parse_query(schema: type[Schema], query: bytes) -> Schema:
    """Read a query string. A field that is a list is given once for each of its values.

    >>> from rankwise.serve.schemas import UserQuery
    >>> parse_query(UserQuery, b"user=7&exclude=a+b&&exclude=%C3%A9%3D").exclude
    ['a b', 'é=']
    """
    fields: dict[str, Any] = {}
    for pair in filter(None, query.decode(errors="replace").split("&")):
        name, _, value = pair.partition("=")
        if "%" in pair or "+" in pair:
            name, value = unquote_plus(name), unquote_plus(value)
        if name in _list_fields(schema):
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return _validated(schema, fields, "query")


def _checked_object(fields: dict[str, Any]) -> dict[str, Any]:
    """Bound an object's size."""
    require_at_most("The number of keys in an object", len(fields), MAX_JSON_KEYS)
    return fields


# Other threads can run only during a call into Python, which is why floats go through one.
_DECODER = json.JSONDecoder(object_hook=_checked_object, parse_float=lambda text: float(text))


@cache
def _list_fields(schema: type[BaseModel]) -> set[str]:
    return {name for name, field in schema.model_fields.items() if _holds_list(field.annotation)}


def _holds_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_holds_list, get_args(annotation)))


def _validated(schema: type[Schema], fields: Any, place: str) -> Schema:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        # Pydantic's own message repeats the input, which may be large.
        faults = error.errors(include_url=False, include_context=False, include_input=False)[:3]
        named = (f"{'.'.join(map(str, (place, *each['loc'])))}: {each['msg']}." for each in faults)
        raise InputError(" ".join(named)) from None
