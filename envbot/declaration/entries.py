"""From a file's data to entries: one for each environment on each of its providers."""

from collections.abc import Iterable, Iterator
from typing import Any

from envbot.core.model import Entry
from envbot.core.normalize import to_spec
from envbot.core.problems import Problem
from envbot.core.quoting import Keys, join_quoted, quoted
from envbot.declaration.checks.limits import check_rules
from envbot.declaration.checks.references import check_variables, forwarded
from envbot.declaration.checks.shape import FLAGS
from envbot.declaration.checks.values import check_slips
from envbot.declaration.document import Document, Finding, LoadOptions, at, entry_keys_path, section

_FIELDS = ("name", "description", "scope", "config", "metadata")


def build_entries(
    file: str,
    data: dict[str, Any],
    single: bool,
    project: str,
    faulty: set[Keys],
    context: LoadOptions,
) -> tuple[tuple[Entry, ...], list[Finding]]:
    """`data` lacks the `faulty` values. The findings say which entries found no provider."""
    entries = []
    unplaced: dict[Finding, None] = {}
    behind = set() if single else forwarded(data)
    doubtful = any(keys[0] in ("providers", "defaults") and len(keys) < 3 for keys in faulty)
    for key, body in _bodies(data, single).items():
        keys, names = _targets(data, key, single, context)
        if (*entry_keys_path(single, key), "provider") in faulty:
            continue
        if problem := _unusable(names, {} if single else section(data, "providers"), context):
            if not doubtful:
                unplaced[keys, problem] = None
            continue
        external = None if single else at(data, "environments", key, "environment_id")
        for name in names:
            spec = to_spec(body, context.traits[name])
            entries.append(Entry(file, key, project, name, spec, external, (key, name) in behind))
    return tuple(entries), list(unplaced)


def check_entries(document: Document, data: dict[str, Any]) -> Iterator[Finding]:
    bodies = _bodies(data, document.single)
    for entry in document.entries:
        traits, keys = document.traits[entry.provider], document.entry_keys_path(entry.key)
        if entry.managed:
            for below, problem in check_rules(entry, bodies[entry.key], traits):
                yield (*keys, *below), problem
            yield from check_variables(bodies[entry.key], keys)
            yield from check_slips(bodies[entry.key], keys)
        elif entry.forwarded:
            message = (
                f"{quoted(entry.name)} is skipped on {traits.title}: an agent with "
                "`forward` delivery uses it, so it lives behind another API."
            )
            yield keys, Problem("forwarded", message, "Manage it with OpenAgentPack.", "notice")
    for name in document.providers:
        if len(document.project) > (limit := document.traits[name].metadata_value_length):
            message = f"The project's name has more than {limit} characters."
            yield ("project",), Problem("too-long", message, "Shorten it.")


def provider_blocks(
    data: dict[str, Any], entries: Iterable[Entry], context: LoadOptions
) -> dict[str, dict[str, str]]:
    """The default provider counts even without an entry, or losing the last would drop it."""
    written = section(data, "providers")
    default = written or _default_providers(data, context)
    return {
        name: {key: value for key, value in section(written, name).items() if type(value) is str}
        for name in dict.fromkeys((*default, *(entry.provider for entry in entries)))
        if name in context.traits
    }


def _bodies(data: dict[str, Any], single: bool) -> dict[str, dict[str, Any]]:
    """Each environment in the shape of a provider's reply, which is what normalizing takes."""
    written = {"": data} if single else section(data, "environments")
    return {key: _body(key, entry or {}) for key, entry in written.items()}


def _body(key: str, entry: dict[str, Any]) -> dict[str, Any]:
    body = {field: entry.get(field) for field in _FIELDS} | {"name": entry.get("name") or key}
    if networking := section(entry, "config", "networking"):
        flags = {f: str(networking.get(f)).lower() in ("true", "yes", "on") for f in FLAGS}
        body["config"] = entry["config"] | {"networking": networking | flags}
    return body


def _targets(
    data: dict[str, Any], key: str, single: bool, context: LoadOptions
) -> tuple[Keys, list[str]]:
    """Where the choice of providers is made, and what it is."""
    if single:
        return (), [context.provider or context.single_provider]
    if pinned := at(data, "environments", key, "provider"):
        return ("environments", key, "provider"), [pinned]
    keys = ("defaults", "provider") if at(data, "defaults", "provider") else ("environments",)
    return keys, _default_providers(data, context)


def _default_providers(data: dict[str, Any], context: LoadOptions) -> list[str]:
    if (default := at(data, "defaults", "provider")) not in (None, "all"):
        return [default]
    return list(section(data, "providers")) or ([context.provider] if context.provider else [])


def _unusable(names: list[str], blocks: dict[str, Any], context: LoadOptions) -> Problem | None:
    if not names:
        message = "The file does not say which provider its environments are for."
        remedy = "Add a `providers` section, set `defaults.provider`, or pass `--provider`."
        return Problem("no-provider", message, remedy)
    for name in names:
        if name not in context.traits:
            remedy = f"Use one of {join_quoted(context.traits)}."
            return Problem("unknown-provider", f"There is no provider {quoted(name)}.", remedy)
        if blocks and name not in blocks:
            message = f"{quoted(name)} is not listed under `providers`."
            return Problem(
                "unknown-provider", message, f"Add it there, or use {join_quoted(blocks)}."
            )
    return None
