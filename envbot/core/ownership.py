"""Whose a live environment is, read from its tags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from envbot.core.model import PROJECT_TAG, Entry, Live
from envbot.core.plan import Note
from envbot.core.stamp import read_stamp


@dataclass(frozen=True)
class Repository:
    """What the planner knows of the repository beyond this run's entries."""

    id: str | None  # unknown on a laptop
    covers: Callable[[str], bool]  # whether a file is under this run's paths
    entries_in: Callable[[str], Sequence[Entry] | None]  # () if it is gone, None if unreadable
    # A file, anywhere in the repository, that refers to a provider's live environment. Costly.
    referrer: Callable[[str, Live], str | None]


def is_untagged(live: Live) -> bool:
    return PROJECT_TAG not in live.tags and read_stamp(live) is None


def foreign_owner(
    live: Live, entry: Entry, base: Entry | None, repository: Repository
) -> Note | None:
    """Why `entry` may not write to `live`, with the remedy; None if it may."""
    stamp, project = read_stamp(live), live.tags.get(PROJECT_TAG)
    if stamp and stamp.too_new:
        return Note("newer-stamp")
    known = stamp is not None and None not in (stamp.repository, repository.id)
    if stamp and known and stamp.repository != repository.id:
        return Note("other-repository", {"id": stamp.repository})
    if project is not None and not known and project not in (entry.project, base and base.project):
        return Note("other-project", {"theirs": project, "ours": entry.project})
    if stamp and stamp.file != entry.file and _still_declared(live, entry.provider, repository):
        return Note("other-file", {"file": stamp.file})
    return None


def _still_declared(live: Live, provider: str, repository: Repository) -> bool:
    stamp = read_stamp(live)
    entries = repository.entries_in(stamp.file) if stamp else ()
    if stamp is None or entries is None:
        return stamp is not None
    # Within this run the planner settles which entry is which; a file outside may be mid-rename.
    outside = not repository.covers(stamp.file)
    return any(
        entry.provider == provider
        and entry.managed
        and (entry.name == live.spec.name or (outside and stamp.names(entry)))
        for entry in entries
    )
