"""Comparing a proposal with live state, for a plan, a review or a drift check."""

from collections.abc import Sequence
from dataclasses import replace

from envbot.core.plan import Kind, Report
from envbot.pipeline.fetch import Connector, Survey, resolve_account, survey
from envbot.pipeline.load import Changeset, load_changeset
from envbot.pipeline.run import Run
from envbot.source.tree import Tree


def plan(
    run: Run, changeset: Changeset, kind: Kind, connector: Connector = resolve_account
) -> tuple[Report, Survey]:
    """An invalid proposal causes no request."""
    found = survey(run, changeset, connector) if changeset.valid else Survey((), (), (), ())
    problems = changeset.problems + found.problems
    return replace(changeset.report(kind), items=found.items, problems=problems), found


def drift(run: Run, paths: Sequence[str], tree: Tree) -> Report:
    """A script that does not parse is no reason to stop watching what is live."""
    return plan(run, load_changeset(run, paths, tree, tree, "none"), "drift")[0]
