"""One declaration file, once it has been read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from envbot.core.model import Entry
from envbot.core.problems import Problem
from envbot.core.quoting import Keys
from envbot.core.traits import Traits
from envbot.yamlfile.nodes import YamlText

Finding = tuple[Keys, Problem]  # a problem that knows its place, but not yet its line
LITERAL_KEYS = ("setup_script",)  # written after `|`, even when they hold only one line


@dataclass(frozen=True)
class LoadOptions:
    """What a run knows beyond the files."""

    traits: Mapping[str, Traits]
    repository: str  # its name; "" if unknown
    project: str | None  # `--project`
    provider: str | None  # `--provider`
    single_provider: str  # of single-environment files, without `--provider`


@dataclass(frozen=True)
class Document:
    file: str
    raw: bytes = field(repr=False)
    data: dict[str, Any] = field(repr=False)  # as `read` gave it
    single: bool
    project: str
    providers: dict[str, dict[str, str]] = field(repr=False)  # the blocks, unexpanded
    entries: tuple[Entry, ...]
    traits: Mapping[str, Traits] = field(repr=False, compare=False)
    text: YamlText = field(repr=False, compare=False)

    def line(self, *keys: str | int) -> int:
        """The line of a key or list item, else of the nearest one around it."""
        return self.text.line(keys)

    def entry_keys_path(self, key: str) -> tuple[str, ...]:
        """The keys that lead to an entry."""
        return entry_keys_path(self.single, key)

    def locate(self, finding: Finding) -> Problem:
        keys, problem = finding
        subject = None if problem.severity == "error" else (self.file, keys, problem.subject)
        return replace(problem, file=self.file, line=self.line(*keys), subject=subject)


def entry_keys_path(single: bool, key: str) -> tuple[str, ...]:
    return () if single else ("environments", key)


def at(data: Any, *keys: str) -> Any:
    """The value that the keys lead to, in data of any shape; None if there is none."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def section(data: Any, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := at(data, *keys), dict) else {}
