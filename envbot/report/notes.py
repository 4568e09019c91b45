"""This module words the note that says why an environment is blocked, held or failed."""

from envbot.core.plan import EnvironmentPlan


def note_text(item: EnvironmentPlan) -> str:
    """Return the sentences that explain the environment's state, or nothing."""
    return item.note
