"""The pieces from which each provider's stand-in states what it accepts."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from jsonschema import Draft202012Validator

Json = dict[str, Any]

EVERY_MANAGER = ("apt", "cargo", "gem", "go", "npm", "pip")
NO_LIMITS = {"allowed_hosts": [], "allow_mcp_servers": False, "allow_package_managers": False}
_ERROR_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    409: "conflict_error",
    500: "api_error",
}


class Refusal(Exception):
    def __init__(self, status: int, message: str, code: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.code = status, message, code
        self.type = _ERROR_TYPES.get(status, "invalid_request_error")


def require(condition: object, message: str, status: int = 400, code: str = "") -> None:
    if not condition:
        raise Refusal(status, message, code)


def check_shape(body: Any, shape: Json) -> None:
    for error in Draft202012Validator(shape).iter_errors(body):
        # The library's other messages quote the value, which may be a whole script.
        names_a_key = error.validator in ("additionalProperties", "required")
        reason = error.message if names_a_key else f"not accepted ({error.validator})"
        raise Refusal(400, f"{'.'.join(map(str, error.path)) or 'body'}: {reason}.")


def fields(*required: str, **properties: Json) -> Json:
    """An object that has no other keys."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def text(longest: int | None = None, **rules: Any) -> Json:
    return {"type": "string", **rules} | ({"maxLength": longest} if longest else {})


def one_of(*values: str) -> Json:
    return {"enum": list(values)}


def nullable(shape: Json) -> Json:
    return shape | {"type": [shape["type"], "null"]}


def lists(managers: Iterable[str], **entry_rules: Any) -> dict[str, Json]:
    return {name: {"type": "array", "items": text(**entry_rules)} for name in managers}


def networking(**host_rules: Any) -> Json:
    """Limits are accepted under `limited` only."""
    return fields(
        "type",
        type=one_of("unrestricted", "limited"),
        allowed_hosts={"type": "array", "items": text(**host_rules)},
        allow_mcp_servers={"type": "boolean"},
        allow_package_managers={"type": "boolean"},
    ) | {"if": {"properties": {"type": {"const": "unrestricted"}}}, "then": {"maxProperties": 1}}


def metadata(value: Json) -> Json:
    return {"type": "object", "propertyNames": text(64, minLength=1), "additionalProperties": value}


def patched(old: Json, body: Json, deletes: tuple[str | None, ...]) -> Json:
    """The metadata after an update that merges, and in which `deletes` remove a key."""
    changes = body.get("metadata") or {}
    gone = {key for key, value in changes.items() if value in deletes}
    return {k: v for k, v in ((old.get("metadata") or {}) | changes).items() if k not in gone}


def merged(old: Mapping[str, Any], changes: Mapping[str, Any]) -> Json:
    new = copy.deepcopy(dict(old))
    for key, value in changes.items():
        if value is None:
            new.pop(key, None)
        elif isinstance(value, Mapping):
            new[key] = merged(new.get(key) or {}, value)
        else:
            new[key] = copy.deepcopy(value)
    return new


def all_packages(packages: Json | None) -> Json:
    return {"type": "packages", **{name: [] for name in EVERY_MANAGER}, **(packages or {})}
