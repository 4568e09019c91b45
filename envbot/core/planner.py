"""From the entries of one account and its live environments to a plan."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from envbot.core import diff
from envbot.core.matching import Inventory
from envbot.core.model import PROJECT_TAG, Entry, Live
from envbot.core.ownership import Repository, foreign_owner, is_untagged
from envbot.core.pairing import Pairing
from envbot.core.plan import Action, Disposal, EnvironmentPlan, Note
from envbot.core.stamp import read_stamp, stamped_location, tags_for
from envbot.core.traits import Traits

_RENAME_HINT = (Note("rename-hint"),)


@dataclass(frozen=True)
class Planner:
    traits: Traits
    repository: Repository
    projects: Collection[str]  # those of this run's files
    on_remove: Disposal = "archive"
    prune: bool = False

    def plan(self, pairing: Pairing, lives: Sequence[Live]) -> list[EnvironmentPlan]:
        """External ids in `pairing` are expanded, and `lives` holds no archived environment."""
        inventory = Inventory(lives, self.repository)
        by_id = {live.id: live for live in lives}
        entries = [entry for entry, _ in pairing.declared]
        external = {entry.external_id for entry in entries} & by_id.keys()
        # Names go first, so that no rename can take the environment that another entry names.
        inventory.claim([by_id[each] for each in external if each])
        for entry in entries:
            inventory.claim(inventory.named(entry.name))
        crossed = inventory.crossed([entry for entry in entries if entry.managed])
        items = [
            EnvironmentPlan(
                Action.BLOCKED, entry.provider, entry.name, entry, base, notes=(Note("crossed"),)
            )
            if stamped_location(entry) in crossed
            else self._declared(entry, base, inventory, external)
            for entry, base in pairing.declared
        ]
        created = {
            i.entry.file for i in items if i.action is Action.CREATE and i.entry and not i.base
        }
        leaving = [
            *self._deleted(pairing.deleted, inventory, created),
            *self._orphans(inventory, created),
        ]
        return items + [self._spared(item) for item in leaving]

    def compare(self, item: EnvironmentPlan, live: Live) -> EnvironmentPlan:
        """Plans one environment against its live state; an apply repeats this before a write."""
        item = replace(item, live=live, changes=(), restamp=False, permit=None)
        base = item.base.spec if item.base else None
        if item.entry is None:
            return replace(item, changes=diff.removal_changes(live, base))
        entry, traits = item.entry, self.traits
        if owner := foreign_owner(live, entry, item.base, self.repository):
            return replace(item, action=Action.BLOCKED, live=None, notes=(owner,))
        changes = diff.update_changes(live, entry.spec, base)
        if obstacle := self._obstacle(live, entry, traits):
            return replace(item, action=Action.BLOCKED, changes=changes, notes=(obstacle,))
        if is_untagged(live):
            return replace(item, action=Action.ADOPT, changes=changes)
        if changes:
            return replace(item, action=Action.UPDATE, changes=changes)
        outdated = not tags_for(entry, self.repository.id, live).items() <= live.tags.items()
        return replace(item, action=Action.NONE, restamp=outdated)

    def _declared(
        self, entry: Entry, base: Entry | None, inventory: Inventory, external: set[str | None]
    ) -> EnvironmentPlan:
        item = EnvironmentPlan(Action.BLOCKED, entry.provider, entry.name, entry, base)
        if entry.forwarded:
            note = Note("forwarded", {"provider": self.traits.title})
            return replace(item, action=Action.SKIPPED, notes=(note,))
        if entry.external_id is not None:
            if entry.external_id in external:
                return replace(item, action=Action.EXTERNAL)
            note = Note("unknown-id")
            return replace(item, notes=(note,))
        found = inventory.named(entry.name)
        if not any(inventory.owns(live, entry, base) for live in found):
            found = found + inventory.claim(inventory.recorded_for(entry, base))
        if len(found) > 1:
            note = Note("several-match", {"ids": [live.id for live in found]})
            return replace(item, notes=(note,))
        if not found:
            changes = diff.creation_changes(entry.spec, base.spec if base else None)
            return replace(item, action=Action.CREATE, changes=changes)
        if found[0].id in external:
            note = Note("referred-by-id")
            return replace(item, notes=(note,))
        return self.compare(item, found[0])

    @staticmethod
    def _obstacle(live: Live, entry: Entry, traits: Traits) -> Note | None:
        # A change of type would also drop the config that envbot only carries along.
        change_type = traits.change_type and not live.unmanaged
        fixed = diff.fixed_fields(
            live.spec, entry.spec, rename=traits.rename, change_type=change_type
        )
        if not fixed:
            return None
        return Note("fixed-field", {"field": fixed[0], "provider": traits.title})

    def _deleted(
        self, deleted: Sequence[Entry], inventory: Inventory, created_in: set[str]
    ) -> Iterator[EnvironmentPlan]:
        for base in deleted:
            if not base.managed:
                continue
            named = [live for live in inventory.named(base.name) if inventory.owns(live, base)]
            for live in inventory.claim(named or inventory.recorded_for(base, None)):
                hint = _RENAME_HINT if base.file in created_in else ()
                yield self._removal(live, base, hint)

    def _orphans(self, inventory: Inventory, created_in: set[str]) -> Iterator[EnvironmentPlan]:
        repository = self.repository
        for live in inventory.unclaimed:
            stamp = read_stamp(live)
            if not stamp or stamp.too_new or not repository.covers(stamp.file):
                continue
            entries = repository.entries_in(stamp.file)
            same_project = live.tags.get(PROJECT_TAG) in self.projects
            if stamp.repository and repository.id:
                # Another project in a file that declares things is another deploy branch's.
                ours = stamp.repository == repository.id and (same_project or not entries)
            else:
                ours = same_project
            if not ours or entries is None:
                continue
            hint = _RENAME_HINT if stamp.file in created_in else ()
            if self.prune:
                yield self._removal(live, None, hint)
            else:
                notes = (Note("orphan", {"file": stamp.file}), *hint)
                yield EnvironmentPlan(
                    Action.ORPHAN, self.traits.name, live.spec.name, live=live, notes=notes
                )

    def _removal(self, live: Live, base: Entry | None, notes: tuple[Note, ...]) -> EnvironmentPlan:
        disposal = self.on_remove
        if disposal == "archive" and not self.traits.archive:
            disposal = "keep"
            notes = (Note("no-archive", {"provider": self.traits.title}), *notes)
        if disposal == "delete" and live.unmanaged:
            notes = (Note("config-goes", {"paths": live.unmanaged_paths}), *notes)
        item = EnvironmentPlan(
            Action.REMOVE,
            self.traits.name,
            live.spec.name,
            None,
            base,
            disposal=disposal,
            notes=notes,
        )
        return self.compare(item, live)

    def _spared(self, item: EnvironmentPlan) -> EnvironmentPlan:
        if file := item.live and self.repository.referrer(item.provider, item.live):
            note = Note("still-referred", {"file": file})
            return EnvironmentPlan(
                Action.NONE, item.provider, item.name, base=item.base, notes=(note,)
            )
        return item
