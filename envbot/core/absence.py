"""This module works out why a declared environment is not live, and plans its creation."""

from collections.abc import Sequence
from functools import cached_property

from envbot.core.diff import creation_changes
from envbot.core.history import History
from envbot.core.matching import Inventory
from envbot.core.model import PROJECT_TAG, Entry, Live
from envbot.core.ownership import Repository
from envbot.core.plan import Action, EnvironmentPlan, Origin
from envbot.core.reviews import environment_id, promised
from envbot.core.stamp import read_stamp


class Absences:
    """This class explains the missing environments of one account."""

    def __init__(
        self,
        lives: Sequence[Live],
        archived: Sequence[Live],
        repository: Repository,
        history: History,
    ) -> None:
        self._everything = [*lives, *archived]
        self._archived = Inventory(archived, repository)
        self._history = history

    def creation(self, entry: Entry, base: Entry | None, settled: Entry | None) -> EnvironmentPlan:
        """Plan an entry that nothing live matches. `settled` is its last finished version."""
        predecessors = self._archived.recorded_for(entry, base, settled)
        archived = max(predecessors, key=lambda live: (live.created_at, live.id), default=None)
        lost_id = archived.id if archived else None
        # In an account without a trace of the project, the credential has moved to a new one.
        if not archived and settled and settled.managed and entry.project in self._projects:
            lost_id = ""

        reviewed_as = environment_id(entry.provider, entry.name, lost_id)
        if promised(self._history.reviews, reviewed_as) == "create":
            absence = Origin.PENDING
        elif lost_id is None:
            absence = Origin.MISSING
        else:
            absence = Origin.DRIFT
        known = base.spec if base else None
        repeats = self._history.repeats or _was_applied(entry, base, settled, archived)
        if absence is Origin.DRIFT and repeats:
            known = entry.spec  # whatever this change does to the entry has been applied before
        changes = creation_changes(entry.spec, known, absence)
        if known and known != entry.spec and all(c.origin is Origin.DRIFT for c in changes):
            changes = creation_changes(entry.spec, None, absence)  # the change only clears fields
        return EnvironmentPlan(
            Action.CREATE, entry.provider, entry.name, entry, base, None, changes, lost_id=lost_id
        )

    @cached_property
    def _projects(self) -> set[str | None]:
        return {live.tags.get(PROJECT_TAG) for live in self._everything}


def _was_applied(
    entry: Entry, base: Entry | None, settled: Entry | None, archived: Live | None
) -> bool:
    """Say whether the entry was live as it is now declared, before someone removed that."""
    stamp = archived and read_stamp(archived)
    if stamp and base:
        return stamp.records(entry.spec)
    return settled is not None and settled.spec == entry.spec and base is not None
