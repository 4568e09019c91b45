"""Finding each entry's live environment, with no state file to ask."""

from collections import defaultdict
from collections.abc import Sequence

from envbot.core.model import PROJECT_TAG, RESOURCE_TAG, Entry, Live
from envbot.core.ownership import Repository, foreign_owner, is_untagged
from envbot.core.stamp import read_stamp, stamped_location


class Inventory:
    """An account's environments. Each is handed to at most one entry."""

    def __init__(self, lives: Sequence[Live], repository: Repository) -> None:
        self._repository = repository
        self._unclaimed = {live.id: live for live in lives}
        self._by_name: dict[str, list[Live]] = defaultdict(list)
        self._by_record: dict[str | tuple[str, str], list[Live]] = defaultdict(list)
        for live in lives:
            self._by_name[live.spec.name].append(live)
            if stamp := read_stamp(live):
                self._by_record[stamp.file, stamp.key].append(live)
            if RESOURCE_TAG in live.tags:
                self._by_record[live.tags[RESOURCE_TAG]].append(live)

    @property
    def unclaimed(self) -> list[Live]:
        return list(self._unclaimed.values())

    def claim(self, lives: Sequence[Live]) -> list[Live]:
        return [live for live in lives if self._unclaimed.pop(live.id, None)]

    def named(self, name: str) -> list[Live]:
        return self._by_name.get(name, [])

    def crossed(self, entries: Sequence[Entry]) -> set[tuple[str, str]]:
        """The places of entries that match one environment, one by name and one by key."""
        places = {stamped_location(entry) for entry in entries}
        crossed = set()
        for entry in entries:
            for live in self.named(entry.name):
                stamp = read_stamp(live)
                stamped = (stamp.file, stamp.key) if stamp else stamped_location(entry)
                if (
                    stamped != stamped_location(entry)
                    and stamped in places
                    and self.owns(live, entry)
                ):
                    crossed |= {stamped, stamped_location(entry)}
        return crossed

    def recorded_for(self, entry: Entry, base: Entry | None) -> list[Live]:
        """Unclaimed environments of ours that were written for this entry under any name."""
        sources = list(filter(None, (entry, base)))
        projects = {source.project for source in sources}
        for source in sources:
            by_name = self._by_record.get(source.name, [])
            # File and key alone would also match what another deploy branch declares there.
            by_key = self._by_record.get(stamped_location(source), [])
            for lives in by_name, [x for x in by_key if x.tags.get(PROJECT_TAG) in projects]:
                ours = [x for x in lives if x.id in self._unclaimed and self.owns(x, entry, base)]
                if ours:
                    return ours
        return []

    def owns(self, live: Live, entry: Entry, base: Entry | None = None) -> bool:
        return not is_untagged(live) and not foreign_owner(live, entry, base, self._repository)
