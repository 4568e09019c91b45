"""Why sync leaves something out, and what to do about it."""

from collections.abc import Iterable
from typing import NamedTuple

from envbot.core.model import METADATA, NAME, Spec, Value
from envbot.core.plan import Omission
from envbot.core.problems import Problem
from envbot.core.secrets import Masker

_BY_HAND = "Copy the live value into the file by hand, or apply with `overwrite` to revert it."


class Reason(NamedTuple):
    text: str
    remedy: str

    def about(self, provider: str, name: str, path: str | None = None) -> Omission:
        return Omission(provider, name, path, self.text, self.remedy)


CONFLICT = Reason("It was changed both in the repository and live.", _BY_HAND)
SECRET = Reason(
    "The live value holds what looks like a secret.",
    "Rotate the secret and take it out of the live environment, then sync again.",
)
SHARED = Reason(
    "The value is shared through a YAML anchor, alias or merge key.",
    "Change the shared value by hand, or give this environment its own copy and sync again.",
)
DISAGREEMENT = Reason(
    "The entry is on several providers, and their live values are not the same.",
    "Make the same edit on each provider, or write one entry for each, pinned with `provider`.",
)
NOT_COMPARED = Reason(
    "The entry is on several providers, and one of them has no live value to compare.",
    "Sync again when each provider can be read and has the environment, or edit the file by hand.",
)
LAYOUT = Reason("The file's layout does not allow an exact edit here.", _BY_HAND)
MISSING = Reason(
    "It is declared but does not exist live, and sync never deletes an entry.",
    "Apply to create it, or delete its entry by hand.",
)
ORPHAN = Reason(
    "It was applied from this repository and is no longer declared.",
    "Restore its entry, or apply with `prune` to remove it.",
)
TWIN = Reason(
    "Another environment on this provider has the same live name.",
    "Rename one of them, then sync again.",
)


def blocked(note: str) -> Reason:
    return Reason("It is blocked.", note or "`envbot plan` shows why.")


def invalid(problems: Iterable[Problem]) -> Reason:
    error = next(problem for problem in problems if problem.severity == "error")
    return Reason(
        f"The declaration would not be valid. {error.message}",
        "Change the live environment so that it can be declared, then sync again.",
    )


def secrets_in(spec: Spec, path: str, masker: Masker) -> set[str]:
    """Those in one field. A metadata key is text too."""
    if path not in spec.fields:
        return set()
    found = masker.found(NAME, path.removeprefix(METADATA)) if path.startswith(METADATA) else set()
    return found.union(*(masker.found(path, text) for text in _texts(spec.fields[path])))


def _texts(value: Value) -> tuple[str, ...]:
    return value if isinstance(value, tuple) else (value,) if isinstance(value, str) else ()
