"""These jobs use no credential: they check the declarations, and compare them with their base."""

from collections.abc import Iterable
from dataclasses import replace

from envbot.core.kinds import Kind
from envbot.core.pairing import offline_plan
from envbot.core.plan import Action, EnvironmentPlan, Plan, Step
from envbot.core.report import Report, report_of
from envbot.pipeline.load import Changeset
from envbot.pipeline.policy import audit, enforce
from envbot.pipeline.run import Run

ASKED_OFFLINE = "`offline` is set, so this shows only what the change does to the files."


def validation_report(run: Run, changeset: Changeset) -> Report:
    """Return the report of a changeset that is checked, and not compared with live state."""
    entries = changeset.head.entries
    declared = tuple(EnvironmentPlan(Action.NONE, e.provider, e.name, e) for e in entries)
    # Given a base, a rule can also deny what the change would do, such as a removal.
    judged = _compared(run, changeset) if changeset.is_change else declared
    plan = audit(run, changeset, _plan_of(changeset, judged), fails=True)
    return replace(report_of(plan, "validate"), items=declared)


def offline_report(run: Run, changeset: Changeset, kind: Kind, reason: str) -> Report:
    """Compare the base with the head. `reason` says why live state is not looked at."""
    if not changeset.valid:
        return changeset.report(kind)
    plan = enforce(run, changeset, _plan_of(changeset, _compared(run, changeset)), merge=True)
    return replace(report_of(plan, kind), not_compared=reason)


def _compared(run: Run, changeset: Changeset) -> list[EnvironmentPlan]:
    return offline_plan(changeset.pairing, run.settings.on_remove)


def _plan_of(changeset: Changeset, items: Iterable[EnvironmentPlan]) -> Plan[None]:
    return Plan(
        steps=tuple(Step(item) for item in items),
        problems=changeset.problems,
        risks=changeset.risks,
        files=tuple(changeset.head.documents),
    )
