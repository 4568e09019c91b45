"""This module describes one declaration file, once it has been read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from envbot.core.model import Entry, Location
from envbot.core.problems import Problem
from envbot.core.quoting import Keys
from envbot.core.stamp import digest
from envbot.core.traits import Traits
from envbot.yamlfile.nodes import YamlText

Finding = tuple[Keys, Problem]  # a problem that knows its place, but not yet its line
# These are written after `|` even when they hold only one line, as any longer text is.
LITERAL_KEYS = ("setup_script", "startup_script", "build_script")


class FileFormat(Enum):
    """A declaration has one of two formats. Each value is the name of the format's schema."""

    PROJECT = "project"
    SINGLE_ENVIRONMENT = "environment"


@dataclass(frozen=True)
class LoadOptions:
    """These options are what a run knows beyond the files."""

    traits: Mapping[str, Traits]
    repository: str  # its name; "" if unknown
    project: str | None  # `--project`
    provider: str | None  # `--provider`
    single_provider: str  # of single-environment files, without `--provider`


@dataclass(frozen=True)
class Document:
    """A document is a declaration file: its bytes, its data and the entries that it declares."""

    file: str
    raw: bytes = field(repr=False)
    data: dict[str, Any] = field(repr=False)  # as `read` gave it, with Markdown's prose in it
    format: FileFormat
    text: YamlText = field(repr=False, compare=False)
    traits: Mapping[str, Traits] = field(repr=False, compare=False)
    default_name: str = ""  # of a single environment that has no `name`
    prose_line: int | None = None  # where a Markdown file's description starts
    project: str = ""
    providers: dict[str, dict[str, str]] = field(repr=False, default_factory=dict)  # unexpanded
    entries: tuple[Entry, ...] = ()

    @property
    def single(self) -> bool:
        """Return whether this is a single-environment file."""
        return self.format is FileFormat.SINGLE_ENVIRONMENT

    def line(self, *keys: str | int) -> int:
        """Return the line of a key or list item, or else of the nearest one around it."""
        if self.prose_line and keys == ("description",):
            return self.prose_line
        return self.text.line(keys)

    def entry_keys_path(self, key: str) -> tuple[str, ...]:
        """Return the keys that lead from the top of the file to an entry."""
        return () if self.single else ("environments", key)

    def locate(self, finding: Finding) -> Problem:
        """Give a finding its file and line, and add its place to a warning's subject."""
        keys, problem = finding
        subject = None if problem.severity == "error" else (self.file, keys, problem.subject)
        line, about = self.line(*keys), self._entry_at(keys)
        return replace(problem, file=self.file, line=line, subject=subject, about=about)

    def locate_item(self, keys: Keys, value: str, problem: Problem) -> Problem:
        """Locate a problem at the host or package `value`, in the list that `keys` lead to."""
        items = at(self.data, *map(str, keys))
        item_keys = keys
        if isinstance(items, list) and value in items:
            item_keys = (*keys, items.index(value))
        return self._placed(problem, keys, self.line(*item_keys), value)

    def locate_in_script(
        self, entry_key: str, script_key: str, line_number: int, problem: Problem, column: int = 0
    ) -> Problem:
        """Locate a problem on a line, counted from 1, of an entry's script such as `setup_script`.

        `column` counts from 0, and matters where YAML folds one line of script over several.
        """
        keys = (*self.entry_keys_path(entry_key), "config", script_key.removeprefix("config."))
        lines = at(self.data, *keys).split("\n")
        index = max(1, min(line_number, len(lines))) - 1
        offset = sum(len(line) + 1 for line in lines[:index]) + column
        # The line is hashed, because it may hold a secret.
        detail = digest([lines[index], problem.message], 16)
        return self._placed(problem, keys, self.text.line_within(keys, offset), detail)

    def _placed(self, problem: Problem, keys: Keys, line: int, detail: str) -> Problem:
        """Put a problem on a line, with a subject that lasts until its `detail` changes."""
        subject = (self.file, keys, detail, problem.subject)
        return replace(
            problem,
            file=self.file,
            line=line,
            subject=None if problem.severity == "error" else subject,
            about=self._entry_at(keys),
        )

    def _entry_at(self, keys: Keys) -> tuple[Location, ...]:
        """Return the entry that the keys lead into, or nothing if they lead elsewhere."""
        if self.single:
            return ((self.file, ""),)
        if len(keys) > 1 and keys[0] == "environments":
            return ((self.file, str(keys[1])),)
        return ()


def without_repeats(problems: Iterable[Problem]) -> list[Problem]:
    """Return each problem once, about all the entries that its repeats were about."""
    about: dict[Problem, dict[Location, None]] = {}
    for problem in problems:
        about.setdefault(problem, {}).update(dict.fromkeys(problem.about))
    return [replace(problem, about=tuple(entries)) for problem, entries in about.items()]


def at(data: Any, *keys: str) -> Any:
    """Return the value that the keys lead to in data of any shape, or None if there is none."""
    for key in keys:
        if not isinstance(data, dict):
            return None
        data = data.get(key)
    return data


def section(data: Any, *keys: str) -> dict[str, Any]:
    """Return the mapping that the keys lead to, or an empty one if they lead to anything else."""
    found = at(data, *keys)
    return found if isinstance(found, dict) else {}
