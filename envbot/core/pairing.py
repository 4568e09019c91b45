"""Pairing works out which entry of the base became which entry of the declaration."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from envbot.core.diff import declared_changes
from envbot.core.model import BLANK, Entry
from envbot.core.plan import Action, Change, Disposal, EnvironmentPlan
from envbot.core.problems import Problem


@dataclass(frozen=True)
class Pairing:
    declared: tuple[tuple[Entry, Entry | None], ...] = ()  # each entry, with its base
    deleted: tuple[Entry, ...] = ()


def pair(entries: Sequence[Entry], base: Sequence[Entry]) -> Pairing:
    """Pair the entries up. One keeps its identity through a change of its name, key or file."""
    files, base_files = {e.file for e in entries}, {e.file for e in base}

    def key_in_moved_file(entry: Entry) -> Hashable:
        moved = (entry.file in files) != (entry.file in base_files)
        return moved and entry.key

    identities: list[Callable[[Entry], Hashable]] = [
        lambda entry: entry.name,
        lambda entry: (entry.file, entry.key),
        key_in_moved_file,
    ]
    unpaired = dict(enumerate(base))
    paired: dict[int, Entry] = {}

    def pair_by(identity: Callable[[Entry], Hashable]) -> None:
        known = {(old.provider, identity(old)): n for n, old in unpaired.items() if identity(old)}
        for number, entry in enumerate(entries):
            wanted = (entry.provider, identity(entry))
            if number not in paired and wanted in known:
                paired[number] = unpaired.pop(known.pop(wanted))

    for identity in identities:
        pair_by(identity)
    # A key that leaves one file and turns up in one other has moved, even under a new name.
    leaving = Counter((old.provider, old.key) for old in unpaired.values() if old.managed)
    arriving = Counter((e.provider, e.key) for n, e in enumerate(entries) if n not in paired)
    moved = {key for key, count in leaving.items() if count == arriving[key] == 1}
    pair_by(lambda entry: entry.managed and (entry.provider, entry.key) in moved and entry.key)
    declared = tuple((entry, paired.get(number)) for number, entry in enumerate(entries))
    return Pairing(declared, tuple(unpaired.values()))


def takeovers(pairing: Pairing) -> Iterator[tuple[Entry, Problem]]:
    """Find the entries that lost their `environment_id`, and would write to somebody else's."""
    for entry, base in pairing.declared:
        if base and base.external_id is not None and entry.external_id is None:
            problem = Problem(
                "external-dropped",
                f"`{entry.name}` was an external reference, and has lost its `environment_id`.",
                "Restore that line, or delete the whole entry and declare it in a later change.",
            )
            yield entry, problem


def offline_plan(pairing: Pairing, on_remove: Disposal) -> list[EnvironmentPlan]:
    """Compare the base with the head, for a review that may not read live state."""
    items = []
    for entry, base in pairing.declared:
        changes: tuple[Change, ...] = ()
        if not entry.managed:
            action = Action.SKIPPED if entry.forwarded else Action.EXTERNAL
        elif base:
            changes = declared_changes(base.spec, entry.spec)
            action = Action.UPDATE if changes else Action.NONE
        else:
            action, changes = Action.CREATE, declared_changes(BLANK, entry.spec)
        items.append(
            EnvironmentPlan(action, entry.provider, entry.name, entry, base, None, changes)
        )
    for base in pairing.deleted:
        if base.managed:
            removal = EnvironmentPlan(Action.REMOVE, base.provider, base.name, base=base)
            items.append(replace(removal, disposal=on_remove))
    return items
