"""What the schema finds, in words that say how to put it right."""

import re
from collections.abc import Iterator
from typing import Any

from envbot.core.problems import Problem
from envbot.core.quoting import Keys, dotted, join_quoted, quoted
from envbot.declaration.checks.schema import entry_keys, errors, known_keys
from envbot.declaration.checks.spelling import nearest
from envbot.declaration.document import Finding, at

_KINDS = {dict: "a mapping", list: "a list", str: "text", type(None): "empty"}
_MOST_IGNORED = 1_000  # past this they are errors, at which checking stops
FLAGS = ("allow_package_managers", "allow_mcp_servers")


def check_shape(data: dict[str, Any], single: bool) -> Iterator[Finding]:
    for error in errors(data, single):
        keys: Keys = tuple(error.path)
        rule: Any = error.schema
        if error.validator == "additionalProperties":
            yield keys, _unknown_key(keys, list(rule["properties"]))
        elif error.validator in ("required", "dependentRequired"):
            key = "name" if error.validator == "required" else "type"
            yield (*keys, key), _missing((*keys, key), rule["properties"][key])
        else:
            yield keys, _wrong_value(keys, error.instance, rule)
    yield from _top_level(data, single)


def home(key: str) -> str | None:
    """The section of an environment that has this key, if it is one of the inner ones."""
    if nearest(key, known_keys(True, "config")) not in (None, "type"):
        return "config"
    for inner in ("networking", "packages"):
        if key != "type" and key in known_keys(True, "config", inner):
            return f"config.{inner}"
    return None


def _top_level(data: dict[str, Any], single: bool) -> Iterator[Finding]:
    """The schema leaves the top level open, because other tools add sections of their own."""
    known = known_keys(single)
    unknown = [key for key in data if key not in known and not key.startswith("x-")]
    for key in unknown:
        misplaced = home(key) or key in ("config", "provider", "environment_id")
        # An entry that lost its indentation would otherwise look deleted.
        unindented = not single and isinstance(data[key], dict) and "config" in data[key]
        if key != key.lstrip():
            message = f"{quoted(key)} is indented with something other than plain spaces."
            yield (key,), Problem("unknown-key", message, "Type its indentation again.")
        elif unindented and data[key].keys() <= set(entry_keys()) and not nearest(key, known):
            message = f"{quoted(key)} looks like an environment, but stands at the top level."
            remedy = "Indent it under `environments`, or start its name with `x-`."
            yield (key,), Problem("unknown-key", message, remedy)
        elif misplaced or nearest(key, known) or len(unknown) > _MOST_IGNORED:
            yield (key,), _unknown_key((key,), known)
        else:
            message = f"envbot does not know the key {quoted(key)}, and ignores it."
            remedy = "Remove it, or start its name with `x-` to keep it."
            yield (key,), Problem("unknown-section", message, remedy, "warning")


def _unknown_key(keys: Keys, known: list[str]) -> Problem:
    key = str(keys[-1])
    near = nearest(key, known)
    # A credential that is typed in the wrong place can end up as a key.
    safe = near or keys[0] != "providers" or re.fullmatch(r"[a-z_]{1,20}", key)
    where = f"in {dotted(keys[:-1])}" if keys[:-1] else "at the top level"
    message = f"{quoted(key) if safe else 'This'} is not a key that envbot knows {where}."
    if near:
        case = " Letter case matters." if near == key.lower() else ""
        remedy = f"Did you mean `{near}`?{case}"
    elif keys[0] != "providers" and (section := home(key)):
        remedy = f"Move it under the environment's `{section}`."
    else:
        remedy = f"Remove it, or use one of {join_quoted(known)}."
    return Problem("unknown-key", message, remedy)


def _missing(keys: Keys, rule: dict[str, Any]) -> Problem:
    choices = f": one of {join_quoted(rule['enum'])}" if "enum" in rule else ""
    return Problem("missing-key", f"{dotted(keys)} is missing.", f"Add it{choices}.")


def _wrong_value(keys: Keys, value: Any, rule: dict[str, Any]) -> Problem:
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
    if last in FLAGS and "pattern" in rule:
        return Problem("invalid-value", f"{name} is neither true nor false.", "Write one of them.")
    if "enum" in rule:
        return _wrong_choice(name, value, [each for each in rule["enum"] if isinstance(each, str)])
    if not isinstance(value, str) or "string" not in rule["type"]:
        return _wrong_type(keys, value, rule)
    if not value.strip():
        return Problem("invalid-value", f"{name} is blank.", "Fill it in, or remove it.")
    url = re.fullmatch(r"(?:\w+://)?(?:[^/@\s]*@)?([\w.*-]+)(?::\d+)?(?:/(?!\d+$)\S*)?", value)
    remedy = f"Write only the host: {quoted(url[1])}." if url else "Give one host name an item."
    return Problem("invalid-host", f"{name} is not a host name.", remedy)


def _wrong_choice(name: str, value: Any, choices: list[str]) -> Problem:
    is_text = isinstance(value, str)
    near = nearest(value, choices) if is_text else None
    remedy = f"Did you mean `{near}`?" if near else f"Use one of {join_quoted(choices)}."
    found = quoted(value) if is_text else _KINDS[type(value)]
    return Problem("invalid-value", f"{name} cannot be {found}.", remedy)


def _wrong_type(keys: Keys, value: Any, rule: dict[str, Any]) -> Problem:
    if "array" in rule["type"]:
        wanted, remedy = "a list", "Write `[one, two]`, or each item on a line after `- `."
    elif "object" in rule["type"]:
        wanted, remedy = "a mapping", "Write indented `key: value` lines below it, without dashes."
        if value and value in (at(rule, "properties", "type", "enum") or ()):
            remedy = f"Write `{keys[-1]}: {{type: {value}}}`."
    elif value is None:
        wanted, remedy = "text", 'Give it a value or remove it. The word null is written `"null"`.'
    elif keys[-1] == "setup_script":
        wanted, remedy = "text", "Write `setup_script: |` and the script, indented, below it."
    else:
        wanted, remedy = "text", "Write one value, in quotes if it holds `: `, `[` or `{`."
    message = f"{dotted(keys)} must be {wanted}, but is {_KINDS[type(value)]}."
    return Problem("wrong-type", message, remedy)
