"""The inputs, declared once. The flags are made from them, and a test holds action.yml to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from envbot.core.plan import Disposal
from envbot.core.problems import EnvbotError, Problem
from envbot.providers import PROVIDERS

MODES = ("auto", "review", "validate", "apply", "drift", "sync")


@dataclass(frozen=True)
class Input:
    name: str
    default: str
    help: str
    flag: bool = True  # the command line has it too, as --name
    kind: str = "text"  # or "lines", "switch", "count"
    choices: tuple[str, ...] = ()


INPUTS = (
    Input("mode", "auto", "What to do; auto chooses by the event.", False, choices=MODES),
    Input("path", "agents.yaml", "Files, folders or globs, one a line.", False, "lines"),
    Input("github_token", "", "The token that reads commits and posts reports.", False),
    Input("project", "", "The project that owns the environments; beats the file's."),
    Input("provider", "", "The provider of files that name none.", choices=tuple(PROVIDERS)),
    Input("branch", "", "The deploy branch; by default the repository's default branch.", False),
    Input("on_remove", "archive", "What deleting an entry does.", choices=get_args(Disposal)),
    Input("max_removals", "3", "With more removals in one run, all are held.", kind="count"),
    Input("overwrite", "false", "Overwrite live edits that nobody has seen.", kind="switch"),
    Input("only", "", "Only these environments, by name or key.", kind="lines"),
    Input("prune", "false", "Remove orphans too.", kind="switch"),
    Input("fail_on_drift", "false", "Fail a drift check that finds any.", False, "switch"),
    Input("comment_key", "", "Keeps apart the comments, issues and sync branches.", False),
    Input("mask", "", "Regular expressions to hide in every output.", kind="lines"),
)

OUTPUTS = {
    "has_changes": "true if an environment is, or would be, created, updated, adopted or removed.",
    "has_drift": "true if live state was edited outside; in a drift check, if anything differs.",
    "report_path": "A file with the report as Markdown.",
    "json_path": "A file with the report as JSON.",
    "environment_ids": "JSON: provider, then name, to id. External environments are left out.",
}


@dataclass(frozen=True)
class Settings:
    mode: str
    path: tuple[str, ...]
    github_token: str
    project: str
    provider: str
    branch: str
    on_remove: Disposal
    max_removals: int
    overwrite: bool
    only: tuple[str, ...]
    prune: bool
    fail_on_drift: bool
    comment_key: str
    mask: tuple[str, ...]


def read_settings(given: Mapping[str, str]) -> Settings:
    """`given` holds text by input name; a missing or empty one has its default."""
    return Settings(
        **{i.name: _parse(i, given.get(i.name, "").strip() or i.default) for i in INPUTS}
    )


def _parse(spec: Input, text: str) -> Any:
    if spec.kind == "lines":
        return tuple(filter(None, (line.strip() for line in text.splitlines())))
    if spec.kind == "count":
        if not re.fullmatch(r"[0-9]{1,9}(\.0)?", text):  # a workflow's number may end in ".0"
            raise _refusal(spec, text, "a whole number")
        return int(float(text))
    choices = ("true", "false") if spec.kind == "switch" else spec.choices
    if not (choices and text):
        return text
    if text.lower() not in choices:
        raise _refusal(spec, text, "one of " + ", ".join(f"`{choice}`" for choice in choices))
    return text.lower() == "true" if spec.kind == "switch" else text.lower()


def _refusal(spec: Input, text: str, expected: str) -> EnvbotError:
    message = f"`{spec.name}` cannot be `{text}`."
    return EnvbotError(Problem("bad-setting", message, f"Set it to {expected}."))
