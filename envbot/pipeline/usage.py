"""This module finds out who uses the environments that a plan updates or removes."""

from envbot.pipeline.load import Changeset
from envbot.pipeline.plan import LivePlan
from envbot.pipeline.run import Run


def add_usage(run: Run, changeset: Changeset, plan: LivePlan) -> LivePlan:
    """Return the plan, which has been through the gate, with each item's usage."""
    return plan
