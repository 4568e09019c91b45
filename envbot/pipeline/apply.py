"""Applying carries out a decided plan: creates and updates side by side, then the removals."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from envbot.core import gate
from envbot.core.consent import Consent
from envbot.core.plan import Action, EnvironmentPlan, Outcome
from envbot.pipeline.plan import LiveAccount, LivePlan, log_decision
from envbot.pipeline.run import Run, progress
from envbot.pipeline.write import Writer
from envbot.threads import side_by_side

_WRITERS = 12  # for each account: enough to reach its pace at half a second a step

_Numbered = tuple[int, EnvironmentPlan]  # an item, with its step's place in the plan


def apply(run: Run, plan: LivePlan, consent: Consent) -> LivePlan:
    """Write the steps that have a permit, and return the plan with each one's outcome."""
    with run.stopping_cleanly():
        plan = _write_all(run, plan, consent, removals=False)
        if not run.stop.is_set():
            plan = gate.decide_removals(plan)
            for item in plan.items:
                if item.action is Action.REMOVE:
                    log_decision(item)
        return _write_all(run, plan, consent, removals=True)


def _write_all(run: Run, plan: LivePlan, consent: Consent, *, removals: bool) -> LivePlan:
    """Write the permitted removals, or else every permitted step but those."""
    due: dict[LiveAccount, list[_Numbered]] = defaultdict(list)
    for number, step in enumerate(plan.steps):
        if step.account and step.item.permit and (step.item.action is Action.REMOVE) == removals:
            due[step.account].append((number, step.item))
    # Each account has its own threads, so that a slow or failing one does not hold up the others.
    started = [_start(run, account, numbered, consent) for account, numbered in due.items()]
    items = list(plan.items)
    label, total = "Removing" if removals else "Applying", sum(map(len, due.values()))
    for number, done in progress(chain.from_iterable(started), label, total):
        items[number] = done
    return plan.with_items(items)


def _start(
    run: Run, account: LiveAccount, numbered: list[_Numbered], consent: Consent
) -> Iterator[_Numbered]:
    def write(task: _Numbered) -> _Numbered:
        number, item = task
        if run.stop.is_set():
            return number, item.ended(Outcome.NOT_RUN, "stopped")
        return number, Writer(account, item, consent).write()

    return side_by_side(write, numbered, _WRITERS)
