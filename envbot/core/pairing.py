"""Which entry of the base became which entry of the declaration."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from envbot.core.diff import creation_changes, declared_changes
from envbot.core.model import Entry
from envbot.core.plan import Action, Disposal, EnvironmentPlan
from envbot.core.problems import Problem


@dataclass(frozen=True)
class Pairing:
    declared: tuple[tuple[Entry, Entry | None], ...] = ()  # each entry, with its base
    deleted: tuple[Entry, ...] = ()


def pair(entries: Sequence[Entry], base: Sequence[Entry]) -> Pairing:
    """An entry keeps its identity through a change of its name, its key or its file."""
    files, base_files = {e.file for e in entries}, {e.file for e in base}

    def in_moved_file(entry: Entry) -> Hashable:
        moved = (entry.file in files) != (entry.file in base_files)
        return entry.key if moved and entry.key else None

    identities: list[Callable[[Entry], Hashable]] = [
        lambda entry: entry.name,
        lambda entry: (entry.file, entry.key),
        in_moved_file,
    ]
    unpaired = dict(enumerate(base))
    paired: dict[int, Entry] = {}
    for identity in identities:
        known = {(b.provider, identity(b)): n for n, b in unpaired.items() if identity(b)}
        for number, entry in enumerate(entries):
            wanted = (entry.provider, identity(entry))
            if number not in paired and wanted in known:
                paired[number] = unpaired.pop(known.pop(wanted))
    return Pairing(
        declared=tuple((entry, paired.get(n)) for n, entry in enumerate(entries)),
        deleted=tuple(unpaired.values()),
    )


def takeovers(pairing: Pairing) -> Iterator[tuple[Entry, Problem]]:
    """Entries that lost their `environment_id`, and would write to what is somebody else's."""
    for entry, base in pairing.declared:
        if base and base.external_id is not None and entry.external_id is None:
            problem = Problem(
                "external-dropped",
                f"`{entry.name}` was an external reference, and has lost its `environment_id`.",
                "Restore that line, or delete the whole entry and declare it in a later change.",
            )
            yield entry, problem


def offline_plan(pairing: Pairing, on_remove: Disposal) -> list[EnvironmentPlan]:
    """The base against the head, for a review that may not read live state."""
    items = []
    for entry, base in pairing.declared:
        if not entry.managed:
            action, changes = Action.SKIPPED if entry.forwarded else Action.EXTERNAL, None
        elif base:
            changes = declared_changes(base.spec, entry.spec)
            action = Action.UPDATE if changes else Action.NONE
        else:
            action, changes = Action.CREATE, creation_changes(entry.spec, None)
        items.append(
            EnvironmentPlan(action, entry.provider, entry.name, entry, base, changes=changes or ())
        )
    return items + [
        EnvironmentPlan(Action.REMOVE, base.provider, base.name, base=base, disposal=on_remove)
        for base in pairing.deleted
        if base.managed
    ]
