"""This module lays one template, or an entry, over what came before it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from envbot.core.model import is_script
from envbot.core.quoting import Keys

# A package's name, where what follows it is a version. Any other item, such as a URL, is its own.
_NAMES = {
    "apt": re.compile(r"([\w.+:-]+)(?:[=/].*)?"),
    "cargo": re.compile(r"([\w-]+)(?:[@=].*)?"),
    "gem": re.compile(r"([\w.-]+)(?:\s*[:@=<>~](?!//).*)?"),
    "go": re.compile(r"([\w./~-]+)(?:@.*)?"),
    "npm": re.compile(r"(?!git@)((?:@[\w.-]+/)?[\w.-]+)(?:@.*)?"),
    "pip": re.compile(r"(?!git@)(\w[\w.-]*)(?:\s*[\[(=<>~!@;].*)?"),
}


def merge(earlier: Mapping[str, Any], later: Mapping[str, Any], keys: Keys = ()) -> dict[str, Any]:
    """Return `later` laid over `earlier`. Both fit the schema, and neither is changed."""
    merged = dict(earlier)
    for key, value in later.items():
        if value is None or (not keys and key == "extends"):
            continue
        if isinstance(value, dict):
            merged[key] = merge(earlier.get(key, {}), value, (*keys, key))
        elif isinstance(value, list):
            merged[key] = _join_lists(earlier.get(key, []), value, key)
        elif keys == ("config",) and is_script(f"config.{key}") and value:
            merged[key] = ending_a_line(earlier.get(key, "")) + value
        elif keys == ("config",) and is_script(f"config.{key}"):
            merged.setdefault(key, "")
        else:
            merged[key] = value
    return merged


def ending_a_line(script: str) -> str:
    """Return a script as it stands before another, which has to start on a line of its own."""
    if script and not script.endswith("\n"):
        return script + "\n"
    return script


def by_name(items: Iterable[str], list_key: str) -> dict[str, list[str]]:
    """Group the items of the list under `list_key`, such as `pip`, by the package they name."""
    groups: dict[str, list[str]] = {}
    for item in items:
        groups.setdefault(name_of(item, list_key), []).append(item)
    return groups


def name_of(item: str, list_key: str) -> str:
    """Return what two pins of one package have in common. A host is its own name."""
    found = _NAMES[list_key].fullmatch(item) if list_key in _NAMES else None
    if not found:
        return item
    if list_key == "pip":
        return re.sub(r"[-_.]+", "-", found[1]).lower()
    return found[1]


def _join_lists(earlier: list[str], later: list[str], list_key: str) -> list[str]:
    """Join two lists without repeats. A package that is named again keeps its place."""
    again = by_name(later, list_key)
    joined = []
    placed = set()
    for item in earlier:
        name = name_of(item, list_key)
        if name not in again:
            joined.append(item)
        elif name not in placed:
            joined += again[name]
            placed.add(name)
    return list(dict.fromkeys([*joined, *later]))
