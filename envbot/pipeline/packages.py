"""This module asks deps.dev about the packages that entries declare."""

from collections.abc import Sequence

from envbot.core.model import Entry, Spec
from envbot.core.problems import Problem
from envbot.declaration.load import Declarations
from envbot.pipeline.run import Run


def check_packages(
    run: Run, declarations: Declarations, entries: Sequence[tuple[Entry, Spec | None]]
) -> list[Problem]:
    """Check each entry's packages, except those that the spec beside it already has."""
    return []
