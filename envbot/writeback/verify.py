"""Writing as many edits as a file can take, each result checked before it is accepted."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from envbot.core.model import Entry, Value
from envbot.core.plan import EnvironmentPlan, Omission
from envbot.core.problems import has_errors
from envbot.declaration.document import LoadOptions
from envbot.declaration.parse import parse
from envbot.writeback.omissions import LAYOUT, Reason, invalid

Edit = TypeVar("Edit")
Fields = dict[tuple[str, str], dict[str, Value]]  # by key and provider


@dataclass(frozen=True)
class Synced:
    files: dict[str, bytes] = field(default_factory=dict)  # the changed ones only
    items: tuple[EnvironmentPlan, ...] = ()  # with only the changes that were written
    omissions: tuple[Omission, ...] = ()


def fields_of(entries: Iterable[Entry]) -> Fields:
    return {(entry.key, entry.provider): dict(entry.spec.fields) for entry in entries}


def checked(
    file: str, raw: bytes | None, expected: Mapping[Any, Any], context: LoadOptions
) -> bytes | Reason:
    """`raw`, if it is valid and declares exactly the expected fields."""
    if raw is None:
        return LAYOUT
    document, problems = parse(file, raw, context)
    if has_errors(problems):
        return invalid(problems)
    return raw if document and fields_of(document.entries) == expected else LAYOUT


def apply_what_fits(
    edits: Sequence[Edit], attempt: Callable[[Sequence[Edit]], bytes | Reason]
) -> tuple[bytes | None, list[Edit], list[tuple[Edit, Reason]]]:
    """The result, the edits in it, and the rest. One attempt is enough when all of them fit."""
    result = None
    accepted: list[Edit] = []
    refused: list[tuple[Edit, Reason]] = []

    def admit(batch: Sequence[Edit]) -> None:
        nonlocal result
        outcome = attempt([*accepted, *batch])
        if isinstance(outcome, bytes):
            result = outcome
            accepted.extend(batch)
        elif len(batch) == 1:
            refused.append((batch[0], outcome))
        else:
            admit(batch[: len(batch) // 2])
            admit(batch[len(batch) // 2 :])

    if edits:
        admit(edits)
    if accepted:
        # One edit can depend on a later one, as a flag turned off does on the packages going.
        again, refused = refused, []
        for edit, _ in again:
            admit([edit])
    return result, accepted, refused
