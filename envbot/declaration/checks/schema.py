"""This module checks a file against its JSON Schema, and says how to put each fault right."""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator

from envbot.core.model import is_script
from envbot.core.problems import Problem
from envbot.core.quoting import Keys, dotted, join_quoted, quoted
from envbot.declaration.checks.spelling import nearest
from envbot.declaration.document import Document, FileFormat, Finding, at

FREE_PREFIXES = ("x-", "$")  # of top-level keys that mean nothing here, such as `$schema`
FLAGS = ("allow_package_managers", "allow_mcp_servers")

_PACKAGE = Path(__file__).parents[2]
_TYPE_NAMES = {dict: "a mapping", list: "a list", str: "text", type(None): "empty"}
_MOST_IGNORED_KEYS = 1_000  # past this they are errors, at which checking stops
_MOST_FAULTS = 10_000  # far more than are shown, and few enough to gather quickly
_HOST_IN_URL = re.compile(r"(?:\w+://)?(?:[^/@\s]*@)?([\w.*-]+)(?::\d+)?(?:/(?!\d+$)\S*)?")


class _Fault(NamedTuple):
    """A fault is one place where the data breaks the schema."""

    keys: Keys
    keyword: str  # of JSON Schema, such as `enum`
    schema: dict[str, Any]  # the part that holds the keyword
    value: Any = None


def check_schema(document: Document) -> Iterator[Finding]:
    """Yield what the schema refuses in the order of the file, then the unknown top-level keys."""
    faults = list(islice(_faults(document), _MOST_FAULTS))
    # The validator's own order changes from run to run, and only the first faults are shown.
    faults.sort(key=lambda fault: document.text.position(fault.keys))
    for keys, keyword, schema, value in faults:
        if keyword == "additionalProperties":
            yield keys, _unknown_key(keys, list(schema["properties"]))
        elif keyword == "dependentRequired":
            yield keys, _missing_key(keys, schema["properties"][keys[-1]])
        else:
            yield keys, _wrong_value(keys, value, schema)
    yield from _check_top_level(document)


def known_keys(file_format: FileFormat, *keys: str) -> list[str]:
    """Return the keys that a format's schema allows below `keys`."""
    schema = _schema(file_format)
    for key in keys:
        schema = schema["properties"][key]
    return list(schema["properties"])


def config_keys(*keys: str) -> list[str]:
    """Return the keys allowed in `config`, or below `keys` in it. Both formats share them."""
    return known_keys(FileFormat.SINGLE_ENVIRONMENT, "config", *keys)


def entry_keys() -> list[str]:
    """Return the keys that an entry of a project file may have."""
    environments = _schema(FileFormat.PROJECT)["properties"]["environments"]
    return list(environments["additionalProperties"]["properties"])


def section_of(key: str) -> str | None:
    """Return the inner section of an environment that `key` belongs in, if there is one."""
    if nearest(key, config_keys()) not in (None, "type"):
        return "config"
    for inner in ("networking", "packages"):
        if key != "type" and key in config_keys(inner):
            return f"config.{inner}"
    return None


@cache
def _schema(file_format: FileFormat) -> dict[str, Any]:
    """Read a format's schema from the installed package, or from the repository's top."""
    folder = _PACKAGE / "schemas"
    if not folder.is_dir():
        folder = _PACKAGE.parent / "schemas"
    source = json.loads((folder / f"{file_format.value}.schema.json").read_bytes())
    del source["$schema"]
    definitions = source.pop("$defs")
    return dict(_inlined(source, definitions))


def _inlined(node: Any, definitions: dict[str, Any]) -> Any:
    """Replace each reference, because resolving one costs more than checking its value."""
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inlined(definitions[node["$ref"].removeprefix("#/$defs/")], definitions)
    return {key: _inlined(value, definitions) for key, value in node.items()}


def _faults(document: Document) -> Iterator[_Fault]:
    """Yield the validator's errors, with one fault for each key that is unknown or missing."""
    for error in Draft202012Validator(_schema(document.format)).iter_errors(document.data):
        keys: Keys = tuple(error.path)
        keyword = str(error.validator)
        schema: Any = error.schema
        value: Any = error.instance
        if keyword == "additionalProperties":
            for key in value:
                if key not in schema["properties"]:
                    yield _Fault((*keys, key), keyword, schema)
        elif keyword == "dependentRequired":  # only `networking.type` is
            yield _Fault((*keys, "type"), keyword, schema)
        else:
            yield _Fault(keys, keyword, schema, value)


def _check_top_level(document: Document) -> Iterator[Finding]:
    """Judge the unknown top-level keys, which the schema leaves open for other tools' sections."""
    known = known_keys(document.format)
    meaningful = [key for key in document.data if not key.startswith(FREE_PREFIXES)]
    unknown = [key for key in meaningful if key not in known]
    for key in unknown:
        misplaced = section_of(key) or key in ("config", "provider", "environment_id")
        misspelled = nearest(key, known)
        if key != key.lstrip():
            message = f"{quoted(key)} is indented with something other than plain spaces."
            yield (key,), Problem("unknown-key", message, "Type its indentation again.")
        elif not document.single and not misspelled and _is_entry(document.data[key]):
            # An entry that lost its indentation would otherwise look deleted.
            message = f"{quoted(key)} looks like an environment, but stands at the top level."
            remedy = "Indent it under `environments`, or start its name with `x-`."
            yield (key,), Problem("unknown-key", message, remedy)
        elif misplaced or misspelled or len(unknown) > _MOST_IGNORED_KEYS:
            yield (key,), _unknown_key((key,), known)
        else:
            message = f"envbot does not know the key {quoted(key)}, and ignores it."
            remedy = "Remove it, or start its name with `x-` to keep it."
            yield (key,), Problem("unknown-section", message, remedy, "warning")


def _is_entry(value: Any) -> bool:
    """Return whether a value has `config`, and only keys that an entry may have."""
    return isinstance(value, dict) and "config" in value and value.keys() <= set(entry_keys())


def _unknown_key(keys: Keys, known: list[str]) -> Problem:
    """Explain an unknown key by the key that was meant, or by the section where it belongs."""
    key, parent = str(keys[-1]), keys[:-1]
    meant = nearest(key, known)
    in_providers = keys[0] == "providers"
    # A credential that is typed in the wrong place can end up as a key.
    may_be_credential = in_providers and not meant and not re.fullmatch(r"[a-z_]{1,20}", key)
    name = "This" if may_be_credential else quoted(key)
    where = f"in {dotted(parent)}" if parent else "at the top level"
    if meant:
        remedy = f"Did you mean `{meant}`?"
        if meant == key.lower():
            remedy += " Letter case matters."
    elif not in_providers and (inner := section_of(key)):
        remedy = f"Move it under the environment's `{inner}`."
    else:
        remedy = f"Remove it, or use one of {join_quoted(known)}."
    return Problem("unknown-key", f"{name} is not a key that envbot knows {where}.", remedy)


def _missing_key(keys: Keys, schema: dict[str, Any]) -> Problem:
    remedy = "Add it."
    if "enum" in schema:
        remedy = f"Add it: one of {join_quoted(schema['enum'])}."
    return Problem("missing-key", f"{dotted(keys)} is missing.", remedy)


def _wrong_value(keys: Keys, value: Any, schema: dict[str, Any]) -> Problem:
    """Explain a value that breaks its schema's `enum`, `type` or `pattern`."""
    name, last = dotted(keys), keys[-1]
    if keys[0] == "providers" and last == "api_key":
        return Problem(
            "literal-api-key",
            f"{name} is not a reference to a variable.",
            "Write it as `${NAME}` and keep the key in a secret. "
            "If a real key was committed, revoke it.",
        )
    if keys == ("version",):
        message = "This version of the format is not one that envbot reads."
        return Problem("unsupported-version", message, 'Write `version: "1"`.')
    if last in FLAGS and "pattern" in schema:
        return Problem("invalid-value", f"{name} is neither true nor false.", "Write one of them.")
    if "enum" in schema:
        return _wrong_choice(keys, value, schema)
    if not isinstance(value, str) or "string" not in schema["type"]:
        return _wrong_type(keys, value, schema)
    if not value.strip():
        return Problem("invalid-value", f"{name} is blank.", "Fill it in, or remove it.")
    # The only pattern that is left is that of a host.
    remedy = "Give one host name an item."
    if url := _HOST_IN_URL.fullmatch(value):
        remedy = f"Write only the host: {quoted(url[1])}."
    return Problem("invalid-host", f"{name} is not a host name.", remedy)


def _wrong_choice(keys: Keys, value: Any, schema: dict[str, Any]) -> Problem:
    choices = [choice for choice in schema["enum"] if isinstance(choice, str)]
    found, remedy = _TYPE_NAMES[type(value)], f"Use one of {join_quoted(choices)}."
    if isinstance(value, str):
        found = quoted(value)
        if meant := nearest(value, choices):
            remedy = f"Did you mean `{meant}`?"
    return Problem("invalid-value", f"{dotted(keys)} cannot be {found}.", remedy)


def _wrong_type(keys: Keys, value: Any, schema: dict[str, Any]) -> Problem:
    """Say which type a value needs, and how that is written in YAML."""
    if "array" in schema["type"]:
        wanted, remedy = "a list", "Write `[one, two]`, or each item on a line after `- `."
    elif "object" in schema["type"]:
        wanted, remedy = "a mapping", "Write indented `key: value` lines below it, without dashes."
        types = at(schema, "properties", "type", "enum") or ()
        if value and value in types:
            remedy = f"Write `{keys[-1]}: {{type: {value}}}`."
    elif value is None:
        wanted, remedy = "text", 'Give it a value or remove it. The word null is written `"null"`.'
    elif keys[-2:-1] == ("config",) and is_script(f"config.{keys[-1]}"):
        wanted, remedy = "text", f"Write `{keys[-1]}: |` and the script, indented, below it."
    else:
        wanted, remedy = "text", "Write one value, in quotes if it holds `: `, `[` or `{`."
    message = f"{dotted(keys)} must be {wanted}, but is {_TYPE_NAMES[type(value)]}."
    return Problem("wrong-type", message, remedy)
