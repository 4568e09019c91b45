"""The gate is the one place that decides what may be written.

`decide` gives each step of a plan a permit or an outcome. The writer needs the permit, and asks
`decide_step` again after it has read the environment once more.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from envbot.core.consent import Consent, fingerprints_shown, needs_review
from envbot.core.model import OWN_TAGS, Live
from envbot.core.plan import Account, Action, EnvironmentPlan, Origin, Outcome, Permit, Plan
from envbot.core.problems import Problem, has_errors


@dataclass(frozen=True)
class Limits:
    """These are the settings that narrow a run."""

    only: Sequence[str]
    max_removals: int


def decide(plan: Plan[Account], consent: Consent, limits: Limits) -> Plan[Account]:
    """Return the plan with a permit on each write that may go ahead, and a reason on the rest."""
    plan = _select(plan, limits.only)
    removals = sum(item.action is Action.REMOVE for item in plan.items)
    confirmed = set(map(_as_prompted, consent.confirmed or ()))
    stopped = has_errors(plan.problems)
    decided = []
    for item in plan.items:
        if not item.writes:
            pass
        elif stopped:
            item = item.ended(Outcome.NOT_RUN, "errors-first")
        elif consent.confirmed is not None and _as_prompted(item) not in confirmed:
            item = item.ended(Outcome.HELD, "changed-at-prompt")
        elif item.action is Action.REMOVE and removals > limits.max_removals:
            most = limits.max_removals
            item = item.ended(Outcome.HELD, "too-many-removals", count=removals, most=most)
        else:
            item = decide_step(item, consent)
        decided.append(item)
    return plan.with_items(decided)


def decide_step(item: EnvironmentPlan, consent: Consent) -> EnvironmentPlan:
    """Permit one write, leave its environment alone, or hold it."""
    if not needs_review(item):
        return replace(item, permit=Permit.LOSES_NOTHING)
    if consent.overwrite:
        return replace(item, permit=Permit.OVERWRITE)
    if consent.merge and _only_drift(item):
        return replace(item, permit=None, outcome=Outcome.LEFT_ALONE)
    if fingerprints_shown([item]) <= consent.seen:
        return replace(item, permit=Permit.SEEN)
    if item.action is Action.REMOVE:
        return item.ended(Outcome.HELD, "removal-loses-edit")
    if item.edited_outside:
        return item.ended(Outcome.HELD, "unseen-edit")
    return item.ended(Outcome.HELD, "self-hosted")


def decide_removals(plan: Plan[Account]) -> Plan[Account]:
    """Hold the removals unless all else went well, since one may be half of a replacement."""
    troubled = any(item.unfinished or item.action is Action.BLOCKED for item in plan.items)
    if not troubled and not has_errors(plan.account_problems):
        return plan
    decided = []
    for item in plan.items:
        if item.action is Action.REMOVE and item.permit:
            item = item.ended(Outcome.HELD, "removals-wait")
        decided.append(item)
    return plan.with_items(decided)


def restamped_meanwhile(planned: Live, current: Live) -> bool:
    """Say whether something else has applied to the environment since the plan was made."""
    return any(planned.tags.get(tag) != current.tags.get(tag) for tag in OWN_TAGS)


def _only_drift(item: EnvironmentPlan) -> bool:
    origins = {change.origin for change in item.changes}
    return item.action is not Action.REMOVE and origins == {Origin.DRIFT}


def _as_prompted(item: EnvironmentPlan) -> Hashable:
    """Return what the prompt showed of an item, and so what a "yes" agreed to."""
    return item.provider, item.name, item.action, item.changes


def _select(plan: Plan[Account], only: Sequence[str]) -> Plan[Account]:
    """Skip the environments that `only` does not name, and all of them if it names none."""
    if not only:
        return plan
    known = {name for item in plan.items for name in _names(item)}
    wanted: set[str] = set()
    for given in only:
        # A workflow's form has one line, so commas separate too, unless they are part of a name.
        parts = [given] if given in known else given.split(",")
        wanted.update(part.strip() for part in parts)
    for name in sorted(wanted - known - {""}):
        message = f"`only` names `{name}`, which is neither declared nor removed here."
        problem = Problem("bad-setting", message, "Give an environment's name or key.")
        plan = replace(plan, problems=(*plan.problems, problem))
        wanted = set()
    selected = []
    for item in plan.items:
        skipped = EnvironmentPlan(Action.SKIPPED, item.provider, item.name, item.entry)
        selected.append(item if _names(item) & wanted else skipped)
    return plan.with_items(selected)


def _names(item: EnvironmentPlan) -> set[str]:
    """Return every word by which `only` can name the item."""
    return {item.name} | {entry.key for entry in (item.entry, item.base) if entry}
