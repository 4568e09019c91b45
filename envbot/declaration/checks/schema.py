"""The JSON Schemas, and a validator that is quick on files with many similar entries."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

_PACKAGE = Path(__file__).parents[2]


@cache
def schema(single: bool) -> dict[str, Any]:
    """With its references inlined, because resolving one costs more than checking its value."""
    installed = _PACKAGE / "schemas"
    folder = installed if installed.is_dir() else _PACKAGE.parent / "schemas"
    name = "environment" if single else "project"
    source = json.loads((folder / f"{name}.schema.json").read_bytes())
    del source["$schema"]
    return dict(_inlined(source, source.pop("$defs")))


def known_keys(single: bool, *keys: str) -> list[str]:
    """The keys that the schema allows below `keys`."""
    node = schema(single)
    for key in keys:
        node = node["properties"][key]
    return list(node["properties"])


def entry_keys() -> list[str]:
    """The keys of an entry in a project file."""
    return list(schema(False)["properties"]["environments"]["additionalProperties"]["properties"])


def errors(data: Any, single: bool) -> Iterator[ValidationError]:
    """An unknown key is an error of its own, whose path ends in that key."""
    checkers: dict[int, Any] = {}
    sound: set[tuple[int, int]] = set()

    def check(validator: Any, key: str | int, value: Any, rule: Any) -> Iterator[ValidationError]:
        nested = isinstance(value, dict) and dict in map(type, value.values())
        memo = None if nested else (id(rule), hash(value if type(value) is str else (repr(value),)))
        if memo in sound:
            return
        if id(rule) not in checkers:
            checkers[id(rule)] = validator.evolve(schema=rule)
        for error in checkers[id(rule)].iter_errors(value):
            memo = None
            error.path.appendleft(key)
            yield error
        if memo:
            sound.add(memo)

    def properties(validator: Any, rules: Any, value: Any, _: Any) -> Iterator[ValidationError]:
        for key in value if isinstance(value, dict) else ():
            if key in rules:
                yield from check(validator, key, value[key], rules[key])

    def others(validator: Any, rule: Any, value: Any, parent: Any) -> Iterator[ValidationError]:
        for key in value if isinstance(value, dict) else ():
            if key in parent.get("properties", ()):
                continue
            if rule is False:
                yield ValidationError("unknown key", path=[key])
            else:
                yield from check(validator, key, value[key], rule)

    def items(validator: Any, rule: Any, value: Any, _: Any) -> Iterator[ValidationError]:
        for index, item in enumerate(value if isinstance(value, list) else ()):
            yield from check(validator, index, item, rule)

    keywords = {"properties": properties, "additionalProperties": others, "items": items}
    extend: Any = validators.extend
    yield from extend(Draft202012Validator, keywords)(schema(single)).iter_errors(data)


def _inlined(node: Any, definitions: dict[str, Any]) -> Any:
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(definitions[node["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in node.items()}
