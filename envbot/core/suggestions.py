"""A suggestion is something that agents keep installing into one environment."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from envbot.core.model import Entry, Spec
from envbot.core.packages import package_name, written
from envbot.core.plan import Note
from envbot.core.stamp import digest

ID_LENGTH = 8


class Installed(NamedTuple):
    """This is all that is kept of an install in a session."""

    manager: str  # a key of `packages`, or else another way of installing, such as `conda`
    package: str = ""  # empty for such another way
    version: str | None = None


@dataclass(frozen=True)
class Suggestion:
    entry: Entry
    manager: str
    package: str  # empty where `manager` is a way of installing that no list can say
    version: str | None  # only where every session asked for this one
    sessions: int  # that installed it
    sessions_read: int  # of this environment
    obstacle: Note | None = None  # why it is not drafted; report/suggestions.py words each code

    @property
    def item(self) -> str:
        """Return the package as its list would hold it."""
        if self.version:
            return written(self.manager, self.package, self.version)
        return f"{self.package}@latest" if self.manager == "go" else self.package

    @property
    def id(self) -> str:
        """Return what it is declined by: the environment and the package, at any version."""
        name = package_name(self.manager, self.package)
        return digest([self.entry.place, self.entry.name, self.manager, name], ID_LENGTH)

    def stopped_by(self, code: str, **details: object) -> Self:
        return replace(self, obstacle=Note(code, details))


def recurring(
    entry: Entry, sessions: Sequence[Iterable[Installed]], min_sessions: int
) -> list[Suggestion]:
    """Return what enough of an environment's sessions installed. Each session counts once."""
    counts: Counter[tuple[str, str]] = Counter()
    versions: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    spelling: dict[tuple[str, str], str] = {}
    for session in sessions:
        in_session = set()
        for manager, package, version in session:
            key = manager, package_name(manager, package)
            in_session.add(key)
            versions[key].add(version)
            spelling[key] = min(package, spelling.get(key, package))
        counts.update(in_session)
    found = []
    for key, count in sorted(counts.items()):
        if count >= min_sessions:
            version = next(iter(versions[key])) if len(versions[key]) == 1 else None
            found.append(Suggestion(entry, key[0], spelling[key], version, count, len(sessions)))
    return found


def is_declared(spec: Spec, suggestion: Suggestion) -> bool:
    """Say whether the environment lists the package already, at any version."""
    manager = suggestion.manager
    names = {package_name(manager, item) for item in spec.packages.get(manager, ())}
    return package_name(manager, suggestion.package) in names


def with_packages(spec: Spec, suggestions: Iterable[Suggestion]) -> Spec:
    """Return the spec with each package at the end of its list, unless it is there."""
    for suggestion in suggestions:
        if not is_declared(spec, suggestion):
            items = (*spec.ordered_packages(suggestion.manager), suggestion.item)
            spec = replace(
                spec,
                packages={**spec.packages, suggestion.manager: tuple(sorted(items))},
                package_order={**spec.package_order, suggestion.manager: items},
            )
    return spec
