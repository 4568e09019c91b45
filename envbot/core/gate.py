"""Whether a write may go ahead: envbot never overwrites a live state that nobody has seen."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from envbot.core.plan import Action, EnvironmentPlan, Origin, Outcome
from envbot.core.stamp import fingerprint


@dataclass(frozen=True)
class Consent:
    merge: bool = False  # a merge leaves pure drift alone; a manual apply reverts it
    overwrite: bool = False
    seen: Collection[str] = frozenset()  # fingerprints that a review or a prompt showed


def needs_review(item: EnvironmentPlan) -> bool:
    """Whether writing it loses something that only the live environment knows."""
    if item.live is None or not item.writes or item.disposal == "keep":
        return False
    self_hosted = item.action is Action.ADOPT and item.live.spec.type == "self_hosted"
    loses_config = item.disposal == "delete" and bool(item.live.unmanaged)
    return self_hosted or loses_config or item.edited_outside


def fingerprints_shown(items: Sequence[EnvironmentPlan]) -> frozenset[str]:
    """What a person who was shown these items agreed to lose; not an edit shown as staying."""
    going = (item for item in items if item.outcome is not Outcome.LEFT_ALONE)
    return frozenset(fingerprint(i.provider, i.live) for i in going if i.live and needs_review(i))


def judge(item: EnvironmentPlan, consent: Consent) -> EnvironmentPlan:
    """The item as it is if it may go ahead, else left alone or held."""
    if item.outcome or not needs_review(item):
        return item
    if consent.merge and not consent.overwrite and _only_drift(item):
        return replace(item, outcome=Outcome.LEFT_ALONE)
    if consent.overwrite or all(each in consent.seen for each in fingerprints_shown([item])):
        return item
    if item.action is Action.REMOVE:
        note = (
            "Removing it would lose a live edit that nobody has seen. To keep that, restore the "
            "entry and sync. To remove it anyway, apply with `prune` and `overwrite`."
        )
    elif item.edited_outside:
        note = "It holds a live edit that no review showed and no prompt confirmed."
    else:
        note = "Adopting a `self_hosted` environment needs a review, a prompt or `overwrite`."
    return replace(item, outcome=Outcome.HELD, note=note)


def hold_unconfirmed(
    items: Sequence[EnvironmentPlan], confirmed: Sequence[EnvironmentPlan]
) -> list[EnvironmentPlan]:
    """A prompt confirms the plan that it showed, and no write that has come up since."""

    def step(item: EnvironmentPlan) -> Hashable:
        return item.provider, item.name, item.action, item.changes

    steps = set(map(step, confirmed))
    note = "It changed while the prompt waited. Run again to see how."
    return [
        replace(item, outcome=Outcome.HELD, note=note)
        if item.writes and step(item) not in steps
        else item
        for item in items
    ]


def limit_removals(items: Sequence[EnvironmentPlan], most: int) -> list[EnvironmentPlan]:
    count = sum(item.action is Action.REMOVE for item in items)
    if count <= most:
        return list(items)
    return hold_removals(
        items,
        f"This run has {count} removals, and `max_removals` is {most}. Raise it; once the change "
        "is merged, apply with `prune` too.",
    )


def hold_removals(items: Sequence[EnvironmentPlan], note: str) -> list[EnvironmentPlan]:
    return [
        replace(item, outcome=Outcome.HELD, note=note)
        if item.action is Action.REMOVE and not item.outcome
        else item
        for item in items
    ]


def _only_drift(item: EnvironmentPlan) -> bool:
    origins = {change.origin for change in item.changes}
    return item.action is not Action.REMOVE and origins == {Origin.DRIFT}
