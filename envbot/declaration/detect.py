"""Telling the two formats from each other and from other YAML, by content.

A declaration that is passed over looks deleted, so a slip in one key must not hide it.
"""

import re
from typing import Any, Literal

from envbot.core.model import MANAGERS
from envbot.declaration.checks.schema import entry_keys, known_keys
from envbot.declaration.checks.shape import home
from envbot.declaration.checks.spelling import nearest
from envbot.declaration.document import at, section

FileFormat = Literal["project", "single"]

_MARK = (
    r"""(?:type|networking)["']?\s*:\s*["']?(?:cloud|self_hosted|limited|unrestricted)\b"""
    r"""|(?:setup_script|environment_id|allowed_hosts)["']?\s*:"""
)
_HINT = re.compile(_MARK + r"""|(?:environments?|providers|config|scope)["']?\s*[:\r\n]""")


def kind_of(data: Any, named: bool) -> FileFormat | None:
    """A file that was `named` as a path needs less to be taken for a declaration."""
    if not isinstance(data, dict) or "apiVersion" in data:
        return None
    top = {key.lower(): value for key, value in data.items() if not key.startswith("x-")}
    environments = _near(top, "environments")
    entries = _members(environments)
    provider_names = known_keys(False, "providers")
    has_provider = not section(top, "providers").keys().isdisjoint(provider_names)
    as_project = all(nearest(key, known_keys(False)) for key in top)
    as_single = all(nearest(key, known_keys(True)) or home(key) for key in top)

    if has_provider and (entries or "environments" in top or as_project or named):
        return "project"
    if any(map(_is_environment, entries)):
        return "project"
    if top.get("type") == "environment" or _is_environment(top):
        return "single" if "name" in top or as_single or named else None
    if as_single and "name" in top and (named or _has_config(top) or "scope" in top):
        return "single"
    if as_project and "environments" in top:
        pinned = any(at(e, "provider") in provider_names for e in [*entries, top.get("defaults")])
        if pinned or top.get("version") == "1" or any(map(_has_config, entries)):
            return "project"
    if named and top and (as_project or entries or "environments" in top):
        return "project"
    return "single" if named and "config" in top and (as_single or "name" in top) else None


def worth_reading(raw: bytes) -> bool:
    """False only for files that no reading could make a declaration of."""
    return bool(_HINT.search(_ascii(raw)))


def looks_declared(raw: bytes) -> bool:
    """For a file that cannot be parsed: whether it was meant as a declaration."""
    text = _ascii(raw)
    start = r"(?:^|[{,]\s*+)" if re.match(r"(?:\s|---|#.*)*+\{(?!\{)", text) else "^"

    def has(pattern: str) -> bool:
        return bool(re.search(start + pattern, text, re.MULTILINE))

    if has("apiversion:"):
        return False
    providers = "|".join(known_keys(False, "providers"))
    if has(r"type:\s*+environment\b") or has(rf"providers:[\s{{]*+(?:{providers})\s*:"):
        return True
    marked = re.search(_MARK, text) or (has("(?:name|environments):") and "packages:" in text)
    return bool(marked) and has(r"""["']?(?:environments|config)\b""")


def _ascii(raw: bytes) -> str:
    """The keys sought are ASCII, so this finds them in every encoding that YAML has."""
    return raw.replace(b"\0", b"").decode("ascii", "ignore").lower()


def _near(mapping: Any, wanted: str) -> Any:
    if not isinstance(mapping, dict):
        return None
    if wanted in mapping:
        return mapping[wanted]
    return next((value for key, value in mapping.items() if nearest(key, [wanted])), None)


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _has_config(entry: Any) -> bool:
    """A `config` that is empty or has only our keys."""
    if not isinstance(entry, dict) or "config" not in entry:
        return False
    config = entry["config"] or {}
    return isinstance(config, dict) and all(nearest(k, known_keys(True, "config")) for k in config)


def _is_environment(entry: Any) -> bool:
    """Whether it holds something that only an environment would."""
    config = _near(entry, "config")
    networking = _near(config or entry, "networking")
    return (
        _is_one_of(config, "cloud", "self_hosted")
        or _is_one_of(networking, "limited", "unrestricted")
        or not section(config, "packages").keys().isdisjoint(MANAGERS)
        or _near(config, "setup_script") is not None
        or (at(entry, "environment_id") is not None and entry.keys() <= set(entry_keys()))
    )


def _is_one_of(block: Any, *types: str) -> bool:
    kind = _near(block, "type") or block
    return isinstance(kind, str) and kind.lower() in types
