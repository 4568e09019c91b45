"""Consent says which live edits a run may overwrite: those that a person was shown going."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from envbot.core.plan import Action, EnvironmentPlan, Outcome
from envbot.core.stamp import fingerprint


@dataclass(frozen=True)
class Consent:
    merge: bool = False  # a merge leaves pure drift alone; a manual apply reverts it
    overwrite: bool = False
    seen: frozenset[str] = frozenset()  # fingerprints that a review or a prompt showed
    confirmed: Sequence[EnvironmentPlan] | None = None  # what the prompt showed, if there was one


@dataclass(frozen=True)
class Review:
    """This is what envbot's comment on a merged pull request records."""

    seen: frozenset[str] = frozenset()
    applied: bool = False  # its own apply has succeeded
    late: bool = False  # it was written after the merge, so whoever merged cannot have seen it

    @property
    def shown(self) -> frozenset[str]:
        """Return the fingerprints of the live states that whoever merged could see."""
        return frozenset() if self.late else self.seen


def approved_states(current: Review, earlier: Iterable[Review]) -> frozenset[str]:
    """Return the fingerprints of the live states that this apply may overwrite.

    An earlier review counts only until its own apply has succeeded.
    """
    approved = current.shown
    for review in earlier:
        if not review.applied:
            approved |= review.shown
    return approved


def needs_review(item: EnvironmentPlan) -> bool:
    """Say whether writing it loses something that only the live environment knows."""
    if item.live is None or not item.writes or item.disposal == "keep":
        return False
    self_hosted = item.action is Action.ADOPT and item.live.spec.type == "self_hosted"
    loses_config = item.disposal == "delete" and bool(item.live.unmanaged)
    return self_hosted or loses_config or item.edited_outside


def fingerprints_shown(items: Iterable[EnvironmentPlan]) -> frozenset[str]:
    """Return what a person who saw these items agreed to lose. An edit shown as staying is not."""
    shown = set()
    for item in items:
        if item.live and needs_review(item) and item.outcome is not Outcome.LEFT_ALONE:
            shown.add(fingerprint(item.provider, item.live))
    return frozenset(shown)
