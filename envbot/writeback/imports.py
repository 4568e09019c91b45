"""Declares environments that were made by hand."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from envbot.core import packages
from envbot.core.model import NAME, Live, Spec
from envbot.core.normalize import to_raw
from envbot.core.plan import Action, EnvironmentPlan, Omission
from envbot.core.problems import EnvbotError, has_errors
from envbot.core.secrets import Masker
from envbot.declaration.document import LITERAL_KEYS, Document, LoadOptions, at, section
from envbot.declaration.parse import parse
from envbot.writeback import omissions as why
from envbot.writeback.fields import Data, put
from envbot.writeback.omissions import Reason
from envbot.writeback.verify import Synced, apply_what_fits, checked, fields_of
from envbot.yamlfile import emit
from envbot.yamlfile.edit import EditableFile

_UNLISTED = Reason(
    "The file does not list this provider, and adding it would put its other entries there too.",
    "Add the provider to `providers` by hand, or import into another file.",
)


def import_live(
    file: str,
    raw: bytes | None,
    provider: str,
    lives: Sequence[Live],
    context: LoadOptions,
    masker: Masker,
    credential_variable: str,
) -> Synced:
    """Appends entries to a project file; where `raw` is None, to a new one."""
    settings = {"api_key": f"${{{credential_variable}}}"}
    blank = {"version": "1", "providers": {provider: settings}, "environments": {}}
    raw = _new_file(blank) if raw is None else raw
    document, source = _load(file, raw, context), EditableFile(raw, packages.stem, LITERAL_KEYS)
    context = replace(context, project=document.project or None)
    data: Data = source.data
    declared = section(data, "environments")
    names = {e.name for e in document.entries if e.provider == provider and e.external_id is None}
    lives, omissions = _importable(provider, lives, names, masker)

    listed, default = section(data, "providers"), at(data, "defaults", "provider") or "all"
    if listed and provider not in listed:
        if default == "all" and any(at(e, "provider") in (None, "all") for e in declared.values()):
            omissions += [_UNLISTED.about(provider, live.spec.name) for live in lives]
            return Synced(omissions=tuple(omissions))
        data = put(data, ("providers", provider), settings)
    pinned = ([*section(data, "providers")] if default == "all" else [default]) != [provider]

    taken = set(declared)
    entries: dict[str, tuple[Live, Data]] = {}
    for live in lives:
        key = _free(_key_for(live.spec.name), taken.__contains__)
        entry = _entry(live.spec, key, provider if pinned else None)
        # Alone first, so that each invalid one costs a small parse and not the whole file's.
        alone = _new_file({**blank, "environments": {key: entry}})
        outcome = checked(file, alone, {(key, provider): _unscoped(live).fields}, context)
        if isinstance(outcome, Reason):
            omissions.append(outcome.about(provider, live.spec.name))
        else:
            taken.add(key)
            entries[key] = live, entry

    def attempt(keys: Sequence[str]) -> bytes | Reason:
        new = put(data, ["environments"], {**declared, **{key: entries[key][1] for key in keys}})
        if source.shares(source.data, new):
            return why.SHARED
        added = {(key, provider): _unscoped(entries[key][0]).fields for key in keys}
        return checked(file, source.rewritten(new), fields_of(document.entries) | added, context)

    result, keys, refused = apply_what_fits([*entries], attempt)
    omissions += [reason.about(provider, entries[key][0].spec.name) for key, reason in refused]
    items = tuple(_adoption(provider, entries[key][0]) for key in keys)
    return Synced({file: result} if result else {}, items, tuple(omissions))


def import_single(
    folder: str,
    provider: str,
    lives: Sequence[Live],
    exists: Callable[[str], bool],
    context: LoadOptions,
    masker: Masker,
) -> Synced:
    """Makes one single-environment file for each, under a name that `exists` does not know."""
    lives, omissions = _importable(provider, lives, (), masker)
    context = replace(context, single_provider=provider)
    files: dict[str, bytes] = {}
    items = []

    def path(stem: str) -> str:
        return posixpath.normpath(posixpath.join(folder, f"{stem}.yaml"))

    for live in lives:
        # Lower case, because some file systems take `CI.yaml` and `ci.yaml` for one file.
        stem = _slug(live.spec.name).lower()
        file = path(_free(stem, lambda each: path(each) in files or exists(path(each))))
        is_default = live.spec.scope in context.traits[provider].scopes[:1]
        spec = _unscoped(live) if is_default else live.spec
        outcome = checked(file, _new_file(to_raw(spec)), {("", provider): spec.fields}, context)
        if isinstance(outcome, Reason):
            omissions.append(outcome.about(provider, spec.name))
        else:
            files[file] = outcome
            items.append(_adoption(provider, live))
    return Synced(files, tuple(items), tuple(omissions))


def _importable(
    provider: str, lives: Sequence[Live], declared: Collection[str], masker: Masker
) -> tuple[list[Live], list[Omission]]:
    active = sorted((live for live in lives if not live.archived), key=lambda x: x.spec.name)
    count = Counter(live.spec.name for live in active)
    fit, omissions = [], []
    for live in active:
        name = live.spec.name
        if masker.found(NAME, name):
            omissions.append(why.SECRET.about(provider, live.id))
        elif count[name] > 1 or name in declared:
            omissions.append(why.TWIN.about(provider, name))
        elif any(why.secrets_in(live.spec, path, masker) for path in live.spec.fields):
            omissions.append(why.SECRET.about(provider, name))
        else:
            fit.append(live)
    return fit, omissions


def _load(file: str, raw: bytes, context: LoadOptions) -> Document:
    document, problems = parse(file, raw, context)
    if document is None or has_errors(problems):
        raise EnvbotError(next(problem for problem in problems if problem.severity == "error"))
    return document


def _new_file(data: Data) -> bytes:
    return "".join(line + "\n" for line in emit.block(data, 0, 2, LITERAL_KEYS)).encode()


def _entry(spec: Spec, key: str, provider: str | None) -> Data:
    entry = put(to_raw(replace(spec, scope=None)), ["provider"], provider)
    return put(entry, ["name"], None) if key == spec.name else entry


def _unscoped(live: Live) -> Spec:
    return replace(live.spec, scope=None)


def _adoption(provider: str, live: Live) -> EnvironmentPlan:
    return EnvironmentPlan(Action.ADOPT, provider, live.spec.name, live=live)


def _key_for(name: str) -> str:
    return name if re.fullmatch(r"[\w.-]{1,64}", name) else _slug(name)


def _slug(name: str) -> str:
    return re.sub(r"[^\w]+", "-", name)[:48].strip("-") or "environment"


def _free(stem: str, is_taken: Callable[[str], bool]) -> str:
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([stem], numbered) if not is_taken(each))
