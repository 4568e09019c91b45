"""Writes what was edited outside the repository into the declarations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from envbot.core.model import METADATA, NAME, Entry, Spec
from envbot.core.packages import stem
from envbot.core.plan import Action, EnvironmentPlan, Omission, Origin
from envbot.core.secrets import Masker
from envbot.declaration.document import LITERAL_KEYS, Document, LoadOptions, section
from envbot.declaration.load import Declarations
from envbot.report.notes import note_text
from envbot.writeback import omissions as why
from envbot.writeback.fields import Data, put, unit_of, with_live
from envbot.writeback.omissions import Reason
from envbot.writeback.verify import Synced, apply_what_fits, checked, fields_of
from envbot.yamlfile.edit import EditableFile


@dataclass(frozen=True)
class _Edit:
    """Fields of one entry that are written together or not at all."""

    unit: str
    paths: tuple[str, ...]
    entry: Entry
    live: Spec
    items: tuple[EnvironmentPlan, ...]  # one for each provider where they were edited

    def left_out(self, reason: Reason, masker: Masker) -> list[Omission]:
        path = METADATA.rstrip(".") if masker.found(NAME, self.unit) else self.unit
        return [reason.about(item.provider, item.name, path) for item in self.items]


def write_edits(
    declarations: Declarations,
    items: Sequence[EnvironmentPlan],
    context: LoadOptions,
    masker: Masker,
) -> Synced:
    """`items` are a plan's. Only their drift is written."""
    omissions = [r.about(i.provider, i.name) for i in items if (r := _whole_omission(i))]
    planned = {(i.entry.file, i.entry.key, i.provider): i for i in items if i.entry}
    groups: dict[tuple[str, str], list[EnvironmentPlan | None]] = defaultdict(list)
    for entry in declarations.entries:
        groups[entry.file, entry.key].append(planned.get((entry.file, entry.key, entry.provider)))
    names = {(entry.provider, entry.name) for entry in declarations.entries if entry.managed}

    by_file: dict[str, list[_Edit]] = defaultdict(list)
    for (file, _), group in groups.items():
        for edit in _edits(group):
            if reason := _objection(edit, group, masker) or _claim_name(edit, names):
                omissions += edit.left_out(reason, masker)
            else:
                by_file[file].append(edit)

    files: dict[str, bytes] = {}
    written: dict[int, set[str]] = defaultdict(set)
    for file, edits in by_file.items():
        raw, accepted, refused = _write(declarations.documents[file], edits, context)
        if raw is not None:
            files[file] = raw
        for edit in accepted:
            for item in edit.items:
                written[id(item)].update(edit.paths)
        omissions += [each for edit, reason in refused for each in edit.left_out(reason, masker)]
    shown = (
        replace(item, changes=tuple(c for c in item.changes if c.path in written[id(item)]))
        for item in items
        if id(item) in written
    )
    return Synced(files, tuple(shown), tuple(omissions))


def _whole_omission(item: EnvironmentPlan) -> Reason | None:
    if item.action is Action.BLOCKED:
        return why.blocked(note_text(item))
    return {Action.CREATE: why.MISSING, Action.ORPHAN: why.ORPHAN}.get(item.action)


def _edits(group: Sequence[EnvironmentPlan | None]) -> Iterator[_Edit]:
    """What was edited outside in one entry, on any of its providers."""
    items = [item for item in group if item and item.action in (Action.UPDATE, Action.ADOPT)]
    changed = dict.fromkeys(change.path for item in items for change in item.changes)
    units: dict[str, list[str]] = defaultdict(list)
    for path in changed:
        units[unit_of(path, changed)].append(path)
    for unit, paths in units.items():
        edited = [i for i in items if any(c.edited_outside and c.path in paths for c in i.changes)]
        if edited and (entry := edited[0].entry) and (live := edited[0].live):
            yield _Edit(unit, tuple(paths), entry, live.spec, tuple(edited))


def _objection(
    edit: _Edit, group: Sequence[EnvironmentPlan | None], masker: Masker
) -> Reason | None:
    # First, because the other remedies tell people to copy the live value.
    held = partial(why.secrets_in, masker=masker)
    lives = [item.live.spec for item in edit.items if item.live]
    if any(held(live, p) - held(edit.entry.spec, p) for live in lives for p in edit.paths):
        return why.SECRET
    compared = (Action.NONE, Action.UPDATE, Action.ADOPT)
    for item in group:
        if not item or not item.live or item.action not in compared:
            return why.NOT_COMPARED
        if any(item.live.spec.fields.get(p) != edit.live.fields.get(p) for p in edit.paths):
            return why.DISAGREEMENT
        if any(c.path in edit.paths and c.origin is not Origin.DRIFT for c in item.changes):
            return why.CONFLICT
    return None


def _claim_name(edit: _Edit, names: set[tuple[str, str]]) -> Reason | None:
    """A file is checked on its own, which would miss a name that another file declares."""
    claims = {(item.provider, edit.live.name) for item in edit.items if edit.unit == NAME}
    if claims & names:
        return why.TWIN
    names |= claims
    return None


def _write(
    document: Document, edits: Sequence[_Edit], context: LoadOptions
) -> tuple[bytes | None, list[_Edit], list[tuple[_Edit, Reason]]]:
    source = EditableFile(document.raw, stem, LITERAL_KEYS)

    def shared(edit: _Edit) -> bool:
        place = document.entry_keys_path(edit.entry.key)
        old = section(source.data, *place)
        new = with_live(old, edit.paths, edit.live)
        return source.shares(_nested(place, old), _nested(place, new))

    def attempt(chosen: Sequence[_Edit]) -> bytes | Reason:
        entries: dict[str, Data] = {}
        expected = fields_of(document.entries)
        for edit in chosen:
            key = edit.entry.key
            old = entries.get(key) or section(source.data, *document.entry_keys_path(key))
            entries[key] = with_live(old, edit.paths, edit.live)
            for item in edit.items:
                fields = expected[key, item.provider]
                for path in edit.paths:
                    fields.pop(path, None)
                fields.update({p: v for p, v in edit.live.fields.items() if p in edit.paths})
        raw = source.rewritten(_with_entries(document, source.data, entries))
        return checked(document.file, raw, expected, context)

    judged = [(edit, shared(edit)) for edit in edits]
    raw, accepted, refused = apply_what_fits(
        [edit for edit, is_shared in judged if not is_shared], attempt
    )
    return raw, accepted, refused + [(edit, why.SHARED) for edit, is_shared in judged if is_shared]


def _nested(keys: Sequence[str], data: Data) -> Data:
    return reduce(lambda inner, key: {key: inner}, reversed(keys), data)


def _with_entries(document: Document, data: Data, entries: Mapping[str, Data]) -> Data:
    if document.single:
        return entries[""]
    return put(data, ["environments"], {**data["environments"], **entries})
