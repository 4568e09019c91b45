"""Carrying out a plan: creates and updates side by side, then the removals."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from envbot.core.gate import Consent, hold_removals, judge
from envbot.core.plan import Action, EnvironmentPlan, Outcome, Report
from envbot.pipeline.fetch import Survey
from envbot.pipeline.run import Run, progress
from envbot.pipeline.write import Writer

_WRITERS = 12  # for each account: enough to reach its pace at half a second a step


def apply(run: Run, report: Report, found: Survey, consent: Consent) -> Report:
    """`report` is the plan's; the result has each environment's outcome."""
    items = [judge(item, consent) for item in found.items]
    with run.stopping_cleanly():
        items = _write(run, found, items, consent, removals=False)
        if replace(report, kind="apply", items=tuple(items)).failed and not run.stop.is_set():
            items = hold_removals(
                items,
                "Removals wait until nothing else fails, is held or is blocked. Settle that, then "
                "run this again or apply with `prune`.",
            )
        items = _write(run, found, items, consent, removals=True)
    return replace(report, kind="apply", items=tuple(items))


def _write(
    run: Run, found: Survey, items: list[EnvironmentPlan], consent: Consent, *, removals: bool
) -> list[EnvironmentPlan]:
    def write(writer: Writer, item: EnvironmentPlan) -> EnvironmentPlan:
        if run.stop.is_set():
            return replace(item, outcome=Outcome.NOT_RUN, note="The run was stopped. Run it again.")
        return writer.write()

    with ExitStack() as stack:
        # A pool each, so that a slow or failing provider does not hold up the others.
        pools = {s.client: stack.enter_context(ThreadPoolExecutor(_WRITERS)) for s in found.sites}
        work = {
            number: pools[site.client].submit(write, Writer(site, item, consent), item)
            for number, (item, site) in enumerate(zip(items, found.owners, strict=True))
            if site and item.writes and not item.outcome
            if (item.action is Action.REMOVE) == removals
        }
        label = "Removing" if removals else "Applying"
        done = {n: future.result() for n, future in progress(work.items(), label, len(work))}
    return [done.get(number, item) for number, item in enumerate(items)]
