"""What a run would do, or did: the data that the planner makes and the reports show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from envbot.core.model import Entry, Live, Value
from envbot.core.problems import Problem, has_errors

Disposal = Literal["archive", "delete", "keep"]
Kind = Literal["validate", "review", "plan", "apply", "drift", "sync"]


class Origin(StrEnum):
    CHANGE = auto()  # this change causes it
    DRIFT = auto()  # someone edited the live environment
    CONFLICT = auto()  # both
    PENDING = auto()  # merged earlier, not yet applied


class Action(StrEnum):
    NONE = auto()
    CREATE = auto()
    UPDATE = auto()
    ADOPT = auto()
    REMOVE = auto()
    EXTERNAL = auto()
    ORPHAN = auto()
    BLOCKED = auto()
    SKIPPED = auto()


_CHANGING = (Action.CREATE, Action.UPDATE, Action.ADOPT, Action.REMOVE)


class Outcome(StrEnum):
    """What an apply did. A review or a plan foretells LEFT_ALONE and HELD, and no other."""

    APPLIED = auto()
    LEFT_ALONE = auto()  # only drift, which a merge does not revert
    HELD = auto()
    FAILED = auto()
    NOT_RUN = auto()  # the run was stopped first


@dataclass(frozen=True)
class Change:
    """One differing field: `before` is live, `after` is declared.

    A create lists its fields against blank ones. A removal lists only the fields that were
    edited outside, with the base's value as `after` (None where only the stamp knows it).
    """

    path: str
    before: Value
    after: Value
    origin: Origin

    @property
    def edited_outside(self) -> bool:
        return self.origin in (Origin.DRIFT, Origin.CONFLICT)


@dataclass(frozen=True)
class EnvironmentPlan:
    """The plan for one environment on one provider."""

    action: Action
    provider: str
    name: str
    entry: Entry | None = None  # as declared now
    base: Entry | None = None  # as declared before this change
    live: Live | None = None  # None too where it is not ours to show
    changes: tuple[Change, ...] = ()
    restamp: bool = False  # the tags need a write, even if no field does
    disposal: Disposal | None = None  # for a removal
    outcome: Outcome | None = None
    note: str = ""  # why it is blocked, held, skipped or failed, and what to do; names in backticks

    @property
    def writes(self) -> bool:
        return self.action in _CHANGING or self.restamp

    @property
    def edited_outside(self) -> bool:
        return any(change.edited_outside for change in self.changes)

    @property
    def differs(self) -> bool:
        """Whether the drift check counts it. A CREATE there is a missing environment."""
        return bool(self.changes) or self.action in (Action.ORPHAN, Action.BLOCKED)


@dataclass(frozen=True)
class Omission:
    """Something that sync could not write faithfully."""

    provider: str
    name: str
    path: str | None  # None: the whole environment
    reason: str
    remedy: str


@dataclass(frozen=True)
class Report:
    """Everything that one run has to say.

    For `sync`, the items are what was written: each change's `before` (the live value) went into
    the file, and an ADOPT is an import.
    """

    kind: Kind
    problems: tuple[Problem, ...] = ()
    items: tuple[EnvironmentPlan, ...] = ()
    files: tuple[str, ...] = ()  # the declarations read; for `sync`, those changed
    risks: tuple[str, ...] = ()  # beyond those that the items show; names in backticks
    omissions: tuple[Omission, ...] = ()
    not_compared: str = ""  # why the items compare the base with the head, not with live state
    notice: str = ""  # replaces the verdict of a run that did nothing, such as a superseded one
    commit: str = ""
    run_url: str = ""
    # By command: the arguments that give it this run's scope, for the hint of the next step.
    arguments: Mapping[str, str] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        """Exit status 1. A hold that a review or a plan only foretells is no failure."""
        bad = (Outcome.HELD, Outcome.FAILED, Outcome.NOT_RUN) if self.kind == "apply" else ()
        blocking = self.kind != "drift"
        return has_errors(self.problems) or any(
            item.outcome in bad or (blocking and item.action is Action.BLOCKED)
            for item in self.items
        )

    @property
    def has_changes(self) -> bool:
        changing = (item for item in self.items if item.action in _CHANGING)
        return any(item.outcome is not Outcome.LEFT_ALONE for item in changing)

    @property
    def has_drift(self) -> bool:
        if self.kind == "drift":
            return any(item.differs for item in self.items)
        return bool(self.omissions) or any(item.edited_outside for item in self.items)

    @property
    def has_news(self) -> bool:
        """Whether it is worth a comment."""
        quiet = (Action.NONE, Action.EXTERNAL, Action.SKIPPED)
        return (
            bool(self.risks)
            or self.failed
            or any(problem.severity == "warning" for problem in self.problems)
            or any(
                i.action not in quiet or (i.action is Action.NONE and i.note) for i in self.items
            )
        )
